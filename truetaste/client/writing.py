"""Sending any number of rows, in batches that are safe to send again."""

import secrets
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from ..errors import InvalidInput, Problem, TrueTasteError
from .encoding import to_json
from .exchange import Call, Plan
from .results import Written

BATCH_ROWS = 5_000
BATCH_BYTES = 1_000_000
"""Under the 1 MiB that nginx lets through by default."""
LEARNING_WAIT = 60.0


class Chunk(NamedTuple):
    rows: list[bytes]
    named_here: int
    """Rows whose event id was made here."""


def write(path: str, rows: Iterable[dict[str, Any]], *, wait: bool = False) -> Plan[Written]:
    query, waits = ({"wait": True}, LEARNING_WAIT) if wait else ({}, 0.0)
    stored = duplicates = 0
    try:
        for batch, named_here in _batches(rows, needs_identity=path != "/v1/items"):
            body = b"[%b]" % b",".join(batch)
            answer = yield Call("POST", path, query, body, stored, waits)
            # A row named here can only repeat our own attempt, whose answer was lost.
            duplicates += min(answer.get("duplicates", 0), len(batch) - named_here)
            stored += len(batch)
    except TrueTasteError as error:
        error.rows_stored = stored
        if stored:
            error.add_note(f"The first {stored:,} rows were stored, in earlier batches.")
        raise
    return Written(accepted=stored - duplicates, duplicates=duplicates)


def _batches(rows: Iterable[dict[str, Any]], needs_identity: bool) -> Iterator[Chunk]:
    # An event id and never a time: this machine's clock may be behind, or not tick between rows.
    prefix = secrets.token_urlsafe(12)
    batch: list[bytes] = []
    size = named_here = 0
    for number, row in enumerate(rows):
        is_nameless = (
            needs_identity and row.get("event_id") is None and row.get("timestamp") is None
        )
        if is_nameless:
            row["event_id"] = f"{prefix}{number}"
        encoded = _encode(row, number)
        if batch and (len(batch) == BATCH_ROWS or size + len(encoded) > BATCH_BYTES):
            yield Chunk(batch, named_here)
            batch, size, named_here = [], 0, 0
        batch.append(encoded)
        size, named_here = size + len(encoded) + 1, named_here + is_nameless
    if batch:
        yield Chunk(batch, named_here)


def _encode(row: dict[str, Any], number: int) -> bytes:
    try:
        return to_json(row)
    except orjson.JSONEncodeError as error:
        raise InvalidInput([Problem(f"cannot be sent as JSON: {error}", row=number)]) from None
