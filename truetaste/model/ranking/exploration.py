"""Exploration: the last few slots of a page go to the highest upper confidence bounds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, step
from truetaste.model.liking.parameters import Liking

Matrix = NDArray[np.float32]

SLOTS_PER_EXPLORED = 8
CONTENDERS = 8
"""How many items past the page's end compete for its explored slots."""

OPTIMISM, OPTIMISM_ALONE = 2.0, 0.7
"""Standard deviations of bonus: the foot of a page costs little, the only slot a lot."""


class Spreads(NamedTuple):
    """How unsure each user's taste is, and the variance of their ratings about it."""

    covariances: Matrix
    noises: NDArray[np.float64]


def shortlist_size(n: int) -> int:
    """How many of the best items `explore` needs for a page of `n`."""
    return n + CONTENDERS


def explore(
    liking: Liking,
    spreads: Spreads,
    ids: NDArray[np.int32],
    scores: Matrix,
    lengths: NDArray[np.int64],
) -> NDArray[np.bool_]:
    """Reorder shortlists (best first, padded with -1) in place, and mark what moved onto a page.

    A length of 0 leaves that list alone. `spreads` come from the active set only, so corrupted
    ratings cannot make an item look well known.
    """
    return _explore(liking.vectors, liking.variances, *spreads, ids, scores, lengths)


@kernel
def _explore(
    vectors: Matrix,
    variances: NDArray[np.float32],
    covariances: Matrix,
    noises: NDArray[np.float64],
    ids: NDArray[np.int32],
    scores: Matrix,
    lengths: NDArray[np.int64],
) -> NDArray[np.bool_]:
    explored, bounds = np.zeros(ids.shape, np.bool_), np.empty(ids.shape[1])
    for user, length in enumerate(lengths):
        end = min(length + CONTENDERS, ids.shape[1])
        while end > 0 and ids[user, end - 1] < 0:
            end -= 1
        if not 0 < length < end:
            continue
        last_greedy = scores[user, length - 1]
        first = length - max(1, length // SLOTS_PER_EXPLORED)
        for place in range(first, end):
            item = ids[user, place]
            variance = max(_variance(vectors[item], covariances[user]), 0.0)
            if length == 1:  # the only slot is worth only what one noisy rating can teach
                bonus = OPTIMISM_ALONE * np.sqrt(variance) * variance / (variance + noises[user])
            else:
                bonus = OPTIMISM * np.sqrt(max(variance + variances[item], 0.0))
            bounds[place] = scores[user, place] + bonus
        for slot in range(first, length):
            best = slot
            for place in range(slot, end):
                best = place if bounds[place] > bounds[best] else best
            bounds[best] = bounds[slot]
            explored[user, slot] = scores[user, best] < last_greedy
            ids[user, slot], ids[user, best] = ids[user, best], ids[user, slot]
            scores[user, slot], scores[user, best] = scores[user, best], scores[user, slot]
    return explored


@step
def _variance(vector: NDArray[np.float32], covariance: Matrix) -> float:
    """Of a predicted rating, leaving out the user's bias, which is the same for all items."""
    total = 0.0
    for i in range(1, len(vector)):
        row = np.float32(0)
        for j in range(1, len(vector)):
            row += covariance[i, j] * vector[j]
        total += row * vector[i]
    return total
