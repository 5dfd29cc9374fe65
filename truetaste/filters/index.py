"""Which items pass a filter.

Each item's attributes are held as their JSON. A column is laid out only once a filter names it,
and is then kept up to date, so attributes that nobody filters on cost little.
"""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from difflib import get_close_matches
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import orjson
from cachetools import LRUCache

from truetaste.filters.columns import Column, Kind, Mask, kind_of
from truetaste.filters.syntax import (
    Comparison,
    Condition,
    FilterError,
    Logic,
    Membership,
    Name,
    Presence,
    parse,
)

TAGS = "tags"
MAX_COLUMNS = 256
MASK_BYTES, BYTES_BESIDE_A_MASK = 64 * 2**20, 8_192


class Entry(NamedTuple):
    attributes: str = "{}"
    tags: tuple[str, ...] = ()

    def values(self) -> dict[str, Any]:
        return orjson.loads(self.attributes) | {TAGS: self.tags}


class AttributeIndex:
    """Threads may share it. The masks that it gives are shared too, and must not be changed."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._in_use: Counter[tuple[str, Kind]] = Counter({(TAGS, Kind.TEXT): 1})
        self._columns: LRUCache[str, Column] = LRUCache(MAX_COLUMNS)
        self._masks: LRUCache[Hashable, Mask] = LRUCache(
            MASK_BYTES, lambda mask: min(mask.nbytes + BYTES_BESIDE_A_MASK, MASK_BYTES)
        )
        self._turn = threading.Lock()

    def update(self, entries: dict[int, Entry]) -> None:
        with self._turn:
            columns = dict(self._columns)
            if (size := max(entries) + 1) > len(self._entries):
                for column in columns.values():
                    column.grow(size)
                for key in range(len(self._entries), size):
                    self._entries.append(Entry())
                    if TAGS in columns:
                        columns[TAGS].replace(key, None, ())
            for key, entry in entries.items():
                if entry != self._entries[key]:
                    self._replace(key, entry, columns)
            self._masks.clear()

    def matching(self, text: str, *, strict: bool = True) -> Mask:
        """By item key. Unless `strict` is off, an attribute that no item has is an error."""
        return self._cached((text, strict), lambda: self._evaluate(parse(text), strict))

    def tagged(self, tags: Sequence[str]) -> Mask:
        """The items that have all these tags."""
        parts = (Comparison(Name(TAGS, 0), "=", tag) for tag in tags)
        return self._cached(
            frozenset(tags), lambda: self._evaluate(Logic("AND", (*parts,), 1), False)
        )

    def _cached(self, key: Hashable, evaluate: Callable[[], Mask]) -> Mask:
        with self._turn:
            try:
                return self._masks[key]
            except KeyError:
                mask = self._masks[key] = evaluate()
                return mask

    def _replace(self, key: int, entry: Entry, columns: dict[str, Column]) -> None:
        before, after = self._entries[key].values(), entry.values()
        self._entries[key] = entry
        for name in before.keys() | after.keys():
            old, new = before.get(name), after.get(name)
            if type(old) is not type(new):
                self._count(name, old, -1)
                self._count(name, new, 1)
            elif old == new:
                continue
            if name in columns:
                columns[name].replace(key, old, new)

    def _count(self, name: str, value: Any, change: int) -> None:
        if value is not None:
            use = name, kind_of(value)
            self._in_use[use] += change
            if not self._in_use[use]:
                del self._in_use[use]

    def _evaluate(self, condition: Condition, strict: bool) -> Mask:
        def column(name: Name, *compared: Any) -> Column:
            if strict:
                self._check(name, set(map(kind_of, compared)))
            return self._column(name.text)

        match condition:
            case Logic("NOT", (part,)):
                return ~self._evaluate(part, strict)
            case Logic(operator, parts):
                join = np.logical_and if operator == "AND" else np.logical_or
                return reduce(join, (self._evaluate(part, strict) for part in parts))
            case Comparison(name, ordering, Name() as other):
                theirs = column(other, 0)
                return column(name, 0).compare(ordering, theirs)
            case Comparison(name, ordering, str() | float() | bool() as value):
                return column(name, value).compare(ordering, value)
            case Membership(name, values, negated):
                return column(name, *values).among(values, negated)
            case Presence(name, present):
                return column(name).holds(Kind.NOTHING) != present
        raise AssertionError(condition)

    def _check(self, name: Name, wanted: set[Kind]) -> None:
        held = [kind for kind in Kind if (name.text, kind) in self._in_use]
        if not held:
            close = get_close_matches(name.text, {known for known, _ in self._in_use}, 1)
            hint = f"did you mean {close[0]!r}?" if close else "text goes in single quotes"
            raise FilterError(name.place, f"no item has the attribute {name.text!r}; {hint}")
        if lacking := wanted.difference(held):
            kinds = f"{held[0].name.lower()}, not {min(lacking).name.lower()}"
            raise FilterError(name.place, f"{name.text!r} holds {kinds}")

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = Column(
                tags if name == TAGS else orjson.loads(attributes).get(name)
                for attributes, tags in self._entries
            )
        return self._columns[name]
