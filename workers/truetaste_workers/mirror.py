"""A process's copy of the catalogue and the current model, kept in step with SQL."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import ItemFacts
from truetaste.model.model import Model
from truetaste.store import items, models
from truetaste.store.database import Database
from truetaste.store.items import Item
from truetaste.store.models import Edition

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


class Snapshot(NamedTuple):
    """Never changes, so whoever holds one sees a single model version throughout."""

    edition: Edition
    model: Model
    available: NDArray[np.bool_]


class Mirror:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._catalogue_turn = threading.RLock()
        self._model_turn = threading.Lock()
        self._snapshot: Snapshot | None = None
        self.previous: Snapshot | None = None
        """The last model, which serves those users who are not yet solved for the current one."""
        self.catalogue = Catalogue()

    @property
    def snapshot(self) -> Snapshot:
        assert self._snapshot, "there is no model before the first refit"
        return self._snapshot

    def sync(self) -> Snapshot:
        with self._model_turn:
            with self._database.read() as connection:
                held = self._snapshot and self._snapshot.edition.version
                newer = models.load(connection) if models.version(connection) != held else None
            if newer:
                self._adopt(newer[0], Model.from_bytes(newer[1]))
        self.sync_catalogue()
        return self.snapshot

    def sync_catalogue(self) -> None:
        with self._catalogue_turn:
            with self._database.read() as connection:
                changed = items.changed_since(connection, self.catalogue.revision)
            if not changed:
                return
            self.catalogue.update(changed)
            keys = [item.key for item in changed]
            self.previous, self._snapshot = (
                held and self._with_items(held.edition, held.model, keys)
                for held in (self.previous, self._snapshot)
            )

    def _adopt(self, edition: Edition, model: Model) -> None:
        with self._catalogue_turn:
            self.sync_catalogue()
            newer = np.array(self.catalogue.revisions) > edition.basis.catalogue
            adopted, last = (
                self._with_items(edition, model, np.flatnonzero(newer).tolist()),
                self._snapshot,
            )
            # Profiles solved before an import lack its rows, so they must not be served.
            is_whole = last and last.edition.basis.imported == edition.basis.imported
            self.previous, self._snapshot = last if is_whole else None, adopted

    def _with_items(self, edition: Edition, model: Model, changed: list[int]) -> Snapshot:
        if changed:
            model = model.with_items({key: self.catalogue.facts[key] for key in changed})
        return Snapshot(edition, model, self.catalogue.available)
