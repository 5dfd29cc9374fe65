"""Reading the parts of a request."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, model_validator
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.routing import Match
from starlette.types import Scope

from truetaste_app.fields import MAX_BATCH, MAX_PAGE, Id
from truetaste_app.inputs import Rows
from truetaste_app.service.service import Service

MAX_BODY_FIELDS = 100


class AnyText(PathConvertor):
    """Starlette's `path` stops at a line break, which an id may hold."""

    regex = r"[\s\S]+"


register_url_convertor("id", AnyText())


class SuffixRoute(APIRoute):
    """Tells `/users/a/export` from `/users/a%2Fexport`, which are alike once decoded."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        _, has_id, suffix = self.path.rpartition("}")
        if has_id and not scope["raw_path"].endswith(suffix.encode()):
            return Match.NONE, {}
        return super().matches(scope)


async def _service(request: Request) -> Service:
    return request.app.state.service


Running = Annotated[Service, Depends(_service)]
PathId = Annotated[Id, Path(description="Percent-encode it.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most to return.")]
Cursor = Annotated[str | None, Query(description="The last page's next_cursor.")]


def rows_in_body(rows: Rows) -> Any:
    """A dependency that gives the body's one row or array as a list; see `rows_documented`.

    FastAPI would parse a batch twice, and report each problem once for each of the two shapes.
    """

    async def read(request: Request) -> list[Any]:
        return rows.from_json(await request.body())

    return Depends(read)


def rows_documented(rows: Rows, example: dict[str, Any]) -> dict[str, Any]:
    """The `openapi_extra` of a route that takes `rows_in_body`."""
    one = rows.json_schema()
    many = {"type": "array", "items": one, "maxItems": MAX_BATCH}
    schema = {"anyOf": [many, one], "examples": [[example]]}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


class ExactBody(BaseModel):
    """A body in which an unknown field is an error."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, given: Any) -> Any:
        # FastAPI would hold a report on each, a hundred times the size of the field.
        if isinstance(given, dict) and len(given) > MAX_BODY_FIELDS:
            raise ValueError(f"{len(given):,} fields are wrong or unknown")
        return given
