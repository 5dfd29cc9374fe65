"""Text with a separator between its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from statistics import mode

from truetaste_app.files.columns import Columns
from truetaste_app.files.table import SAMPLE_ROWS, Record, Table
from truetaste_app.files.unpacking import MAX_LINE_LENGTH, Text

DELIMITERS = ("::", "\t", ";", ",", "|", " ")
"""In order of preference: the later ones are likelier to occur inside a cell."""

_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def delimited_table(text: Text, columns: Columns) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    sample = list(islice(filter(str.strip, text.lines()), SAMPLE_ROWS))
    delimiter = _delimiter(sample, columns)
    return Table(
        lambda: _split(text.lines(), delimiter, sample),
        "line",
        text.length,
        True,
        text.longest,
        delimiter,
    )


def _delimiter(sample: list[str], columns: Columns) -> str:
    """The one that reveals a header or, failing that, splits most rows alike."""
    fits = {}
    for delimiter in DELIMITERS:
        records = [record for _, record in _split(sample, delimiter, sample)]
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


def _split(lines: Iterable[str], delimiter: str, sample: list[str]) -> Iterator[tuple[int, Record]]:
    """Records by line. Files with tabs, bars or double colons often escape nothing.

    There a quotation mark is text if taking it for quoting would fail, or join whole rows or cells.
    """
    if delimiter == "::":
        yield from enumerate((_as_written(line, delimiter) for line in lines), 1)
        return
    counts = [line.count(delimiter) for line in sample if line.count('"') % 2 == 0]
    usual = mode(list(filter(None, counts)) or [1]) if delimiter in "\t|" else 0
    lines, copy = tee(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while (first := next(copy, None)) is not None:
        start, cells = reader.line_num + 1, []
        try:
            record: Record = (cells := next(reader))
        except csv.Error as error:
            span = f", up to line {reader.line_num:,}" if reader.line_num > start else ""
            record = ValueError(f"has a stray or unclosed quotation mark{span} ({error})")
        if '"' in first:
            spanned = [first, *islice(copy, reader.line_num - start)]
            whole = sum(line.count(delimiter) >= usual for line in spanned)
            if usual and whole > (len(cells) > usual):
                yield from enumerate((_as_written(line, delimiter) for line in spanned), start)
                continue
        yield start, record


def _as_written(line: str, delimiter: str) -> list[str]:
    cells = line.rstrip("\r\n").split(delimiter)
    return [c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in cells]
