"""Statements over many rows in one trip to the database.

Row by row, sqlite3 gives up the interpreter lock at every step and must win it back from a busy
event loop, and PostgreSQL pays a message each. So rows go in as columns and come back as columns.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import Connection, CursorResult

ROWS_PER_STATEMENT = 2048
"""For SQLite, which binds 32,766 values at most."""
PACKED = "packed"
"""The name of a column of bytes, which JSON could not carry."""

Column = Sequence[Any] | NDArray[Any]

_ROW_LOCK = re.compile(r"FOR (UPDATE|SHARE)( OF \w+)?( SKIP LOCKED)?")
_ARRAY_HEADER_BYTES = 20
_WIRE_TYPES = {"int": ">i4", "bigint": ">i8", "float8": ">f8"}


class Bulk:
    """SQL, valid in both databases, that reads a table named `given`.

    `given` maps that table's columns to their PostgreSQL types, and `returns` names the columns
    of a SELECT. Write joins as `given CROSS JOIN ... WHERE`, which fixes SQLite's join order,
    and end an upsert's SELECT with a WHERE, which its parser needs. Row locks are left out for
    SQLite, which has one writer. A NaN is stored as NULL.
    """

    def __init__(self, sql: str, given: dict[str, str], returns: Sequence[str] = ()) -> None:
        self._sql, self._given, self._returns = sql, given, returns
        self._text = cache(self._compose)

    def run(self, connection: Connection, *columns: Column) -> int:
        """Returns how many rows it wrote."""
        if not _is_sqlite(connection):
            return sum(result.rowcount for result in self._execute(connection, columns))
        # sqlite3 gives no row count for a statement that starts with WITH.
        driver: Any = connection.connection.driver_connection
        before = driver.total_changes
        for result in self._execute(connection, columns):
            result.close()
        return driver.total_changes - before

    def run_rows(self, connection: Connection, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self.run(connection, *zip(*rows, strict=True))

    def fetch(self, connection: Connection, *columns: Column) -> list[list[Any]]:
        """The `returns` columns, in no set order of rows. SQLite's doubles keep 15 digits."""
        found: list[list[Any]] = [[] for _ in self._returns]
        for result in self._execute(connection, columns):
            row = result.one()
            for name, column, listed in zip(self._returns, found, row, strict=False):
                values = orjson.loads(listed or "[]")
                column += _split(row[-1], values) if name == PACKED else values
        return found

    def _execute(
        self, connection: Connection, columns: Sequence[Column]
    ) -> Iterator[CursorResult[Any]]:
        if _is_sqlite(connection):
            for start in range(0, len(columns[0]), ROWS_PER_STATEMENT):
                slots, values = _padded([c[start : start + ROWS_PER_STATEMENT] for c in columns])
                yield connection.exec_driver_sql(self._text(slots), values)
        elif len(columns[0]):
            arrays = tuple(map(_array_value, columns, self._given.values()))
            yield connection.exec_driver_sql(self._text(None), arrays)

    def _compose(self, sqlite_slots: int | None) -> str:
        listed = [f"length({name})" if name == PACKED else name for name in self._returns]
        if sqlite_slots:
            row = f"({','.join('?' * len(self._given))})"
            source = f"SELECT * FROM (VALUES {','.join([row] * sqlite_slots)}) LIMIT ?"
            collected = [f"json_group_array({name})" for name in listed]
            joined = f"CAST(group_concat({PACKED}, '') AS blob)"
            sql = _ROW_LOCK.sub("", self._sql)
        else:
            source = f"SELECT * FROM unnest({', '.join(map(_array_sql, self._given.values()))})"
            collected = list(map(self._collect_in_postgresql, listed))
            joined = f"string_agg({PACKED}, '')"
            sql = self._sql.replace("%", "%%")
        if PACKED in self._returns:
            collected.append(joined)
        if collected:
            sql = f"SELECT {', '.join(collected)} FROM ({sql}) AS found"
        return f"WITH given({', '.join(self._given)}) AS ({source}) {sql}"

    def _collect_in_postgresql(self, name: str) -> str:
        return f"json_agg({name})::text"


class NumericBulk(Bulk):
    """A query for numbers, none of them NULL. `returns` maps its columns to their types."""

    def __init__(self, sql: str, given: dict[str, str], returns: dict[str, str]) -> None:
        super().__init__(sql, given, list(returns))
        self._types = returns

    def arrays(self, connection: Connection, *columns: Column) -> list[NDArray[Any]]:
        """Each is int64 or float64."""
        dtypes = [np.float64 if kind == "float8" else np.int64 for kind in self._types.values()]
        if _is_sqlite(connection):
            found = self.fetch(connection, *columns)
            return [np.fromiter(c, t, len(c)) for c, t in zip(found, dtypes, strict=True)]
        results = [result.one() for result in self._execute(connection, columns)]
        sent = results[0] if results else [None] * len(dtypes)
        return list(map(_from_wire, sent, self._types.values(), dtypes))

    def _collect_in_postgresql(self, name: str) -> str:
        return f"array_send(array_agg({name}::{self._types[name]}))"


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def _padded(columns: Sequence[Column]) -> tuple[int, tuple[Any, ...]]:
    """Values row by row, up to a power of two: a few prepared statements then serve every size."""
    count, width = len(columns[0]), len(columns)
    slots = 1 << (count - 1).bit_length()
    values: list[Any] = [0] * (slots * width) + [count]
    for place, column in enumerate(columns):
        listed = column.tolist() if isinstance(column, np.ndarray) else column
        values[place : count * width : width] = listed
    return slots, tuple(values)


def _array_sql(kind: str) -> str:
    """As a subquery, whose size the planner takes to be small: its joins then follow indexes."""
    if kind == "text":
        return "ARRAY(SELECT json_array_elements_text(%s::json))"
    return f"(SELECT %{'b' if kind == 'bytea' else 's'}::{kind}[])"


def _array_value(column: Column, kind: str) -> Any:
    """psycopg would adapt a list element by element, in Python."""
    if kind == "bytea":
        return list(column)
    if isinstance(column, np.ndarray):
        column = np.ascontiguousarray(column)
    listed = orjson.dumps(column, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return listed if kind == "text" else f"{{{listed[1:-1]}}}"


def _split(joined: bytes | None, lengths: list[int]) -> list[memoryview]:
    whole = memoryview(joined or b"")
    return [whole[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def _from_wire(sent: bytes | None, kind: str, dtype: Any) -> NDArray[Any]:
    """PostgreSQL's binary form of an array."""
    element = np.dtype([("length", ">i4"), ("value", _WIRE_TYPES[kind])])
    body = memoryview(sent or b"")[_ARRAY_HEADER_BYTES:]
    return np.frombuffer(body, element)["value"].astype(dtype)
