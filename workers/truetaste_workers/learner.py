"""The learner's loop: from queued ratings to published profiles and stored labels."""

import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from truetaste.errors import Unavailable
from truetaste.model.model import Model
from truetaste.serving.model_cache import ModelCache
from truetaste.serving.tastes import Tastes
from truetaste.store.feedback import histories, labels, outbox, users
from truetaste.store.feedback.outbox import Message
from truetaste.store.feedback.users import User
from truetaste.store.live.interface import Lease, Live, Publication
from truetaste.store.sql.database import Database
from truetaste_workers.inbox import FLOOD_ROWS, GATHERING_SECONDS, IDLE_WAIT, Inbox, contents
from truetaste_workers.leases import Leases

log = logging.getLogger(__name__)

CACHE_BYTES = 2**30
RESTING_SHARE = 0.75
"""The cache is warmed up to this share of its size, and cut back to it when it overflows."""
BUSY_TRICKLE = range(16, FLOOD_ROWS)
"""After a step of so many rows, a pause lets the next one share its fixed cost among more."""
PUBLISH_WITHIN = 0.4
"""In a flood a profile would soon be replaced anyway, so it may wait for so many seconds."""
ROWS_PER_SOLVE = 5_000
"""Users are solved again in pages this small, so that new ratings hardly wait behind them."""


@dataclass
class Unpublished:
    """Learnt since the last publication. It may be dropped: the outbox still has its notes."""

    messages: list[Message] = field(default_factory=list)
    keys: set[int] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    due: float = field(default_factory=lambda: time.monotonic() + PUBLISH_WITHIN)


