"""What histories say about items: who shares an audience, and what comes after what."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.feedback import run_starts
from truetaste.model.spectral import Matrix, leading_directions
from truetaste.regression._solvers.factorization import Grouping

DIRECTIONS = 48
NEARNESS = 25.0
"""Two rows of one history say less about each other by a factor e at this distance."""

WHOLE_HISTORY = 2.0
"""The weight of a row's ties to the whole of its history, against those to the rows near it."""

SELF_PAIRS = 1.25
"""Taken off the diagonal, where a row paired with itself adds 1 to 3 and says nothing."""

FOLLOWERS = 64
FOLLOW_WEIGHTS = np.exp(-np.arange(24) / 10).astype(np.float32)
MOST_SAMPLES = 1500
"""An item with more rows than this has its followers counted from an even sample of them."""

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
    values /= max(values[0], np.float32(1e-30))
    vectors *= values**0.15
    return Audiences(vectors, np.divide(vectors, balance), values)


def followers(trails: Trails, sizes: Matrix) -> tuple[NDArray[np.int32], Matrix]:
    """For each item, those that most often came soon after it, and how strongly."""
    ends = np.repeat(trails.starts[1:].astype(np.int32), np.diff(trails.starts))
    by_item = Grouping.of(trails.items, ends, len(sizes))
    items, strengths = _followers(trails, by_item, (sizes + SHRINKAGE) ** -0.3)
    return items, strengths * ((sizes + SHRINKAGE) ** -0.65)[:, None]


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


@compiled(fastmath=True)
def _followers(trails: Trails, by_item: Grouping, rarity: Matrix) -> tuple[NDArray, Matrix]:
    """`by_item.others` holds where each row's history ends."""
    n_items = len(rarity)
    items = np.zeros((n_items, FOLLOWERS), np.int32)
    strengths = np.zeros((n_items, FOLLOWERS), np.float32)
    totals = np.zeros(n_items, np.float32)
    found, scores = np.empty(n_items + 1, np.int32), np.empty(n_items, np.float32)
    for item in range(n_items):
        count, first, end = 0, by_item.starts[item], by_item.starts[item + 1]
        stride = 1 + (end - first) // MOST_SAMPLES
        for cell in range(first, end, stride):
            row = by_item.cells[cell]
            for gap in range(min(len(FOLLOW_WEIGHTS), by_item.others[cell] - row - 1)):
                later = trails.items[row + 1 + gap]
                weight = np.float32(stride) * FOLLOW_WEIGHTS[gap] * trails.strengths[row + 1 + gap]
                found[count] = later
                count += totals[later] == 0
                totals[later] += weight * trails.strengths[row] + np.float32(1e-20)
        totals[item] = 0
        for place in range(count):
            scores[place] = totals[found[place]] * rarity[found[place]]
            totals[found[place]] = 0
        _keep_strongest(found[:count], scores[:count], items[item], strengths[item])
    return items, strengths


@compiled(fastmath=True)
def _keep_strongest(found: NDArray, scores: Matrix, items: NDArray, strengths: Matrix) -> None:
    """Fill `items` with about the strongest, in no order, by bisecting for the bar."""
    too_low, bar = np.float32(0), np.float32(0)
    if len(found) > len(items):
        for score in scores:
            bar = score if score > bar else bar
        for _ in range(14):
            middle, above = (too_low + bar) / np.float32(2), np.int32(0)
            for place in range(len(scores)):
                above = np.int32(above + np.int32(scores[place] > middle))
            too_low, bar = (middle, bar) if above > len(items) else (too_low, middle)
    kept = 0
    for place in range(len(found)):
        if scores[place] > bar:
            items[kept], strengths[kept] = found[place], scores[place]
            kept += 1
