"""How likely one rating is to be its owner's honest opinion, and what it then counts for.

A rating comes from the owner's taste, or is stray (anywhere on the scale), mirrored (the
honest rating, flipped), or pinned to the top or the bottom of the scale. Each user's mix of
these is learnt, apart for ratings that answer our lists, those that do not, and those in a run.
"""

import math

import numpy as np

from truetaste.compiled import step
from truetaste.feedback import Reason
from truetaste.model.taste.state import (
    CLEAN,
    IN_RUN,
    IRLS,
    LEAST_SQUARES,
    SETTINGS,
    SOURCES,
    Record,
)

Densities = tuple[float, float, float, float, float]

CONTINUOUS, GRADED, A_RUN = range(3)
USUAL_SHARES = np.array(
    [
        [0.606, 0.12, 0.27, 0.002, 0.002],
        [0.94, 0.025, 0.031, 0.002, 0.002],
        [0.2, 0.22, 0.54, 0.02, 0.02],
    ]
)
"""Each source's share before any rating: on a continuous scale, on a graded one, and in a run.

They bear only on ratings that contradict the taste. On a continuous scale caution is nearly
free, but among grades the rare low ones say the most about a taste.
"""

SHARE_STRENGTHS = np.array(
    [[50.0, 50.0, 50.0, 5.0, 5.0], [20.0, 20.0, 20.0, 5.0, 5.0], [1e6, 2.0, 2.0, 2.0, 2.0]]
)
"""How many ratings each usual share counts for."""

RUN_STARTS, RUN_ENDS = 1e-4, 1e-2
"""The chances that someone else takes the account over at a rating, and that they leave."""

LEAST_WEIGHT, LEAST_WEIGHT_OF_GRADE = 0.03, 0.1
"""A rating less likely than this to be honest leaves the active set."""

END_WIDTH = 0.025
"""The share of a continuous scale that counts as each of its ends."""

NEAR_END = 0.2
"""How likely a pinned rating is to be merely near the end of a continuous scale."""

GRACE = 6.0
"""On a graded scale this many first ratings are all believed, and twice as many in part."""

SHORTEST_RUN = 8

IRLS_KNEE = 0.5
"""Under IRLS a residual of up to this many standard deviations has full weight."""


@step
def densities(
    taste: Record, value: float, mean: float, looseness: float, uncertainty: float
) -> Densities:
    """The density of `value` under each source, given the prediction made without it."""
    variance = max(taste.noise, taste.least_noise) * looseness + uncertainty
    span, peak = taste.high - taste.low, 1.0 / np.sqrt(2 * np.pi * variance)
    clean, agreement = _honest_shape(value - mean, variance, taste.tail)
    mirrored, _ = _honest_shape(taste.high + taste.low - value - mean, variance, taste.tail)
    clean, mirrored = peak * clean, peak * mirrored

    end, upper, pinned = max(taste.step, END_WIDTH * span), 2 * value > taste.high + taste.low, 0.0
    overshoot = value - taste.high if upper else taste.low - value
    if overshoot > -end / 2:
        exact = taste.step > 0 or overshoot == 0 or value == np.floor(value)
        pinned = (1.0 if exact else NEAR_END * (overshoot < 4 * end)) / end
        if taste.bounded and overshoot < end / 2:  # opinions past the end are given as the end
            margin = taste.high - mean if upper else mean - taste.low
            clean += 0.5 * math.erfc(margin / np.sqrt(2 * variance)) / end
    # Corruption that agrees with the taste does no harm, and honest people would pay for it.
    harm = 1.0 - agreement
    stray, pinned = harm / (span + taste.step), harm * pinned
    return clean, stray, harm * mirrored, pinned * upper, pinned * (not upper)


@step
def _honest_shape(residual: float, variance: float, tail: float) -> tuple[float, float]:
    """A bell curve of height 1 with the share `tail` twice as wide, and the plain curve."""
    wide = np.exp(-0.125 * residual * residual / variance)
    plain = wide * wide * wide * wide
    return (1 - tail) * plain + tail / 2 * wide, plain