class LearnerWorker:
    def __init__(
        self,
        database: Database,
        live: Live,
        model_cache: ModelCache,
        leases: Leases,
        idle_seconds: int,
    ) -> None:
        self._database, self._live, self._model_cache, self._leases = (
            database,
            live,
            model_cache,
            leases,
        )
        self._idle_seconds = idle_seconds
        self._held: dict[int, Lease] = {}
        self._stamp: int | None = None
        self._inbox = Inbox(database, live)
        self._tastes = Tastes(model_cache.snapshot.model)
        self._unpublished: Unpublished | None = None
        self._unsolved: dict[int, int] = {}  # a partition, and the last user solved in it

    def step(self) -> float:
        """Learn a batch, and solve a page of users if any wait; returns the seconds to rest."""
        try:
            self._follow_leases_and_model()
            messages = self._inbox.take(self._held, may_wait=not self._unsolved)
            learnt = self._learn(messages) if messages else 0
            if (owed := self._unpublished) and (
                not self._inbox.is_flooded or time.monotonic() > owed.due
            ):
                self._catch_up(owed)
            if self._unsolved:
                self._solve_next_page()
                return 0.0
            return GATHERING_SECONDS if learnt in BUSY_TRICKLE else 0.0
        except labels.Superseded:
            self._held, self._stamp = {}, None
            return IDLE_WAIT
        except Exception:
            # The cache may be ahead of what was published, so start as a successor would.
            self._held, self._stamp = {}, None
            raise

    def _follow_leases_and_model(self) -> None:
        held = {name: lease for name, lease in self._leases.held.items() if isinstance(name, int)}
        snapshot = self._model_cache.snapshot
        if held != self._held or snapshot.edition.stamp != self._stamp:
            gained = [partition for partition, _ in held.items() - self._held.items()]
            self._take_over_labels([held[partition] for partition in gained])
            for partition in gained:
                self._inbox.take_over(partition)
            # A gained partition is solved whole: Redis may have been emptied, or gone back to a
            # snapshot, and nothing in it could tell us so.
            outdated = gained if snapshot.edition.stamp == self._stamp else held
            unfinished = {each: after for each, after in self._unsolved.items() if each in held}
            self._unsolved = unfinished | dict.fromkeys(outdated, -1)
            self._held, self._stamp = held, snapshot.edition.stamp
            self._start_afresh(snapshot.model)
        elif self._tastes.learner.nbytes > CACHE_BYTES and not self._unpublished:
            self._tastes.shrink_to(RESTING_SHARE * CACHE_BYTES)

    def _take_over_labels(self, gained: Sequence[Lease]) -> None:
        if gained:
            with self._database.write(durable=False) as connection:
                labels.take_over(connection, _tokens(gained))
                if not all(map(self._live.renew, gained)):
                    raise labels.Superseded

    def _start_afresh(self, model: Model) -> Tastes:
        self._tastes, self._unpublished = Tastes(model), None
        return self._tastes

    def _learn(self, messages: Sequence[Message]) -> int:
        rows, reload = contents(messages)
        # The items that these rows name, and their facts, were committed before the rows.
        self._model_cache.sync_catalogue()
        self._follow_leases_and_model()
        tastes = self._tastes
        if (snapshot := self._model_cache.snapshot).edition.stamp == self._stamp:
            tastes.learner.model = snapshot.model
        try:
            current, unknown = tastes.learn(rows)
        except Exception:
            log.exception("learning %d rows failed; solving their users from SQL", len(rows))
            tastes = self._start_afresh(tastes.learner.model)
            current, unknown = [], np.unique(rows["user"]).tolist()
        owed = self._unpublished = self._unpublished or Unpublished()
        owed.messages += messages
        owed.keys.update(current)
        if unknown or reload:
            found, removed = self._reload(tastes, unknown, reload)
            owed.keys |= found
            owed.removed |= removed
        return len(rows)

    def _catch_up(self, owed: Unpublished) -> None:
        tastes, self._unpublished = self._tastes, None
        keys = sorted(tastes.ids.keys() & owed.keys)
        held = self._publish(tastes, keys, [self._idle_seconds] * len(keys), owed.removed)
        self._store_labels(tastes, [each.id for each in owed.messages if each.partition in held])

    def _reload(
        self, tastes: Tastes, unknown: list[int], named: set[str | int]
    ) -> tuple[set[int], set[str]]:
        """Bring users up to date from SQL. Returns their keys, and the ids left with no taste."""
        ids = {each for each in named if isinstance(each, str)}
        keys = {*unknown, *(each for each in named if isinstance(each, int))}
        with self._database.read() as connection:
            stored = {*users.by_key(connection, keys), *users.by_id(connection, ids)}
        found = {user.key for user in stored}
        outdated = {*unknown, *(keys - found)}
        ids |= {tastes.ids[key] for key in outdated if key in tastes.ids}
        tastes.forget(outdated)
        self._load(tastes, [u for u in stored if tastes.revisions.get(u.key) != u.revision])
        return found, ids | {user.id for user in stored if user.key not in tastes.ids}

    def _solve_next_page(self) -> None:
        partition, after = next(iter(self._unsolved.items()))
        with self._database.read() as connection:
            page = users.page(connection, after, ROWS_PER_SOLVE, partition, self._live.partitions)
        if not page:
            assert self._stamp is not None
            self._live.mark_solved(self._held[partition], self._stamp)
            del self._unsolved[partition]
            return
        # Cached users are already solved for this model. The rest warm the cache, room allowing.
        tastes = self._tastes
        unsolved = [user for user in page if user.key not in tastes.ids]
        if tastes.learner.nbytes > RESTING_SHARE * CACHE_BYTES:
            tastes = Tastes(tastes.learner.model)
        self._load(tastes, unsolved)
        idle_since = time.time() - self._idle_seconds
        active = [u for u in unsolved if u.key in tastes.ids and u.written_at > idle_since]
        seconds = [int(user.written_at - idle_since) + 1 for user in active]
        removed = {user.id for user in unsolved} - {user.id for user in active}
        if partition in self._publish(tastes, [user.key for user in active], seconds, removed):
            self._store_labels(tastes, [])
        self._unsolved[partition] = page[-1].key

    def _load(self, tastes: Tastes, wanted: Sequence[User]) -> None:
        """A user whose history cannot be learnt is left out, and holds up nobody else."""
        try:
            with self._database.read() as connection:
                for group in users.in_groups(wanted, histories.ROWS_PER_READ):
                    tastes.load(connection, group)
        except Unavailable:
            raise
        except Exception:
            if len(wanted) == 1:
                log.exception("the user with key %d cannot be learnt", wanted[0].key)
            else:
                for user in wanted:
                    self._load(tastes, [user])

    def _publish(
        self, tastes: Tastes, keys: list[int], seconds: list[int], removed: Collection[str]
    ) -> set[int]:
        """Remove some profiles and then write others; returns the partitions still ours."""
        assert self._stamp is not None
        ids = list(map(tastes.ids.__getitem__, keys))
        whole = Publication(ids, tastes.sealed_profiles(keys, self._stamp), seconds, [*removed])
        by_lease = {
            self._held[partition]: part
            for partition, part in _by_partition(whole, self._live.partitions).items()
            if partition in self._held
        }
        lost = by_lease.keys() - self._live.publish(by_lease)
        return {partition for partition, lease in self._held.items() if lease not in lost}

    def _store_labels(self, tastes: Tastes, learnt_ids: Sequence[str]) -> None:
        relabelled = tastes.learner.relabelled()
        relabelled = relabelled.compress([key in tastes.ids for key in relabelled["user"].tolist()])
        if not len(relabelled) and not learnt_ids:
            return
        # If this is lost, the messages are still in the outbox and are learnt again.
        with self._database.write(durable=False) as connection:
            outbox.remove(connection, learnt_ids)
            if len(relabelled):
                labels.fence(connection, _tokens(self._held.values()))
                labels.store(connection, relabelled)


def _tokens(leases: Collection[Lease]) -> dict[int, str]:
    return {int(lease.name): lease.token for lease in leases}


def _by_partition(whole: Publication, partitions: int) -> dict[int, Publication]:
    if partitions == 1:
        return {0: whole}
    ids, profiles, seconds, removed = whole
    homes, homes_of_removed = (users.by_partition(each, partitions) for each in (ids, removed))
    return {
        home: Publication(
            [ids[at] for at in homes.get(home, ())],
            [profiles[at] for at in homes.get(home, ())],
            [seconds[at] for at in homes.get(home, ())],
            [removed[at] for at in homes_of_removed.get(home, ())],
        )
        for home in homes.keys() | homes_of_removed.keys()
    }
