"""Room for many users' state in a few flat arrays, which kernels can reach without Python."""

from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, step
from truetaste.feedback import Feedback, run_starts
from truetaste.model.taste.state import ACCOUNT, ROW, UserStates
from truetaste.regression._solvers.streaming.state import ESTIMATES

ROW_BYTES = ROW.itemsize + np.dtype(np.int32).itemsize

NOBODY = 0
"""The slot that stands for every unknown user, and stays empty."""


class UserTable:
    """The arrays that hold users' state, grown as needed, and each user's slot in them."""

    def __init__(self, width: int) -> None:
        self.states = UserStates(
            np.zeros(1, ACCOUNT),
            np.zeros(1, ESTIMATES),
            np.zeros((1, width)),
            np.zeros((1, width, width)),
            np.zeros(0, np.int32),
            np.zeros(0, ROW),
        )
        self.slots: dict[int, int] = {}
        self.touched = np.zeros(1, bool)
        """By slot: whether room has been made in it since this was last cleared."""
        self._free: list[int] = []
        self._end = self._reserved = 0
        self._slot_bytes = ACCOUNT.itemsize + ESTIMATES.itemsize + 8 * width * (width + 1)

    @property
    def nbytes(self) -> int:
        """The bytes that present users take. Those of closed accounts are used again."""
        return len(self.slots) * self._slot_bytes + self._reserved * ROW_BYTES

    def find(self, users: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.fromiter(
            map(self.slots.get, users.tolist(), repeat(NOBODY)), np.int64, len(users)
        )

    def make_room(self, users: NDArray[np.int64]) -> NDArray[np.int64]:
        """The slot of each user, with room for a row for each time that they are named."""
        starts = run_starts(users)
        named = users[starts[:-1]]
        slots = self.find(named)
        if (new := slots == NOBODY).any():
            self._open(np.unique(named[new]).tolist())
            slots[new] = self.find(named[new])
        self.touched[slots] = True
        slots = slots.repeat(starts[1:] - starts[:-1])
        needed = _room_needed(self.states, slots)
        if self._end + needed > len(self.states.rows):
            size = 2 * self._reserved + needed + needed // 4
            roomier = self.states._replace(items=np.empty(size, np.int32), rows=np.empty(size, ROW))
            self._end = _compact(self.states, roomier)
            self.states = roomier
        self._reserved += _extend(self.states, slots, self._end)
        self._end += needed
        return slots

    def close(self, users: list[int]) -> None:
        """Drop those of the users who are present."""
        slots = [self.slots.pop(user) for user in users if user in self.slots]
        self._reserved -= int(self.states.accounts["capacity"][slots].sum())
        self.states.accounts[slots] = 0
        self._free += slots

    def _open(self, users: list[int]) -> None:
        if len(users) > len(self._free):
            size = len(self.states.accounts)
            extra = max(size // 2, len(users) - len(self._free))
            *by_slot, items, rows = self.states
            accounts, tastes, coefs, covariances = (_lengthen(array, extra) for array in by_slot)
            self.states = UserStates(accounts, tastes, coefs, covariances, items, rows)
            self.touched = _lengthen(self.touched, extra)
            self._free += range(size + extra - 1, size - 1, -1)
        slots = [self._free.pop() for _ in users]
        self.states.accounts["user"][slots] = users
        self.slots.update(zip(users, slots, strict=True))


def _lengthen(array: NDArray, extra: int) -> NDArray:
    longer = np.zeros((len(array) + extra, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


@kernel
def _room_needed(states: UserStates, slots: NDArray[np.int64]) -> int:
    """Set the capacity that each account wants, and total those that have to move for it."""
    for slot in slots:
        states.accounts[slot].incoming += 1
    needed = 0
    for slot in slots:
        account = states.accounts[slot]
        if account.count + account.incoming > account.capacity:
            account.wanted = (account.count + account.incoming) * 3 // 2 + 4
            needed += account.wanted
        account.incoming = 0
    return needed


@kernel
def _extend(states: UserStates, slots: NDArray[np.int64], end: int) -> int:
    """Move the accounts that want more room to `end`. Returns the capacity added."""
    added = 0
    for slot in slots:
        account = states.accounts[slot]
        if account.wanted > account.capacity:
            added += account.wanted - account.capacity
            account.capacity = account.wanted
            end = _move(states, states, slot, end)
    return added


@kernel
def _compact(states: UserStates, roomier: UserStates) -> int:
    end = 0
    for slot in range(len(states.accounts)):
        end = _move(states, roomier, slot, end)
    return end


@step
def _move(source: UserStates, target: UserStates, slot: int, start: int) -> int:
    account = source.accounts[slot]
    for at in range(account.count):
        target.items[start + at] = source.items[account.start + at]
        target.rows[start + at] = source.rows[account.start + at]
    account.start = start
    return start + account.capacity


@kernel
def report_labels(states: UserStates, slots: NDArray[np.int64], changed: Feedback) -> int:
    """Write the rows whose label the store lacks into `changed`, and count them."""
    count = 0
    for slot in slots:
        account = states.accounts[slot]
        for place in range(account.start + account.unreported, account.start + account.count):
            row = states.rows[place]
            if row.label != row.reported:
                row.reported, report = row.label, changed[count]
                report.user, report.item = account.user, states.items[place]
                report.kind, report.reason, report.revision = row.kind, row.label, row.revision
                report.time, report.value, report.served = row.time, row.value, row.served
                count += 1
        account.unreported = account.count
    return count
