"""Live state: users' profiles, the queue to the learners, and leases. All of it may be lost."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from truetaste.store.feedback.outbox import Message
from truetaste.store.sql.origin import Origin

LEASE_SECONDS = 5.0
QUEUE_LENGTH = 10_000
"""Messages kept for a partition. Older ones are dropped, and learnt from the outbox instead."""


class Lease(NamedTuple):
    name: int | str
    """A partition, or a job that only one worker may do."""
    token: str
    """New for each acquisition, so that a former holder cannot pass for the present one."""


class Publication(NamedTuple):
    """Profiles to write, as columns, and before that the ones to remove."""

    user_ids: Sequence[str]
    profiles: Sequence[bytes]
    seconds: Sequence[int]
    removed: Sequence[str] = ()


class Live(Protocol):
    """Any call may raise `Unavailable`."""

    partitions: int

    def follow(self, origin: Origin) -> None:
        """Leave behind what is queued and marked for another run of the database."""

    def profiles(self, user_ids: Sequence[str]) -> tuple[list[bytes | None], bytes | None]:
        """These users' profiles, and the latest notice."""

    def announce(self) -> None:
        """Change the notice, which tells every process that the catalogue has changed."""

    def publish(self, publications: Mapping[Lease, Publication]) -> set[Lease]:
        """Write profiles under their partitions' leases; returns the leases that still held."""

    def withdraw(self, user_id: str) -> None:
        """Remove a profile. It needs no lease: a missing profile is never wrong."""

    def mark_solved(self, lease: Lease, stamp: int) -> None:
        """Record that all of a partition's users are solved for the model with this stamp."""

    def solved(self) -> list[int | None]:
        """The stamp marked for each partition."""

    def send(self, messages: Sequence[Message]) -> None: ...

    def receive(self, partitions: Collection[int], timeout: float) -> list[Message]:
        """Take messages off the queue, waiting for some if there are none."""

    def restart_queue(self, partition: int) -> None:
        """Empty a partition's queue for a new learner, who then reads the outbox."""

    def acquire(self, lease: Lease) -> bool: ...

    def renew(self, lease: Lease) -> bool: ...

    def release(self, lease: Lease) -> None: ...

    def check_in(self, worker: str) -> list[str]:
        """Say that a worker is alive, and list all that are, sorted."""

    def check_out(self, worker: str) -> None: ...

    def close(self) -> None: ...