@step
def assess(
    taste: Record, setting: int, density: Densities, believed: bool
) -> tuple[float, float, float]:
    """The rating's density and its chance of being honest, outside a run; the odds of a run."""
    owners = _mix(taste, setting, density)
    if believed:
        return owners, 1.0, 0.0
    honest = taste.shares[setting, CLEAN] * density[CLEAN]
    return owners, honest / owners, _mix(taste, IN_RUN, density) / owners


@step
def _mix(taste: Record, setting: int, density: Densities) -> float:
    mixed = 1e-100
    for source in range(SOURCES):
        mixed += taste.shares[setting, source] * density[source]
    return mixed


@step
def count_sources(taste: Record, setting: int, density: Densities, run: float) -> None:
    """Share one rating out among the sources that could have given it."""
    setting = IN_RUN if run > 0.5 else setting
    total = _mix(taste, setting, density)
    for source in range(SOURCES):
        taste.counts[setting, source] += taste.shares[setting, source] * density[source] / total


@step
def clear_counts(taste: Record) -> None:
    for setting in range(SETTINGS):
        for source in range(SOURCES):
            taste.counts[setting, source] = 0.0


@step
def estimate_shares(taste: Record) -> None:
    """Move each source's share from its usual value toward its count."""
    for setting in range(SETTINGS):
        usual = A_RUN if setting == IN_RUN else GRADED if taste.step > 0 else CONTINUOUS
        ratings = total = 0.0
        for source in range(SOURCES):
            ratings += taste.counts[setting, source]
        for source in range(SOURCES):
            strength = SHARE_STRENGTHS[usual, source]
            expected = USUAL_SHARES[usual, source] * strength + taste.counts[setting, source]
            taste.shares[setting, source] = expected / (strength + ratings)
            total += taste.shares[setting, source]
        for source in range(SOURCES):
            taste.shares[setting, source] /= total


@step
def run_ahead(run: float) -> float:
    """The chance that the next rating is in a run, given the chance that this one is."""
    return run * (1 - RUN_ENDS) + (1 - run) * RUN_STARTS


@step
def follow_run(run: float, odds: float) -> tuple[float, float]:
    """The chance of a run after one more rating, and how much likelier runs make that rating."""
    before = run_ahead(run)
    gain = before * odds + 1 - before
    return before * odds / gain, gain


@step
def takes_on_trust(method: int, genuine: bool) -> bool:
    """Whether a rating skips the mixture: by an operator's verdict, or under a simpler method."""
    return genuine or method >= IRLS


@step
def membership(taste: Record, method: int, genuine: bool, honest: float, surprise: float) -> float:
    """A rating's weight in the active set. `surprise` is its squared standardised residual."""
    if genuine or method == LEAST_SQUARES:
        return 1.0
    weight = min(1.0, IRLS_KNEE / np.sqrt(surprise)) if method == IRLS else honest
    if taste.step > 0:
        weight = weight if weight >= LEAST_WEIGHT_OF_GRADE else 0.0
        return min(max(weight, 2 - taste.held / GRACE), 1.0)
    return weight if weight >= LEAST_WEIGHT else 0.0


@step
def precision(weight: float, noise: float, uncertainty: float) -> float:
    """The precision at which a rating moves the taste `weight` times as far as a sure one.

    `weight / noise` would not do: while the taste is uncertain, even a small precision pulls
    the fit all the way to the rating, and a doubtful first rating would be locked in.
    """
    return weight / (noise + (1.0 - weight) * uncertainty)


@step
def label_of(weight: float, run_length: int) -> Reason:
    if weight > 0:
        return Reason.TRUSTED
    return Reason.HIJACK if run_length >= SHORTEST_RUN else Reason.OUTLIER
