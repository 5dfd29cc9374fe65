"""Cursors. Each ends with check digits: cut short, it would otherwise name another page."""

import re
import zlib
from collections.abc import Sequence
from itertools import accumulate
from operator import sub

from truetaste.errors import InvalidInput, Problem

MAX_PAGING_DEPTH = 10_000
KEY = "[0-9]{1,9}"
_GAPS = f"{KEY}(?:-{KEY}){{0,{MAX_PAGING_DEPTH - 1}}}"


def seal(position: str | int) -> str:
    return f"{position}-{zlib.crc32(str(position).encode()):08x}"


def unseal(cursor: str, pattern: str = KEY) -> str:
    """The position that was sealed, which must match the route's pattern."""
    position = cursor.rpartition("-")[0]
    if not re.fullmatch(pattern, position) or seal(position) != cursor:
        raise InvalidInput([Problem("is not a whole next_cursor from this route", "cursor")])
    return position


def read_cursor(cursor: str) -> list[int]:
    return list(accumulate(map(int, unseal(cursor, _GAPS).split("-"))))


def write_cursor(shown: Sequence[int]) -> str:
    """A list's cursor spells out the items shown so far, so paging survives any change."""
    keys = sorted(shown)
    return seal("-".join(map(str, map(sub, keys, [0, *keys]))))
