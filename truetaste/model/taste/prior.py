"""What is believed of a user before their ratings are weighed.

On an established site that is the population's prior. On a new one, a prior fitted to a
handful of people would hand each their own ratings back, corrupted ones included, so a
conventional prior is stretched over the scale that the user seems to be using.
"""

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import step
from truetaste.model.scale import STARS, Scale
from truetaste.model.taste.state import Terms
from truetaste.regression._solvers.formulas import Floats
from truetaste.regression._solvers.streaming.state import Record

POPULATION = 10
"""With ratings from this many people, the prior is fitted to them."""

# Standard deviations, as shares of half the scale.
TASTE_SPREAD = 1 / 3
STAR_NOISE, STAR_BIAS = 0.3, 1 / 3
SCORE_NOISE, SCORE_BIAS = 0.135, 0.03
"""Scores are signed and continuous, such as a measured reward. Zero means indifference."""

UNIT_SCORES = (0.15, 1.2)
"""Scores whose mean size is in this range are taken to run from -1 to 1."""

FITTED_TAIL, GRADED_TAIL, GUESSED_TAIL = 0.5, 0.2, 0.2
"""The share of honest ratings with twice the noise: people surprise more than a bell curve."""

FITTED_STRENGTH, GUESSED_STRENGTH = 20.0, 4.0
"""How many ratings the usual noise counts for."""

DRIFT = 0.02
"""People drift: a rating that is 1 / DRIFT ratings old counts half."""


def default_prior(
    vectors: NDArray[np.float32], scale: Scale
) -> tuple[float, Floats, Floats, float]:
    """The item offset, prior mean, prior variance and noise to use without a population."""
    half = (scale.high - scale.low) / 2
    lengths = np.einsum("ij,ij->i", vectors[:, 1:], vectors[:, 1:], dtype=np.float64)
    typical = np.median(lengths[lengths > 0]) if lengths.any() else 1.0
    variance = np.full(vectors.shape[1], (TASTE_SPREAD * half) ** 2 / typical)
    variance[0] = (STAR_BIAS * half) ** 2
    return scale.low + half, np.zeros_like(variance), variance, (STAR_NOISE * half) ** 2


@step
def choose_prior(taste: Record, terms: Terms, values: Floats) -> None:
    """Set the user's scale and prior, given the `values` of their ratings."""
    taste.bounded = terms.regression.prior_is_fitted
    if terms.regression.prior_is_fitted:
        taste.low, taste.high, taste.step = terms.low, terms.high, terms.step
        taste.base, taste.unit, taste.usual_bias = 0.0, 1.0, terms.regression.prior_variance[0]
        taste.usual_noise = taste.least_noise = terms.noise
        taste.tail, taste.noise_strength, taste.drift = FITTED_TAIL, FITTED_STRENGTH, DRIFT
        if terms.step > 0:
            taste.tail = GRADED_TAIL
        return
    scores = _guess_scale(taste, values)
    if terms.scale_given:
        taste.low, taste.high = terms.low, terms.high
        scores = scores and terms.low < 0 < terms.high
    half = (taste.high - taste.low) / 2
    taste.bounded = not scores
    taste.base = taste.low + half - (terms.low + terms.high) / 2
    taste.unit = (2 * half / (terms.high - terms.low)) ** 2
    taste.usual_noise = (half * (SCORE_NOISE if scores else STAR_NOISE)) ** 2
    taste.usual_bias = (half * (SCORE_BIAS if scores else STAR_BIAS)) ** 2
    taste.least_noise = taste.step**2 / 4  # grades round an opinion, however steady it is
    taste.tail, taste.noise_strength, taste.drift = GUESSED_TAIL, GUESSED_STRENGTH, 0.0
    if scores:  # a measurement has thin tails, unless its noise is proving more than was guessed
        taste.tail *= min(max(taste.noise / taste.usual_noise - 1, 0.0), 1.0)


@step
def _guess_scale(taste: Record, values: Floats) -> bool:
    """Guess the scale from one user's ratings, and say whether they are scores."""
    lowest, highest, size, graded = np.inf, -np.inf, 0.0, True
    for value in values:
        lowest, highest = min(lowest, value), max(highest, value)
        size += abs(value) / len(values)
        graded &= value * 2 == np.floor(value * 2)
    # A stray negative among large positive ratings does not make the scale signed.
    small = size <= UNIT_SCORES[1]
    if (lowest < 0 if graded else small) or lowest < -size / 2:
        conventional = small and (size >= UNIT_SCORES[0] or len(values) < 16)
        taste.high = 1.0 if conventional else 1.5 * max(size, 1e-9)
        taste.low = -taste.high
    else:
        taste.low, taste.high = min(lowest, STARS[0]), max(highest, STARS[1])
    taste.step = 1.0 if graded else 0.0
    return taste.low == -taste.high and not graded
