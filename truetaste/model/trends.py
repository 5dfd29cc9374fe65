"""What is rising: the accounts that took up each item lately, against the periods before.

    rise = (recent - 1 - expected) / sqrt(expected + 1)

`recent` counts accounts, each by its influence, so the 1 keeps any single account from making a
trend. `expected` is the item's mean over the windows before, grown as the whole site has grown.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, run_starts
from truetaste.model.scale import Scale

SHORTEST_WINDOW, LONGEST_WINDOW = 60, 30 * 86_400
EARLIER_WINDOWS = 3
MOST_GROWTH = 3.0
"""A site that was all but idle before says little about what to expect."""
AGE_PRECISION = 16
"""Times are rounded to about this fraction of their age, which bounds the tallies an item."""


class Trends(NamedTuple):
    """Tallies of accounts by time and item, oldest first."""

    times: NDArray[np.float64]
    items: NDArray[np.int32]
    accounts: NDArray[np.float32]
    lasting: NDArray[np.float32]
    """Each item's tally over all time."""

    @classmethod
    def of(cls, rows: Feedback, influence: NDArray, scale: Scale) -> Self:
        values, times = rows["value"], rows["time"]
        is_liked = values >= (scale.low + scale.high) / 2
        weights = influence * np.where(rows["kind"] == RATING, is_liked, values.clip(0, 1))
        lasting = np.bincount(rows["item"], weights).astype(np.float32)
        newest = times.max(initial=0, where=weights > 0)
        horizon = max(newest - (1 + EARLIER_WINDOWS) * LONGEST_WINDOW, 0)
        recent = np.flatnonzero((times > horizon) & (weights > 0))

        # An account counts once for an item: at its last row, with its greatest weight.
        pairs = rows["user"][recent] << 32 | rows["item"][recent]
        order = np.argsort(pairs)
        recent, starts = recent[order], run_starts(pairs[order])[:-1]
        last, weight = (np.maximum.reduceat(each[recent], starts) for each in (times, weights))

        step = np.exp2(
            np.floor(np.log2(np.maximum(newest - last, SHORTEST_WINDOW) / AGE_PRECISION))
        )
        moments = (last // step * step + step // 2).astype(np.int64)
        cells, cell = np.unique(moments << 31 | rows["item"][recent[starts]], return_inverse=True)
        items, accounts = (cells & 0x7FFF_FFFF).astype(np.int32), np.bincount(cell, weight)
        return cls((cells >> 31).astype(float), items, accounts.astype(np.float32), lasting)

    def periods(self, window: float, now: float) -> list[int]:
        """Where the earlier windows start among the tallies, and where the last one does."""
        return self.times.searchsorted(
            [now - (1 + EARLIER_WINDOWS) * window, now - window]
        ).tolist()

    def rises(self, n_items: int, earlier: int, last: int) -> NDArray[np.float64]:
        """Positive for what is rising. The rest follow from 0 to -1, by lasting popularity."""
        before, recent = (
            np.bincount(self.items[period], self.accounts[period], n_items)
            for period in (slice(earlier, last), slice(last, None))
        )
        usual = before / EARLIER_WINDOWS
        expected = usual * np.clip(recent.sum() / max(usual.sum(), 1), 1, MOST_GROWTH)
        rises = (recent - 1 - expected) / np.sqrt(expected + 1)
        lasting = np.pad(self.lasting, (0, n_items - len(self.lasting)))
        return np.where(rises > 0, rises, -1 / (1 + lasting))
