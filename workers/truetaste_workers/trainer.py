"""The trainer: refits the items and scans for fraud, when asked and as the data grows."""

import logging
import time
from contextlib import suppress

from truetaste.errors import Unavailable
from truetaste.model.config import ModelConfig
from truetaste.model.trainer import train
from truetaste.serving.model_cache import ModelCache
from truetaste.settings import Settings
from truetaste.store import incident_accounts, incidents, models
from truetaste.store.feedback import accounts, event_types, histories
from truetaste.store.live.interface import Live
from truetaste.store.models import Basis, Edition
from truetaste.store.sql.database import Database
from truetaste.store.telemetry import shown_lists
from truetaste_workers.schedule import Schedule, is_owed

log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self, settings: Settings, database: Database, live: Live, model_cache: ModelCache
    ) -> None:
        self._settings, self._database, self._live, self._model_cache = (
            settings,
            database,
            live,
            model_cache,
        )
        self._schedule = Schedule(settings, database)

    def ensure_model(self) -> None:
        """Refit if the database has no model, or one that this code cannot use."""
        if not self._model_cache.load():
            self._refit(None, self._schedule.basis())
            self._model_cache.sync()

    def learn_imports(self) -> None:
        """Have a model that knows every imported row, even if no worker is running."""
        self.ensure_model()
        last, now = self._model_cache.snapshot.edition, self._schedule.basis()
        if now.imported != last.basis.imported:
            self._refit(last, now)
            self._model_cache.sync()

    def step(self) -> None:
        self.ensure_model()
        last, now = self._model_cache.snapshot.edition, self._schedule.basis()
        if self._schedule.is_due(last, now) and (is_owed(last, now) or self._last_is_served(last)):
            self._refit(last, now)
            self._model_cache.sync()

    def _last_is_served(self, last: Edition) -> bool:
        """Refitting faster than users are solved again would leave them for ever unsolved."""
        with suppress(Unavailable):
            return set(self._live.solved()) == {last.stamp}
        return False

    def _refit(self, last: Edition | None, basis: Basis) -> None:
        started = time.perf_counter()
        settings, previous = self._settings, self._model_cache.stored
        if not last or last.basis.settings["event_weights"] != settings.event_weights:
            with self._database.write() as connection:
                event_types.reweigh(connection, settings.event_weights)
        with self._database.read() as connection:
            known = incidents.known(connection, lapsed_too=True)
            shown = shown_lists.newest(connection)
            feedback, stated = histories.everything(connection), accounts.read(connection)
        self._model_cache.sync_catalogue()  # after the feedback, to have every item named there
        config = ModelConfig(rating_scale=settings.rating_scale, method=settings.method)
        facts = list(self._model_cache.catalogue.facts)
        served = self._model_cache.snapshot.model if last else None
        model, found = train(
            feedback, facts, config, known, accounts=stated, shown=shown, previous=served
        )
        data, seconds = model.to_bytes(), time.perf_counter() - started
        opened = []
        # One transaction: dying here leaves the old model and its incidents whole.
        with self._database.write() as connection:
            if models.replace(connection, previous, data, basis, seconds):
                opened = incidents.replace(connection, found)
                incident_accounts.drop_erased(connection)  # during the scan
                log.info("refitted on %d rows in %.2f s", len(feedback), seconds)
        for filed in opened:
            new = filed.incident
            log.warning("incident %d opened (%s): %s", filed.id, new.kind, new.evidence[0])
