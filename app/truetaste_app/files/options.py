"""What a user may say about a file, and how they are told of the work on it."""

from dataclasses import dataclass
from enum import StrEnum

from truetaste.errors import TrueTasteError


class Kind(StrEnum):
    RATINGS = "ratings"
    ITEMS = "items"
    EVENTS = "events"
    USERS = "users"


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left as None is worked out from the file."""

    columns: str | None = None
    skip_invalid: bool = False
    header: bool | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    type: str | None = None
    """The type of every event."""


class Observer:
    """Hears how the work is going. This one keeps it to itself."""

    def note(self, message: str) -> None:
        """Something assumed or left out, which the user should know."""

    def progress(self, stage: str, done: int, total: int | None) -> None:
        """How far a stage has come."""


SILENT = Observer()


class FileError(TrueTasteError):
    """A file cannot be read or written as asked."""
