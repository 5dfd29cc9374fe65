"""The catalogue in SQL. Every change takes the next catalogue revision, so readers can follow."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import orjson
from sqlalchemy import Connection, bindparam, func, select, update

from truetaste.errors import InvalidInput, Problem
from truetaste.feedback import ItemFacts
from truetaste.store.sql import counts
from truetaste.store.sql.bulk import ROWS_PER_STATEMENT, Bulk
from truetaste.store.sql.tables import items


class ItemChange(TypedDict):
    """The fields given are set; None clears one."""

    item_id: str
    title: NotRequired[str | None]
    tags: NotRequired[list[str] | None]
    vector: NotRequired[list[float] | None]
    hidden: NotRequired[bool]


class Item(NamedTuple):
    key: int
    id: str
    facts: ItemFacts
    hidden: bool
    deleted: bool
    revision: int


_KEYS = Bulk(
    "SELECT items.id, key FROM given CROSS JOIN items WHERE items.id = given.id",
    {"id": "text"},
    returns=("id", "key"),
)
_IDS = Bulk(
    "SELECT items.key, id FROM given CROSS JOIN items WHERE items.key = given.key",
    {"key": "int"},
    returns=("key", "id"),
)
_CHANGED = select(items).where(items.c.revision > bindparam("revision"))
_SAVE = Bulk(
    """INSERT INTO items (key, id, title, tags, vector, hidden, revision, deleted)
    SELECT *, false FROM given WHERE true
    ON CONFLICT (key) DO UPDATE SET title = excluded.title, tags = excluded.tags,
        vector = excluded.vector, hidden = excluded.hidden, revision = excluded.revision,
        deleted = false""",
    {
        "key": "int",
        "id": "text",
        "title": "text",
        "tags": "text",
        "vector": "bytea",
        "hidden": "boolean",
        "revision": "bigint",
    },
)


def keys_of(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    return dict(zip(*_KEYS.fetch(connection, list(ids)), strict=True))


def ids_of(connection: Connection, keys: Collection[int]) -> dict[int, str]:
    return dict(zip(*_IDS.fetch(connection, list(keys)), strict=True))


def create_missing(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    """The keys of these items, creating the unknown ones. A deleted item stays deleted."""
    keys = keys_of(connection, ids)
    if len(keys) < len(ids):
        # Look again under the lock: another writer may just have created some of them.
        counts.advance(connection, "catalogue", 0)
        keys = keys_of(connection, ids)
        keys |= save(connection, [{"item_id": item_id} for item_id in ids if item_id not in keys])
    return keys


def save(connection: Connection, changes: Sequence[ItemChange]) -> dict[str, int]:
    """Create items or change the fields given, and return their keys."""
    revision = counts.advance(connection, "catalogue")
    _check_vector_lengths(connection, changes)
    stored = _rows_by_id(connection, [change["item_id"] for change in changes])
    next_key = connection.execute(select(func.coalesce(func.max(items.c.key) + 1, 0))).scalar_one()
    added = 0
    for change in changes:
        row = stored.get(change["item_id"])
        if row is None:
            row = stored[change["item_id"]] = {"key": next_key, "deleted": True, **_BLANK}
            next_key += 1
        added += row.pop("deleted", False)
        row.update(_encode(change))
    _SAVE.run_rows(
        connection,
        [
            (row["key"], item_id, *(row[name] for name in _BLANK), revision)
            for item_id, row in stored.items()
        ],
    )
    counts.advance(connection, "items", added)
    return {item_id: row["key"] for item_id, row in stored.items()}


def delete(connection: Connection, item_id: str) -> bool:
    """Forget what is known of an item. Its key stays, and so do the ratings that name it."""
    revision = counts.advance(connection, "catalogue")
    removal = update(items).where(items.c.id == item_id, ~items.c.deleted)
    removed = connection.execute(removal.values(deleted=True, revision=revision, **_BLANK)).rowcount
    counts.advance(connection, "items", -removed)
    return bool(removed)


def find(connection: Connection, item_id: str) -> Item | None:
    row = connection.execute(select(items).where(items.c.id == item_id, ~items.c.deleted)).first()
    return _decode(row) if row else None


def page(connection: Connection, after_key: int, limit: int) -> list[Item]:
    query = select(items).where(items.c.key > after_key, ~items.c.deleted).order_by(items.c.key)
    return [_decode(row) for row in connection.execute(query.limit(limit))]


def changed_since(connection: Connection, revision: int) -> list[Item]:
    return [_decode(row) for row in connection.execute(_CHANGED, {"revision": revision})]


def vector_length_problems(changes: Sequence[ItemChange], expected: int) -> list[Problem]:
    """Vectors must be as long as the catalogue's or, while it has none (0), as the first given."""
    problems = []
    for row, change in enumerate(changes):
        if vector := change.get("vector"):
            expected = expected or len(vector)
            if len(vector) != expected:
                cause = f"has length {len(vector)}, but the other vectors have length {expected}"
                problems.append(Problem(cause, "vector", row))
    return problems


_BLANK: dict[str, Any] = {"title": None, "tags": "[]", "vector": None, "hidden": False}


def _check_vector_lengths(connection: Connection, changes: Sequence[ItemChange]) -> None:
    first = next(filter(None, (change.get("vector") for change in changes)), None)
    if first is None:
        return
    expected = counts.counter(connection, "vector_length")
    problems = vector_length_problems(changes, expected)
    in_use = select(items.c.key).where(items.c.vector.is_not(None)).limit(1)
    if problems and connection.scalar(in_use) is None:
        # Every earlier vector has been removed, so the length is free again.
        problems = vector_length_problems(changes, 0)
    if problems:
        raise InvalidInput(problems)
    counts.advance(connection, "vector_length", len(first) - expected)


def _rows_by_id(connection: Connection, ids: list[str]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for start in range(0, len(ids), ROWS_PER_STATEMENT):
        query = select(items).where(items.c.id.in_(ids[start : start + ROWS_PER_STATEMENT]))
        found |= {row.id: row._asdict() for row in connection.execute(query)}
    return found


def _encode(change: ItemChange) -> dict[str, Any]:
    fields: dict[str, Any] = dict(change)
    if "tags" in change:
        fields["tags"] = orjson.dumps(list(dict.fromkeys(change["tags"] or ()))).decode()
    if vector := change.get("vector"):
        fields["vector"] = np.asarray(vector, "<f4").tobytes()
    return fields


def _decode(row: Sequence[Any]) -> Item:
    key, item_id, title, tags, vector, hidden, deleted, revision = row
    facts = ItemFacts(title, tuple(orjson.loads(tags)), vector and np.frombuffer(vector, "<f4"))
    return Item(key, item_id, facts, hidden, deleted, revision)
