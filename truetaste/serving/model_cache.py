"""A process's copy of the catalogue and the current model, kept in step with SQL."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.model.model import Model
from truetaste.serving.catalogue import Catalogue
from truetaste.store import items, models
from truetaste.store.models import Edition
from truetaste.store.sql.database import Database


class Snapshot(NamedTuple):
    """Never changes, so whoever holds one sees a single model version throughout."""

    edition: Edition
    model: Model
    available: NDArray[np.bool_]


class ModelCache:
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
