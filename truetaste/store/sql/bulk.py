"""Statements over many rows in one trip to the database.

Row by row, sqlite3 gives up the interpreter lock at every step and must win it back from a busy
event loop, and PostgreSQL pays a message each. So rows go in as columns and come back as columns.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise
from typing import Any

import orjson
from sqlalchemy import Connection, CursorResult

ROWS_PER_STATEMENT = 2048
PACKED = "packed"
"""The name of a column of bytes, which JSON could not carry."""


class Bulk:
    """SQL, valid in both databases, that reads a table named `given`.

    `given` maps that table's columns to their PostgreSQL types, and `returns` names the columns
    of a SELECT. Write joins as `given CROSS JOIN ... WHERE`, which fixes SQLite's join order,
    and end an upsert's SELECT with a WHERE, which its parser needs.
    """

    def __init__(self, sql: str, given: dict[str, str], returns: Sequence[str] = ()) -> None:
        self._sql, self._given, self._returns = sql, given, returns
        self._text = cache(self._compose)

    def run(self, connection: Connection, *columns: Sequence[Any]) -> None:
        for result in self._execute(connection, columns):
            result.close()

    def run_rows(self, connection: Connection, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self.run(connection, *zip(*rows, strict=True))

    def fetch(self, connection: Connection, *columns: Sequence[Any]) -> list[list[Any]]:
        """The `returns` columns, in no set order of rows. SQLite's doubles keep 15 digits."""
        found: list[list[Any]] = [[] for _ in self._returns]
        for result in self._execute(connection, columns):
            row: Sequence[Any] = result.one()
            *lists, joined = row
            for name, column, listed in zip(self._returns, found, lists, strict=True):
                values = orjson.loads(listed or "[]")
                column += _split(joined, values) if name == PACKED else values
        return found

    def _execute(
        self, connection: Connection, columns: Sequence[Sequence[Any]]
    ) -> Iterator[CursorResult[Any]]:
        for start in range(0, len(columns[0]), ROWS_PER_STATEMENT):
            part = [column[start : start + ROWS_PER_STATEMENT] for column in columns]
            if connection.dialect.name == "sqlite":
                # Padded to a power of two, so that a few prepared statements serve every size.
                count = len(part[0])
                slots = 1 << (count - 1).bit_length()
                padding = (0,) * ((slots - count) * len(part))
                values = (*chain.from_iterable(zip(*part, strict=True)), *padding, count)
                yield connection.exec_driver_sql(self._text(slots), values)
            else:
                yield connection.exec_driver_sql(self._text(None), tuple(map(list, part)))

    def _compose(self, sqlite_slots: int | None) -> str:
        if sqlite_slots:
            row = f"({','.join('?' * len(self._given))})"
            source = f"SELECT * FROM (VALUES {','.join([row] * sqlite_slots)}) LIMIT ?"
            collect, join = "json_group_array({})", f"CAST(group_concat({PACKED}, '') AS blob)"
            sql = self._sql
        else:
            arrays = ", ".join(
                f"%{'b' if kind == 'bytea' else 's'}::{kind}[]" for kind in self._given.values()
            )
            source = f"SELECT * FROM unnest({arrays})"
            collect, join = "json_agg({})::text", f"string_agg({PACKED}, '')"
            sql = self._sql.replace("%", "%%")
        if self._returns:
            lists = [f"length({name})" if name == PACKED else name for name in self._returns]
            columns = [*map(collect.format, lists), join if PACKED in self._returns else "NULL"]
            sql = f"SELECT {', '.join(columns)} FROM ({sql}) AS found"
        return f"WITH given({', '.join(self._given)}) AS ({source}) {sql}"


def _split(joined: bytes | None, lengths: list[int]) -> list[memoryview]:
    whole = memoryview(joined or b"")
    return [whole[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]
