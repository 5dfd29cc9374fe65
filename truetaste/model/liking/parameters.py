"""Liking: how a user would rate an item."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.model.content import Description
from truetaste.model.spectral import Matrix


class Liking(NamedTuple):
    """The item side of a rating, in the users' own units.

        rating = offsets[i] + vectors[i] @ taste + Normal(0, noise + variances[i])
        taste ~ Normal(prior_mean, diag(prior_variance))

    The columns of `vectors` are the constant 1 (for the user's bias), the caller's vector, the
    leading topics, and the factors learnt from ratings.
    """

    vectors: Matrix
    offsets: NDArray[np.float32]
    variances: NDArray[np.float32]
    prior_mean: NDArray[np.float64]
    prior_variance: NDArray[np.float64]
    noise: float
    people: int
    """How many users' ratings the prior and the noise rest on."""
    from_facts: Matrix
    """Takes the features of an item without ratings to its vector and, last, its offset."""
    newcomer_variance: float

    def of_newcomers(self, description: Description) -> tuple[Matrix, Matrix, Matrix]:
        """The vectors, offsets and variances of items that nobody has rated."""
        rows = description.features() @ self.from_facts
        variances = np.full(len(rows), self.newcomer_variance, np.float32)
        return np.ascontiguousarray(rows[:, :-1]), rows[:, -1].copy(), variances
