"""The current model, and what it was trained on."""

import secrets
import time
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from truetaste.store.sql import counts
from truetaste.store.sql.tables import models


class Basis(NamedTuple):
    """How far the record had got when a refit began to read it."""

    refits: int
    catalogue: int
    vector_length: int
    rows: int
    changes: int
    imported: int
    settings: dict[str, Any]


class Edition(NamedTuple):
    version: int
    stamp: int
    """Marks the profiles solved for it. Random: a restored database repeats version numbers."""
    trained_at: float
    seconds: float
    basis: Basis


_VERSION = select(func.coalesce(func.max(models.c.version), 0))


def basis_now(connection: Connection, settings: dict[str, Any]) -> Basis:
    refits = counts.counter(connection, "refits")
    catalogue = counts.counter(connection, "catalogue")
    vector_length = counts.counter(connection, "vector_length")
    totals = counts.totals(connection)
    rows = totals.ratings + totals.events
    return Basis(refits, catalogue, vector_length, rows, totals.changes, totals.imported, settings)


def version(connection: Connection) -> int:
    """0 before the first refit."""
    return connection.execute(_VERSION).scalar_one()


def load(connection: Connection) -> tuple[Edition, bytes]:
    row = connection.execute(select(models).order_by(models.c.version.desc()).limit(1)).one()
    return Edition(
        row.version, row.stamp, row.trained_at, row.seconds, Basis(**row.basis)
    ), row.data


def replace(
    connection: Connection, previous: int, data: bytes, basis: Basis, seconds: float
) -> bool:
    """Store the successor of version `previous`. False if another trainer has done so first."""
    counts.advance(connection, "refits", 0)  # a lock against that trainer
    if version(connection) != previous:
        return False
    connection.execute(delete(models))
    connection.execute(
        insert(models).values(
            version=previous + 1,
            stamp=secrets.randbits(31),
            trained_at=time.time(),
            seconds=seconds,
            basis=basis._asdict(),
            data=data,
        )
    )
    return True
