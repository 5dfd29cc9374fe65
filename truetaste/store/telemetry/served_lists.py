"""The log of served lists, and the judgements of those drawn for the regret estimate."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import orjson
from sqlalchemy import Connection, delete, select

from truetaste.store.sql.bulk import Bulk
from truetaste.store.sql.tables import judgements, served_lists
from truetaste.store.sql.time_ids import first_id_at

NOBODY = ""
"""The user of a list that was served to a guest, or written to a file."""

Source = Literal["personal", "similar", "trending", "latest", "export"]


class Detail(NamedTuple):
    """What was asked and what was answered. Items are keys.

    It is stored as an array, less the fields with defaults if all are unset. So add new ones last.
    """

    revision: int
    """The user's revision that the list was made from."""
    n: int
    objective: Literal["blend", "rating"]
    candidates: list[int] | None
    tags: Sequence[str]
    exclude: Sequence[int]
    items: list[int]
    greedy: list[int]
    holdout: bool
    source: Source = "personal"
    """Whose order it is. "personal" covers the popular list too."""
    promoted: Sequence[int] = ()
    """The items whose place the caller chose, by a pin or a boost."""
    repeated: Sequence[int] = ()
    """The items that the user had seen, where the caller asked for such."""
    seen: Literal["exclude", "include", "only"] | None = None
    basket: Sequence[int] = ()
    filter: str | None = None
    boosts: Sequence[tuple[str, float]] = ()
    diversity: float = 0.0
    label: str | None = None
    drawn: Sequence[tuple[int, float]] = ()
    """The items on trial, each with the chance that this list had of holding it."""

    @property
    def is_judged(self) -> bool:
        """Regret is about the lists that the user's taste ordered."""
        return self.source == "personal"


class Logged(NamedTuple):
    id: str
    user_id: str
    detail: Detail


class Outcome(NamedTuple):
    regret: float = 0.0
    undefended_regret: float = 0.0
    exploration_cost: float = 0.0
    shadow: list[int] | None = None
    judged_with: Sequence[int] = ()
    """The model's version and the user's revision at the last judging."""
    regret_deviation: float = 0.0


class Due(NamedTuple):
    id: str
    weight: float
    outcome: Outcome
    logged: Logged | None
    """None once the list has left the log."""


_UNSET = tuple(Detail._field_defaults.values())
_SET = len(Detail._fields) - len(_UNSET)
_LOG = Bulk(
    "INSERT INTO served_lists (id, user_id, detail) SELECT * FROM given WHERE true "
    "ON CONFLICT DO NOTHING",
    {"id": "text", "user_id": "text", "detail": "text"},
)
_FIND = Bulk(
    "SELECT served_lists.* FROM given CROSS JOIN served_lists WHERE served_lists.id = given.id",
    {"id": "text"},
    returns=Logged._fields,
)
_SCHEDULE = Bulk(
    """INSERT INTO judgements (id, weight, due_at, outcome) SELECT * FROM given WHERE true
    ON CONFLICT (id) DO UPDATE SET due_at = excluded.due_at, outcome = excluded.outcome""",
    {"id": "text", "weight": "float8", "due_at": "float8", "outcome": "text"},
)
_DUE = Bulk(
    """SELECT * FROM judgements WHERE due_at <= (SELECT now FROM given)
    ORDER BY due_at LIMIT (SELECT most FROM given)""",
    {"now": "float8", "most": "int"},
    returns=("id", "weight", "outcome"),
)
_IDS_OF_USER = Bulk(
    """SELECT id FROM given CROSS JOIN served_lists
    WHERE served_lists.user_id = given.user_id AND id >= given.first""",
    {"user_id": "text", "first": "text"},
    returns=("id",),
)
_OUTCOMES = Bulk(
    "SELECT judgements.* FROM given CROSS JOIN judgements WHERE judgements.id = given.id",
    {"id": "text"},
    returns=("id", "outcome"),
)
_RETIRE = Bulk("DELETE FROM judgements WHERE id IN (SELECT id FROM given)", {"id": "text"})


def log(connection: Connection, lists: Sequence[Logged]) -> None:
    rows = [
        (each, user, orjson.dumps(detail[: _SET if detail[_SET:] == _UNSET else None]).decode())
        for each, user, detail in lists
    ]
    _LOG.run_rows(connection, rows)


def find(connection: Connection, ids: Sequence[str]) -> list[Logged]:
    rows = sorted(zip(*_FIND.fetch(connection, ids), strict=True))
    return [Logged(each, user, Detail(*orjson.loads(detail))) for each, user, detail in rows]


def of_user(
    connection: Connection, user_id: str, since: float, most: int
) -> tuple[int, list[Logged]]:
    """How many lists a user was served, and at most `most` of them, evenly spread."""
    ids = sorted(_IDS_OF_USER.fetch(connection, [user_id], [first_id_at(since)])[0])
    return len(ids), find(connection, ids[:: math.ceil(len(ids) / most) or 1])


def schedule(connection: Connection, entries: Sequence[tuple[str, float, float, Outcome]]) -> None:
    """Set when each list is next judged, from its id, weight, due time and outcome so far."""
    rows = [(*entry[:3], orjson.dumps(tuple(entry[3])).decode()) for entry in entries]
    _SCHEDULE.run_rows(connection, rows)


def due(connection: Connection, now: float, most: int) -> list[Due]:
    ids, weights, outcomes = _DUE.fetch(connection, [now], [most])
    logged = {each.id: each for each in find(connection, ids)}
    return [
        Due(each, float(weight), Outcome(*orjson.loads(outcome)), logged.get(each))
        for each, weight, outcome in zip(ids, weights, outcomes, strict=True)
    ]


def outcomes(connection: Connection, ids: Sequence[str]) -> dict[str, Outcome]:
    found = zip(*_OUTCOMES.fetch(connection, ids), strict=True)
    return {each: Outcome(*orjson.loads(outcome)) for each, outcome in found}


def retire(connection: Connection, ids: Sequence[str]) -> None:
    _RETIRE.run(connection, ids)


def erase(connection: Connection, user_id: str) -> None:
    _stop_judging(connection, user_id)
    connection.execute(delete(served_lists).filter_by(user_id=user_id))


def hand_over(connection: Connection, guest_id: str, user_id: str) -> None:
    """They were made from the guest's history, so they cannot be judged by the user's."""
    _stop_judging(connection, guest_id)
    connection.execute(served_lists.update().filter_by(user_id=guest_id).values(user_id=user_id))


def _stop_judging(connection: Connection, user_id: str) -> None:
    theirs = select(served_lists.c.id).filter_by(user_id=user_id)
    connection.execute(delete(judgements).where(judgements.c.id.in_(theirs)))


def oldest_to_keep(connection: Connection, since: float, most: int) -> str:
    newest_first = select(served_lists.c.id).order_by(served_lists.c.id.desc())
    return max(connection.scalar(newest_first.offset(most - 1).limit(1)) or "", first_id_at(since))
