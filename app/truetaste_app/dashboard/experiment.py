"""What two arms' lists earned, with intervals. The arms are the holdout's, or two labels.

One user's answers are alike, so the spread is taken over groups of users, not over answers.
"""

from collections.abc import Callable, Mapping
from functools import partial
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


class Ratio(NamedTuple):
    value: float
    variance: float
    freedom: float

    def interval(self) -> tuple[float, float]:
        margin = float(stdtrit(self.freedom, (1 + CONFIDENCE) / 2)) * self.variance**0.5
        return self.value - margin, self.value + margin


Tallies = Callable[[str], np.ndarray]
"""Gives one arm's sums of a metric, by group of users."""


def measure(sums: Mapping[str, float], numerator: str, denominator: str) -> Difference | None:
    """Defended users less held-out ones, or None while there is too little data."""
    ours, theirs = (
        ratio(partial(by_group, sums, held_out), numerator, denominator)
        for held_out in (False, True)
    )
    if not ours or not theirs or not (gap := difference(ours, theirs)):
        return None
    return Difference(ours.value, theirs.value, *gap.interval())


def by_group(sums: Mapping[str, float], held_out: bool, name: str) -> np.ndarray:
    return np.array([sums.get(Arm(held_out, group).metric(name), 0.0) for group in range(GROUPS)])


def ratio(tallies: Tallies, numerator: str, denominator: str) -> Ratio | None:
    """With the jackknife's variance, which stays honest when one group dwarfs the others."""
    above, below = tallies(numerator), tallies(denominator)
    above, below = above[below > 0], below[below > 0]
    if len(below) < FEWEST_GROUPS:
        return None
    without_each = (above.sum() - above) / (below.sum() - below)
    freedom = len(below) - 1
    return Ratio(float(above.sum() / below.sum()), float(freedom * without_each.var()), freedom)


def difference(ours: Ratio, theirs: Ratio) -> Ratio | None:
    """With Welch's degrees of freedom; None if neither has any spread."""
    if not (variance := ours.variance + theirs.variance):
        return None
    freedom = variance**2 / sum(arm.variance**2 / arm.freedom for arm in (ours, theirs))
    return Ratio(ours.value - theirs.value, variance, freedom)
