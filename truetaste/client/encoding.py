"""From Python's, NumPy's and pandas' values to JSON and URLs, without importing the last two."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from math import isnan
from typing import Any, SupportsIndex
from urllib.parse import quote
from uuid import UUID

import orjson

from ..errors import InvalidInput, Problem

Id = str | SupportsIndex | UUID
Time = date | float | str
Rows = Iterable[Any]
"""Mappings, tuples or a data frame."""

_BLANKS = ("nan", "NaT", "<NA>")
_PLAIN = frozenset([str, int, bool, list, type(None)])


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, _to_builtin)


def _to_builtin(value: Any) -> Any:
    dtype = getattr(value, "dtype", None)
    if isinstance(value, date):
        return value.isoformat()
    if getattr(dtype, "kind", None) == "M":
        return str(value.astype("datetime64[us]"))
    if hasattr(value, "tolist"):
        # Through text, so that a single-precision 4.1 is not sent as 4.099999904632568.
        return float(str(value)) if dtype == "float32" and not value.ndim else value.tolist()
    if isinstance(value, Decimal | float):
        return float(value)
    if isinstance(value, set | frozenset | tuple):
        return list(value)
    raise TypeError


def or_none(value: Any) -> Any:
    """None for NaN, NaT and NA."""
    if type(value) is float:
        return None if isnan(value) else value
    if type(value) in _PLAIN or hasattr(value, "__len__"):
        return value
    return None if str(value) in _BLANKS else value


def id_of(value: Any) -> Any:
    """A data frame turns whole numbers into floats when a column has a gap."""
    if type(value) is str:
        return value
    if hasattr(value, "item"):
        value = value.item()
    if type(value) is float and value.is_integer() and abs(value) <= 2**53:
        value = int(value)
    return str(value) if isinstance(value, UUID) or type(value) is int else value


def ids_of(values: Id | Iterable[Id]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [id_of(values)]
    return [id_of(value) for value in values]


def id_in_url(value: Id, field: str) -> str:
    """The server checks ids too, but in a URL these would mean something else, or no filter."""
    text = id_of(value)
    if not isinstance(text, str) or text in ("", ".", ".."):
        raise InvalidInput([Problem(f"{value!r} is not an id", field)])
    return text


def path_to(collection: str, value: Id, field: str) -> str:
    return f"/v1/{collection}/{quote(id_in_url(value, field), safe='')}"


def time_in_url(value: Time | None) -> Any:
    return orjson.loads(to_json(value))


def records(rows: Rows, order: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A new dictionary for each row; a plain tuple's values are in this order."""
    frame: Any = rows
    if hasattr(frame, "itertuples"):
        order, rows = list(frame.columns), frame.itertuples(index=False, name=None)
    elif isinstance(rows, Mapping):
        rows = [rows]
    for number, row in enumerate(rows):
        if hasattr(row, "keys"):
            fields = dict(row).items()
        elif hasattr(row, "_asdict"):
            fields = row._asdict().items()
        elif hasattr(row, "__len__") and not isinstance(row, str) and len(row) <= len(order):
            fields = dict(zip(order, row, strict=False)).items()
        else:
            cause = f"must be a mapping, or a tuple of {', '.join(order)}"
            raise InvalidInput([Problem(cause, row=number)])
        yield {
            name: id_of(or_none(value)) if name in _IDS else or_none(value)
            for name, value in fields
        }


_IDS = frozenset(["user_id", "item_id", "event_id", "recommendation_id"])
