"""What a learner takes next: messages from the queue, or from the outbox if the queue lost them."""

import logging
import time
from collections.abc import Collection, Sequence

from truetaste.feedback import Feedback, unpack
from truetaste.store.feedback import outbox
from truetaste.store.feedback.outbox import Message
from truetaste.store.live.interface import Live
from truetaste.store.sql.database import Database
from truetaste.store.sql.time_ids import first_id_at, new_time_id

log = logging.getLogger(__name__)

LOST_AFTER, CHECK_EVERY = 1.0, 0.5
"""Seconds after which a message still in the outbox is taken from there, and between looks."""
ROWS_PER_SWEEP = 20_000
IDLE_WAIT, GATHERING_SECONDS = 0.1, 0.01
FLOOD_ROWS, FLOOD_SECONDS = 500, 0.05
"""So many rows at once, which no sender waits for, are a flood. It is taken in steps this far
apart, since much of the cost is by the user and not by the row."""


class Inbox:
    def __init__(self, database: Database, live: Live) -> None:
        self._database, self._live = database, live
        self._taken_over_at = self._check_at = self._received_at = 0.0
        self._queue_position = new_time_id()
        self.is_flooded = False

    def take_over(self, partition: int) -> None:
        self._live.restart_queue(partition)
        self._taken_over_at, self._check_at = time.time(), 0.0

    def take(self, partitions: Collection[int], may_wait: bool) -> list[Message]:
        if lost := self._lost(partitions):
            self.is_flooded = False
            return lost
        patience = 2 * GATHERING_SECONDS if self.is_flooded else IDLE_WAIT
        messages = latest = self._live.receive(partitions, patience if may_wait else 0)
        deadline = self._received_at + FLOOD_SECONDS
        while may_wait and _is_flood(latest) and time.monotonic() < deadline:
            time.sleep(GATHERING_SECONDS)
            latest = self._live.receive(partitions, GATHERING_SECONDS)
            messages = messages + latest
        self._received_at, self.is_flooded = time.monotonic(), may_wait and _is_flood(latest)
        self._queue_position = min(messages).id if messages else new_time_id()
        return messages

    def _lost(self, partitions: Collection[int]) -> list[Message]:
        if time.monotonic() < self._check_at or not partitions:
            return []
        now = time.time()
        # What is merely behind in the queue is cheaper to learn from there.
        passed = min(first_id_at(now - LOST_AFTER), self._queue_position)
        before = max(passed, first_id_at(min(now, self._taken_over_at)))
        with self._database.read() as connection:
            lost = outbox.oldest(
                connection, list(partitions), self._live.partitions, before, ROWS_PER_SWEEP
            )
        if not lost:
            self._check_at = time.monotonic() + CHECK_EVERY
        return lost


def contents(messages: Sequence[Message]) -> tuple[Feedback, set[str | int]]:
    """The rows in order, and the users to read again."""
    packed, reload = [], set()
    for message in sorted(messages):
        try:
            rows, named = message.contents()
        except ValueError:
            log.warning("dropped a damaged message from partition %d", message.partition)
        else:
            packed.append(rows)
            reload.update(named)
    return unpack(packed), reload


def _is_flood(messages: Sequence[Message]) -> bool:
    rows = sum(each.size for each in messages)
    return rows >= FLOOD_ROWS and not any(each.is_awaited for each in messages)
