"""Finding where a table's data starts, and picking each row's fields out of it."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import chain, islice
from statistics import median_high, median_low
from typing import Any

from truetaste_app.files.columns import Columns, Positions
from truetaste_app.files.options import FileError, Observer
from truetaste_app.files.spellings import numbers_in
from truetaste_app.files.table import SAMPLE_ROWS, Cells, Record, Table, filled_width

Picked = Iterator[tuple[int, dict[str, Any] | ValueError]]
"""Each row's number with its values by field. `tags` holds a list of its columns' values."""

_NUMBERED = re.compile(r",?0,1(,2(,3(,4(,\d+)*)?)?)?")


def lay_out(
    table: Table,
    columns: Columns,
    has_header: bool | None,
    event_types: Collection[str],
    observer: Observer,
) -> Callable[[], Picked]:
    """A function that starts a pass over the table's rows."""
    head = list(islice(_filled(table), SAMPLE_ROWS))
    if not table.is_grid:
        names = list(dict.fromkeys(chain(*(row for _, row in head if isinstance(row, dict)))))
        if names:
            _settle_names(table, names, 0, columns, observer)
        return lambda: _pick_by_name(table, columns, names)
    rows = [(number, cells) for number, cells in head if isinstance(cells, list)]
    if not rows:
        return lambda: _pick_by_place(table, [], 0, 0, None)

    start, first = _top_of_table(rows, columns, has_header)
    if start > rows[0][0]:
        observer.note(f"skipping the title above {table.unit} {start}")
    below = [cells for number, cells in rows if number > start]
    # pandas numbers the columns that have no names, and may put its index before them.
    labels, indexed = ",".join("" if cell is None else str(cell) for cell in first), False
    if below and has_header is not False and _NUMBERED.fullmatch(labels):
        observer.note(f"skipping {labels} as a data frame's header; --no-header keeps it")
        start, first, has_header = start + 1, below[0], False
        indexed = labels[0] == "," and not columns.in_order
    if has_header is None:
        has_header = _is_header(first, below, columns, event_types)
    if has_header:
        width, header = len(first), first
        positions = _settle_names(table, first, start, columns, observer)
    else:
        # A workbook leaves out the empty cells that end a row.
        widths = [len(cells) for cells in [first, *below]]
        width, header = median_high(widths) if table.delimiter else max(widths), None
        positions = columns.by_place(width - indexed)
        order = ", ".join(field for field, _ in positions)
        if columns.lacking(positions):
            columns.insist(first, positions)
        if not columns.in_order:
            columns.order_is_guessed = True
            positions = [(field, place + indexed) for field, place in positions]
            spare = median_low(map(filled_width, [first, *below])) - indexed - len(positions)
            if spare > 0 and "tags" in dict(positions):
                raise FileError(
                    f"{width} columns and no header, so the third may not hold tags. List them in "
                    "order, with _ for one to skip: --columns item_id,title,_,tags"
                )
            order += f", and ignoring {spare} more" * (spare > 0)
            observer.note(f"no header, so reading the columns as {order}; --columns changes that")
    return lambda: _pick_by_place(table, positions, start, width, header)


def _filled(table: Table) -> Iterator[tuple[int, Any]]:
    """Less the empty rows, and the fences around a table that was pasted from Markdown."""
    for number, row in table.records():
        is_fence = type(row) is list and len(row) == 1 and str(row[0]).startswith("```")
        if type(row) is not list or (filled_width(row) and not is_fence):
            yield number, row


def _top_of_table(
    rows: list[tuple[int, list]], columns: Columns, has_header: bool | None
) -> tuple[int, list]:
    """The header if there is one, or else the first row that is more than a title."""
    for number, cells in rows:
        if has_header is not False and columns.is_header(cells):
            return number, cells
    wide = (row for row in rows if filled_width(row[1]) > 1 and not str(row[1][0]).startswith("# "))
    is_one_column = sum(len(cells) > 1 for _, cells in rows) * 2 < len(rows)
    return rows[0] if is_one_column and len(columns.required) == 1 else next(wide, rows[0])


def _is_header(
    first: Cells, below: list[list], columns: Columns, event_types: Collection[str]
) -> bool:
    named, placed = columns.by_name(first), columns.by_place(len(first))
    if columns.lacking(placed) or (len(named) > 1 and not str(first[0]).isdecimal()):
        return True
    telling = columns.required[-1]
    place = dict(placed)[telling]
    cells = [str(row[place]).strip().lower() for row in [first, *below] if len(row) > place]
    if telling == "rating":
        return not numbers_in(cells[0])
    if telling == "type":
        return cells[0] not in [*map(str.lower, event_types), *cells[1:]]
    # An item's id may be any text, but a name stands out above ids that all hold digits.
    has_digit = [bool(re.search(r"\d", cell)) for cell in cells]
    return not has_digit[0] and (bool(named) or (len(cells) > 1 and all(has_digit[1:])))


def _settle_names(
    table: Table, names: Cells, start: int, columns: Columns, observer: Observer
) -> Positions:
    def is_full(place: int) -> bool:
        return all(
            filled_width([row.get(names[place])] if isinstance(row, dict) else row[place:][:1])
            for number, row in _filled(table)
            if number > start and not isinstance(row, ValueError)
        )

    columns.prefer_full_id(names, is_full)
    if columns.in_order and len(columns.in_order) > len(names):
        raise FileError(f"--columns lists {len(columns.in_order)}, but the file has only {names}")
    positions = columns.by_place(len(names)) if columns.in_order else columns.by_name(names)
    if table.is_grid or columns.lacking(positions):
        columns.insist(names, positions)
    used = {place for _, place in positions}
    if unused := [str(name) for place, name in enumerate(names) if name and place not in used]:
        observer.note(f"ignoring the columns {unused[:50]}")
    if columns.in_order:
        observer.note(f"taking {list(names)[:50]} as the header")
    return positions


def _pick_by_name(table: Table, columns: Columns, first_names: list[str]) -> Picked:
    @lru_cache(maxsize=256)
    def picker(names: tuple[str, ...]) -> Callable[[Any], dict[str, Any]]:
        known = first_names if columns.in_order else names
        positions = columns.by_place(len(known)) if columns.in_order else columns.by_name(known)
        return _picker([(field, known[at]) for field, at in positions if known[at] in names])

    for number, record in _filled(table):
        yield number, record if isinstance(record, ValueError) else picker(tuple(record))(record)


def _pick_by_place(
    table: Table, positions: Positions, start: int, width: int, header: Record | None
) -> Picked:
    pick = _picker(positions)
    # With one of these missing, a short row may have lost a cell in the middle instead.
    needed = max(
        (place + 1 for field, place in positions if field in ("item_id", "rating", "timestamp")),
        default=0,
    )
    for number, cells in _filled(table):
        if isinstance(cells, ValueError):
            if number > start or header is None:
                yield number, cells
        elif number < start or cells == header:
            continue
        elif len(cells) == width >= needed:
            yield number, pick(cells)
        elif table.delimiter and (len(cells) < needed or filled_width(cells[width:])):
            cause = f"has {filled_width(cells)} cells, but the table has {width} columns"
            yield number, ValueError(cause)
        else:
            yield number, pick(cells + [None] * (width - len(cells)))


def _picker(places: list[tuple[str, Any]]) -> Callable[[Any], dict[str, Any]]:
    tags = [place for field, place in places if field == "tags"]

    def pick(record: Any) -> dict[str, Any]:
        row = {field: record[place] for field, place in places}
        if tags:
            row["tags"] = [record[place] for place in tags]
        return row

    return pick
