"""Writing to the feedback table. The caller holds the locks of the rows' users."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import RATING, Feedback
from truetaste.store.feedback.conflicts import Pair, State
from truetaste.store.feedback.entries import microseconds
from truetaste.store.sql.bulk import Bulk

PAIR = {"user_key": "bigint", "item_key": "int", "kind": "smallint"}
SAME_PAIR = " AND ".join(f"feedback.{name} = given.{name}" for name in PAIR)

_STATE = ("time", "rating", "count", "verified", "origin", "recommendation_id")
_HELD = Bulk(
    f"SELECT feedback.* FROM given CROSS JOIN feedback WHERE {SAME_PAIR}",
    PAIR,
    returns=(*PAIR, *_STATE),
)
_WRITTEN = PAIR | {
    "time": "bigint",
    "rating": "float8",
    "count": "int",
    "verified": "boolean",
    "origin": "bigint",
    "recommendation_id": "text",
    "reason": "smallint",
    "revision": "bigint",
}
_INSERT = f"""INSERT INTO feedback ({", ".join(_WRITTEN)}, first_revision)
    SELECT {", ".join(_WRITTEN).replace("origin", "nullif(origin, 0)")}, revision FROM given"""
_ADD = Bulk(_INSERT, _WRITTEN)
_REPLACE = Bulk(
    f"""{_INSERT} WHERE true ON CONFLICT ({", ".join(PAIR)}) DO UPDATE SET
    {", ".join(f"{name} = excluded.{name}" for name in _WRITTEN if name not in PAIR)},
    first_revision = CASE WHEN feedback.count = 0
        THEN excluded.revision ELSE feedback.first_revision END""",
    _WRITTEN,
)


class Rows(NamedTuple):
    feedback: Feedback
    recommendation_ids: NDArray[np.object_]

    def take(self, places: NDArray[np.intp]) -> "Rows":
        return Rows(self.feedback.take(places), self.recommendation_ids.take(places))


def pairs_of(rows: Feedback) -> list[Pair]:
    return list(zip(*(rows[field].tolist() for field in ("user", "item", "kind")), strict=True))


def held(connection: Connection, rows: Feedback, values: Mapping[int, float]) -> dict[Pair, State]:
    """The stored states of these rows' pairs. `values` has that of each kind of event."""
    found = _HELD.fetch(connection, rows["user"], rows["item"], rows["kind"])
    return {
        (user, item, kind): State(
            time, values.get(kind, rating or 0), count, bool(verified), origin or 0, answered
        )
        for user, item, kind, time, rating, count, verified, origin, answered in zip(
            *found, strict=True
        )
    }


def add(connection: Connection, rows: Rows) -> None:
    """Rows for pairs that have none."""
    _write(connection, _ADD, rows)


def replace(connection: Connection, rows: Rows) -> None:
    """One row a pair."""
    _write(connection, _REPLACE, rows)


def _write(connection: Connection, statement: Bulk, written: Rows) -> None:
    rows = written.feedback
    if len(rows):
        statement.run(
            connection,
            *(rows[field] for field in ("user", "item", "kind")),
            microseconds(rows["time"]),
            np.where(rows["kind"] == RATING, rows["value"], np.nan),
            *(rows[field] for field in ("count", "verified", "origin")),
            written.recommendation_ids.tolist(),
            *(rows[field] for field in ("reason", "revision")),
        )
