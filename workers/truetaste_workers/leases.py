"""A worker's share of the partitions and of the jobs that only one worker may do."""

from contextlib import suppress

from truetaste.errors import Unavailable
from truetaste.store.live.interface import Lease, Live
from truetaste.store.sql.time_ids import new_time_id

TRAINER, JUDGE = "trainer", "judge"


class Leases:
    """Call `balance` well within each lease's term. Other threads read `held`."""

    def __init__(self, live: Live) -> None:
        self._live = live
        self._worker = new_time_id()
        self.held: dict[int | str, Lease] = {}

    def balance(self) -> None:
        """Deal the partitions out among the living workers, as each of them does alike."""
        workers = self._live.check_in(self._worker)
        share = range(workers.index(self._worker), self._live.partitions, len(workers))
        wanted: list[int | str] = [*share, TRAINER, JUDGE]
        for name, lease in self.held.items():
            if name not in wanted:
                self._live.release(lease)
        held = {}
        for name in wanted:
            if name in self.held and self._live.renew(self.held[name]):
                held[name] = self.held[name]
            elif self._live.acquire(lease := Lease(name, new_time_id())):
                held[name] = lease
        self.held = held

    def resign(self) -> None:
        """Hand everything over at once, sparing successors the wait for its expiry."""
        held, self.held = self.held, {}
        with suppress(Unavailable):
            self._live.check_out(self._worker)
            for lease in held.values():
                self._live.release(lease)
