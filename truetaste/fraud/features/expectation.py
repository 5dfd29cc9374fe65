"""How many extreme votes an item should have, and how surprising it is to see more."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, log_softmax, logsumexp, softmax

GRADES = 21
"""Tells apart the values of every usual scale, half stars and marks out of ten among them."""

TILTS = np.linspace(-5, 5, 31)
NARROWINGS = (0.0, 0.3, 0.6)
"""Grids, from which each site's own items choose."""


CONTRARIANS = 0.2
"""Tuned. The share of votes that take no account of the item: even a masterpiece has its haters."""

CONCENTRATIONS = np.array([10.0, 20.0, 40.0, 80.0])
"""A grid likewise: how many votes a prediction from shape is worth."""


STUFFED_SHARE = 0.002
"""By judgement. The prior share of items that are under attack."""

PSEUDO_COUNT = 0.4
"""Tuned. Votes of each sort that every belief starts with: without dissent, any share is
plausible."""

UNANIMOUS = (12.0, 0.3)
"""Tuned. The beta distribution of the extreme share in a group that is nearly all attack."""

Floats = NDArray[np.float64]


class Beta(NamedTuple):
    """A beta distribution for a share of extreme votes, as the votes that it is worth."""

    extreme: Floats
    moderate: Floats

    @property
    def share(self) -> Floats:
        return self.extreme / (self.extreme + self.moderate)

    def loosened(self, concentration: float | Floats) -> "Beta":
        """Allow for honest variation around it, which no number of votes can remove."""
        kept = concentration / (concentration + self.extreme + self.moderate)
        return Beta(self.extreme * kept, self.moderate * kept)

    def log_likelihood(self, extreme: NDArray, votes: NDArray) -> Floats:
        return betaln(self.extreme + extreme, self.moderate + votes - extreme) - betaln(*self)


def log_bayes_factor(belief: Beta, extreme: NDArray, votes: NDArray) -> Floats:
    """The log Bayes factor of "these votes were stuffed" against the belief."""
    unanimous = Beta(*np.array(UNANIMOUS)).log_likelihood(extreme, votes)
    diluted = betaln(1 + extreme, 1 + votes - extreme)
    factor = np.logaddexp(unanimous, diluted) - np.log(2) - belief.log_likelihood(extreme, votes)
    return np.where(extreme > belief.share * votes, factor, np.minimum(factor, 0))


class Shapes(NamedTuple):
    """The histograms that this site's items tend to have, from the worst liked to the best."""

    histograms: Floats
    log_prior: Floats

    @classmethod
    def of(cls, histograms: Floats) -> "Shapes":
        """Tilt the site's histogram by exp(t × level), narrowed as far as fits the items best."""
        votes = histograms.sum(axis=1)
        # Large items count for less than their votes, so that a stuffed one cannot set the norm.
        site = (histograms / np.sqrt(votes)[:, None]).sum(axis=0) + 0.01
        site /= site.sum()
        marks = np.linspace(0, 1, GRADES)
        scores = (marks - site @ marks) / np.sqrt(site @ marks**2 - (site @ marks) ** 2)
        between = max(np.mean((histograms @ scores / votes) ** 2 - 1 / votes), 0.1)

        def narrowed(narrowing: float) -> Shapes:
            tilted = np.log(site) - narrowing * scores**2 / 2 + TILTS[:, None] * scores
            width = np.sqrt(between) * (1 + narrowing) / (1 - CONTRARIANS)
            return cls(
                (1 - CONTRARIANS) * softmax(tilted, axis=1) + CONTRARIANS * site,
                log_softmax(-4 * np.log1p((TILTS / width) ** 2 / 7)),  # Student's t
            )

        sample = (histograms * np.minimum(30 / votes, 1)[:, None])[:: 1 + len(votes) // 500]

        def fit(shapes: Shapes) -> float:
            return logsumexp(sample @ np.log(shapes.histograms).T + shapes.log_prior, axis=1).sum()

        return max(map(narrowed, NARROWINGS), key=fit)

    def expect(
        self, histograms: Floats, is_extreme: NDArray[np.bool_], dissents: NDArray[np.bool_]
    ) -> Beta:
        """Predict each item's share of extreme grades from its other grades alone.

        Stuffing one end leaves the other grades as they were, so they still tell its true shape.
        An item with no votes in the grades that `dissents` marks may be a plain gem or flop.
        """
        shares = self.histograms[:, is_extreme].sum(axis=1)
        moderates = histograms[:, ~is_extreme]
        fit = moderates @ np.log(self.histograms[:, ~is_extreme] / (1 - shares[:, None])).T
        posterior = softmax(fit + self.log_prior, axis=1)
        share = posterior @ shares
        variance = np.maximum(posterior @ shares**2 - share**2, 1e-12)
        worth = np.maximum(share * (1 - share) / variance - 1, 0.01)
        belief = Beta(share * worth, (1 - share) * worth)
        votes = histograms.sum(axis=1)
        belief = belief.loosened(_concentration(belief, votes, moderates.sum(axis=1)))
        dissent = histograms[:, dissents].sum(axis=1)
        weight = dissent / (dissent + 2)
        return Beta(*(weight * side + PSEUDO_COUNT * (1 - weight) for side in belief))


def _concentration(belief: Beta, votes: Floats, moderate: Floats) -> float:
    """The most votes that a prediction from shape is worth here: less where items divide people."""
    telling = np.flatnonzero(moderate >= 10)
    telling = telling[:: 1 + len(telling) // 300]
    votes, extreme = votes[telling], (votes - moderate)[telling]
    beliefs = Beta(*(side[telling] for side in belief)).loosened(CONCENTRATIONS[:, None])
    return float(CONCENTRATIONS[loosest(beliefs, extreme, votes)])


def loosest(beliefs: Beta, extreme: NDArray, votes: NDArray) -> int:
    """The first row of ever firmer beliefs that the items do not rule out.

    A small site rules out little, and so errs towards caution.
    """
    stuffed = betaln(1 + extreme, 1 + votes - extreme) + np.log(STUFFED_SHARE)
    fit = np.logaddexp(beliefs.log_likelihood(extreme, votes), stuffed).sum(axis=1)
    return int(np.argmax(fit >= fit.max() - 1))
