"""The rows of a file, validated by the same rules as over HTTP. No database is needed."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from truetaste.errors import InvalidInput
from truetaste.settings import Settings
from truetaste.store.items import vector_length_problems
from truetaste_app.files.columns import Columns
from truetaste_app.files.delimited import delimited_table
from truetaste_app.files.json_files import json_array_table, json_lines_table
from truetaste_app.files.layout import Picked, lay_out
from truetaste_app.files.options import SILENT, FileError, Kind, Observer, ReadOptions
from truetaste_app.files.screening import Screen
from truetaste_app.files.spellings import Ambiguous
from truetaste_app.files.table import Table
from truetaste_app.files.unpacking import measure_text, signature, unpack
from truetaste_app.files.values import Converter
from truetaste_app.inputs import EVENTS, ITEMS, RATINGS, USERS, check_against_settings

BATCH_ROWS = 4_096
BATCH_BYTES = 16 * 2**20
BAD_ROWS_SHOWN = 20
SHAPES = {Kind.RATINGS: RATINGS, Kind.EVENTS: EVENTS, Kind.ITEMS: ITEMS, Kind.USERS: USERS}

Row = dict[str, Any]


def read_rows(
    path: Path,
    kind: Kind,
    options: ReadOptions | None = None,
    settings: Settings | None = None,
    observer: Observer = SILENT,
) -> Iterator[Row]:
    """Valid rows in the file's order; a `timestamp`, if any, is in epoch microseconds.

    Unless they are to be skipped, bad rows raise `FileError` once the whole file has been read.
    """
    reader = Reader(kind, options or ReadOptions(), settings or Settings(), observer)
    return chain.from_iterable(reader.batches(path))


class Reader:
    def __init__(
        self,
        kind: Kind,
        options: ReadOptions,
        settings: Settings,
        observer: Observer,
        vector_length: int = 0,
    ) -> None:
        self._kind, self._options, self._settings = Kind(kind), options, settings
        self._observer, self._vector_length = observer, vector_length
        if options.type is not None and self._kind is not Kind.EVENTS:
            raise FileError(f"--type is for events, not {kind}")
        self._columns = Columns(self._kind, options.columns, options.type is not None)
        self._first_bad: list[tuple[int, str]] = []
        self.bad_rows = self.left_out = 0

    def batches(self, path: Path) -> Iterator[list[Row]]:
        options, event_types = self._options, self._settings.event_weights
        with TemporaryDirectory(prefix="truetaste-") as scratch:
            table = self._open(path, Path(scratch))
            start = lay_out(table, self._columns, options.header, event_types, self._observer)
            screen = Screen(self._kind, event_types, self._columns.order_is_guessed)
            converter = Converter(table, start, options, event_types)
            rows = self._converted(start(), converter, screen, table.unit)
            size = min(BATCH_ROWS, BATCH_BYTES // (table.longest + 1) + 1)
            while batch := dict(islice(rows, size)):
                self._observer.progress("checking", next(reversed(batch)), table.length)
                if valid := self._validated(batch):
                    screen.watch(valid)
                    yield valid
        self._report(table.unit, screen.advice())
        screen.report(table.unit, self._observer)
        self.left_out = screen.left_out

    def _open(self, path: Path, scratch: Path) -> Table:
        path = unpack(path, scratch)
        # The readers of the binary formats are slow to import.
        match signature(path):
            case b"PAR1":
                from truetaste_app.files.parquet import parquet_table

                return parquet_table(path, scratch)
            case b"PK\x03\x04":
                from truetaste_app.files.workbook import workbook_table

                return workbook_table(path, self._columns, self._options.sheet, self._observer)
            case b"\xd0\xcf\x11\xe0":
                raise FileError("this is an old or encrypted Excel file; save it as xlsx or CSV")
        text = measure_text(path, self._options.encoding)
        if not text.encoding.startswith("utf") and not self._options.encoding:
            self._observer.note(
                f"not UTF-8, so reading it as {text.encoding}; --encoding changes that"
            )
        first = next(filter(str.strip, text.lines()), "").strip()
        if "\0" in first:
            raise FileError(
                "this is not text, gzip, Parquet or xlsx; if it is UTF-16 with no byte-order "
                "mark, pass --encoding utf-16-le"
            )
        if first[:1] == "{" and first[1:].lstrip()[:1] in '"}':
            return json_lines_table(text, self._kind)
        if first[:1] == "[" and first[1:].lstrip()[:1] in "{]":
            return json_array_table(text, self._kind)
        return delimited_table(text, self._columns)

    def _converted(
        self, picked: Picked, converter: Converter, screen: Screen, unit: str
    ) -> Iterator[tuple[int, Row]]:
        for number, row in picked:
            try:
                if isinstance(row, ValueError):
                    raise row
                if self._options.type is not None:
                    row["type"] = self._options.type
                converter.convert(row)
                if not screen.passes(number, row):
                    continue
                for field in self._columns.required:
                    if row.get(field) is None:
                        raise ValueError(f"{field}: is missing")
            except ValueError as error:
                self._reject({number: str(error)})
            except Ambiguous as error:
                raise FileError(f"{unit} {number}: {error}") from None
            else:
                yield number, row

    def _validated(self, batch: dict[int, Row]) -> list[Row]:
        """Bad rows are set aside, and the rest are tried again."""
        try:
            rows = SHAPES[self._kind].from_python(list(batch.values()))
            if self._kind is Kind.ITEMS:
                self._check_vectors(rows)
            else:
                check_against_settings(rows, self._settings)
        except InvalidInput as error:
            if error.problems[0].row is None:
                raise
            numbers, problems = list(batch), reversed(error.problems)
            bad = {numbers[each.row or 0]: str(each._replace(row=None)) for each in problems}
            self._reject(bad)
            return self._validated({n: row for n, row in batch.items() if n not in bad})
        return rows

    def _check_vectors(self, rows: list[Any]) -> None:
        lengths = (len(row["vector"]) for row in rows if row.get("vector"))
        self._vector_length = self._vector_length or next(lengths, 0)
        if problems := vector_length_problems(rows, self._vector_length):
            raise InvalidInput(problems)

    def _reject(self, causes: dict[int, str]) -> None:
        self.bad_rows += len(causes)
        self._first_bad = sorted([*self._first_bad, *causes.items()])[:BAD_ROWS_SHOWN]

    def _report(self, unit: str, advice: str) -> None:
        if not self.bad_rows:
            return
        listed = "".join(f"\n  {unit} {number}: {cause}" for number, cause in self._first_bad)
        if self.bad_rows > BAD_ROWS_SHOWN:
            listed += f"\n  and {self.bad_rows - BAD_ROWS_SHOWN:,} more"
        count = f"{self.bad_rows:,} bad row{'s' * (self.bad_rows > 1)}"
        if not self._options.skip_invalid:
            raise FileError(
                f"{count}, so nothing was loaded (--skip-invalid loads the rest):{listed}{advice}"
            )
        self._observer.note(f"skipping {count}:{listed}{advice}")
