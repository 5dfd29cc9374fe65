"""One attribute of every item, laid out so that a comparison is an array operation."""

import operator
from collections.abc import Callable, Iterable
from enum import IntEnum
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truetaste.filters.syntax import Value

Mask = NDArray[np.bool_]

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


class Kind(IntEnum):
    NOTHING = 0
    NUMBERS = 1
    BOOLEANS = 2
    TEXT = 3
    """One text or a list of them. A list passes a comparison if any of its texts does."""


_KINDS = {type(None): Kind.NOTHING, int: Kind.NUMBERS, float: Kind.NUMBERS, bool: Kind.BOOLEANS}


def kind_of(value: Any) -> Kind:
    return _KINDS.get(type(value), Kind.TEXT)


class Column:
    """Numbers and booleans by item, and for each text the items that have it."""

    def __init__(self, size: int) -> None:
        self._kinds, self._numbers = np.zeros(size, np.uint8), np.zeros(size)
        self._having: dict[str, set[int]] = {}

    def grow(self, size: int) -> None:
        growth = 0, size - len(self._kinds)
        self._kinds, self._numbers = np.pad(self._kinds, growth), np.pad(self._numbers, growth)

    def replace(self, key: int, old: Any, new: Any) -> None:
        for text in _texts(old):
            self._having[text].remove(key)
            if not self._having[text]:
                del self._having[text]
        for text in _texts(new):
            self._having.setdefault(text, set()).add(key)
        self._kinds[key] = kind = kind_of(new)
        if kind in (Kind.NUMBERS, Kind.BOOLEANS):
            self._numbers[key] = new

    def holds(self, kind: Kind) -> Mask:
        return self._kinds == kind.value

    def compare(self, ordering: str, other: "Value | Column") -> Mask:
        passes = ORDERINGS[ordering]
        if isinstance(other, Column):
            both = self.holds(Kind.NUMBERS) & other.holds(Kind.NUMBERS)
            return both & passes(self._numbers, other._numbers)
        if not isinstance(other, str):
            return self.holds(kind_of(other)) & passes(self._numbers, other)
        if ordering in ("=", "!="):
            return self.among([other], negated=ordering == "!=")
        return self._with_any(text for text in self._having if passes(text, other))

    def among(self, values: Iterable[Value], negated: bool) -> Mask:
        found, comparable = np.zeros((2, len(self._kinds)), bool)
        for kind in set(map(kind_of, values)):
            alike: list[Any] = [value for value in values if kind_of(value) == kind]
            comparable |= (held := self.holds(kind))
            if kind == Kind.TEXT:
                found |= self._with_any(alike)
            else:
                found |= held & np.isin(self._numbers, alike)
        return comparable & ~found if negated else found

    def _with_any(self, texts: Iterable[str]) -> Mask:
        keys = chain.from_iterable(self._having.get(text, ()) for text in texts)
        mask = np.zeros(len(self._kinds), bool)
        mask[np.fromiter(keys, np.intp)] = True
        return mask


def _texts(value: Any) -> Iterable[str]:
    if kind_of(value) != Kind.TEXT:
        return ()
    return (value,) if isinstance(value, str) else set(value)
