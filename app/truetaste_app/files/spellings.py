"""Numbers and times as people write them. Where one is ambiguous, its column must settle it."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from itertools import chain

from dateutil import parser

from truetaste_app.files.options import DateOrder, DecimalMark, FileError

Column = Callable[[], Iterable[str]]
"""Starts a pass over all the text in a column."""


class Ambiguous(FileError):
    """Not a bad row to skip: the whole column would be read wrongly by a wrong guess."""


_WITH_POINT = re.compile(
    r"[-+]?(?=\.?\d)(\d*|[1-9]\d{0,2}([, '\xa0\u202f]\d{3})+)(\.\d*)?([eE][-+]?\d+)?"
)
_OTHER_MARK = str.maketrans(".,", ",.")


class Numbers:
    def __init__(self, column: Column, mark: DecimalMark | None, delimiter: str | None) -> None:
        self._column, self._given, self._delimiter = column, mark, delimiter

    def read(self, text: str) -> float:
        if not (readings := numbers_in(text)):
            raise ValueError(f"{text.strip()[:40]!r} is not a number")
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        # Only files with semicolons come from places that write 1.234 for a thousand.
        if self._settled is None and ("," in text or self._delimiter == ";"):
            raise Ambiguous(
                f"{text.strip()!r} may have decimals or thousands, and no other row settles it; "
                "pass --decimal comma or --decimal point"
            )
        return readings[self._settled or DecimalMark.POINT]

    @cached_property
    def _settled(self) -> DecimalMark | None:
        telling = (marks for marks in map(numbers_in, self._column()) if len(marks) == 1)
        return self._given or next(chain.from_iterable(telling), None)


def numbers_in(text: str) -> dict[DecimalMark, float]:
    """What the text means under each decimal mark that it can have."""
    text = text.strip().replace("−", "-")
    spelt = {DecimalMark.POINT: text, DecimalMark.COMMA: text.translate(_OTHER_MARK)}
    sound = (mark for mark in spelt if _WITH_POINT.fullmatch(spelt[mark]))
    return {mark: float(re.sub(r"[,'\s]", "", spelt[mark])) for mark in sound}


_YEAR_LAST = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)(?:[-/.]|[.,]? )(\d{4}|\d\d)(?![\d:]),?(.*)")
_COMPACT_DATE = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_EPOCH_TIME = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
_NO_DATE, _SPREADSHEET_EPOCH = datetime(1, 1, 1), datetime(1899, 12, 30)


class Times:
    def __init__(self, column: Column, order: DateOrder | None) -> None:
        self._column, self._given = column, order

    def read(self, written: str) -> float | datetime:
        """An epoch time or a datetime, for the same validation as over HTTP."""
        text = written
        if _EPOCH_TIME.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
            if 20_000 <= (number := float(text)) < 80_000:  # a spreadsheet's days
                return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
            return number
        if parts := _YEAR_LAST.fullmatch(text):
            text = self._year_first(parts)
        with suppress(ValueError):
            return _parse(text) if text.isdecimal() else datetime.fromisoformat(text)
        try:
            return _parse(text)
        except (ValueError, ArithmeticError):
            raise ValueError(
                f"{written[:40]!r} is not a time that can be read; write it as 2026-03-01T12:00:00Z"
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
