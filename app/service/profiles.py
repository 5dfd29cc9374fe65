"""Finding users' profiles: in the live store if it has them up to date, or else from SQL."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from truetaste.errors import Unavailable
from truetaste.model.model import Model
from truetaste.store import users
from truetaste.store.database import Database
from truetaste.store.live import Live
from truetaste.store.outbox import Message
from workers.mirror import Mirror, Snapshot
from workers.tastes import ENVELOPE, Tastes

log = logging.getLogger(__name__)

RECENT_WRITERS = 100_000


class Found(NamedTuple):
    revision: int
    profile: bytes | None


UNKNOWN = Found(0, None)


class Profiles:
    def __init__(self, database: Database, live: Live, mirror: Mirror) -> None:
        self._database, self._live, self._mirror = database, live, mirror
        self._notice: bytes | None = None
        self._written: dict[str, int] = {}

    def expect(self, revisions: Mapping[str, int]) -> None:
        """Make these users' next lists reflect their writes, even if the learner is behind."""
        if len(self._written) > RECENT_WRITERS:
            self._written = {}
        self._written |= revisions

    def forget(self, user_id: str) -> None:
        self._written.pop(user_id, None)

    def current_snapshot(self) -> Snapshot:
        """With every change to the catalogue that has been acknowledged, by any process."""
        return self.fetch([])[0]

    def fetch(self, user_ids: Sequence[str]) -> tuple[Snapshot, list[Found]]:
        """The profiles belong to the snapshot's model. In an outage, users count as unknown."""
        try:
            stored, notice = self._live.profiles(user_ids)
        except Unavailable:
            # Solving every request from SQL would bring the database down as well.
            return self._mirror.snapshot, [UNKNOWN] * len(user_ids)
        if notice != self._notice:
            with suppress(Unavailable):
                self._mirror.sync_catalogue()
                self._notice = notice
        snapshot = self._mirror.snapshot
        found, absent, behind = [], set(), set()
        for user_id, sealed in zip(user_ids, stored, strict=True):
            stamp, revision = ENVELOPE.unpack_from(sealed) if sealed else (None, 0)
            if sealed and stamp == snapshot.edition.stamp:
                found.append(Found(revision, sealed[ENVELOPE.size :]))
                if revision < self._written.get(user_id, 0):
                    behind.add(user_id)
            else:
                found.append(UNKNOWN)
                absent.add(user_id)
        if absent or behind:
            solved = self.solve(snapshot.model, absent | behind)
            found = [solved.get(*pair) for pair in zip(user_ids, found, strict=True)]
            self._ask_to_publish(absent & solved.keys())
        return snapshot, found

    def solve(self, model: Model, user_ids: Collection[str]) -> dict[str, Found]:
        """Straight from SQL, leaving no state behind. Unknown users are left out."""
        try:
            with self._database.read() as connection:
                known = users.by_id(connection, user_ids)
                if not known:
                    return {}
                tastes = Tastes(model)
                tastes.load(connection, known)
            profiles = tastes.profiles([user.key for user in known])
        except Unavailable:
            return {}
        except Exception:
            log.exception("solving %d users failed; they get the popular list", len(user_ids))
            return {}
        return {u.id: Found(u.revision, p) for u, p in zip(known, profiles, strict=True)}

    def _ask_to_publish(self, user_ids: Collection[str]) -> None:
        """Only the learner writes profiles. If the request is lost, the next read repeats it."""
        homes: dict[int, list[str]] = {}
        for user_id in user_ids:
            homes.setdefault(users.user_hash(user_id) % self._live.partitions, []).append(user_id)
        if homes:
            with suppress(Unavailable):
                self._live.send([Message.of(home, reload=ids) for home, ids in homes.items()])
