"""Users' tastes as a learner holds them, and as they are stored for serving."""

import struct
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from sqlalchemy import Connection

from truetaste.feedback import Feedback
from truetaste.model.learner import Learner
from truetaste.model.model import Model
from truetaste.store import histories
from truetaste.store.outbox import NO_ITEM
from truetaste.store.users import User

ENVELOPE = struct.Struct("<IQ")
"""What precedes a stored profile: its model's stamp and its user's revision."""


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

    def learn(self, rows: Feedback) -> set[int]:
        """Learn each row that is its user's next; returns the users who must be loaded instead.

        A row delivered twice is passed over, and one delivered early or after a loss shows a gap.
        """
        revisions, unknown, is_next = self.revisions, set(), []
        for user, revision in zip(rows["user"].tolist(), rows["revision"].tolist(), strict=True):
            step = revision - revisions.get(user, -1)
            is_next.append(step == 1)
            if step == 1:
                revisions[user] = revision
            elif step > 1:
                unknown.add(user)
        self.learner.learn(rows[np.array(is_next, bool) & (rows["item"] != NO_ITEM)])
        return unknown

    def forget(self, keys: Iterable[int]) -> None:
        held = [key for key in keys if key in self.ids]
        for key in held:
            del self.ids[key], self.revisions[key]
        if held:
            self.learner.forget(np.array(held, np.int64))

    def profiles(self, keys: Collection[int]) -> list[bytes]:
        return self.learner.profiles(np.fromiter(keys, np.int64, len(keys)))
