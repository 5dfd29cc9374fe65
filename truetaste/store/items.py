"""The catalogue in SQL. Every change takes the next catalogue revision, so readers can follow.

An item's *facts* (title, description, tags, vector) feed the model. The rest, such as a price,
changes all day and only steers lists. So an item also notes when its facts last changed.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import orjson
from sqlalchemy import Connection, select, update

from truetaste.errors import InvalidInput, Problem
from truetaste.feedback import ItemFacts
from truetaste.store import item_rows
from truetaste.store.item_rows import Row
from truetaste.store.sql import counts
from truetaste.store.sql.tables import items

MAX_ATTRIBUTES = 200

Attribute = bool | int | float | str | list[str]


class ItemChange(TypedDict):
    """The fields and the attributes given are set; None clears one."""

    item_id: str
    title: NotRequired[str | None]
    description: NotRequired[str | None]
    tags: NotRequired[list[str] | None]
    vector: NotRequired[list[float] | None]
    hidden: NotRequired[bool]
    published_at: NotRequired[int | None]
    """Epoch microseconds. None leaves it as it is."""
    attributes: NotRequired[dict[str, Attribute | None] | None]


class Item(NamedTuple):
    key: int
    id: str
    facts: ItemFacts
    hidden: bool
    published_at: datetime
    attributes: dict[str, Attribute]


_BLANK: dict[str, Any] = {
    "title": None,
    "description": None,
    "tags": "[]",
    "vector": None,
    "hidden": False,
    "attributes": "{}",
}
_EPOCH = datetime.fromtimestamp(0, UTC)


def keys_of(connection: Connection, ids: Collection[str]) -> dict[str, int]:
    return dict(zip(*item_rows.KEYS.fetch(connection, list(ids)), strict=True))


def ids_of(connection: Connection, keys: Collection[int]) -> dict[int, str]:
    return dict(zip(*item_rows.IDS.fetch(connection, list(keys)), strict=True))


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
    stored = item_rows.by_id(connection, {change["item_id"] for change in changes})
    next_key, now = item_rows.next_key(connection), time.time_ns() // 1000
    rows = dict(stored)
    for number, change in enumerate(changes):
        item_id = change["item_id"]
        if item_id not in rows:
            rows[item_id] = Row(next_key, item_id, published_at=now, deleted=True, **_BLANK)
            next_key += 1
        rows[item_id] = _changed(rows[item_id], change, number)
    described, restocked, added = [], [], 0
    for item_id, row in rows.items():
        before = stored.get(item_id)
        added += before is None or before.deleted
        if before is None or row.facts != before.facts:
            described.append(row)
        elif row != before:
            restocked.append(row)
    item_rows.write_whole(connection, described, revision)
    item_rows.write_all_but_facts(connection, restocked, revision)
    if described:
        _note_new_facts(connection, revision)
    counts.advance(connection, "items", added)
    return {item_id: row.key for item_id, row in rows.items()}


def delete(connection: Connection, item_id: str) -> bool:
    """Forget what is known of an item. Its key stays, and so do the ratings that name it."""
    revision = counts.advance(connection, "catalogue")
    removal = update(items).where(items.c.id == item_id, ~items.c.deleted)
    removal = removal.values(deleted=True, revision=revision, described=revision, **_BLANK)
    if removed := connection.execute(removal).rowcount:
        _note_new_facts(connection, revision)
        counts.advance(connection, "items", -removed)
    return bool(removed)


def find(connection: Connection, item_id: str) -> Item | None:
    row = item_rows.by_id(connection, [item_id]).get(item_id)
    return _item(row) if row and not row.deleted else None


def page(connection: Connection, after_key: int, limit: int) -> list[Item]:
    return [_item(row) for row in item_rows.after(connection, after_key, limit)]


def changed_since(connection: Connection, revision: int) -> Iterator[list[Row]]:
    """Pages of rows, oldest change first. Facts that are no newer than `revision` are left out."""
    # SQLite seeks by revision alone: from the end of the last one, it would walk all its items.
    place = revision + 1, -1
    while rows := item_rows.changed(connection, revision, *place):
        yield rows
        if len(rows) < item_rows.ROWS_PER_PAGE:
            return
        place = rows[-1].revision, rows[-1].key


def facts_of(row: Row) -> ItemFacts:
    vector = np.frombuffer(row.vector, "<f4") if row.vector else None
    return ItemFacts(row.title, tuple(orjson.loads(row.tags)), vector, row.description)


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


def _note_new_facts(connection: Connection, revision: int) -> None:
    counts.advance(connection, "described", revision - counts.counter(connection, "described"))


def _changed(row: Row, change: ItemChange, number: int) -> Row:
    fields: dict[str, Any] = {**change, "deleted": False}
    del fields["item_id"]
    if change.get("published_at") is None:
        fields["published_at"] = row.published_at
    if "tags" in change:
        fields["tags"] = orjson.dumps(list(dict.fromkeys(change["tags"] or ()))).decode()
    if vector := change.get("vector"):
        fields["vector"] = np.asarray(vector, "<f4").tobytes()
    if "attributes" in change:
        news = change["attributes"]
        merged = {} if news is None else orjson.loads(row.attributes) | news
        kept = {name: value for name, value in merged.items() if value is not None}
        if len(kept) > MAX_ATTRIBUTES:
            cause = f"would give the item {len(kept)} attributes; the limit is {MAX_ATTRIBUTES}"
            raise InvalidInput([Problem(cause, "attributes", number)])
        fields["attributes"] = orjson.dumps(kept).decode()
    return row._replace(**fields)


def _item(row: Row) -> Item:
    published_at = _EPOCH + timedelta(microseconds=row.published_at)
    attributes = orjson.loads(row.attributes)
    return Item(row.key, row.id, facts_of(row), row.hidden, published_at, attributes)
