"""From what a file holds to the values that the API takes."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import orjson

from truetaste_app.files import spreadsheet
from truetaste_app.files.layout import Picked
from truetaste_app.files.options import ReadOptions
from truetaste_app.files.spellings import Ambiguous, Numbers, Times
from truetaste_app.files.table import Table

IDS = ("user_id", "item_id", "event_id", "recommendation_id", "origin")
NUMBERS = ("rating", "price", "count")
TIMES = ("timestamp", "published_at", "created_at")
LITERAL = frozenset([*IDS, "rating", "type", "title", "description", "quantity"])
NO_VALUE = frozenset(["", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "\\n", "-"])
"""Ways to write a blank, outside the literal fields."""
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
        numbers = Numbers(partial(self._column, NUMBERS), options.decimal, table.delimiter)
        self._number = lru_cache(maxsize=4_096)(numbers.read)
        self._times = Times(partial(self._column, TIMES), options.date_order)
        self._event_types = {name.lower(): name for name in event_types} | {
            name: name for name in event_types
        }
        self._readers: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(IDS, self._id),
            **dict.fromkeys(TIMES, self._time),
            "rating": self._rating,
            "count": lambda value: self._text(self._rating(value)),
            "price": self._price,
            "type": self._type,
            "title": self._title,
            "description": self._title,
            "tags": self._tags,
            "vector": _vector,
            "attributes": _attributes,
            "quantity": _quantity,
            "hidden": _flag,
            "verified": _flag,
            "status": lambda value: str(value).strip().lower(),
        }

    def convert(self, row: dict[str, Any]) -> None:
        for field, value in row.items():
            try:
                is_blank = field not in LITERAL and _is_blank(value)
                row[field] = None if is_blank else self._readers[field](value)
            except ValueError as error:
                raise ValueError(f"{field}: {error}") from None
            except Ambiguous as error:
                raise Ambiguous(f"{field}: {error}") from None
        for field in "hidden", "attributes", "status":
            if row.get(field, False) is None:
                del row[field]

    def _column(self, fields: Collection[str]) -> Iterator[str]:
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

    def _id(self, value: Any) -> Any:
        if type(value) is str and value.isalnum():
            return value  # the commonest case, kept quick
        return None if value == "" else self._text(value)

    def _title(self, value: Any) -> Any:
        value = self._text(value)
        return str(value) if type(value) in (int, float) else value

    def _rating(self, value: Any) -> Any:
        if type(value) is not str:
            return value
        return self._number(value) if value.strip() else None

    def _price(self, value: Any) -> Any:
        value = self._text(value)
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
        return None if text.startswith(("0001-01-01", "0000-00-00")) else self._times.read(text)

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
    try:
        return orjson.loads(value) if type(value) is str else value
    except ValueError:
        raise ValueError('must be a JSON object, such as {"price": 8.5}') from None


def _quantity(value: Any) -> bool:
    """Whether anything changed hands: not if it is zero or negative, however that is written."""
    return not re.match(r"[-−(]|[0.,]+$|.*\d-$", str(value).strip())


def _flag(value: Any) -> Any:
    return FLAGS.get(str(value).strip().lower(), value)
