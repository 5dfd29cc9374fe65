"""Text with a separator between its cells."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from truetaste_app.files.columns import Columns
from truetaste_app.files.table import SAMPLE_ROWS, Record, Table
from truetaste_app.files.unpacking import MAX_LINE_LENGTH, Text

DELIMITERS = ("::", "\t", ";", ",", "|", " ")
"""In order of preference: the later ones are likelier to occur inside a cell."""


def delimited_table(text: Text, columns: Columns) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    delimiter = _delimiter(list(islice(filter(str.strip, text.lines()), SAMPLE_ROWS)), columns)
    return Table(
        lambda: _split(text.lines(), delimiter), "line", text.length, True, text.longest, delimiter
    )


def _delimiter(sample: list[str], columns: Columns) -> str:
    """The one that reveals a header or, failing that, splits most rows alike."""
    fits = {}
    for delimiter in DELIMITERS:
        records = [record for _, record in _split(sample, delimiter)]
        rows = [cells for cells in records if isinstance(cells, list)]
        if any(map(columns.is_header, rows)):
            return delimiter
        widths = Counter(len(row) for row in rows if len(row) >= max(2, len(columns.required)))
        fits[delimiter] = max(widths.values(), default=0) / max(len(records), 1)
    if "title" in columns.fields:
        del fits[" "]
    # Near enough is a tie, so that a title or a bad row cannot tip the choice.
    enough = max(0.6 * max(fits.values()), 0.1)
    return next((delimiter for delimiter, fit in fits.items() if fit >= enough), ",")


def _split(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, Record]]:
    if delimiter == "::":
        # These files escape nothing, and a title may well start with a quotation mark.
        for number, line in enumerate(lines, 1):
            cells = line.rstrip("\r\n").split("::")
            yield number, list(map(_unquoted, cells)) if '"' in line else cells
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    while True:
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num + 1
            return
        except csv.Error as error:
            span = f", up to line {reader.line_num:,}" if reader.line_num > start else ""
            yield start, ValueError(f"has a stray or unclosed quotation mark{span} ({error})")
            start = reader.line_num + 1


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
