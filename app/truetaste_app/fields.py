"""The values that users send, with their limits. HTTP and files share these rules."""

import time
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, GetPydanticSchema, PlainValidator, WithJsonSchema
from pydantic_core import core_schema

from truetaste.filters import syntax
from truetaste.filters.index import TAGS
from truetaste.store.items import MAX_ATTRIBUTES

MAX_ID_LENGTH = 256
MAX_ORIGIN_LENGTH = 1_024
MAX_REPEATS = 1_000_000_000
MAX_BATCH = 10_000
MAX_PAGE = 1_000
MAX_TAGS = 1_000
MAX_TITLE_LENGTH = 4_096
MAX_DESCRIPTION_LENGTH = 65_536
MAX_VECTOR_LENGTH = 1_024
MAX_MAGNITUDE = 1e12
MAX_CLOCK_SKEW = 15 * 60
EARLIEST = datetime(1980, 1, 1, tzinfo=UTC)
"""Numbers such as 20260301 or 2026 would read as the 1970s, and are surely not meant so."""

_EPOCH = datetime.fromtimestamp(0, UTC)
_EARLIEST_SECONDS = EARLIEST.timestamp()
_FIRST_YEAR_SECONDS = datetime(1000, 1, 1, tzinfo=UTC).timestamp()
_LAST_YEAR_SECONDS = datetime(2201, 1, 1, tzinfo=UTC).timestamp()
_SMALLEST_MILLISECONDS = 1e11
_NO_NUL = r"^[^\x00]*$"
_ID_PATTERN = r"^(?:[^.\x00]|\.[^.\x00]|\.\.[^\x00])[^\x00]*$"

_ID_SCHEMA = core_schema.union_schema(
    [
        core_schema.str_schema(max_length=MAX_ID_LENGTH, pattern=_ID_PATTERN, strict=True),
        core_schema.chain_schema(
            [
                core_schema.int_schema(strict=True),
                core_schema.str_schema(max_length=MAX_ID_LENGTH, coerce_numbers_to_str=True),
            ]
        ),
    ],
    mode="left_to_right",
    custom_error_type="id",
    custom_error_message=(
        f"must be an integer, or text of 1 to {MAX_ID_LENGTH} characters "
        "that is not '.' or '..' and holds no NUL or lone surrogate"
    ),
)

_ATTRIBUTE_TEXT = core_schema.str_schema(max_length=MAX_TITLE_LENGTH, pattern=_NO_NUL, strict=True)
_ATTRIBUTE_SCHEMA = core_schema.union_schema(
    [
        core_schema.bool_schema(strict=True),
        core_schema.int_schema(strict=True, gt=-(2**53), lt=2**53),
        core_schema.float_schema(strict=True, allow_inf_nan=False, gt=-(2**53), lt=2**53),
        _ATTRIBUTE_TEXT,
        core_schema.list_schema(_ATTRIBUTE_TEXT, max_length=MAX_TAGS, fail_fast=True),
    ],
    mode="left_to_right",
    custom_error_type="attribute",
    custom_error_message=(
        f"must be a number within ±2^53, a boolean, text of up to {MAX_TITLE_LENGTH:,} characters, "
        f"a list of up to {MAX_TAGS:,} such texts, or null"
    ),
)


def to_seconds(value: Any) -> float:
    """The instant meant by ISO 8601 text (UTC if it has no zone), epoch seconds or milliseconds."""
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            value = _from_iso(value)
    if isinstance(value, datetime):
        return (value.replace(tzinfo=value.tzinfo or UTC) - _EPOCH) / timedelta(seconds=1)
    if type(value) in (int, float) and abs(value) < 1e15:
        return value / 1000 if value >= _SMALLEST_MILLISECONDS else value
    raise ValueError("must be ISO 8601 text, epoch seconds or epoch milliseconds")


