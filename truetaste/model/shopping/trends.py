"""What is rising: the accounts that took up each item lately, against the periods before.

    rise = (recent - 1 - expected) / sqrt(expected + 1)

`recent` counts accounts, each by its influence, so the 1 keeps any single account from making a
trend. `expected` is the item's mean over the windows before, grown as the whole site has grown.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.model.shopping.uptake import Uptake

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
    def of(cls, uptake: Uptake) -> Self:
        lasting = np.bincount(uptake.items, uptake.weights).astype(np.float32)
        newest = uptake.times.max(initial=0)
        is_recent = uptake.times > max(newest - (1 + EARLIER_WINDOWS) * LONGEST_WINDOW, 0)
        times = uptake.times[is_recent]
        ages = np.maximum(newest - times, SHORTEST_WINDOW)
        step = np.exp2(np.floor(np.log2(ages / AGE_PRECISION)))
        moments = (times // step * step + step // 2).astype(np.int64)
        cells, cell = np.unique(moments << 31 | uptake.items[is_recent], return_inverse=True)
        accounts = np.bincount(cell, uptake.weights[is_recent]).astype(np.float32)
        items = (cells & 0x7FFF_FFFF).astype(np.int32)
        return cls((cells >> 31).astype(float), items, accounts, lasting)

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
