"""How the parts of interest are mixed: the styles that a site can have."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.model.interest.neighbours import AFTER, AROUND
from truetaste.model.interest.parameters import (
    RECENT,
    Interest,
    Neighbours,
    Recents,
    weigh_rows,
)
from truetaste.model.spectral import Matrix

FLOOR = 0.008
"""Interest grows linearly with scores of length 1 up to this, and as their logarithm past it."""

WEAKEST_LENGTH = 0.1
"""Ties are never scaled up as if a usual user's were under this share of one account's tie."""


class Style(NamedTuple):
    """What differs between sites. The defaults suit film ratings with times."""

    memory: float = 1.6
    """The age, in rows, at which a row has lost 60% of its weight in the visit."""
    lasting_audience: float = 0.7
    visit_audience: float = 0.5
    companions: float = 1.0
    follows: float = 0.4
    lasting_popularity: float = 0.1
    affinity_power: float = 0.6
    follows_power: float = 0.4
    likeness: float = 0.6
    focus: float = 0.0
    """How far the strongest audiences are put before the weaker ones."""


BRIEF = Style(
    memory=1.0,
    lasting_audience=0.1,
    visit_audience=5.0,
    follows=0.7,
    affinity_power=0.8,
    follows_power=0.1,
    likeness=0.5,
)
STEADY = Style(
    memory=8.0,
    lasting_audience=1.0,
    visit_audience=0.2,
    companions=1.5,
    follows=0.2,
    lasting_popularity=0.2,
    affinity_power=0.8,
    follows_power=0.2,
)
UNORDERED = STEADY._replace(
    memory=1000.0,
    visit_audience=0.0,
    follows=0.0,
    lasting_popularity=0.3,
    affinity_power=1.3,
    likeness=0.9,
)
STYLES = BRIEF, Style(), STEADY, UNORDERED
STRONG_LIKENESS, STRONG_FOCUS = 2.0, 0.7


class Parts(NamedTuple):
    """Interest before its mix is chosen, and what choosing it needs."""

    interest: Interest
    strengths: NDArray[np.float32]
    sample: Recents
    people: float

    def mixed(self, style: Style) -> Interest:
        """Scale each part so that its scores for a typical user have length 1, then by style."""
        interest, sample = self.interest, self.sample
        recency = ((1 + np.arange(RECENT + 1) / style.memory) ** -1.3).astype(np.float32)
        shape = len(sample.starts) - 1, len(interest.sources)
        lasting, visit = (
            sparse.csr_array((weights, sample.items, sample.starts), shape)
            for weights in weigh_rows(sample, recency, shape[1])[:2]
        )
        focus = self.strengths**style.focus
        audiences, popularity = interest.targets[:, :-1], interest.targets[:, -1]
        overlaps = audiences.T @ audiences
        # What a handful of people did together is mostly chance, so there facts lead.
        youth = 1 / (1 + self.people)

        def gain(squares: float, least: float = 0.0) -> float:
            length = max(float(squares) ** 0.5, least)
            return 1 / (FLOOR + 0.7 * youth) / length if length > 1e-6 else 0.0

        def audience_gain(weights: sparse.csr_array) -> Matrix:
            wishes = weights @ interest.sources * focus
            return focus * gain(abs((wishes @ overlaps * wishes).sum()) / max(shape[0], 1))

        def ties_gain(weights: sparse.csr_array, ties: Neighbours, lone_tie: float) -> float:
            scores = (weights @ _as_matrix(ties)).data
            return gain(np.sum(scores**2) / max(shape[0], 1), WEAKEST_LENGTH * lone_tie)

        mix = interest.mix._replace(
            recency=recency,
            lasting_audience=style.lasting_audience * audience_gain(lasting),
            visit_audience=style.visit_audience * audience_gain(visit),
            companions=style.companions * ties_gain(lasting, interest.companions, AROUND.lone_tie),
            follows=style.follows * ties_gain(visit, interest.followers, AFTER.lone_tie),
            popularity=gain(float(popularity @ popularity), 1.0),
            lasting_popularity=style.lasting_popularity,
            affinity_power=style.affinity_power,
            follows_power=style.follows_power,
            likeness=interest.mix.likeness * (style.likeness + min(30 * youth, 2.0)),
        )
        return interest._replace(mix=mix)


def _as_matrix(ties: Neighbours) -> sparse.csr_array:
    size, width = ties.items.shape
    starts = np.arange(size + 1, dtype=np.int32) * width
    return sparse.csr_array((ties.strengths.ravel(), ties.items.ravel(), starts), (size, size))
