"""Exploration: the last few slots of a page go to the highest upper confidence bounds."""

import numpy as np
from numpy.typing import NDArray

from truetaste.model.liking import Liking
from truetaste.regression.streaming import kernel

Matrix = NDArray[np.float32]

SLOTS_PER_EXPLORED = 8
CONTENDERS = 8
"""How many items past the page's end compete for its explored slots."""

OPTIMISM, OPTIMISM_ALONE = 2.0, 0.25
"""Standard deviations of bonus: the foot of a page costs little, the only slot a lot."""


def shortlist_size(n: int) -> int:
    """How many of the best items `explore` needs for a page of `n`."""
    return n + CONTENDERS


def explore(
    liking: Liking,
    spreads: Matrix,
    ids: NDArray[np.int32],
    scores: Matrix,
    lengths: NDArray[np.int64],
) -> NDArray[np.bool_]:
    """Reorder shortlists (best first, padded with -1) in place, and mark what moved onto a page.

    A length of 0 leaves that list alone. `spreads` come from the active set only, so corrupted
    ratings cannot make an item look well known.
    """
    return _explore(liking.vectors, liking.variances, spreads, ids, scores, lengths)


@kernel
def _explore(
    vectors: Matrix,
    variances: NDArray[np.float32],
    spreads: Matrix,
    ids: NDArray[np.int32],
    scores: Matrix,
    lengths: NDArray[np.int64],
) -> NDArray[np.bool_]:
    explored = np.zeros(ids.shape, np.bool_)
    for user, length in enumerate(lengths):
        end = min(length + CONTENDERS, ids.shape[1])
        while end > 0 and ids[user, end - 1] < 0:
            end -= 1
        if not 0 < length < end:
            continue
        optimism = OPTIMISM_ALONE if length == 1 else OPTIMISM
        last_greedy = scores[user, length - 1]
        for slot in range(length - max(1, length // SLOTS_PER_EXPLORED), length):
            best, best_bound = slot, -np.inf
            for place in range(slot, end):
                item = ids[user, place]
                variance = np.float64(variances[item])
                for i in range(1, vectors.shape[1]):  # the user's bias is the same for all items
                    variance += (np.float64(vectors[item, i]) * spreads[user, i]) ** 2
                bound = scores[user, place] + optimism * np.sqrt(variance)
                if bound > best_bound:
                    best, best_bound = place, bound
            explored[user, slot] = scores[user, best] < last_greedy
            ids[user, slot], ids[user, best] = ids[user, best], ids[user, slot]
            scores[user, slot], scores[user, best] = scores[user, best], scores[user, slot]
    return explored
