"""Rows of the `items` table as they are stored, read and written many at a time."""

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from truetaste.store.sql.bulk import PACKED, Bulk
from truetaste.store.sql.tables import items

ROWS_PER_PAGE = 5_000
DESCRIPTION_FOLLOWED = 2_000
"""The characters of a description that reach the model, and so each process's memory."""


class Row(NamedTuple):
    key: int
    id: str
    title: str | None
    description: str | None
    tags: str
    vector: bytes | None
    hidden: bool
    published_at: int
    attributes: str
    deleted: bool
    revision: int = 0
    described: int = 0
    """The revision at which its facts last changed."""

    @property
    def facts(self) -> tuple[str | None, str | None, str, bytes | None]:
        return self.title, self.description, self.tags, self.vector


_RETURNS = [PACKED if name == "vector" else name for name in Row._fields]
_REST = "hidden, published_at, attributes, deleted, revision, described"
_WHOLE = f"key, items.id, title, description, tags, coalesce(vector, '') AS packed, {_REST}"
_STEERING = {"hidden": "boolean", "published_at": "bigint", "attributes": "text"}

KEYS = Bulk(
    "SELECT items.id, key FROM given CROSS JOIN items WHERE items.id = given.id",
    {"id": "text"},
    returns=("id", "key"),
)
IDS = Bulk(
    "SELECT items.key, id FROM given CROSS JOIN items WHERE items.key = given.key",
    {"key": "int"},
    returns=("key", "id"),
)
_BY_ID = Bulk(
    f"SELECT {_WHOLE} FROM given CROSS JOIN items WHERE items.id = given.id",
    {"id": "text"},
    _RETURNS,
)
_AFTER = Bulk(
    f"""SELECT {_WHOLE} FROM items WHERE key > (SELECT last FROM given) AND NOT deleted
    ORDER BY key LIMIT (SELECT most FROM given)""",
    {"last": "int", "most": "int"},
    _RETURNS,
)
_IF_NEW = "CASE WHEN described > (SELECT since FROM given) THEN {} END"
_CHANGED = Bulk(
    f"""SELECT key, id, {_IF_NEW.format("title")} AS title,
        {_IF_NEW.format(f"substr(description, 1, {DESCRIPTION_FOLLOWED})")} AS description,
        {_IF_NEW.format("tags")} AS tags, coalesce({_IF_NEW.format("vector")}, '') AS packed,
        {_REST}
    FROM items WHERE (revision, key) > ((SELECT last_revision FROM given), (SELECT last FROM given))
    ORDER BY revision, key LIMIT {ROWS_PER_PAGE}""",
    {"since": "bigint", "last_revision": "bigint", "last": "int"},
    _RETURNS,
)
_WRITE_WHOLE = Bulk(
    """INSERT INTO items (key, id, title, description, tags, vector, hidden, published_at,
        attributes, revision, described, deleted)
    SELECT *, revision, false FROM given WHERE true
    ON CONFLICT (key) DO UPDATE SET title = excluded.title, description = excluded.description,
        tags = excluded.tags, vector = excluded.vector, hidden = excluded.hidden,
        published_at = excluded.published_at, attributes = excluded.attributes,
        revision = excluded.revision, described = excluded.revision, deleted = false""",
    {"key": "int", "id": "text", "title": "text", "description": "text", "tags": "text"}
    | {"vector": "bytea", **_STEERING, "revision": "bigint"},
)
_WRITE_REST = Bulk(
    """UPDATE items SET hidden = given.hidden, published_at = given.published_at,
        attributes = given.attributes, revision = given.revision, deleted = false
    FROM given WHERE items.key = given.key""",
    {"key": "int", **_STEERING, "revision": "bigint"},
)


def by_id(connection: Connection, ids: Collection[str]) -> dict[str, Row]:
    return {row.id: row for row in _rows(_BY_ID.fetch(connection, list(ids)))}


def after(connection: Connection, key: int, most: int) -> list[Row]:
    """Those that are not deleted, by key."""
    return sorted(_rows(_AFTER.fetch(connection, [key], [most])))


def changed(connection: Connection, since: int, revision: int, key: int) -> list[Row]:
    """A page of those past this revision and key, with only the facts newer than `since`."""
    rows = _rows(_CHANGED.fetch(connection, [since], [revision], [key]))
    return sorted(rows, key=attrgetter("revision", "key"))


def next_key(connection: Connection) -> int:
    return connection.execute(select(func.coalesce(func.max(items.c.key) + 1, 0))).scalar_one()


def write_whole(connection: Connection, rows: Sequence[Row], revision: int) -> None:
    given = attrgetter(*Row._fields[: Row._fields.index("deleted")])
    _WRITE_WHOLE.run_rows(connection, [(*given(row), revision) for row in rows])


def write_all_but_facts(connection: Connection, rows: Sequence[Row], revision: int) -> None:
    given = attrgetter("key", *_STEERING)
    _WRITE_REST.run_rows(connection, [(*given(row), revision) for row in rows])


def _rows(found: list[list[Any]]) -> list[Row]:
    columns: dict[str, Any] = dict(zip(Row._fields, found, strict=True))
    columns["vector"] = [bytes(packed) or None for packed in columns["vector"]]
    for flag in "hidden", "deleted":
        columns[flag] = map(bool, columns[flag])
    return list(map(Row, *columns.values()))
