"""Finding where a table's data starts, and picking each row's fields out of it."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from itertools import chain, islice
from statistics import median_low
from typing import Any

from truetaste_app.files.columns import Columns, Positions
from truetaste_app.files.options import FileError, Observer
from truetaste_app.files.table import SAMPLE_ROWS, Cells, Record, Table, filled_width

Picked = Iterator[tuple[int, dict[str, Any] | ValueError]]
"""Each row's number with its values by field. `tags` holds a list of its columns' values."""

_NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_NUMBERED = re.compile(r",?0,1(,2(,3(,4(,\d+)*)?)?)?")


def lay_out(
    table: Table,
    columns: Columns,
    has_header: bool | None,
    event_types: Collection[str],
    observer: Observer,
) -> Callable[[], Picked]:
    """A function that starts a pass over the table's rows."""
    filled = (
        (number, record)
        for number, record in table.records()
        if isinstance(record, dict | ValueError) or filled_width(record)
    )
    head = list(islice(filled, SAMPLE_ROWS))
    if not table.is_grid:
        names = list(dict.fromkeys(chain(*(row for _, row in head if isinstance(row, dict)))))
        if names:
            columns.prefer_full_id(names, lambda place: _is_full(table, names[place], 0))
            _settle_names(names, columns, observer, strict=False)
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
        columns.prefer_full_id(first, lambda place: _is_full(table, place, start))
        positions = _settle_names(first, columns, observer, strict=True)
    else:
        widths = sorted(map(len, [first, *below]))
        width, header = widths[len(widths) // 2], None
        if table.delimiter is None:
            width = widths[-1]  # a workbook leaves out the empty cells that end a row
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
    named = columns.by_name(first)
    if len(named) > 1 and not str(first[0]).isdecimal():
        return True
    telling = columns.required[-1]
    place = dict(columns.by_place(len(first))).get(telling)
    if place is None or columns.lacking(columns.by_place(len(first))):
        return True
    cell = str(first[place]).strip()
    if telling == "rating":
        return not _NUMBER.fullmatch(cell)
    if telling == "type":
        types = [*event_types, *(str(cells[place]) for cells in below if len(cells) > place)]
        return cell.lower() not in map(str.lower, types)
    # An item's id may be any text, but a name stands out above ids that all hold digits.
    ids = [cell, *(str(cells[place]) for cells in below if len(cells) > place)]
    has_digit = [bool(re.search(r"\d", each)) for each in ids]
    return not has_digit[0] and (bool(named) or (len(ids) > 1 and all(has_digit[1:])))


def _is_full(table: Table, column: Any, start: int) -> bool:
    return all(
        filled_width([row.get(column)] if isinstance(row, dict) else row[column : column + 1])
        for number, row in table.records()
        if number > start and not isinstance(row, ValueError) and any(row)
    )


def _settle_names(names: Cells, columns: Columns, observer: Observer, strict: bool) -> Positions:
    if columns.in_order and len(columns.in_order) > len(names):
        raise FileError(f"--columns lists {len(columns.in_order)}, but the file has only {names}")
    positions = columns.by_place(len(names)) if columns.in_order else columns.by_name(names)
    if strict or columns.lacking(positions):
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
        if columns.in_order:
            keys = [
                (field, first_names[place]) for field, place in columns.by_place(len(first_names))
            ]
            return _picker([(field, name) for field, name in keys if name in names])
        return _picker([(field, names[place]) for field, place in columns.by_name(names)])

    for number, record in table.records():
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
    for number, cells in table.records():
        if isinstance(cells, ValueError):
            if number > start or header is None:
                yield number, cells
            continue
        assert isinstance(cells, list)
        if number < start or cells == header or not (filled := filled_width(cells)):
            continue
        if table.delimiter and (filled > width or len(cells) < needed):
            yield number, ValueError(f"has {filled} cells, but the table has {width} columns")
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
