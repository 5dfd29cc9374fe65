"""A list's cursor spells out the items shown so far, so paging survives any change in between."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from truetaste.errors import InvalidInput, Problem

MAX_PAGING_DEPTH = 10_000


def read_cursor(cursor: str) -> list[int]:
    gaps = cursor.split("-")
    if len(gaps) > MAX_PAGING_DEPTH or not all(gap.isdecimal() and len(gap) < 10 for gap in gaps):
        raise InvalidInput([Problem("is not a next_cursor from this route", "cursor")])
    return list(accumulate(map(int, gaps)))


def write_cursor(shown: Sequence[int]) -> str:
    return "-".join([str(key - before) for before, key in pairwise([0, *sorted(shown)])])
