"""A process's copy of the catalogue."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import ItemFacts
from truetaste.filters.columns import Mask
from truetaste.filters.index import AttributeIndex, Entry
from truetaste.store.item_rows import Row
from truetaste.store.items import facts_of

NO_FACTS = ItemFacts()


class Catalogue:
    """Items by key. Its lists only grow, so a key from any snapshot is valid in them."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.facts: list[ItemFacts] = []
        self.revisions: list[int] = []
        """At which each item's facts last changed."""
        self.keys: dict[str, int] = {}
        self.available = np.zeros(0, bool)
        self.published_at = np.zeros(0)
        """Epoch seconds."""
        self.attributes = AttributeIndex()
        self.deleted: set[int] = set()
        self.revision = 0

    def update(self, pages: Iterable[Sequence[Row]]) -> list[int] | None:
        """Take in the changes since `revision`. Returns the items with new facts; None if nothing
        at all has changed."""
        described: dict[int, None] = {}
        revision = self.revision
        for rows in pages:
            described |= dict.fromkeys(self._take_in(rows))
            revision = rows[-1].revision
        # Only now: after a read that failed half way, the next one must start where this one did.
        is_new, self.revision = revision != self.revision, revision
        return list(described) if is_new else None

    def facts_for(self, described: Iterable[int], n_items: int) -> dict[int, ItemFacts]:
        """What a model of `n_items` must take in. A deleted item is unlisted, so can wait."""
        wanted = (key for key in described if key >= n_items or key not in self.deleted)
        return {key: self.facts[key] for key in wanted}

    def allowed(
        self, tags: Sequence[str], filter: str | None, n_items: int, *, strict: bool = True
    ) -> Mask | None:
        """Which of the first `n_items` items have these tags and pass the filter; None for all."""
        mask = None if filter is None else self.attributes.matching(filter, strict=strict)
        if tags:
            tagged = self.attributes.tagged(tags)[:n_items]
            return tagged if mask is None else tagged & mask[:n_items]
        return mask if mask is None or len(mask) == n_items else mask[:n_items]

    def boosts(
        self, boosts: Sequence[tuple[str, float]], n_items: int
    ) -> NDArray[np.float32] | None:
        """For each item, the logarithm of the product of the factors whose filters it passes."""
        if not boosts:
            return None
        total = np.zeros(n_items, np.float32)
        for filter, factor in boosts:
            passes = self.attributes.matching(filter, strict=False)[:n_items]
            total += passes * np.float32(np.log(factor))
        return total

    def _take_in(self, rows: Sequence[Row]) -> list[int]:
        keys = [row.key for row in rows]
        growth = max(0, max(keys) + 1 - len(self.ids))
        self.ids += [""] * growth
        self.facts += [NO_FACTS] * growth
        self.revisions += [0] * growth
        described = [row for row in rows if row.described > self.revision]
        for row in described:
            self.ids[row.key], self.revisions[row.key] = row.id, row.described
            self.facts[row.key] = NO_FACTS if row.deleted else facts_of(row)
            self.keys[row.id] = row.key
        self.deleted.difference_update(row.key for row in rows if not row.deleted)
        self.deleted.update(row.key for row in rows if row.deleted)
        self.attributes.update(
            {row.key: Entry(row.attributes, self.facts[row.key].tags) for row in rows}
        )
        if growth:
            self.published_at = np.pad(self.published_at, (0, growth))
        self.published_at[keys] = [row.published_at / 1e6 for row in rows]
        available = np.pad(self.available, (0, growth))  # a copy, since snapshots hold the old one
        available[keys] = [not (row.hidden or row.deleted) for row in rows]
        self.available = available
        return [row.key for row in described]
