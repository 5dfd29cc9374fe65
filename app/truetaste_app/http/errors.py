"""One JSON shape for every error."""

import re
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from truetaste.errors import InvalidInput, TrueTasteError, Unauthorized
from truetaste_app.inputs import problems_of

MAX_PROBLEMS_SHOWN = 100


class ProblemReport(BaseModel):
    field: str | None
    row: int | None = Field(description="The position in the array sent, from 0.")
    cause: str


class ErrorReport(BaseModel):
    error: str = Field(description="The kind of error, such as invalid_input.")
    detail: str
    problems: list[ProblemReport] = []


def documented(*errors: type[TrueTasteError]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that may raise these."""
    return {error.status: {"model": ErrorReport, "description": error.__doc__} for error in errors}


def error_response(error: TrueTasteError) -> Response:
    problems = error.problems[:MAX_PROBLEMS_SHOWN] if isinstance(error, InvalidInput) else []
    report = ErrorReport(
        error=re.sub(r"\B([A-Z])", r"_\1", type(error).__name__).lower(),
        detail=str(error),
        problems=[ProblemReport(**problem._asdict()) for problem in problems],
    )
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
    if isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    return Response(report.model_dump_json(), error.status, headers, "application/json")


def plain_error(status: int, kind: str, detail: str, headers: Any = None) -> Response:
    report = ErrorReport(error=kind, detail=detail)
    return Response(report.model_dump_json(), status, headers, "application/json")


def handle_errors(api: FastAPI) -> None:
    @api.exception_handler(TrueTasteError)
    async def ours(_: Request, error: TrueTasteError) -> Response:
        return error_response(error)

    @api.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        # The first part of a place is only "query" or "body".
        errors = [{**each, "loc": each["loc"][1:]} for each in error.errors()]
        for each in errors:
            if each["type"] == "json_invalid":
                each["loc"] = ()
        return error_response(InvalidInput(problems_of(errors)))

    @api.exception_handler(HTTPException)
    async def routing(_: Request, error: HTTPException) -> Response:
        kind = {404: "not_found", 405: "method_not_allowed"}.get(error.status_code, "bad_request")
        return plain_error(error.status_code, kind, error.detail, error.headers)
