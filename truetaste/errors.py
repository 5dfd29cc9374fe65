"""The errors that the service explains to its callers."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple


class TrueTasteError(Exception):
    """A failure whose message is fit to show; `status` is its HTTP status."""

    status: ClassVar[int] = 400
    retry_after: ClassVar[int | None] = None
    rows_stored: int = 0
    """Set by the client: the leading rows of a write that earlier batches stored."""


class Problem(NamedTuple):
    """One thing wrong with an input. Rows count from 0."""

    cause: str
    field: str | None = None
    row: int | None = None

    def __str__(self) -> str:
        place = [f"row {self.row}"] * (self.row is not None) + [self.field or ""]
        return ": ".join(filter(None, [*place, self.cause]))


class InvalidInput(TrueTasteError):
    """The input is not valid. Nothing was stored."""

    status = 422

    def __init__(self, problems: Sequence[Problem]) -> None:
        others = f" (and {len(problems) - 1:,} more)" if len(problems) > 1 else ""
        super().__init__(f"{problems[0]}{others}")
        self.problems = problems


class Unauthorized(TrueTasteError):
    """The key is missing or wrong."""

    status = 401


class Forbidden(TrueTasteError):
    """The route needs the admin key, or the request came from another site's page."""

    status = 403


class NotFound(TrueTasteError):
    """There is no such thing."""

    status = 404


class TooLarge(TrueTasteError):
    """The request is past a size limit."""

    status = 413


class Overloaded(TrueTasteError):
    """The service is far behind. Nothing was stored: retry later."""

    status = 429
    retry_after = 2


class Unavailable(TrueTasteError):
    """The database or Redis cannot be reached or written. A retry is safe."""

    status = 503
    retry_after = 1


class TimedOut(TrueTasteError):
    """The request is stored, but the workers did not finish with it in time."""

    status = 504
