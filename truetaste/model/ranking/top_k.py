"""The best few of many scores, compiled."""

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled

LANES = 256


@compiled()
def take_best(
    scores: NDArray, mask: NDArray[np.bool_], best: NDArray[np.int32], best_scores: NDArray
) -> None:
    """Fill `best` with the places of the highest finite scores in `mask`, and pad it with -1.

    Seen as a table `LANES` wide, the scores give each lane's maximum in one vectorised pass.
    The k-th of those is a bar for the k best, so only about k lanes need a second look.
    """
    peaks = np.full(LANES, -np.inf, np.float32)
    for start in range(0, len(scores), LANES):
        stretch, allowed = scores[start : start + LANES], mask[start : start + LANES]
        for lane in range(len(stretch)):
            # A comparison here would compile to a masked store, which is three times as slow.
            score = stretch[lane]
            peaks[lane] = np.fmax(peaks[lane], score if allowed[lane] else np.float32(-np.inf))
    bar = np.float32(-3e38)
    for lane in range(LANES):
        # Counting, unlike sorting, has no branch to mispredict.
        peak, as_high = peaks[lane], np.int32(0)
        if peak > bar:
            for rival in range(LANES):
                as_high = np.int32(as_high + np.int32(peaks[rival] >= peak))
            bar = peak if as_high >= len(best) else bar
    clear(best, best_scores)
    for lane in range(LANES):
        if peaks[lane] >= bar:
            for item in range(lane, len(scores), LANES):
                if scores[item] >= bar and mask[item]:
                    insert(best, best_scores, item, scores[item])


@compiled()
def clear(best: NDArray[np.int32], best_scores: NDArray) -> None:
    for place in range(len(best)):
        best[place], best_scores[place] = -1, -np.inf


@compiled(inline="always")
def insert(best: NDArray[np.int32], best_scores: NDArray, item: int, score: float) -> None:
    """Put an item in its place, if it has one. Of equal scores the lower key goes first."""
    place = len(best)
    while place > 0:
        ahead = best_scores[place - 1]
        if not (score > ahead or (score == ahead and item < best[place - 1])):
            break
        if place < len(best):
            best[place], best_scores[place] = best[place - 1], ahead
        place -= 1
    if place < len(best):
        best[place], best_scores[place] = item, score
