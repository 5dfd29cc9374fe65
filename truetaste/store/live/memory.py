"""Live state inside the process, for embedded mode."""

import threading
import time
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from truetaste.store.feedback.outbox import Message
from truetaste.store.live.interface import QUEUE_LENGTH, Lease, Publication
from truetaste.store.sql.origin import Origin
from truetaste.store.sql.time_ids import new_time_id

MAX_PROFILES = 1_000_000
MESSAGES_PER_RECEIVE = 32


class MemoryLive:
    """Its holders die with it, so leases need no expiry."""

    partitions = 1

    def __init__(self) -> None:
        self._profiles: dict[str, tuple[bytes | None, float]] = {}
        self._notice: bytes | None = None
        self._solved: int | None = None
        self._queue: deque[Message] = deque(maxlen=QUEUE_LENGTH)
        self._arrival = threading.Condition()
        self._tokens: dict[int | str, str] = {}
        self._workers: set[str] = set()

    def follow(self, origin: Origin) -> None:
        self.restart_queue(0)

    def profiles(self, user_ids: Sequence[str]) -> tuple[list[bytes | None], bytes | None]:
        now = time.monotonic()
        held = [self._profiles.get(user_id, (None, 0.0)) for user_id in user_ids]
        return [profile if expiry > now else None for profile, expiry in held], self._notice

    def announce(self) -> None:
        self._notice = new_time_id().encode()

    def publish(self, publications: Mapping[Lease, Publication]) -> set[Lease]:
        now = time.monotonic()
        valid = set(filter(self.renew, publications))
        for lease in valid:
            user_ids, profiles, seconds, removed = publications[lease]
            for user_id in removed:
                self.withdraw(user_id)
            held = zip(profiles, map(now.__add__, seconds), strict=True)
            self._profiles.update(zip(user_ids, held, strict=True))
        if (excess := len(self._profiles) - MAX_PROFILES) > 0:
            for user_id in list(islice(self._profiles, excess + MAX_PROFILES // 100)):
                self.withdraw(user_id)
        return valid

    def withdraw(self, user_id: str) -> None:
        self._profiles.pop(user_id, None)

    def mark_solved(self, lease: Lease, stamp: int) -> None:
        if self.renew(lease):
            self._solved = stamp

    def solved(self) -> list[int | None]:
        return [self._solved]

    def send(self, messages: Sequence[Message]) -> None:
        with self._arrival:
            self._queue.extend(messages)
            self._arrival.notify()

    def receive(self, partitions: Collection[int], timeout: float) -> list[Message]:
        with self._arrival:
            self._arrival.wait_for(lambda: partitions and self._queue, timeout)
            count = min(len(self._queue), MESSAGES_PER_RECEIVE) if partitions else 0
            return [self._queue.popleft() for _ in range(count)]

    def restart_queue(self, partition: int) -> None:
        with self._arrival:
            self._queue.clear()

    def acquire(self, lease: Lease) -> bool:
        return self._tokens.setdefault(lease.name, lease.token) == lease.token

    def renew(self, lease: Lease) -> bool:
        return self._tokens.get(lease.name) == lease.token

    def release(self, lease: Lease) -> None:
        if self.renew(lease):
            del self._tokens[lease.name]

    def check_in(self, worker: str) -> list[str]:
        self._workers.add(worker)
        return sorted(self._workers)

    def check_out(self, worker: str) -> None:
        self._workers.discard(worker)

    def close(self) -> None:
        self._profiles.clear()
