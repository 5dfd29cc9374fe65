"""Who took up what: one row for each account and item, however often and in whatever ways."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, run_starts
from truetaste.model.scale import Scale

VISIT_GAP = 30 * 60
"""Seconds without feedback that end a visit."""


class Uptake(NamedTuple):
    """By user, then time."""

    users: NDArray[np.int64]
    items: NDArray[np.int32]
    times: NDArray[np.float64]
    """Of the account's last row about the item."""
    strengths: NDArray[np.float64]
    """The weight of its strongest event; a liked rating has 1."""
    counts: NDArray[np.int32]
    """How often that event has happened."""
    weights: NDArray[np.float32]
    """Its say in other people's lists, up to 1."""

    @classmethod
    def of(cls, rows: Feedback, influence: NDArray, scale: Scale) -> Self:
        """From rows in history order."""
        is_liked = rows["value"] >= (scale.low + scale.high) / 2
        strengths = np.where(rows["kind"] == RATING, is_liked, rows["value"])
        weights = (influence * strengths.clip(0, 1)).clip(max=1).astype(np.float32)
        strongest = last = np.flatnonzero(weights > 0)
        if len(last) and np.ptp(rows["kind"][last]):
            pairs = rows["user"][last] << 32 | rows["item"][last]
            order = np.lexsort((strengths[last], pairs))
            starts = run_starts(pairs[order])
            strongest, last = (
                last[order[starts[1:] - 1]],
                np.maximum.reduceat(last[order], starts[:-1]),
            )
            strongest, last = strongest[in_order := np.argsort(last)], last[in_order]
        users, items, times = (rows[field][last] for field in ("user", "item", "time"))
        counts = rows["count"][strongest]
        return cls(users, items, times, strengths[strongest], counts, weights[strongest])

    def visits(self) -> NDArray[np.int64]:
        """Where each visit starts, and where the last one ends."""
        is_new = (np.diff(self.users) != 0) | (np.diff(self.times) > VISIT_GAP)
        return run_starts(np.cumsum(np.append(False, is_new))[: len(self.users)])
