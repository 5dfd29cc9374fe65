"""Ratings, events and items as users send them, and their validation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NotRequired

from pydantic import ConfigDict, Field, StrictBool, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from truetaste.errors import InvalidInput, Problem
from truetaste.settings import Settings
from truetaste_app.fields import (
    MAX_BATCH,
    Attributes,
    CreatedAt,
    Description,
    Id,
    Number,
    Origin,
    PublishedAt,
    Repeats,
    Tags,
    Timestamp,
    Title,
    UserStatus,
    Vector,
)

MAX_PROBLEMS = 10 * MAX_BATCH
JSON_START = b"\xef\xbb\xbf \t\r\n"

# A misspelt field would otherwise be dropped in silence.
EXACT = ConfigDict(extra="forbid")


@with_config(EXACT)
class _Feedback(TypedDict):
    user_id: Annotated[Id, Field(description="Who. An unknown user is created.")]
    item_id: Annotated[Id, Field(description="What. An unknown item is created.")]
    timestamp: NotRequired[
        Annotated[
            Timestamp | None,
            Field(
                description="When: ISO 8601, epoch seconds or epoch milliseconds. Now, if left out."
            ),
        ]
    ]
    event_id: NotRequired[
        Annotated[Id | None, Field(description="Makes a retry safe, as a timestamp does.")]
    ]
    recommendation_id: NotRequired[
        Annotated[Id | None, Field(description="The list that this answers, if any.")]
    ]
    origin: NotRequired[
        Annotated[
            Origin | None,
            Field(description="Where it came from, such as an address. Only a hash is kept."),
        ]
    ]
    verified: NotRequired[
        Annotated[StrictBool | None, Field(description="You vouch for it, as for a paid order.")]
    ]


@with_config(EXACT)
class Rating(_Feedback):
    rating: Annotated[Number, Field(description="On your own scale.")]


@with_config(EXACT)
class Event(_Feedback):
    type: Annotated[
        Annotated[str, Field(max_length=64)],
        Field(description="view, click, purchase, dislike, or a type in TRUETASTE_EVENT_WEIGHTS."),
    ]
    count: NotRequired[
        Annotated[Repeats | None, Field(description="How many times it happened, if not once.")]
    ]


@with_config(EXACT)
class UserUpdate(TypedDict):
    user_id: Id
    status: NotRequired[UserStatus]
    created_at: NotRequired[CreatedAt | None]


@with_config(EXACT)
class ItemUpdate(TypedDict):
    item_id: Annotated[
        Id,
        Field(description="Created if unknown. Only the fields given change, and null clears one."),
    ]
    title: NotRequired[
        Annotated[
            Title | None,
            Field(description="Shown in lists, and used to place an item that has no ratings yet."),
        ]
    ]
    tags: NotRequired[
        Annotated[
            Tags | None,
            Field(description="For filtering, and for placing an item that has no ratings yet."),
        ]
    ]
    vector: NotRequired[
        Annotated[Vector | None, Field(description="Your own embedding. All must have one length.")]
    ]
    hidden: NotRequired[
        Annotated[
            Annotated[bool, Field(strict=True)],
            Field(description="A hidden item is never listed, but its ratings still teach."),
        ]
    ]
    description: NotRequired[
        Annotated[
            Description | None,
            Field(description="Text or HTML, in any script. Its opening words place a new item."),
        ]
    ]
    published_at: NotRequired[
        Annotated[
            PublishedAt | None,
            Field(description="Orders /v1/latest. When the item is first seen, if left out."),
        ]
    ]
    attributes: NotRequired[
        Annotated[
            Attributes | None,
            Field(description="For filters and boosts. Only those given change; null removes one."),
        ]
    ]


class Rows:
    """Validates rows of one shape. `InvalidInput` lists every problem with its row."""

    def __init__(self, shape: Any) -> None:
        self._one: TypeAdapter[Any] = TypeAdapter(shape)
        self._many: TypeAdapter[Any] = TypeAdapter(
            Annotated[list[shape], Field(max_length=MAX_BATCH)],
            config=ConfigDict(cache_strings="keys"),  # ids are too many for its cache
        )

    def from_json(self, body: bytes) -> list[Any]:
        """One object or an array of them."""
        body = body.lstrip(JSON_START)
        try:
            if body.startswith(b"["):
                return self._many.validate_json(body)
            return [self._one.validate_json(body)]
        except ValidationError as error:
            raise invalid(error) from None

    def json_schema(self) -> dict[str, Any]:
        return self._one.json_schema()

    def from_python(self, rows: Sequence[Mapping[str, Any]]) -> list[Any]:
        try:
            return self._many.validate_python(rows)
        except ValidationError as error:
            raise invalid(error) from None


RATINGS, EVENTS, ITEMS, USERS = Rows(Rating), Rows(Event), Rows(ItemUpdate), Rows(UserUpdate)


def check_against_settings(rows: Sequence[Mapping[str, Any]], settings: Settings) -> None:
    """Refuse ratings outside the configured scale, and events of a type that has no weight."""
    problems = []
    if rows and "type" in rows[0]:
        cause = f"must be one of {', '.join(settings.event_weights)} (TRUETASTE_EVENT_WEIGHTS)"
        unknown = (n for n, row in enumerate(rows) if row["type"] not in settings.event_weights)
        problems = [Problem(cause, "type", n) for n in unknown]
    elif rows and "rating" in rows[0] and settings.rating_scale:
        low, high = settings.rating_scale
        problems = [
            Problem(f"{row['rating']:g} is outside the scale {low:g} to {high:g}", "rating", n)
            for n, row in enumerate(rows)
            if not low <= row["rating"] <= high
        ]
    if problems:
        raise InvalidInput(problems)


def invalid(error: ValidationError) -> InvalidInput:
    if error.error_count() > MAX_PROBLEMS:
        return InvalidInput([Problem(f"{error.error_count():,} fields are wrong or unknown")])
    return InvalidInput(problems_of(error.errors(include_url=False, include_input=False)))


def problems_of(errors: Iterable[Mapping[str, Any]]) -> list[Problem]:
    """From pydantic's errors."""
    problems = []
    for error in errors:
        place = list(error["loc"])
        row = place.pop(0) if place and isinstance(place[0], int) else None
        cause = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
        if error["type"] == "extra_forbidden":
            cause = "is not a known field"
        if error["type"] == "json_invalid" and "hex escape" in cause:
            cause += " (text may not hold a lone surrogate)"
        field = ".".join(map(str, place))[:100] or None
        problems.append(Problem(cause.replace(" after validation", ""), field, row))
    return problems
