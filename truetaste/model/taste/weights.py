"""How likely one rating is to be its owner's honest opinion, and what it then counts for.

A rating comes from the owner's taste, or is stray (anywhere on the scale), mirrored (the
honest rating, flipped), or pinned to the top or the bottom of the scale. Each user's mix of
these is learnt, apart for ratings that answer our lists, those that do not, and those in a run.
"""

import numpy as np

from truetaste.feedback import Reason
from truetaste.model.taste.state import CLEAN, IN_RUN, IRLS, LEAST_SQUARES, Record
from truetaste.regression.streaming import kernel

Densities = tuple[float, float, float, float, float]

USUAL_SOURCES = np.array(
    [
        [10.0, 0.2, 0.1, 0.05, 0.05],
        [10.0, 0.2, 0.1, 0.05, 0.05],
        [0.0, 1.0, 0.3, 0.1, 0.1],
    ]
)
"""Counts that each user starts with, by setting and source."""

RUN_STARTS, RUN_ENDS = 1e-4, 1e-2
"""The chances that someone else takes the account over at a rating, and that they leave."""

DISTRUSTED_BELOW = 0.15
"""A rating less likely than this to be honest leaves the active set."""

END_WIDTH = 0.025
"""The share of a continuous scale that counts as each of its ends."""

IRLS_KNEE = 0.5
"""Under IRLS a residual of up to this many standard deviations has full weight."""


@kernel
def densities(taste: Record, value: float, mean: float, variance: float) -> Densities:
    """The density of `value` under each source, given the prediction made without it."""
    span = taste.high - taste.low
    end = max(taste.step, END_WIDTH * span)
    peak = 1.0 / np.sqrt(2 * np.pi * variance)
    agreement = np.exp(-0.5 * (value - mean) ** 2 / variance)
    mirrored = np.exp(-0.5 * (taste.high + taste.low - value - mean) ** 2 / variance)
    # Corruption that agrees with the taste does no harm, and honest people would pay for it.
    harm = 1.0 - agreement
    top = harm / end if value > taste.high - end / 2 else 0.0
    bottom = harm / end if value < taste.low + end / 2 else 0.0
    return peak * agreement, harm / (span + taste.step), harm * peak * mirrored, top, bottom


@kernel
def likelihood(taste: Record, setting: int, density: Densities) -> tuple[float, float]:
    """The density of a rating in one setting, and the share of it that is honest."""
    total = mixed = 0.0
    for source in range(len(density)):
        total += taste.sources[setting, source]
        mixed += taste.sources[setting, source] * density[source]
    mixed += 1e-200
    return mixed / total, taste.sources[setting, CLEAN] * density[CLEAN] / mixed


@kernel
def count_sources(
    counts: np.ndarray, taste: Record, setting: int, density: Densities, run: float
) -> None:
    """Share one rating out among the sources that could have given it."""
    for place, share in ((setting, 1.0 - run), (IN_RUN, run)):
        if share > 1e-3:
            mixed = 1e-200
            for source in range(len(density)):
                mixed += taste.sources[place, source] * density[source]
            for source in range(len(density)):
                counts[place, source] += (
                    share / mixed * taste.sources[place, source] * density[source]
                )


@kernel
def follow_run(run: float, odds: float) -> float:
    """The chance of a run after one more rating, which is `odds` times likelier in a run."""
    before = run * (1 - RUN_ENDS) + (1 - run) * RUN_STARTS
    return before * odds / (before * odds + 1 - before)


@kernel
def membership(method: int, honest: float, residual: float, variance: float) -> float:
    """A rating's weight in the active set."""
    if method == LEAST_SQUARES:
        return 1.0
    if method == IRLS:
        return 1.0 / max(1.0, abs(residual) / (IRLS_KNEE * np.sqrt(variance)))
    return honest if honest >= DISTRUSTED_BELOW else 0.0


@kernel
def precision(weight: float, noise: float, uncertainty: float) -> float:
    """The precision at which a rating moves the taste `weight` times as far as a sure one.

    `weight / noise` would not do: while the taste is uncertain, even a small precision pulls
    the fit all the way to the rating, and a doubtful first rating would be locked in.
    """
    return weight / (noise + (1.0 - weight) * uncertainty)


@kernel
def label_of(weight: float, run: float) -> Reason:
    if weight > 0:
        return Reason.TRUSTED
    return Reason.HIJACK if run > 0.5 else Reason.OUTLIER
