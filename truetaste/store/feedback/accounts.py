"""What the site has said of its users: when each was created, and who is banned or trusted."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from sqlalchemy import Connection, case, func, select

from truetaste.feedback import RATING, Accounts, Reason, Status
from truetaste.store.feedback import former_users, locks
from truetaste.store.feedback.keyed_hash import KeyedHash
from truetaste.store.feedback.locks import ABSENT, Authors
from truetaste.store.sql import counts
from truetaste.store.sql.bulk import Bulk, NumericBulk
from truetaste.store.sql.tables import feedback, users

USERS_PER_READ = 50_000
_UNSTATED = -1e18

_PAGE = NumericBulk(
    f"""SELECT key, status, coalesce(created_at, {_UNSTATED}) AS created_at, first_seen FROM users
    WHERE key > (SELECT after FROM given) ORDER BY key LIMIT {USERS_PER_READ}""",
    {"after": "bigint"},
    returns={"key": "bigint", "status": "int", "created_at": "float8", "first_seen": "float8"},
)
_SET_CREATED_AT = Bulk(
    "UPDATE users SET created_at = given.created_at FROM given WHERE users.key = given.key",
    {"key": "bigint", "created_at": "float8"},
)
_SET_STATUS = Bulk(
    "UPDATE users SET status = given.status FROM given WHERE users.key = given.key",
    {"key": "bigint", "status": "smallint"},
)
_SET_REASONS = Bulk(
    "UPDATE feedback SET reason = given.reason FROM given WHERE user_key = given.key AND count > 0",
    {"key": "bigint", "reason": "smallint"},
)


class AccountChange(TypedDict):
    """The fields given are set; a `created_at` of None clears it."""

    user_id: str
    status: NotRequired[str]
    created_at: NotRequired[float | None]


class Account(NamedTuple):
    key: int
    id: str
    status: Status
    created_at: datetime | None
    ratings: int
    events: int
    distrusted: int


def read(connection: Connection) -> Accounts:
    pages = [_PAGE.arrays(connection, [-1])]
    while len(pages[-1][0]) == USERS_PER_READ:
        pages.append(_PAGE.arrays(connection, [pages[-1][0].max()]))
    keys, status, created_at, first_seen = map(np.concatenate, zip(*pages, strict=True))
    created_at[created_at == _UNSTATED] = np.nan
    order = keys.argsort()
    return Accounts(keys[order], status[order], created_at[order], first_seen[order])


def page(
    connection: Connection,
    after_key: int = 0,
    limit: int = 1,
    *,
    user_id: str | None = None,
    status: Status | None = None,
) -> list[Account]:
    """In order of key, those who match every filter given."""
    given = {"id": user_id, "status": status}
    query = select(users.c.key, users.c.id, users.c.status, users.c.created_at)
    query = query.filter_by(**{name: value for name, value in given.items() if value is not None})
    found = connection.execute(query.where(users.c.key > after_key).order_by("key").limit(limit))
    chosen, row = found.all(), feedback.c
    kinds = row.kind == RATING, row.kind != RATING, row.reason != Reason.TRUSTED
    tallies = select(row.user_key, *(func.count(case((each, 1))) for each in kinds))
    tallies = tallies.where(row.user_key.in_([user.key for user in chosen]), row.count > 0)
    counted = {key: rest for key, *rest in connection.execute(tallies.group_by(row.user_key))}
    return [
        Account(
            key,
            name,
            Status(state),
            at and datetime.fromtimestamp(at, UTC),
            *counted.get(key, (0, 0, 0)),
        )
        for key, name, state, at in chosen
    ]


def lock_or_create(connection: Connection, ids: Sequence[str], wanted: Sequence[bool]) -> Authors:
    """Lock these distinct users, creating the `wanted` among the absent. May raise `LostRace`."""
    authors = locks.by_id(connection, ids)
    new = np.flatnonzero((authors["key"] == ABSENT) & np.asarray(wanted, bool))
    if names := [ids[place] for place in new.tolist()]:
        until = former_users.void_until(connection, KeyedHash(connection), names)
        authors[new] = locks.create(connection, names, until, time.time())
        counts.add(connection, counts.Totals(users=len(names)))
    return authors


def change(connection: Connection, changes: Sequence[AccountChange]) -> Authors:
    """Create or change users. Returns those who have been banned, or are so no longer.

    Their rows are labelled anew, and their revisions move, so that a learner reads them again.
    """
    merged: dict[str, AccountChange] = {}
    for each in changes:
        merged[each["user_id"]] = merged.get(each["user_id"], each) | each
    authors = lock_or_create(connection, list(merged), [True] * len(merged))
    given = list(zip(authors["key"].tolist(), merged.values(), strict=True))
    dates = [(key, each["created_at"]) for key, each in given if "created_at" in each]
    _SET_CREATED_AT.run_rows(connection, dates)

    before = authors["status"].copy()
    for place, (_, each) in enumerate(given):
        if "status" in each:
            authors["status"][place] = Status[each["status"].upper()]
    moved = authors[authors["status"] != before]
    _SET_STATUS.run(connection, moved["key"], moved["status"])
    turned = authors[(authors["status"] == Status.BANNED) != (before == Status.BANNED)]
    reasons = np.where(turned["status"] == Status.BANNED, Reason.BANNED, Reason.TRUSTED)
    _SET_REASONS.run(connection, turned["key"], reasons)
    turned["revision"] += 1
    locks.advance(connection, turned["key"], turned["revision"], time.time())
    counts.add(connection, counts.Totals(changes=len(dates) + len(moved)))
    return turned
