"""Excel workbooks, read a row at a time."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openpyxl

from truetaste_app.files.columns import Columns
from truetaste_app.files.options import FileError, Observer
from truetaste_app.files.table import SAMPLE_ROWS, Record, Table, filled_width
from truetaste_app.files.unpacking import check_expansion


def workbook_table(path: Path, columns: Columns, sheet: str | None, observer: Observer) -> Table:
    with _opened(path) as workbook:
        lengths = {each.title: each.max_row for each in workbook.worksheets}
        names = list(lengths)
        if sheet is None:
            sheet = max(names, key=lambda name: _promise(workbook[name], columns))
            if len(names) > 1:
                observer.note(f"reading the sheet {sheet!r} of {names}; --sheet picks another")
        if sheet not in names:
            raise FileError(f"there is no sheet {sheet!r}; the sheets are {names}")

    def records() -> Iterator[tuple[int, Record]]:
        with _opened(path) as workbook:
            worksheet = workbook[sheet]
            worksheet.reset_dimensions()  # some programs record them wrongly
            for number, cells in enumerate(worksheet.iter_rows(), 1):
                yield number, list(map(_value, cells))

    return Table(records, "row", lengths[sheet], True)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_expansion(path.stat().st_size, unpacked)
            with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            yield workbook
    except FileError:
        raise
    except Exception as error:  # openpyxl lets through whatever the zip and XML readers raise
        raise FileError(f"the file is a zip archive but no sound xlsx workbook: {error}") from None


def _promise(worksheet: Any, columns: Columns) -> tuple[bool, ...]:
    worksheet.reset_dimensions()
    rows = list(worksheet.iter_rows(max_row=SAMPLE_ROWS, values_only=True))
    is_table = any(filled_width(row) > 1 for row in rows)
    return worksheet.sheet_state == "visible", any(map(columns.is_header, rows)), is_table


def _value(cell: Any) -> Any:
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # an id shown with leading zeros
    return cell.value
