"""Bought together: for each item, those that most often share a visit with it.

    tie(a, b) = together / (visits(a) ** 0.65 * visits(b) ** 0.35)

This is the cosine, leaning toward the chance of `b` given `a`. A large visit says less about each
of its pairs, and one account's worth is taken off every pair, so that no account can tie two items.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.feedback import UNTIMED, stable_order
from truetaste.model.ranking.top_k import clear, insert
from truetaste.model.shopping.uptake import Uptake
from truetaste.model.spectral import Matrix

PARTNERS = 16
LEANING = 0.65
USUAL_VISIT = 10
"""A visit of so many items counts for half."""
REACH, MOST_SAMPLES = 64, 1_000
"""Bounds on the work: the rows either side of a row, and the rows of an item, that are read."""
GAIN, FAINTEST = 3.0, 0.03
"""A basket adds `GAIN * log(1 + Σ tie² / FAINTEST)` to an item's log odds."""


class BoughtTogether(NamedTuple):
    items: NDArray[np.int32]
    """A row an item, padded with -1. Newer items have no row."""
    ties: Matrix

    @classmethod
    def of(cls, uptake: Uptake, n_items: int) -> Self:
        starts = uptake.visits()
        sizes = np.diff(starts)
        visit = np.repeat(np.arange(len(sizes)), sizes)
        damping = (1 / (1 + sizes / USUAL_VISIT))[visit] * (uptake.times != UNTIMED)
        visits = np.bincount(uptake.items, uptake.weights * damping, n_items)
        rows = np.flatnonzero((sizes[visit] > 1) & (damping > 0))
        rows = rows[stable_order(uptake.items[rows].astype(np.int64))]
        spans = np.searchsorted(uptake.items[rows], np.arange(n_items + 1))
        reach = (
            np.maximum(rows - REACH, starts[visit[rows]]),
            np.minimum(rows + REACH, starts[visit[rows] + 1]),
        )
        return cls(*_strongest(uptake.items, uptake.weights, damping, visits, rows, spans, *reach))

    def lifts(self, basket: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The items that go with a basket, and what that adds to their log odds."""
        known = basket[basket < len(self.items)]
        items, ties = self.items[known], self.ties[known]
        found, place = np.unique(items[items >= 0], return_inverse=True)
        return found, GAIN * np.log1p(np.bincount(place, ties[items >= 0] ** 2) / FAINTEST)


@compiled()
def _strongest(
    items: NDArray[np.int32],
    weights: NDArray[np.float32],
    damping: NDArray[np.float64],
    visits: NDArray[np.float64],
    rows: NDArray[np.int64],
    spans: NDArray[np.int64],
    firsts: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> tuple[NDArray[np.int32], Matrix]:
    """Item `i` has `rows[spans[i] : spans[i + 1]]`. Each shares a visit with `firsts` to `ends`."""
    best = np.empty((len(visits), PARTNERS), np.int32)
    ties = np.empty((len(visits), PARTNERS), np.float32)
    accounts, together = np.zeros(len(visits)), np.zeros(len(visits))
    met = np.empty(len(visits), np.int32)
    for item in range(len(visits)):
        count, stride = 0, 1 + (spans[item + 1] - spans[item]) // MOST_SAMPLES
        for at in range(spans[item], spans[item + 1], stride):
            row = rows[at]
            for near in range(firsts[at], ends[at]):
                other, weight = items[near], float(min(weights[row], weights[near]))
                if near != row:
                    if not accounts[other]:
                        met[count], count = other, count + 1
                    accounts[other] += weight
                    together[other] += weight * damping[row] * stride
        clear(best[item], ties[item])
        for other in met[:count]:
            if accounts[other] > 1:
                usual = visits[item] ** LEANING * visits[other] ** (1 - LEANING)
                tie = together[other] * (1 - 1 / accounts[other]) / usual
                insert(best[item], ties[item], other, np.float32(tie))
            accounts[other] = together[other] = 0
    return best, ties
