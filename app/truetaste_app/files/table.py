"""What every format is read into."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

Cells = Sequence[Any]
Record = Cells | dict[str, Any] | ValueError
"""Cells in order, values by name, or the reason why a row could not be read."""

SAMPLE_ROWS = 100


class Table(NamedTuple):
    records: Callable[[], Iterator[tuple[int, Record]]]
    """Starts a pass over the records, each with the number that a person would look it up by."""
    unit: str
    """What those numbers count."""
    length: int | None
    is_grid: bool
    """Its records are cells as a spreadsheet shows them, perhaps under a title and a header."""
    longest: int = 4_096
    """The size of a large record, in bytes."""
    delimiter: str | None = None


def filled_width(cells: Cells) -> int:
    """The number of cells up to the last that holds anything."""
    width = len(cells)
    while width and (cells[width - 1] is None or not str(cells[width - 1]).strip()):
        width -= 1
    return width