def to_microseconds(value: Any) -> int:
    """The time of a rating or an event, which must be a plausible one."""
    seconds = to_seconds(value)
    if seconds < _EARLIEST_SECONDS:
        raise ValueError(
            f"reads as a time before {EARLIEST.year}; write a date as 2026-03-01, "
            "or give epoch seconds or milliseconds"
        )
    if seconds > time.time() + MAX_CLOCK_SKEW:
        raise ValueError(f"is more than {MAX_CLOCK_SKEW // 60} minutes in the future")
    return round(seconds * 1e6)


def _to_publication_time(value: Any) -> int:
    """Unlike feedback, an item may be older than 1980, or still to come."""
    seconds = to_seconds(value)
    is_number = isinstance(value, int | float) or str(value).replace(".", "", 1).isdecimal()
    if is_number and seconds < _EARLIEST_SECONDS:
        raise ValueError(f"as a number, reads as before {EARLIEST.year}; write it as 1975-03-01")
    if not _FIRST_YEAR_SECONDS <= seconds <= _LAST_YEAR_SECONDS:
        raise ValueError("must be in the years 1000 to 2200")
    return round(seconds * 1e6)


def _from_iso(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise ValueError("is not an ISO 8601 time, such as 2026-03-01T12:00:00Z") from None


def _well_formed(text: str) -> str:
    syntax.parse(text)
    return text


def _not_reserved(attributes: dict[str, Any]) -> dict[str, Any]:
    if TAGS in attributes:
        raise ValueError(f"{TAGS!r} is a field of the item, so no attribute may have that name")
    return attributes


def _some_direction(vector: list[float]) -> list[float]:
    if max(map(abs, vector)) < 1 / MAX_MAGNITUDE:
        raise ValueError("is all zeros, which says nothing about the item; leave it out")
    return vector


Id = Annotated[
    str,
    GetPydanticSchema(lambda *_: _ID_SCHEMA),
    WithJsonSchema(
        {
            "type": ["string", "integer"],
            "minLength": 1,
            "maxLength": MAX_ID_LENGTH,
            "examples": ["42"],
        }
    ),
]
Number = Annotated[
    float, Field(strict=True, allow_inf_nan=False, ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)
]
Timestamp = Annotated[
    int, PlainValidator(to_microseconds), WithJsonSchema({"type": ["string", "number"]})
]
Instant = Annotated[
    float, PlainValidator(to_seconds), WithJsonSchema({"type": ["string", "number"]})
]
CreatedAt = Annotated[
    float,
    PlainValidator(lambda value: to_microseconds(value) / 1e6),
    WithJsonSchema({"type": ["string", "number"]}),
]
UserStatus = Literal["normal", "trusted", "banned"]
Origin = Annotated[str, Field(max_length=MAX_ORIGIN_LENGTH, coerce_numbers_to_str=True)]
Repeats = Annotated[int, Field(strict=True, ge=1, le=MAX_REPEATS)]
Title = Annotated[str, Field(max_length=MAX_TITLE_LENGTH, pattern=_NO_NUL)]
Tag = Annotated[
    str, Field(min_length=1, max_length=MAX_ID_LENGTH, pattern=_NO_NUL, coerce_numbers_to_str=True)
]
Tags = Annotated[list[Tag], Field(max_length=MAX_TAGS, fail_fast=True)]
Vector = Annotated[
    list[Number],
    Field(min_length=1, max_length=MAX_VECTOR_LENGTH, fail_fast=True),
    AfterValidator(_some_direction),
]
Description = Annotated[str, Field(max_length=MAX_DESCRIPTION_LENGTH, pattern=_NO_NUL)]
PublishedAt = Annotated[
    int, PlainValidator(_to_publication_time), WithJsonSchema({"type": ["string", "number"]})
]
Attribute = Annotated[
    Any,
    GetPydanticSchema(lambda *_: _ATTRIBUTE_SCHEMA),
    WithJsonSchema({"type": ["number", "boolean", "string", "array"], "items": {"type": "string"}}),
]
Attributes = Annotated[
    dict[Tag, Attribute | None], Field(max_length=2 * MAX_ATTRIBUTES), AfterValidator(_not_reserved)
]
Filter = Annotated[str, Field(max_length=syntax.MAX_LENGTH), AfterValidator(_well_formed)]
