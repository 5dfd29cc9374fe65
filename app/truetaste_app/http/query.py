"""Query strings. A misspelt filter would show what it should hide, so no parameter is ignored."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar, get_args, get_origin
from urllib.parse import parse_qsl

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params
from pydantic import BaseModel, ValidationError

from truetaste.errors import InvalidInput, Problem
from truetaste_app.inputs import invalid

MAX_QUERY_FIELDS = 5_000

Shape = TypeVar("Shape", bound=BaseModel)
Known = Mapping[str, bool]
"""A route's parameters, and whether each may be repeated."""


class ExactQueries:
    """A dependency of the whole application: a documented route takes only what it declares."""

    def __init__(self) -> None:
        self._known: dict[int, Known] = {}

    async def __call__(self, request: Request) -> None:
        route, query = request.scope["route"], request.scope["query_string"]
        if not query or not route.include_in_schema:
            return
        if id(route) not in self._known:
            self._known[id(route)] = {
                field.alias: _is_repeatable(field.field_info.annotation)
                for field in get_flat_params(route.dependant)
                if not isinstance(field.field_info, params.Path | params.Header | params.Cookie)
            }
        _parse(query, self._known[id(route)])


def from_query(shape: type[Shape], query: bytes) -> Shape:
    """What FastAPI and `ExactQueries` make of a query, for the routes that bypass them."""
    try:
        return shape.model_validate(_parse(query, _known_to(shape)))
    except ValidationError as error:
        raise invalid(error) from None


def _parse(query: bytes, known: Known) -> dict[str, Any]:
    try:
        pairs = parse_qsl(query.decode(), True, errors="strict", max_num_fields=MAX_QUERY_FIELDS)
    except ValueError:
        cause = f"the query must be UTF-8, with at most {MAX_QUERY_FIELDS:,} parameters"
        raise InvalidInput([Problem(cause)]) from None
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name not in known:
            raise InvalidInput([_unknown(name[:100], known)])
        if known[name]:
            fields.setdefault(name, []).append(value)
        elif name in fields:
            raise InvalidInput([Problem("may be given only once", name)])
        else:
            fields[name] = value
    return fields


def _unknown(name: str, known: Known) -> Problem:
    if close := get_close_matches(name, known, 1):
        return Problem(f"is not a parameter of this route; did you mean {close[0]}?", name)
    takes = ", ".join(known) or "none"
    return Problem(f"is not a parameter of this route, which takes {takes}", name)


@cache
def _known_to(shape: type[BaseModel]) -> Known:
    fields = shape.model_fields.items()
    return {field.alias or name: _is_repeatable(field.annotation) for name, field in fields}


def _is_repeatable(annotation: Any) -> bool:
    is_sequence = get_origin(annotation) in (list, tuple, set, frozenset)
    return is_sequence or any(map(_is_repeatable, get_args(annotation)))
