"""Finding users' profiles: in the live store if it has them up to date, or else from SQL."""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from truetaste.errors import Unavailable
from truetaste.serving.model_cache import ModelCache, Snapshot
from truetaste.serving.tastes import ENVELOPE, Tastes
from truetaste.store.feedback import users
from truetaste.store.feedback.outbox import Message
from truetaste.store.live.interface import Live
from truetaste.store.sql.database import Database

log = logging.getLogger(__name__)


class Found(NamedTuple):
    snapshot: Snapshot
    """The model that the profile was solved for."""
    revision: int = 0
    profile: bytes | None = None
    """None for an unknown user."""


class Profiles:
    def __init__(
        self,
        database: Database,
        live: Live,
        model_cache: ModelCache,
        last_written: Callable[[str], int],
    ) -> None:
        """A list reflects the revision that `last_written` gives, even if the learner is behind."""
        self._database, self._live, self._model_cache = database, live, model_cache
        self._last_written = last_written
        self._notice: bytes | None = None

    def current_snapshot(self) -> Snapshot:
        """With every change to the catalogue that has been acknowledged, by any process."""
        self.fetch([])
        return self._model_cache.snapshot

    def fetch(self, user_ids: Sequence[str]) -> list[Found]:
        """In an outage, users count as unknown."""
        try:
            stored, notice = self._live.profiles(user_ids)
        except Unavailable:
            # Solving every request from SQL would bring the database down as well.
            return [Found(self._model_cache.snapshot)] * len(user_ids)
        if notice != self._notice:
            with suppress(Unavailable):
                self._database.impatiently(self._model_cache.sync_catalogue)
                self._notice = notice
        current = self._model_cache.snapshot
        servable = {
            held.edition.stamp: held for held in (self._model_cache.previous, current) if held
        }
        found, absent, behind = [], set(), set()
        for user_id, sealed in zip(user_ids, stored, strict=True):
            stamp, revision = ENVELOPE.unpack_from(sealed) if sealed else (-1, 0)
            if sealed and stamp in servable:
                found.append(Found(servable[stamp], revision, sealed[ENVELOPE.size :]))
                if revision < self._last_written(user_id):
                    behind.add(user_id)
            else:
                found.append(Found(current))
                if user_id:  # a guest has none
                    absent.add(user_id)
        if absent or behind:
            solved = self._solve(current, absent | behind)
            found = [solved.get(*pair) for pair in zip(user_ids, found, strict=True)]
            self._ask_to_publish(absent & solved.keys())
        return found

    def solve(self, snapshot: Snapshot, user_ids: Sequence[str]) -> list[Found]:
        """Straight from SQL, leaving no state behind."""
        solved = self._solve(snapshot, set(user_ids))
        return [solved.get(user_id, Found(snapshot)) for user_id in user_ids]

    def _solve(self, snapshot: Snapshot, user_ids: Collection[str]) -> dict[str, Found]:
        try:
            return self._database.impatiently(lambda: self._solve_from_sql(snapshot, user_ids))
        except Unavailable:
            return {}
        except Exception:
            log.exception("solving %d users failed; they get the popular list", len(user_ids))
            return {}

    def _solve_from_sql(self, snapshot: Snapshot, user_ids: Collection[str]) -> dict[str, Found]:
        with self._database.read() as connection:
            known = users.by_id(connection, user_ids)
            if not known:
                return {}
            tastes = Tastes(snapshot.model)
            tastes.load(connection, known)
        profiles = tastes.profiles([user.key for user in known])
        return {
            user.id: Found(snapshot, user.revision, profile)
            for user, profile in zip(known, profiles, strict=True)
        }

    def _ask_to_publish(self, user_ids: Collection[str]) -> None:
        """Only the learner writes profiles. If the request is lost, the next read repeats it."""
        if ids := list(user_ids):
            messages = [
                Message.of(home, reload=[ids[place] for place in places])
                for home, places in users.by_partition(ids, self._live.partitions).items()
            ]
            with suppress(Unavailable):
                self._live.send(messages)
