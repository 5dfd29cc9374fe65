"""The broad audiences of items: the leading directions of their co-occurrences."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.feedback import run_starts
from truetaste.model.spectral import Matrix, leading_directions

DIRECTIONS = 48
NEARNESS = 25.0
"""Two rows of one history say less about each other by a factor e at this distance."""

WHOLE_HISTORY = 2.0
"""The weight of a row's ties to the whole of its history, against those to the rows near it."""

SELF_PAIRS = 1.25
"""Taken off the diagonal, where a row paired with itself adds 1 to 3 and says nothing."""

SHRINKAGE = 10.0
"""Added to each item's count, so that a few rows cannot tie it closely to anything."""


class Trails(NamedTuple):
    """Histories end to end; user `u` has the rows from `starts[u]` to `starts[u + 1]`."""

    starts: NDArray[np.int64]
    items: NDArray[np.int32]
    strengths: NDArray[np.float32]

    @classmethod
    def of(cls, users: NDArray, items: NDArray[np.int32], strengths: NDArray) -> Self:
        """From rows sorted by user. A very active user's rows each count for a little less."""
        starts = run_starts(users)
        lengths = np.diff(starts)
        damping = np.repeat((1 + lengths / 50) ** -0.15, lengths)
        return cls(starts, items, (strengths * damping).astype(np.float32))

    def sizes(self, n_items: int) -> NDArray[np.float32]:
        """Each item's weighted count."""
        return np.bincount(self.items, self.strengths**2, n_items).astype(np.float32)


class Audiences(NamedTuple):
    directions: Matrix
    targets: Matrix
    """The same, longer for an item with a larger audience."""
    strengths: NDArray[np.float32]
    """Of each coordinate, as a share of the first."""
    expected: Matrix
    """Its inner products with the targets are the co-occurrences that audiences account for."""


def shared_audiences(trails: Trails, sizes: Matrix) -> Audiences:
    """Vectors whose inner products tell how often two items occur together.

    They come from the leading eigenvectors of the matrix of co-occurrences, which is never
    formed: multiplying by it takes one pass up and one down each history.
    """
    balance = ((sizes + SHRINKAGE) ** -0.35)[:, None]
    self_pairs = SELF_PAIRS * sizes[:, None] * balance**2

    def multiply(basis: Matrix) -> Matrix:
        return balance * _co_occurrences_times(trails, balance * basis) - self_pairs * basis

    values, vectors = leading_directions(multiply, len(sizes), DIRECTIONS)
    strengths = values / max(values[0], np.float32(1e-30))
    vectors *= strengths**0.15 * np.where(vectors.sum(axis=0) < 0, np.float32(-1), 1)
    targets = np.divide(vectors, balance)
    return Audiences(vectors, targets, strengths, targets * (values[0] * strengths**0.7))


@compiled(fastmath=True)
def _co_occurrences_times(trails: Trails, basis: Matrix) -> Matrix:
    """`C @ basis`, where C sums `exp(-distance / NEARNESS) + whole` over pairs of a user's rows."""
    width, decay = basis.shape[1], np.float32(np.exp(-1 / NEARNESS))
    product = np.zeros(basis.shape, np.float32)
    near, total = np.empty(width, np.float32), np.empty(width, np.float32)
    for user in range(len(trails.starts) - 1):
        first, end = trails.starts[user], trails.starts[user + 1]
        near.fill(0)
        total.fill(0)
        for row in range(first, end):
            item, strength = trails.items[row], trails.strengths[row]
            for axis in range(width):
                term = strength * basis[item, axis]
                total[axis] += term
                near[axis] = near[axis] * decay + term
                product[item, axis] += strength * near[axis]
        whole = np.float32(WHOLE_HISTORY * 2 * NEARNESS / (end - first + 2 * NEARNESS))
        near.fill(0)
        for row in range(end - 1, first - 1, -1):
            item, strength = trails.items[row], trails.strengths[row]
            for axis in range(width):
                product[item, axis] += strength * (near[axis] + whole * total[axis])
                near[axis] = (near[axis] + strength * basis[item, axis]) * decay
    return product
