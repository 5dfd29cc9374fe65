"""The current model, and what it was trained on."""

import io
import itertools
import secrets
import time
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select

from truetaste.store.sql import counts
from truetaste.store.sql.origin import Origin, read_origin
from truetaste.store.sql.tables import model_pieces, models

PIECE_BYTES = 8 * 2**20
"""PostgreSQL sends a value as hex, and can neither send nor dump one of over 512 MiB."""


class Basis(NamedTuple):
    """How far the record had got when a refit began to read it."""

    refits: int
    catalogue: int
    """The revision at which any item's facts last changed."""
    vector_length: int
    rows: int
    changes: int
    imported: int
    settings: dict[str, Any]


class Edition(NamedTuple):
    version: int
    stamp: int
    """Marks the profiles solved for it, in this run of this database."""
    trained_at: float
    seconds: float
    basis: Basis


class Stored(NamedTuple):
    """Which model the database holds. The version is 0 before the first refit."""

    origin: Origin
    version: int
    stamp: int


def basis_now(connection: Connection, settings: dict[str, Any]) -> Basis:
    refits = counts.counter(connection, "refits")
    catalogue = counts.counter(connection, "described")
    vector_length = counts.counter(connection, "vector_length")
    totals = counts.totals(connection)
    rows = totals.ratings + totals.events
    return Basis(refits, catalogue, vector_length, rows, totals.changes, totals.imported, settings)


def stored(connection: Connection) -> Stored:
    origin = read_origin(connection)
    version, drawn = connection.execute(select(models.c.version, models.c.stamp)).first() or (0, 0)
    return Stored(origin, version, drawn ^ origin.run)


def load(connection: Connection, wanted: Stored) -> tuple[Edition, bytes]:
    """A refit may commit between two pieces, so ask `stored` again before believing them."""
    row, data = connection.execute(select(models)).one(), io.BytesIO()
    for number in itertools.count():
        piece = connection.scalar(select(model_pieces.c.data).filter_by(number=number))
        if piece is None:
            break
        data.write(piece)
    edition = Edition(row.version, wanted.stamp, row.trained_at, row.seconds, Basis(**row.basis))
    return edition, data.getvalue()


def replace(
    connection: Connection, previous: Stored, data: bytes, basis: Basis, seconds: float
) -> bool:
    """Store the successor of `previous`. False if another trainer or a failover came first."""
    counts.advance(connection, "refits", 0)  # a lock against that trainer
    if stored(connection) != previous:
        return False
    connection.execute(delete(models))
    connection.execute(delete(model_pieces))
    connection.execute(
        insert(models).values(
            version=previous.version + 1,
            stamp=secrets.randbits(31),
            trained_at=time.time(),
            seconds=seconds,
            basis=basis._asdict(),
        )
    )
    for number, start in enumerate(range(0, len(data), PIECE_BYTES)):
        piece = {"number": number, "data": data[start : start + PIECE_BYTES]}
        connection.execute(insert(model_pieces), piece)
    return True
