"""Take-up: how often an item was chosen when shown, against what its places usually earn.

Answers are Poisson with mean `ratio * expected`, as in clicks over expected clicks. With a gamma
prior about 1, the ratio's posterior is Gamma(a + taken, a + expected).
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincc, gammaincc

from truetaste.feedback import run_starts
from truetaste.model.audience.impressions import PLACES, Impressions, ShownLists

Floats = NDArray[np.float64]

COUNTED_REPEATS = 6
"""An account is heard on an item this many times, however many lists it asks for."""

MEMORY = 30.0
"""Only an item's newest impressions count, up to this many expected answers. So a gang that has
spent its one click each cannot live on it."""

PRIOR_ANSWERS = 2.0
USUAL_RATE_PRIOR = 3.0
"""How many answers at the site's own rate each place, and each context, starts from."""


class TakeUp(NamedTuple):
    """For each item, with each viewer weighed by what their account has earned."""

    viewers: Floats
    expected: Floats
    taken: Floats

    @classmethod
    def of(
        cls,
        shown: ShownLists,
        impressions: Impressions,
        credit: Floats,
        voices: Floats,
        n_items: int,
    ) -> Self:
        """`credit` is that of each list's viewer, and `voices` weigh each impression's answer."""
        lists, places, items, repeats = impressions[:4]
        is_counted = (repeats < COUNTED_REPEATS) & ~shown["promoted"][lists, places]
        counted = np.flatnonzero(is_counted & (credit[lists] > 0))
        newest_first = np.argsort(items[counted].astype(np.int64) << 32 | 2**31 - lists[counted])
        lists, places, items, repeats, is_last, taken = impressions.take(counted[newest_first])
        weights = credit[lists]
        answers = weights * taken * voices[counted[newest_first]]
        expected = weights * answers.sum() / max(weights.sum(), 1)
        contexts = np.unique(shown["context"], return_inverse=True)[1]
        for cells in contexts[lists], repeats * PLACES + places:
            earned, due = (
                np.bincount(cells, each) + USUAL_RATE_PRIOR for each in (answers, expected)
            )
            expected = expected * (earned / due)[cells]

        newer, starts = expected.cumsum() - expected, run_starts(items)
        is_recent = newer - np.repeat(newer[starts[:-1]], np.diff(starts)) < MEMORY
        viewers = weights * (is_last | (repeats == COUNTED_REPEATS - 1))
        sums = (
            np.bincount(items, each * is_recent, n_items) for each in (viewers, expected, answers)
        )
        return cls(*(each.astype(float) for each in sums))

    def chance_of_ratio_above(self, ratio: float) -> Floats:
        return gammaincc(PRIOR_ANSWERS + self.taken, ratio * (PRIOR_ANSWERS + self.expected))

    def chance_of_share_above(self, share: float) -> Floats:
        """That more than this share of all viewers would take each item up."""
        return betaincc(self.taken + 0.5, (self.viewers - self.taken).clip(0) + 1, share)
