"""Users' tastes as a learner holds them, and as they are stored for serving."""

import struct
from collections.abc import Collection, Iterable, Sequence
from itertools import compress, islice, repeat
from math import ceil
from operator import add

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.compiled import kernel
from truetaste.feedback import NO_ITEM, Feedback, run_starts, stable_order
from truetaste.model.model import Model
from truetaste.model.taste.learner import Learner
from truetaste.store.feedback import histories
from truetaste.store.feedback.users import User

ENVELOPE = struct.Struct("<IQ")
"""What precedes a stored profile: its model's stamp and its user's revision."""

UNKNOWN = -1
"""The revision of a user who is not held, after which even their first row shows a gap."""


class Tastes:
    """A learner, and the revision up to which it has learnt each of its users."""

    def __init__(self, model: Model) -> None:
        self.learner = Learner(model)
        self.ids: dict[int, str] = {}
        self.revisions: dict[int, int] = {}

    def load(self, connection: Connection, users: Sequence[User]) -> None:
        """Solve users from SQL.

        Their rows may be newer than their revisions, which were read first. That is harmless:
        a row states a pair's whole value, so learning it again changes nothing.
        """
        keys = [user.key for user in users]
        rows = histories.of_users(connection, keys)
        self.forget(keys)
        self.learner.load(rows)
        for user in users:
            self.ids[user.key], self.revisions[user.key] = user.id, user.revision

    def learn(self, rows: Feedback) -> tuple[list[int], list[int]]:
        """Learn each row that is its user's next.

        Returns the users who are now up to date, and those who must be loaded instead. A row
        delivered twice is passed over, and one delivered early or after a loss shows a gap.
        """
        # Side by side, a user's rows find the user's state in the processor's cache.
        rows = rows.take(stable_order(rows["user"]))
        starts = run_starts(rows["user"])
        keys = rows["user"][starts[:-1]].tolist()
        revisions = np.fromiter(map(self.revisions.get, keys, repeat(UNKNOWN)), np.int64)
        is_next, has_gap = _advance(revisions, starts, rows["revision"].copy())
        current = list(compress(keys, (~has_gap).tolist()))
        self.revisions.update(zip(current, revisions[~has_gap].tolist(), strict=True))
        self.learner.learn(rows.compress(is_next & (rows["item"] != NO_ITEM)))
        return current, list(compress(keys, has_gap.tolist()))

    def forget(self, keys: Iterable[int]) -> None:
        held = [key for key in keys if key in self.ids]
        for key in held:
            del self.ids[key], self.revisions[key]
        if held:
            self.learner.forget(np.array(held, np.int64))

    def shrink_to(self, nbytes: float) -> None:
        """Forget those who were loaded longest ago, until the rest fit."""
        while self.ids and (held := self.learner.nbytes) > nbytes:
            self.forget(islice(self.ids, ceil(len(self.ids) * (1 - nbytes / held))))

    def profiles(self, keys: Collection[int]) -> list[bytes]:
        return self.learner.profiles(np.fromiter(keys, np.int64, len(keys)))

    def sealed_profiles(self, keys: Collection[int], stamp: int) -> list[bytes]:
        envelopes = map(ENVELOPE.pack, repeat(stamp), map(self.revisions.__getitem__, keys))
        return list(map(add, envelopes, self.profiles(keys)))


@kernel
def _advance(
    revisions: NDArray[np.int64], starts: NDArray[np.int64], given: NDArray[np.int64]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which rows come next, and which users have a gap. User `u` has those from `starts[u]`."""
    is_next, has_gap = np.zeros(len(given), np.bool_), np.zeros(len(revisions), np.bool_)
    for user in range(len(revisions)):
        for row in range(starts[user], starts[user + 1]):
            is_next[row] = given[row] == revisions[user] + 1
            has_gap[user] |= given[row] > revisions[user] + 1
            revisions[user] += is_next[row]
    return is_next, has_gap
