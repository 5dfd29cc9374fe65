"""How likely one row is to be clean, and what it then counts for.

A response comes from the true model, or is stray (anywhere on the scale), mirrored (the clean
response, flipped), or pinned to the top or the bottom of the scale. Each stream's mix of these
is learnt, apart for each channel and for runs, in which another model has taken over.
"""

import math

import numpy as np

from truetaste.compiled import step
from truetaste.regression._solvers.formulas import irls_weight
from truetaste.regression._solvers.streaming.state import (
    CHANNELS,
    CLEAN,
    IN_RUN,
    IRLS,
    LEAST_SQUARES,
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
"""Each source's share before any row: on a continuous scale, on a graded one, and in a run.

They bear only on rows that contradict the fit. On a continuous scale caution is nearly
free, but among grades the rare low ones say the most.
"""

SHARE_STRENGTHS = np.array(
    [[50.0, 50.0, 50.0, 5.0, 5.0], [20.0, 20.0, 20.0, 5.0, 5.0], [1e6, 2.0, 2.0, 2.0, 2.0]]
)
"""How many rows each usual share counts for."""

RUN_STARTS, RUN_ENDS = 1e-4, 1e-2
"""The chances that another model takes over at a row, and that it stops."""

LEAST_WEIGHT, LEAST_WEIGHT_OF_GRADE = 0.03, 0.1
"""A row less likely than this to be honest leaves the active set."""

END_WIDTH = 0.025
"""The share of a continuous scale that counts as each of its ends."""

NEAR_END = 0.2
"""How likely a pinned row is to be merely near the end of a continuous scale."""

GRACE = 6.0
"""On a graded scale this many first rows are all believed, and twice as many in part."""

SHORTEST_RUN = 8

IRLS_KNEE = 0.5
"""Under IRLS a residual of up to this many standard deviations has full weight."""

step(irls_weight)  # so that kernels can call it


@step
def densities(
    estimates: Record, value: float, mean: float, noise_ratio: float, uncertainty: float
) -> Densities:
    """The density of `value` under each source, given the prediction made without it."""
    variance = max(estimates.noise, estimates.least_noise) * noise_ratio + uncertainty
    span, peak = estimates.high - estimates.low, 1.0 / np.sqrt(2 * np.pi * variance)
    clean, agreement = _honest_shape(value - mean, variance, estimates.tail)
    mirrored, _ = _honest_shape(
        estimates.high + estimates.low - value - mean, variance, estimates.tail
    )
    clean, mirrored = peak * clean, peak * mirrored

    end, upper, pinned = (
        max(estimates.step, END_WIDTH * span),
        2 * value > estimates.high + estimates.low,
        0.0,
    )
    overshoot = value - estimates.high if upper else estimates.low - value
    if overshoot > -end / 2:
        exact = estimates.step > 0 or overshoot == 0 or value == np.floor(value)
        pinned = (1.0 if exact else NEAR_END * (overshoot < 4 * end)) / end
        if estimates.bounded and overshoot < end / 2:  # a response past the end is given as the end
            margin = estimates.high - mean if upper else mean - estimates.low
            clean += 0.5 * math.erfc(margin / np.sqrt(2 * variance)) / end
    # Corruption that agrees with the fit does no harm, and clean rows would pay for it.
    harm = 1.0 - agreement
    stray, pinned = harm / (span + estimates.step), harm * pinned
    return clean, stray, harm * mirrored, pinned * upper, pinned * (not upper)


@step
def _honest_shape(residual: float, variance: float, tail: float) -> tuple[float, float]:
    """A bell curve of height 1 with the share `tail` twice as wide, and the plain curve."""
    wide = np.exp(-0.125 * residual * residual / variance)
    plain = wide * wide * wide * wide
    return (1 - tail) * plain + tail / 2 * wide, plain


@step
def assess(
    estimates: Record, channel: int, density: Densities, believed: bool
) -> tuple[float, float, float]:
    """The row's density and its chance of being honest, outside a run; the odds of a run."""
    marginal = _mix(estimates, channel, density)
    if believed:
        return marginal, 1.0, 0.0
    honest = estimates.shares[channel, CLEAN] * density[CLEAN]
    return marginal, honest / marginal, _mix(estimates, IN_RUN, density) / marginal


@step
def _mix(estimates: Record, channel: int, density: Densities) -> float:
    mixed = 1e-100
    for source in range(SOURCES):
        mixed += estimates.shares[channel, source] * density[source]
    return mixed


@step
def count_sources(estimates: Record, channel: int, density: Densities, run: float) -> None:
    """Share one row out among the sources that could have given it."""
    channel = IN_RUN if run > 0.5 else channel
    total = _mix(estimates, channel, density)
    for source in range(SOURCES):
        estimates.counts[channel, source] += (
            estimates.shares[channel, source] * density[source] / total
        )


@step
def clear_counts(estimates: Record) -> None:
    for channel in range(CHANNELS):
        for source in range(SOURCES):
            estimates.counts[channel, source] = 0.0


@step
def reset_estimates(estimates: Record) -> None:
    """Forget all that the rows have said of the noise, the spread and the sources."""
    estimates.noise, estimates.bias_variance = estimates.usual_noise, estimates.usual_bias
    estimates.amplitude, estimates.ridge, estimates.barred = 1.0, 0.0, 0
    clear_counts(estimates)
    estimate_shares(estimates)


@step
def estimate_shares(estimates: Record) -> None:
    """Move each source's share from its usual value toward its count."""
    for channel in range(CHANNELS):
        usual = A_RUN if channel == IN_RUN else GRADED if estimates.step > 0 else CONTINUOUS
        count = total = 0.0
        for source in range(SOURCES):
            count += estimates.counts[channel, source]
        for source in range(SOURCES):
            strength = SHARE_STRENGTHS[usual, source]
            expected = USUAL_SHARES[usual, source] * strength + estimates.counts[channel, source]
            estimates.shares[channel, source] = expected / (strength + count)
            total += estimates.shares[channel, source]
        for source in range(SOURCES):
            estimates.shares[channel, source] /= total


@step
def run_ahead(run: float) -> float:
    """The chance that the next row is in a run, given the chance that this one is."""
    return run * (1 - RUN_ENDS) + (1 - run) * RUN_STARTS


@step
def follow_run(run: float, odds: float) -> tuple[float, float]:
    """The chance of a run after one more row, and how much likelier runs make that row."""
    before = run_ahead(run)
    gain = before * odds + 1 - before
    return before * odds / gain, gain


@step
def takes_on_trust(method: int, genuine: bool) -> bool:
    """Whether a row skips the mixture: being known to be clean, or under a simpler method."""
    return genuine or method >= IRLS


@step
def membership(
    estimates: Record, method: int, genuine: bool, honest: float, surprise: float
) -> float:
    """A row's weight in the active set. `surprise` is its squared standardised residual."""
    if genuine or method == LEAST_SQUARES:
        return 1.0
    weight = irls_weight(np.sqrt(surprise), 1 / IRLS_KNEE) if method == IRLS else honest
    if estimates.step > 0:
        weight = weight if weight >= LEAST_WEIGHT_OF_GRADE else 0.0
        return min(max(weight, 2 - estimates.held / GRACE), 1.0)
    return weight if weight >= LEAST_WEIGHT else 0.0


@step
def precision(weight: float, noise: float, uncertainty: float) -> float:
    """The precision at which a row moves the fit `weight` times as far as a sure one.

    `weight / noise` would not do: while the fit is uncertain, even a small precision pulls
    the fit all the way to the row, and a doubtful first row would be locked in.
    """
    return weight / (noise + (1.0 - weight) * uncertainty)
