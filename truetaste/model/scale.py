"""The scale on which a site's users rate, learnt so that no wild value can stretch it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

STARS = (1.0, 5.0)
FEW_RATINGS = 50
"""Fewer ratings than this may not have reached the bottom of the scale yet."""

MOST_LEVELS = 101
"""A scale with more distinct values than this is continuous."""


class Scale(NamedTuple):
    low: float = STARS[0]
    high: float = STARS[1]
    step: float = 0.0
    """The gap between adjacent values; 0 if the scale is continuous."""
    floor: float = -1000.0
    ceiling: float = 1000.0
    known: bool = False
    """False while `low` and `high` are only a guess."""

    def admits(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which ratings are near enough to the scale to be meant."""
        return (values >= self.floor) & (values <= self.ceiling)


def learn_scale(ratings: NDArray[np.float64], given: tuple[float, float] | None = None) -> Scale:
    """Read the scale off the bulk of the ratings, unless the operator has given it."""
    if given is not None:
        low, high = map(float, given)
        step = _step(np.sort(ratings[(ratings >= low) & (ratings <= high)]))
        return Scale(low, high, step, low, high, known=True)
    if not len(ratings):
        return Scale()
    bulk = _bulk(np.sort(ratings))
    tail = len(bulk) // 200
    low, high = float(bulk[tail]), float(bulk[-1 - tail])
    if 0 < low <= high <= STARS[1] and high >= STARS[0] and (bulk * 2 % 1 == 0).all():
        low, high = min(low, STARS[0]), STARS[1]
    elif low > STARS[0] and len(bulk) < FEW_RATINGS:
        low = STARS[0]
    elif high - low < 1e-9 * max(abs(high), 1.0):
        low, high = min(low, 0.0), max(high, 1.0)
    reach = _reach(low, high, len(bulk))
    step = _step(bulk)
    # Continuous ratings may be signed, though none has yet been seen below zero.
    floor = low - reach if step else min(low, -high) - reach
    return Scale(low, high, step, floor, high + reach, known=True)


def _bulk(ordered: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop values of another order of magnitude, then those far from the middle 90%."""
    magnitude = max(np.quantile(np.abs(ordered), 0.75, method="lower"), 1.0)
    ordered = ordered[np.abs(ordered) <= 200 * magnitude]
    tail = len(ordered) // 20
    low, high = ordered[tail], ordered[-1 - tail]
    reach = _reach(low, high, len(ordered)) if low < high else 10 * magnitude
    return ordered[(ordered >= low - reach) & (ordered <= high + reach)]


def _reach(low: float, high: float, count: int) -> float:
    """How far past its ends a scale may yet prove to go: the fewer ratings, the farther."""
    return max(high - low, abs(low), abs(high)) * (1 + FEW_RATINGS // count)


def _step(ordered: NDArray[np.float64]) -> float:
    levels, counts = np.unique(ordered, return_counts=True)
    if not 1 < len(levels) <= min(MOST_LEVELS, len(ordered) / 2):
        return 0.0
    return float(np.diff(levels[counts >= np.sort(counts)[-2] / 1000]).min())
