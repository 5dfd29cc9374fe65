"""Text with a separator between its cells."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from app.files.table import SAMPLE_ROWS, Record, Table
from app.files.unpacking import MAX_LINE_LENGTH, Text

DELIMITERS = ("::", "\t", ";", ",", "|", " ")
"""In order of preference: the later ones are likelier to occur inside a cell."""


def delimited_table(text: Text, has_tags: bool) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    sample = list(islice(filter(str.strip, text.lines()), SAMPLE_ROWS))
    fits = {delimiter: _share_in_columns(sample, delimiter) for delimiter in DELIMITERS}
    if has_tags and max(fits[delimiter] for delimiter in DELIMITERS[:4]) > 0.5:
        del fits["|"], fits[" "]
    # Near enough is a tie, so that a title or a bad row cannot tip the choice.
    delimiter = next(each for each, fit in fits.items() if fit >= 0.6 * max(fits.values()))
    if not fits[delimiter]:
        delimiter = ","
    return Table(
        lambda: _split(text.lines(), delimiter), "line", text.length, True, text.longest, delimiter
    )


def _share_in_columns(sample: list[str], delimiter: str) -> float:
    """The share of rows that split into the commonest number of cells, if that is two or more."""
    rows = [cells for _, cells in _split(sample, delimiter)]
    widths = Counter(len(cells) for cells in rows if isinstance(cells, list) and len(cells) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0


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
