"""What is believed of a user before their ratings are weighed.

On an established site that is the population's prior. On a new one, a prior fitted to a
handful of people would hand each their own ratings back, corrupted ones included, so a
conventional prior is stretched over the scale that the user seems to be using.
"""

import numpy as np
from numpy.typing import NDArray

from truetaste.model.scale import STARS, Scale
from truetaste.model.taste.state import Record, Terms
from truetaste.regression.streaming import Floats, kernel

POPULATION = 10
"""With ratings from this many people, the prior is fitted to them."""

# Standard deviations, as shares of half the scale.
TASTE_SPREAD = 1 / 3
STAR_NOISE, STAR_BIAS = 0.3, 1 / 3
SCORE_NOISE, SCORE_BIAS = 0.125, 0.04
"""Scores are signed and continuous, such as a measured reward. Zero means indifference."""

UNIT_SCORES = (0.15, 1.2)
"""Scores whose mean size is in this range are taken to run from -1 to 1."""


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


@kernel
def choose_prior(taste: Record, terms: Terms, values: Floats) -> None:
    """Set the user's scale and prior, given the `values` of their ratings."""
    if terms.has_population:
        taste.low, taste.high, taste.step = terms.low, terms.high, terms.step
        taste.base, taste.unit = 0.0, 1.0
        taste.usual_noise, taste.usual_bias = terms.noise, terms.prior_variance[0]
        return
    scores = _guess_scale(taste, values)
    if terms.scale_given:
        taste.low, taste.high = terms.low, terms.high
        scores = scores and terms.low < 0 < terms.high
    half = (taste.high - taste.low) / 2
    taste.base = taste.low + half - (terms.low + terms.high) / 2
    taste.unit = (2 * half / (terms.high - terms.low)) ** 2
    taste.usual_noise = (half * (SCORE_NOISE if scores else STAR_NOISE)) ** 2
    taste.usual_bias = (half * (SCORE_BIAS if scores else STAR_BIAS)) ** 2


@kernel
def _guess_scale(taste: Record, values: Floats) -> bool:
    """Guess the scale from one user's ratings, and say whether they are scores."""
    lowest, highest, size, off_grid = np.inf, -np.inf, 0.0, 0
    for value in values:
        lowest, highest = min(lowest, value), max(highest, value)
        size += abs(value) / len(values)
        off_grid += value * 2 != np.floor(value * 2)
    graded = off_grid == 0
    if lowest < 0 or (size <= UNIT_SCORES[1] and not graded):
        conventional = size <= UNIT_SCORES[1] and (size >= UNIT_SCORES[0] or len(values) < 16)
        taste.high = 1.0 if conventional else 1.5 * size
        taste.low = -taste.high
    else:
        taste.low, taste.high = min(lowest, STARS[0]), max(highest, STARS[1])
    taste.step = 1.0 if graded else 0.0
    return taste.low < 0 and not graded
