"""A process's copy of the catalogue and the current model, kept in step with SQL."""

import logging
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.errors import Unavailable
from truetaste.model.model import Model
from truetaste.serving.catalogue import Catalogue
from truetaste.store import items, models
from truetaste.store.models import Edition, Stored
from truetaste.store.sql.database import Database
from truetaste.store.sql.origin import Origin, read_origin

log = logging.getLogger(__name__)


class Snapshot(NamedTuple):
    """Never changes, so whoever holds one sees a single model version throughout."""

    edition: Edition
    model: Model
    available: NDArray[np.bool_]
    catalogue: Catalogue
    """The one whose keys the model uses. A failover or a restore starts another."""


class ModelCache:
    def __init__(
        self, database: Database, on_new_origin: Callable[[Origin], None] = lambda _: None
    ) -> None:
        self._database, self._on_new_origin = database, on_new_origin
        self._catalogue_turn = threading.RLock()
        self._model_turn = threading.Lock()
        self._snapshot: Snapshot | None = None
        self.previous: Snapshot | None = None
        """The last model, which serves those users who are not yet solved for the current one."""
        self.catalogue = Catalogue()
        self.stored = Stored(Origin(0, 0), 0, 0)
        """What the database held at the last look, whether or not it could be used."""

    @property
    def snapshot(self) -> Snapshot:
        if not (snapshot := self._snapshot):
            raise Unavailable("the database has no usable model; a worker will refit it")
        return snapshot

    def sync(self) -> Snapshot:
        self.load()
        self._update_catalogue()
        return self.snapshot

    def load(self) -> bool:
        """Adopt the stored model. False if there is none that this code can use."""
        with self._model_turn:
            stored = self._look()
            while stored != self.stored:
                found, wanted = self._read(stored), stored
                if (stored := self._look()) == wanted:
                    self._adopt(stored, found)
            return bool(self._snapshot and self._snapshot.edition.stamp == stored.stamp)

    def sync_catalogue(self) -> None:
        with self._database.read() as connection:
            origin = read_origin(connection)
        if origin != self.stored.origin:
            self.load()
        self._update_catalogue()

    def _look(self) -> Stored:
        with self._database.read() as connection:
            return models.stored(connection)

    def _read(self, stored: Stored) -> tuple[Edition, Model] | None:
        if not stored.version:
            return None
        try:
            with self._database.read() as connection:
                edition, data = models.load(connection, stored)
            return edition, Model.from_bytes(data)
        except (Unavailable, MemoryError):
            raise
        except Exception as error:  # damage can show as any error
            if self._look() == stored:
                log.warning("model %d cannot be used, and needs a refit: %r", stored.version, error)
            return None

    def _adopt(self, stored: Stored, found: tuple[Edition, Model] | None) -> None:
        with self._catalogue_turn:
            if stored.origin == self.stored.origin:
                self._update_catalogue()
                catalogue, last = self.catalogue, self._snapshot
            else:
                catalogue, last = Catalogue(), None
                self._catch_up(catalogue)
                self._on_new_origin(stored.origin)
            if found:
                edition, model = found
                newer = np.array(catalogue.revisions) > edition.basis.catalogue
                adopted = _with_items(edition, model, catalogue, np.flatnonzero(newer).tolist())
                # Profiles solved before an import lack its rows, so they must not be served.
                is_whole = last and last.edition.basis.imported == edition.basis.imported
                self.previous, self._snapshot = last if is_whole else None, adopted
            elif not last:
                self.previous = self._snapshot = None
            self.catalogue, self.stored = catalogue, stored

    def _update_catalogue(self) -> None:
        with self._catalogue_turn:
            if (keys := self._catch_up(self.catalogue)) is not None:
                self.previous, self._snapshot = (
                    held and _with_items(held.edition, held.model, self.catalogue, keys)
                    for held in (self.previous, self._snapshot)
                )

    def _catch_up(self, catalogue: Catalogue) -> list[int] | None:
        """Returns the keys of the items with new facts, or None if no item has changed at all."""
        with self._database.read() as connection:
            return catalogue.update(items.changed_since(connection, catalogue.revision))


def _with_items(edition: Edition, model: Model, catalogue: Catalogue, keys: list[int]) -> Snapshot:
    model = model.with_items(catalogue.facts_for(keys, model.n_items))
    return Snapshot(edition, model, catalogue.available, catalogue)
