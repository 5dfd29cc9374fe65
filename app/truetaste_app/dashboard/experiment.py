"""The holdout's result: what defended users did with their lists, less what held-out users did."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from truetaste_app.service.holdout import GROUPS, Arm

CONFIDENCE = 0.95
FEWEST_GROUPS = 5
"""An arm whose answers come from fewer groups of users has no spread to speak of."""

MEASURES = {
    "mean_rating": ("answered_rating_sum", "answered_ratings"),
    "clicks_per_list": ("answered_clicks", "lists"),
}


class Difference(NamedTuple):
    defended: float
    holdout: float
    low: float
    high: float


class _Ratio(NamedTuple):
    value: float
    variance: float
    freedom: int


def measure(sums: Mapping[str, float], numerator: str, denominator: str) -> Difference | None:
    """Welch's interval for the difference of two ratios, or None while there is too little data.

    One user's answers are alike, so the spread is taken over groups of users, not over answers.
    """
    ours, theirs = (_ratio(sums, held_out, numerator, denominator) for held_out in (False, True))
    if not ours or not theirs or not (variance := ours.variance + theirs.variance):
        return None
    freedom = variance**2 / sum(arm.variance**2 / arm.freedom for arm in (ours, theirs))
    margin = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * variance**0.5
    difference = ours.value - theirs.value
    return Difference(ours.value, theirs.value, difference - margin, difference + margin)


def by_group(sums: Mapping[str, float], held_out: bool, name: str) -> np.ndarray:
    return np.array([sums.get(Arm(held_out, group).metric(name), 0.0) for group in range(GROUPS)])


def _ratio(
    sums: Mapping[str, float], held_out: bool, numerator: str, denominator: str
) -> _Ratio | None:
    """With the jackknife's variance, which stays honest when one group dwarfs the others."""
    above, below = (by_group(sums, held_out, name) for name in (numerator, denominator))
    above, below = above[below > 0], below[below > 0]
    if len(below) < FEWEST_GROUPS:
        return None
    without_each = (above.sum() - above) / (below.sum() - below)
    freedom = len(below) - 1
    return _Ratio(float(above.sum() / below.sum()), float(freedom * without_each.var()), freedom)
