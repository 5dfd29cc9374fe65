"""The learner's loop: from queued ratings to published profiles and stored labels."""

import logging
import time
from collections.abc import Collection, Sequence

import numpy as np

from truetaste.errors import Unavailable
from truetaste.feedback import Feedback, unpack
from truetaste.store import histories, outbox, users
from truetaste.store.database import Database
from truetaste.store.live import Lease, Live, Publication
from truetaste.store.outbox import Message
from truetaste.store.tickets import first_ticket_at
from truetaste.store.users import User
from workers.leases import Leases
from workers.mirror import Mirror
from workers.tastes import Tastes

log = logging.getLogger(__name__)

CACHE_BYTES = 512 * 2**20
LOST_AFTER = 1.0
"""Seconds after which a message still in the outbox is taken from there."""
CHECK_EVERY = 0.5
BUSY_TRICKLE, GATHERING_SECONDS = range(16, 500), 0.01
"""After a step of so many rows, a pause lets the next one share its fixed cost among more."""
FLOOD_SECONDS = 0.25
"""More rows than that are a flood. Publishing costs by the user, so it is then put off for up to
this long while more keep coming, unless somebody waits for it."""
ROWS_PER_SWEEP = 20_000
ROWS_PER_SOLVE = 5_000
"""Users are solved again in pages this small, so that new ratings hardly wait behind them."""


class LearnerWorker:
    def __init__(
        self, database: Database, live: Live, mirror: Mirror, leases: Leases, idle_seconds: int
    ) -> None:
        self._database, self._live, self._mirror, self._leases = database, live, mirror, leases
        self._idle_seconds = idle_seconds
        self._held: dict[int, Lease] = {}
        self._stamp: int | None = None
        self._tastes = Tastes(mirror.snapshot.model)
        self._unsolved: dict[int, int] = {}  # a partition, and the last user solved in it
        self._taken_over_at = self._check_at = 0.0

    def step(self) -> float:
        """Learn a batch, and solve a page of users if any wait; returns the seconds to rest."""
        try:
            self._follow_leases_and_model()
            messages = self._lost_messages() or self._live.receive(
                self._held, timeout=0 if self._unsolved else 0.1
            )
            learnt = self._learn(messages) if messages else 0
            if self._unsolved:
                self._solve_next_page()
                return 0.0
            return GATHERING_SECONDS if learnt in BUSY_TRICKLE else 0.0
        except Exception:
            # The cache may be ahead of what was published, so start as a successor would.
            self._held, self._stamp = {}, None
            raise

    def _follow_leases_and_model(self) -> None:
        held = {name: lease for name, lease in self._leases.held.items() if isinstance(name, int)}
        snapshot = self._mirror.snapshot
        if held != self._held or snapshot.edition.stamp != self._stamp:
            gained = [partition for partition, _ in held.items() - self._held.items()]
            for partition in gained:
                self._live.restart_queue(partition)
                self._taken_over_at = time.time()
            # A gained partition is solved whole: Redis may have been emptied, or gone back to a
            # snapshot, and nothing in it could tell us so.
            outdated = gained if snapshot.edition.stamp == self._stamp else held
            unfinished = {each: after for each, after in self._unsolved.items() if each in held}
            self._unsolved = unfinished | dict.fromkeys(outdated, -1)
            self._held, self._stamp, self._check_at = held, snapshot.edition.stamp, 0.0
            self._tastes = Tastes(snapshot.model)
        elif self._tastes.learner.nbytes > CACHE_BYTES:
            self._tastes = Tastes(snapshot.model)

    def _lost_messages(self) -> list[Message]:
        now = time.time()
        if now < self._check_at or not self._held:
            return []
        before = first_ticket_at(max(now - LOST_AFTER, self._taken_over_at))
        with self._database.read() as connection:
            lost = outbox.oldest(
                connection, list(self._held), self._live.partitions, before, ROWS_PER_SWEEP
            )
        if not lost:
            self._check_at = now + CHECK_EVERY
        return lost

    def _learn(self, messages: list[Message]) -> int:
        self._follow_leases_and_model()
        deadline, taken = time.monotonic() + FLOOD_SECONDS, list(messages)
        count, current, unknown, reload = 0, set[int](), set[int](), set[str]()
        while messages:
            rows, user_ids, is_awaited = _contents(sorted(messages))
            up_to_date, behind = self._take_in(rows)
            count += len(rows)
            current.update(up_to_date)
            unknown.update(behind)
            reload.update(user_ids)
            if is_awaited or len(rows) < BUSY_TRICKLE.stop or time.monotonic() > deadline:
                break
            time.sleep(GATHERING_SECONDS)
            messages = self._live.receive(self._held, GATHERING_SECONDS)
            taken += messages
        tastes, removed = self._tastes, set(reload)
        unknown |= current.difference(tastes.ids)  # dropped after a failure
        if unknown or reload:
            removed |= {tastes.ids[key] for key in unknown if key in tastes.ids}
            tastes.forget(unknown)
            with self._database.read() as connection:
                stored = {*users.by_key(connection, unknown), *users.by_id(connection, reload)}
            self._load(tastes, [u for u in stored if tastes.revisions.get(u.key) != u.revision])
            current = tastes.ids.keys() & {*current, *(user.key for user in stored)}
            removed |= {user.id for user in stored if user.key not in tastes.ids}
        held = self._publish(tastes, sorted(current), [self._idle_seconds] * len(current), removed)
        self._store_labels(tastes, [each.ticket for each in taken if each.partition in held])
        return count

    def _take_in(self, rows: Feedback) -> tuple[list[int], list[int]]:
        # The items that these rows name, and their facts, were committed before the rows.
        self._mirror.sync_catalogue()
        tastes = self._tastes
        if (snapshot := self._mirror.snapshot).edition.stamp == self._stamp:
            tastes.learner.model = snapshot.model
        try:
            return tastes.learn(rows)
        except Exception:
            log.exception("learning %d rows failed; solving their users from SQL", len(rows))
            self._tastes = Tastes(tastes.learner.model)
            return [], np.unique(rows["user"]).tolist()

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
        if tastes.learner.nbytes > CACHE_BYTES / 2:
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

    def _store_labels(self, tastes: Tastes, learnt_tickets: Sequence[str]) -> None:
        relabelled = tastes.learner.relabelled()
        relabelled = relabelled.compress([key in tastes.ids for key in relabelled["user"].tolist()])
        if not len(relabelled) and not learnt_tickets:
            return
        # If this is lost, the messages are still in the outbox and are learnt again.
        with self._database.write(durable=False) as connection:
            outbox.remove(connection, learnt_tickets)
            histories.label(connection, relabelled)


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


def _contents(messages: Sequence[Message]) -> tuple[Feedback, list[str], bool]:
    whole = []
    for message in messages:
        try:
            whole.append(message.contents())
        except ValueError:
            log.warning("dropped a damaged message from partition %d", message.partition)
    reload = [user_id for each in whole for user_id in each.reload]
    return unpack(each.packed for each in whole), reload, any(each.is_awaited for each in whole)
