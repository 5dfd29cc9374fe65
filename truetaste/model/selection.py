"""The compiled part of ranking: the best few of many scores."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

LANES = 256


@njit(cache=True, nogil=True)
def take_best(scores: NDArray, best: NDArray[np.int32], best_scores: NDArray) -> None:
    """Fill `best` with the positions of the highest finite scores, in order, and pad with -1.

    Seen as a table `LANES` wide, the scores give each lane's maximum in one vectorised pass.
    The k-th of those is a bar for the k best, so only about k lanes need a second look.
    """
    peaks = np.full(LANES, -np.inf, np.float32)
    for start in range(0, len(scores), LANES):
        stretch = scores[start : start + LANES]
        for lane in range(len(stretch)):
            peaks[lane] = stretch[lane] if stretch[lane] > peaks[lane] else peaks[lane]
    clear(best, best_scores)
    for lane in range(LANES):
        if peaks[lane] > best_scores[-1]:
            insert(best, best_scores, lane, peaks[lane])
    bar = max(best_scores[-1], np.finfo(np.float32).min)
    clear(best, best_scores)
    for lane in range(LANES):
        if peaks[lane] >= bar:
            for item in range(lane, len(scores), LANES):
                if scores[item] >= bar:
                    insert(best, best_scores, item, scores[item])


@njit(cache=True, nogil=True)
def clear(best: NDArray[np.int32], best_scores: NDArray) -> None:
    for place in range(len(best)):
        best[place], best_scores[place] = -1, -np.inf


@njit(cache=True, nogil=True, inline="always")
def insert(best: NDArray[np.int32], best_scores: NDArray, item: int, score: float) -> None:
    """Put an item in its place, if it has one. Of equal scores the lower key goes first."""
    place = len(best)
    while place > 0 and (
        score > best_scores[place - 1]
        or (score == best_scores[place - 1] and item < best[place - 1])
    ):
        place -= 1
        if place + 1 < len(best):
            best[place + 1], best_scores[place + 1] = best[place], best_scores[place]
    if place < len(best):
        best[place], best_scores[place] = item, score
