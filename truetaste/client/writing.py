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
    nameless: int
    """Rows with no event id and no timestamp, which are known by their batch's id."""


def write(path: str, rows: Iterable[dict[str, Any]], *, wait: bool = False) -> Plan[Written]:
    waits = LEARNING_WAIT if wait else 0.0
    stored = duplicates = 0
    try:
        for batch, nameless in _batches(rows, needs_identity=path != "/v1/items"):
            body = b"[%b]" % b",".join(batch)
            # An id and never a time: this machine's clock may be behind, or not tick between rows.
            batch_id = secrets.token_urlsafe(16) if nameless else None
            query = {"wait": wait or None, "batch_id": batch_id}
            answer = yield Call("POST", path, query, body, stored, waits)
            # A nameless row can only repeat our own attempt, whose answer was lost.
            duplicates += min(answer.get("duplicates", 0), len(batch) - nameless)
            stored += len(batch)
    except TrueTasteError as error:
        error.rows_stored = stored
        if stored:
            error.add_note(f"The first {stored:,} rows were stored, in earlier batches.")
        raise
    return Written(accepted=stored - duplicates, duplicates=duplicates)


def _batches(rows: Iterable[dict[str, Any]], needs_identity: bool) -> Iterator[Chunk]:
    batch: list[bytes] = []
    size = nameless = 0
    for number, row in enumerate(rows):
        is_nameless = (
            needs_identity and row.get("event_id") is None and row.get("timestamp") is None
        )
        encoded = _encode(row, number)
        if batch and (len(batch) == BATCH_ROWS or size + len(encoded) > BATCH_BYTES):
            yield Chunk(batch, nameless)
            batch, size, nameless = [], 0, 0
        batch.append(encoded)
        size, nameless = size + len(encoded) + 1, nameless + is_nameless
    if batch:
        yield Chunk(batch, nameless)


def _encode(row: dict[str, Any], number: int) -> bytes:
    try:
        return to_json(row)
    except orjson.JSONEncodeError as error:
        raise InvalidInput([Problem(f"cannot be sent as JSON: {error}", row=number)]) from None
