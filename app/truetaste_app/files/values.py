"""From what a file holds to the values that the API takes."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from truetaste_app.files import spreadsheet
from truetaste_app.files.layout import Picked
from truetaste_app.files.options import ReadOptions
from truetaste_app.files.spellings import Ambiguous, Numbers, Times
from truetaste_app.files.table import Table

NO_VALUE = frozenset(["", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "\\n", "-"])
"""Ways to write a blank, outside ids and titles."""
NO_TAGS = NO_VALUE | {"(no genres listed)"}
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0"], False
)
_UNDECODED = re.compile("[\udc80-\udcff]")


class Converter:
    """Converts rows in place. What it does not recognise, it leaves for validation to refuse."""

    def __init__(
        self,
        table: Table,
        rows: Callable[[], Picked],
        options: ReadOptions,
        event_types: Collection[str],
    ) -> None:
        self._rows, self._is_grid = rows, table.is_grid
        numbers = Numbers(
            lambda: self._column("rating", "price", "count"), options.decimal, table.delimiter
        )
        self._number = lru_cache(maxsize=4_096)(numbers.read)
        self._times = Times(
            lambda: self._column("timestamp", "published_at", "created_at"), options.date_order
        )
        self._event_types = {name.lower(): name for name in event_types} | {
            name: name for name in event_types
        }
        self._readers: dict[str, Callable[[Any], Any]] = {
            "user_id": self._text,
            "item_id": self._text,
            "event_id": self._optional_id,
            "recommendation_id": self._optional_id,
            "origin": self._optional_id,
            "verified": _flag,
            "count": self._count,
            "status": _status,
            "created_at": self._time,
            "rating": self._rating,
            "type": self._type,
            "timestamp": self._time,
            "title": self._title,
            "tags": self._tags,
            "vector": _vector,
            "hidden": _flag,
            "description": self._title,
            "published_at": self._time,
            "attributes": _attributes,
            "price": self._price,
            "quantity": _quantity,
        }

    def convert(self, row: dict[str, Any]) -> None:
        for field, value in row.items():
            try:
                row[field] = self._readers[field](value)
            except ValueError as error:
                raise ValueError(f"{field}: {error}") from None
            except Ambiguous as error:
                raise Ambiguous(f"{field}: {error}") from None
        for field in "hidden", "attributes", "status":
            if row.get(field, False) is None:
                del row[field]

    def _column(self, *fields: str) -> Iterator[str]:
        for _, row in self._rows():
            if isinstance(row, dict):
                yield from (text for field in fields if isinstance(text := row.get(field), str))

    def _text(self, value: Any) -> Any:
        if type(value) is str:
            if not value.isascii() and _UNDECODED.search(value):
                raise ValueError("is not in the encoding of the rest of the file; see --encoding")
            return spreadsheet.recover(value) if self._is_grid else value
        # Spreadsheets and data frames keep whole numbers as floats, exactly up to 2^53.
        if type(value) is float and value.is_integer() and abs(value) <= 2**53:
            return int(value)
        return None if value != value else value  # NaN is a data frame's blank

    def _optional_id(self, value: Any) -> Any:
        return None if value == "" else self._text(value)

    def _title(self, value: Any) -> Any:
        value = self._text(value)
        return str(value) if type(value) in (int, float) else value

    def _rating(self, value: Any) -> Any:
        if type(value) is not str:
            return value
        return self._number(value) if value.strip() else None

    def _count(self, value: Any) -> Any:
        return None if _is_blank(value) else self._text(self._rating(value))

    def _price(self, value: Any) -> Any:
        value = None if _is_blank(value) else self._text(value)
        with suppress(ValueError):  # "on request" is a price too
            return self._rating(value.strip("$€£¥ ") if type(value) is str else value)
        return value

    def _type(self, value: Any) -> Any:
        if type(value) is not str:
            return value
        name = self._text(value) or ""
        return self._event_types.get(name) or self._event_types.get(name.lower(), name) or None

    def _time(self, value: Any) -> Any:
        text = str(value).strip()
        if len(text) in (9, 10, 13) and text.isdecimal():
            return int(text)  # the commonest case, kept quick
        # Go and MySQL write a time that was never set as the first of all.
        is_unset = text.lower() in NO_VALUE or text.startswith(("0001-01-01", "0000-00-00"))
        return None if is_unset else self._times.read(text)

    def _tags(self, cells: list[Any]) -> list[Any]:
        tags: list[Any] = []
        for cell in cells:
            if type(cell) is str:
                cell = _split_tags(self._text(cell) or "")
            if cell is not None:
                tags += cell if isinstance(cell, list | tuple) else [cell]
        return tags


def _is_blank(value: Any) -> bool:
    return value is None or (type(value) is str and value.strip().lower() in NO_VALUE)


def _split_tags(text: str) -> list[Any]:
    if text.lower() in NO_TAGS:
        return []
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError):
            return orjson.loads(text)
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return list(ast.literal_eval(text))  # as pandas writes a list
    parts = text.split("|") if "|" in text else re.split("[,;]", text)
    return [part.strip() for part in parts if part.strip()]


def _vector(value: Any) -> Any:
    if _is_blank(value):
        return None
    if type(value) is not str:
        return value
    text = value.strip().strip("[]{}").strip()
    if ", " in text or not re.search(r"[\s|;]", text):
        parts = text.split(",")
    else:
        parts = re.split(r"[\s|;]+", text.replace(",", "."))
    try:
        return list(map(float, parts)) if text else None
    except ValueError:
        raise ValueError("must be a list of numbers, such as [0.1, 0.2]") from None


def _attributes(value: Any) -> Any:
    if _is_blank(value):
        return None
    try:
        return orjson.loads(value) if type(value) is str else value
    except ValueError:
        raise ValueError('must be a JSON object, such as {"price": 8.5}') from None


def _quantity(value: Any) -> bool:
    """Whether anything changed hands: not if it is zero or negative, however that is written."""
    return not re.match(r"[-−(]|[0.,]+$|.*\d-$", str(value).strip())


def _flag(value: Any) -> Any:
    return None if _is_blank(value) else FLAGS.get(str(value).strip().lower(), value)


def _status(value: Any) -> Any:
    return None if _is_blank(value) else str(value).strip().lower()
