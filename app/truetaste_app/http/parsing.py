"""Reading the parts of a request."""

from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, Path, Query, Request
from pydantic import BaseModel, ValidationError
from starlette.convertors import PathConvertor, register_url_convertor

from truetaste.errors import InvalidInput, Problem
from truetaste_app.fields import MAX_PAGE, Id
from truetaste_app.inputs import JSON_START, invalid
from truetaste_app.service.service import Service

MAX_QUERY_FIELDS = 5_000

Shape = TypeVar("Shape", bound=BaseModel)


class AnyText(PathConvertor):
    """Starlette's `path` stops at a line break, which an id may hold."""

    regex = r"[\s\S]+"


register_url_convertor("id", AnyText())


async def _service(request: Request) -> Service:
    return request.app.state.service


Running = Annotated[Service, Depends(_service)]
PathId = Annotated[Id, Path(description="Percent-encode it.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most to return.")]
KeyCursor = Annotated[
    str | None, Query(pattern=r"^[0-9]{1,9}$", description="The last page's next_cursor.")
]


def from_query(shape: type[Shape], query: bytes, repeated: tuple[str, ...] = ()) -> Shape:
    fields: dict[str, Any] = {}
    try:
        for name, value in parse_qsl(
            query.decode(), True, errors="strict", max_num_fields=MAX_QUERY_FIELDS
        ):
            if name in repeated:
                fields.setdefault(name, []).append(value)
            else:
                fields[name] = value
        return shape.model_validate(fields)
    except ValidationError as error:
        raise invalid(error) from None
    except ValueError:
        cause = f"the query must be UTF-8, with at most {MAX_QUERY_FIELDS:,} parameters"
        raise InvalidInput([Problem(cause)]) from None


def from_body(shape: type[Shape], body: bytes) -> Shape:
    try:
        return shape.model_validate_json(body.lstrip(JSON_START))
    except ValidationError as error:
        raise invalid(error) from None
