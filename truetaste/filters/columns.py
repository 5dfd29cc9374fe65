"""One attribute of every item, laid out so that a comparison is an array operation."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truetaste.filters.syntax import Value

Mask = NDArray[np.bool_]

TEXT_MASKS = 16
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


_NUMERIC = Kind.NUMBERS, Kind.BOOLEANS
_KINDS = {type(None): Kind.NOTHING, int: Kind.NUMBERS, float: Kind.NUMBERS, bool: Kind.BOOLEANS}


def kind_of(value: Any) -> Kind:
    return _KINDS.get(type(value), Kind.TEXT)


class Column:
    """Numbers and booleans by item, and for each text the items that have it."""

    def __init__(self, values: Iterable[Any]) -> None:
        kinds, numbers = bytearray(), []
        self._having: dict[str, set[int]] = defaultdict(set)
        for key, value in enumerate(values):
            kinds.append(kind := kind_of(value))
            numbers.append(value if kind in _NUMERIC else 0)
            for text in _texts(value):
                self._having[text].add(key)
        self._kinds, self._numbers = np.array(kinds, np.uint8), np.array(numbers, float)
        # Walking sets is the slow part of a filter, and a change of price need not repeat it.
        self._with_any = lru_cache(TEXT_MASKS)(self._find)

    def grow(self, size: int) -> None:
        self._with_any.cache_clear()
        growth = 0, size - len(self._kinds)
        self._kinds, self._numbers = np.pad(self._kinds, growth), np.pad(self._numbers, growth)

    def replace(self, key: int, old: Any, new: Any) -> None:
        self._with_any.cache_clear()
        for text in _texts(old):
            self._having[text].remove(key)
            if not self._having[text]:
                del self._having[text]
        for text in _texts(new):
            self._having[text].add(key)
        self._kinds[key] = kind = kind_of(new)
        if kind in _NUMERIC:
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
        return self._find(text for text in self._having if passes(text, other))

    def among(self, values: Iterable[Value], negated: bool) -> Mask:
        found, comparable = np.zeros((2, len(self._kinds)), bool)
        for kind in set(map(kind_of, values)):
            alike: list[Any] = [value for value in values if kind_of(value) == kind]
            comparable |= (held := self.holds(kind))
            if kind == Kind.TEXT:
                found |= self._with_any(tuple(alike))
            else:
                found |= held & np.isin(self._numbers, alike)
        return comparable & ~found if negated else found

    def _find(self, texts: Iterable[str]) -> Mask:
        keys = chain.from_iterable(self._having.get(text, ()) for text in texts)
        mask = np.zeros(len(self._kinds), bool)
        mask[np.fromiter(keys, np.intp)] = True
        return mask


def _texts(value: Any) -> Iterable[str]:
    if type(value) in _KINDS:
        return ()
    return (value,) if isinstance(value, str) else set(value)
