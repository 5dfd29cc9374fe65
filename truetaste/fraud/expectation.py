"""How many extreme votes an item should have, and how surprising it is to see more."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, softmax

GRADES = 21
TILTS = np.linspace(-16, 16, 33)
SHAPE_CONCENTRATION = 40.0
"""The most votes that a prediction from the shape of an item's histogram is worth."""

OPEN_MIND = 0.4
"""Votes of each sort that every belief starts with: without dissent, any share is plausible."""

UNANIMOUS = (12.0, 0.3)
"""The beta distribution of the extreme share in a crowd that is nearly all attack."""

Floats = NDArray[np.float64]


class Belief(NamedTuple):
    """A beta distribution for a share of extreme votes, as the votes that it is worth."""

    extreme: Floats
    moderate: Floats

    @property
    def share(self) -> Floats:
        return self.extreme / (self.extreme + self.moderate)

    def loosened(self, concentration: float | Floats) -> "Belief":
        """Allow for honest variation around it, which no number of votes can remove."""
        kept = concentration / (concentration + self.extreme + self.moderate)
        return Belief(self.extreme * kept, self.moderate * kept)

    def log_likelihood(self, extreme: NDArray, votes: NDArray) -> Floats:
        return betaln(self.extreme + extreme, self.moderate + votes - extreme) - betaln(*self)


def surprise(belief: Belief, extreme: NDArray, votes: NDArray) -> Floats:
    """The log Bayes factor of "these votes were stuffed" against the belief."""
    unanimous = Belief(*np.array(UNANIMOUS)).log_likelihood(extreme, votes)
    diluted = betaln(1 + extreme, 1 + votes - extreme)
    factor = np.logaddexp(unanimous, diluted) - np.log(2) - belief.log_likelihood(extreme, votes)
    return np.where(extreme > belief.share * votes, factor, np.minimum(factor, 0))


def expect_from_moderates(histograms: Floats, is_extreme: NDArray[np.bool_]) -> Belief:
    """Predict each item's share of extreme grades from its other grades alone.

    An item's histogram is modelled as the site's, tilted by exp(t × mark). Stuffing one end
    leaves the other grades as they were, so they still tell the item's true t.
    """
    votes = histograms.sum(axis=1)
    # Large items count for less than their votes, so that a stuffed one cannot set the norm.
    site = (histograms / np.sqrt(votes)[:, None]).sum(axis=0) + 0.01
    marks = np.linspace(0, 1, GRADES)
    shapes = softmax(np.log(site) + TILTS[:, None] * marks, axis=1)
    shares = shapes[:, is_extreme].sum(axis=1)
    moderates = histograms[:, ~is_extreme]
    fit = moderates @ np.log(shapes[:, ~is_extreme] / (1 - shares[:, None])).T

    posterior = softmax(fit + _tilt_prior(histograms, site / site.sum(), marks), axis=1)
    share = posterior @ shares
    variance = np.maximum(posterior @ shares**2 - share**2, 1e-12)
    worth = np.maximum(share * (1 - share) / variance - 1, 0.01)
    dissent = moderates.sum(axis=1)
    belief = Belief(share * worth, (1 - share) * worth).loosened(SHAPE_CONCENTRATION)
    weight = dissent / (dissent + 2)
    return Belief(*(weight * side + OPEN_MIND * (1 - weight) for side in belief))


def _tilt_prior(histograms: Floats, site: Floats, marks: Floats) -> Floats:
    """A log prior on the tilt, as wide as the items' means are spread, with heavy tails."""
    votes = histograms.sum(axis=1)
    variance = site @ marks**2 - (site @ marks) ** 2
    between = np.mean((histograms @ marks / votes - site @ marks) ** 2 - variance / votes)
    width = np.sqrt(max(between, 0.1 * variance)) / variance
    return -4 * np.log1p((TILTS / width) ** 2 / 7)
