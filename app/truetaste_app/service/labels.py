"""Tallying what each label earns.

A labelled list's id ends with its label's digest and its user's group. So an answer is counted
without a look-up, by any process, and long after the list has left the log.
"""

import random
import time
from collections import deque
from hashlib import blake2b

from truetaste.store.sql.database import Database
from truetaste.store.sql.time_ids import new_time_id
from truetaste.store.telemetry import labels
from truetaste_app.service.holdout import GROUPS, arm_of

REGISTRY_LAG = 2.0
"""Seconds within which the process that served a list has stored its label."""

_GROUPS = frozenset(map(str, range(GROUPS)))

Amount = tuple[int, str, float]


def new_list_id(user_id: str, label: str | None) -> str:
    if label is None:
        return new_time_id()
    group = arm_of(user_id, 0).group if user_id else random.randrange(GROUPS)
    return f"{new_time_id()}-{blake2b(label.encode(), digest_size=6).hexdigest()}-{group}"


def metric_of(digest: str, group: int | str, name: str) -> str:
    return f"{labels.PREFIX}{digest}/{group}/{name}"


class LabelTallies:
    def __init__(self, most: int) -> None:
        self._waiting: deque[tuple[float, str | None, str, str, float]] = deque(maxlen=most)

    def add(self, label: str | None, list_id: str, name: str = "lists", amount: float = 1) -> None:
        """`label` is None for an answer, whose `list_id` is the caller's and may be any text."""
        parts = list_id.split("-")
        if len(parts) == 3 and parts[2] in _GROUPS:
            metric = metric_of(parts[1], parts[2], name)
            self._waiting.append((time.time(), label, parts[1], metric, amount))

    def drain(self, database: Database) -> list[Amount]:
        """The amounts of the labels that have a place among those tallied."""
        if not self._waiting:
            return []
        entries = [self._waiting.popleft() for _ in range(len(self._waiting))]
        used = {digest: label for _, label, digest, _, _ in entries if label}
        try:
            with database.write(durable=False) as connection:
                admitted = labels.admit(connection, used)
        except Exception:
            self._waiting.extend(entries)
            raise
        amounts, just_now = [], time.time() - REGISTRY_LAG
        for entry in entries:
            when, label, digest, metric, amount = entry
            if digest in admitted:
                amounts.append((int(when), metric, amount))
            elif label is None and when > just_now:
                self._waiting.append(entry)
        return amounts
