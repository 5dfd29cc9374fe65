"""A process's copy of the catalogue."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import ItemFacts
from truetaste.store.items import Item

MAX_TAG_MASKS = 256


class Catalogue:
    """Items by key. Its lists only grow, so a key from any snapshot is valid in them."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.facts: list[ItemFacts] = []
        self.revisions: list[int] = []
        self.keys: dict[str, int] = {}
        self.available = np.zeros(0, bool)
        self.deleted: set[int] = set()
        self.revision = 0
        self._tagged: dict[str, set[int]] = defaultdict(set)
        self._masks: dict[tuple[str, int], NDArray[np.bool_]] = {}

    def update(self, changed: Sequence[Item]) -> None:
        growth = max(0, max(item.key for item in changed) + 1 - len(self.ids))
        self.ids += [""] * growth
        self.facts += [ItemFacts()] * growth
        self.revisions += [0] * growth
        available = np.pad(self.available, (0, growth))
        for key, item_id, facts, hidden, deleted, revision in changed:
            for tag in self.facts[key].tags:
                self._tagged[tag].discard(key)
            for tag in facts.tags:
                self._tagged[tag].add(key)
            self.ids[key], self.facts[key], self.revisions[key] = item_id, facts, revision
            self.keys[item_id] = key
            available[key] = not (hidden or deleted)
            (self.deleted.add if deleted else self.deleted.discard)(key)
        self.available, self._masks = available, {}
        self.revision = max(item.revision for item in changed)

    def with_tags(self, tags: Sequence[str], n_items: int) -> NDArray[np.bool_] | None:
        """Which of the first `n_items` items have all these tags; None if no tag is given."""
        if not tags:
            return None
        return np.logical_and.reduce([self._mask(tag, n_items) for tag in tags])

    def _mask(self, tag: str, n_items: int) -> NDArray[np.bool_]:
        masks = self._masks
        if (mask := masks.get((tag, n_items))) is None:
            if len(masks) >= MAX_TAG_MASKS:
                masks.clear()
            keys = np.array(list(self._tagged.get(tag, ())), np.intp)
            mask = np.zeros(n_items, bool)
            mask[keys[keys < n_items]] = True
            masks[tag, n_items] = mask
        return mask
