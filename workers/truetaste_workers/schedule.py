"""When a refit is due, and for how long one has been."""

import time

from truetaste.settings import Settings
from truetaste.store import models
from truetaste.store.models import Basis, Edition
from truetaste.store.sql.database import Database

GROWTH = 0.05
MIN_GROWTH = 16
REST_AFTER_GROWTH, REST_OTHERWISE = 10, 30
"""In units of the last refit's duration, which bounds the share of time spent refitting."""
IMPORT_PAUSE = 0.5
"""An import that stores nothing for so many seconds is taken to be over."""
LATE_AFTER_SECONDS, LATE_AFTER_REFITS = 60.0, 10


class Schedule:
    """The trainer follows one. Each API process watches another, to see if the trainer has."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._imported, self._imported_at = 0, 0.0
        self._last: Edition | None = None
        self._seen_at = 0.0
        self._due_since: float | None = None

    def basis(self) -> Basis:
        chosen = self._settings.model_dump(
            mode="json", include={"rating_scale", "method", "event_weights"}
        )
        with self._database.read() as connection:
            return models.basis_now(connection, chosen)

    def is_due(self, last: Edition, now: Basis) -> bool:
        if not self._last or self._last.stamp != last.stamp:
            self._last, self._seen_at, self._due_since = last, time.monotonic(), None
        is_due = is_owed(last, now) or self._is_worthwhile(last, now)
        self._due_since = (self._due_since or time.monotonic()) if is_due else None
        return is_due

    @property
    def overdue_seconds(self) -> float:
        since = self._due_since
        return time.monotonic() - since if since else 0.0

    @property
    def is_late(self) -> bool:
        """Whatever the cause: no worker, a refit that fails, or learners that never finish."""
        usual = self._last.seconds if self._last else 0.0
        return self.overdue_seconds > max(LATE_AFTER_SECONDS, LATE_AFTER_REFITS * usual)

    def _is_worthwhile(self, last: Edition, now: Basis) -> bool:
        # The clock that dated the model may have been ahead.
        rested = max(time.time() - last.trained_at, time.monotonic() - self._seen_at)
        changes = now.changes - last.basis.changes
        if now.imported != last.basis.imported:
            # Only a refit learns imported rows, so this holds even with automatic refits off.
            rest = 1 if self._import_is_over(now) else REST_OTHERWISE
            return rested >= rest * max(last.seconds, IMPORT_PAUSE)
        if not self._settings.auto_refit:
            return False
        if changes >= max(MIN_GROWTH, GROWTH * last.basis.rows):
            return rested >= max(1.0, REST_AFTER_GROWTH * last.seconds)
        patience = max(self._settings.refit_seconds, REST_OTHERWISE * last.seconds)
        return rested >= patience and (changes > 0 or now.catalogue != last.basis.catalogue)

    def _import_is_over(self, now: Basis) -> bool:
        if now.imported != self._imported:
            self._imported, self._imported_at = now.imported, time.monotonic()
        return time.monotonic() - self._imported_at >= IMPORT_PAUSE


def is_owed(last: Edition, now: Basis) -> bool:
    """It was asked for, or the model no longer fits the settings or the item vectors."""
    was = last.basis
    return (now.refits, now.vector_length, now.settings) != (
        was.refits,
        was.vector_length,
        was.settings,
    )
