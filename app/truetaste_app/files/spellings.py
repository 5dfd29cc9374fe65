"""Numbers and times as people write them. Where one is ambiguous, its column must settle it."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Any

from dateutil import parser

from truetaste_app.files.options import DateOrder, DecimalMark, FileError

Column = Callable[[], Iterable[str]]
"""Starts a pass over all the text in a column."""


class Ambiguous(FileError):
    """Not a bad row to skip: the whole column would be read wrongly by a wrong guess."""


_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_MARK = {
    DecimalMark.POINT: re.compile(
        r"[-+]?(\d*|\d{1,3}([, '\xa0\u202f]\d{3})+)(\.\d*)?([eE][-+]?\d+)?"
    ),
    DecimalMark.COMMA: re.compile(
        r"[-+]?(\d*|\d{1,3}([. '\xa0\u202f]\d{3})+)(,\d*)?([eE][-+]?\d+)?"
    ),
}


class Numbers:
    def __init__(self, column: Column, mark: DecimalMark | None, delimiter: str | None) -> None:
        self._column, self._given, self._delimiter = column, mark, delimiter

    def read(self, text: str) -> float:
        text = text.strip().replace("−", "-")
        marks = _possible_marks(text)
        if not marks:
            raise ValueError(f"{text[:40]!r} is not a number")
        mark = marks[0]
        if either := _EITHER_MARK.fullmatch(text):
            # Only files with semicolons come from places that write 1.234 for a thousand.
            if self._settled is None and (either[1] == "," or self._delimiter == ";"):
                raise Ambiguous(
                    f"in {text!r} the {either[1]!r} may mark decimals or thousands, and no other "
                    "row settles it; pass --decimal comma or --decimal point"
                )
            mark = self._settled or DecimalMark.POINT
        if mark is DecimalMark.COMMA:
            text = text.replace(".", "").replace(",", ".")
        return float(re.sub(r"[,'\s]", "", text))

    @cached_property
    def _settled(self) -> DecimalMark | None:
        found = (_possible_marks(text.strip()) for text in self._column())
        return self._given or next((marks[0] for marks in found if len(marks) == 1), None)


def _possible_marks(text: str) -> list[DecimalMark]:
    if not re.match(r"[-+]?[.,]?\d", text):
        return []
    if re.fullmatch(r"[-+]?0[.,]\d+", text):
        return [DecimalMark.POINT if "." in text else DecimalMark.COMMA]
    return [mark for mark, spelling in _WITH_MARK.items() if spelling.fullmatch(text)]


_YEAR_LAST = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)(?:[-/.]|[.,]? )(\d{4}|\d\d)(?![\d:]),?(.*)")
_COMPACT_DATE = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_EPOCH_TIME = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
_NO_DATE, _SPREADSHEET_EPOCH = datetime(1, 1, 1), datetime(1899, 12, 30)


class Times:
    def __init__(self, column: Column, order: DateOrder | None) -> None:
        self._column, self._given = column, order

    def read(self, value: Any) -> Any:
        """An epoch time or a datetime, for the same validation as over HTTP."""
        if type(value) is date:
            return value.isoformat()
        if type(value) is int and _COMPACT_DATE.fullmatch(str(value)):
            value = str(value)
        text = value.strip() if isinstance(value, str) else ""
        if _EPOCH_TIME.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
            value = float(text)
        if type(value) in (int, float) and 20_000 <= value < 80_000:  # a spreadsheet's days
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(value * 86_400))
        if not isinstance(value, str):
            return value
        if parts := _YEAR_LAST.fullmatch(text):
            text = self._year_first(parts)
        try:
            return datetime.fromisoformat(text) if not text.isdecimal() else _parse(text)
        except ValueError:
            pass
        try:
            return _parse(text)
        except (ValueError, ArithmeticError):
            raise ValueError(
                f"{value[:40]!r} is not a time that can be read; write it as 2026-03-01T12:00:00Z"
            ) from None

    def _year_first(self, parts: re.Match[str]) -> str:
        day, month, year = map(int, parts.group(1, 2, 3))
        if day != month and self._settled is None:
            raise Ambiguous(
                f"in {parts[0]!r} the day may come before or after the month, and no other row "
                "settles it; pass --date-order dmy or --date-order mdy"
            )
        if self._settled is DateOrder.MDY:
            day, month = month, day
        if year < 100:
            year += 1900 if year >= 80 else 2000
        if month > 12:
            raise ValueError(f"{parts[0]!r} is not a date in the column's order, {self._settled}")
        return f"{year}-{month:02}-{day:02}{parts[4]}"

    @cached_property
    def _settled(self) -> DateOrder | None:
        if self._given:
            return self._given
        for parts in filter(None, (_YEAR_LAST.fullmatch(text.strip()) for text in self._column())):
            first, second = int(parts[1]), int(parts[2])
            if min(first, second) <= 12 < max(first, second) <= 31:
                return DateOrder.DMY if first > 12 else DateOrder.MDY
        return None


def _parse(text: str) -> datetime:
    if len(text) > 80 or not re.search(r"(?i)[a-z]{3}|^\d{4}", text):
        raise ValueError("the order of day and month would be a guess")
    # dateutil takes GMT+1 as POSIX does, for an hour behind; people mean an hour ahead.
    return parser.parse(re.sub(r"(GMT|UTC)(?=[-+])", "", text), default=_NO_DATE, tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if name and offset is None:
        raise ValueError("zone names such as CST mean different things in different places")
    return timezone(timedelta(seconds=offset)) if offset else UTC
