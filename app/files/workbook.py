"""Excel workbooks, read a row at a time."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openpyxl

from app.files.options import FileError, Kind, Observer
from app.files.table import Record, Table
from app.files.unpacking import check_expansion

_DAMAGE = (zipfile.BadZipFile, zlib.error, KeyError, IndexError, SyntaxError, ValueError, TypeError)


def workbook_table(path: Path, kind: Kind, sheet: str | None, observer: Observer) -> Table:
    with _opened(path) as workbook:
        names = [each.title for each in workbook.worksheets]
        if sheet is None:
            visible = [each for each in workbook.worksheets if each.sheet_state == "visible"]
            ranked = sorted(
                visible, key=lambda each: (each.title.lower() != kind, each.max_column == 1)
            )
            sheet = ranked[0].title if ranked else ""
            if len(names) > 1:
                observer.note(f"reading the sheet {sheet!r} of {names}; --sheet picks another")
        if sheet not in names:
            raise FileError(f"there is no sheet {sheet!r}; the sheets are {names}")
        length = workbook[sheet].max_row

    def records() -> Iterator[tuple[int, Record]]:
        with _opened(path) as workbook:
            worksheet = workbook[sheet]
            worksheet.reset_dimensions()  # some programs record them wrongly
            for number, cells in enumerate(worksheet.iter_rows(), 1):
                yield number, list(map(_value, cells))

    return Table(records, "row", length, True)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_expansion(path.stat().st_size, unpacked)
            with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield workbook
    except _DAMAGE as error:
        raise FileError(f"the file is a zip archive but no sound xlsx workbook: {error}") from None


def _value(cell: Any) -> Any:
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # an id shown with leading zeros
    return cell.value
