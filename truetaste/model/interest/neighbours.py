"""Ties between single items, which are too fine for the audiences to hold.

Companions occur in the same histories more often than audiences account for. With the audiences
they stand in for the dense matrix of EASE (Steck 2019), as a low rank plus a sparse remainder.
Followers came soon after an item. The exponents were tuned as docs/ranking.md says.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.model.interest.audiences import SHRINKAGE, Audiences, Trails
from truetaste.model.interest.parameters import Neighbours
from truetaste.model.spectral import Matrix
from truetaste.regression._solvers.factorization import Grouping, dot

NEIGHBOURS = 64
CONTENDERS = 3 * NEIGHBOURS
"""The strongest ties of an item, from which what was expected is taken off."""

EXPECTED_SHARE = 0.4
MOST_SAMPLES = 1500
"""An item with more rows than this has its ties counted from an even sample of them."""


class Reach(NamedTuple):
    """How a row is tied to those around it, and how ties are discounted for popularity."""

    behind: int
    weights: Matrix
    """Of each row in turn, starting `behind` rows before this one."""
    source_power: float
    target_power: float
    discount: float
    """Taken off each tie, in accounts: most of what one account says alone is chance."""

    @property
    def lone_tie(self) -> float:
        """The strength of a tie that one account makes between two items that nobody knows."""
        return SHRINKAGE ** -(self.source_power + self.target_power)


AROUND = Reach(32, np.ones(65, np.float32), 1.0, 0.55, 0.0)
AFTER = Reach(-1, np.exp(-np.arange(24) / 10).astype(np.float32), 0.65, 0.4, 0.7)


def neighbours(
    trails: Trails, sizes: Matrix, seconded: Matrix, audiences: Audiences
) -> tuple[Neighbours, Neighbours]:
    """Each item's companions and its followers. A tie to an item counts as far as `seconded`."""
    owners = np.repeat(np.arange(len(trails.starts) - 1, dtype=np.int32), np.diff(trails.starts))
    by_item, shrunk = Grouping.of(trails.items, owners, len(sizes)), sizes + SHRINKAGE

    def within(reach: Reach, expected: Matrix) -> Neighbours:
        rarity = seconded * shrunk**-reach.target_power
        items, strengths = _strongest(trails, by_item, reach, rarity, expected, audiences.targets)
        return Neighbours(items, strengths * (shrunk**-reach.source_power)[:, None])

    nothing = np.empty((len(sizes), 0), np.float32)
    return within(AROUND, EXPECTED_SHARE * audiences.expected), within(AFTER, nothing)


@compiled(fastmath=True)
def _strongest(
    trails: Trails,
    by_item: Grouping,
    reach: Reach,
    rarity: Matrix,
    expected: Matrix,
    targets: Matrix,
) -> tuple[NDArray[np.int32], Matrix]:
    """`by_item.others` holds whose history each row is in."""
    n_items = len(rarity)
    items = np.zeros((n_items, NEIGHBOURS), np.int32)
    strengths = np.zeros((n_items, NEIGHBOURS), np.float32)
    totals = np.zeros(n_items, np.float32)
    found, scores = np.empty(n_items + 1, np.int32), np.empty(n_items, np.float32)
    contenders, excess = np.zeros(CONTENDERS, np.int32), np.empty(CONTENDERS, np.float32)
    for item in range(n_items):
        count = _tally(trails, by_item, reach, item, totals, found)
        totals[item] = 0
        for place in range(count):
            scores[place] = (totals[found[place]] - reach.discount) * rarity[found[place]]
            totals[found[place]] = 0
        if not expected.shape[1]:
            _keep_strongest(found[:count], scores[:count], items[item], strengths[item])
            continue
        count = _keep_strongest(found[:count], scores[:count], contenders, excess)
        for place, other in enumerate(contenders[:count]):
            excess[place] -= max(dot(expected[item], targets[other]), 0) * rarity[other]
        _keep_strongest(contenders[:count], excess[:count], items[item], strengths[item])
    return items, strengths


@compiled(fastmath=True)
def _tally(
    trails: Trails, by_item: Grouping, reach: Reach, item: int, totals: Matrix, found: NDArray
) -> int:
    """Add an item's ties to `totals`, list the other ends in `found`, and count those."""
    count, first, end = 0, by_item.starts[item], by_item.starts[item + 1]
    stride = 1 + (end - first) // MOST_SAMPLES
    for cell in range(first, end, stride):
        row, user = by_item.cells[cell], by_item.others[cell]
        origin, strength = row - reach.behind, np.float32(stride) * trails.strengths[row]
        start = max(origin, trails.starts[user])
        stop = min(origin + len(reach.weights), trails.starts[user + 1])
        others, weights = trails.items[start:stop], reach.weights[start - origin :]
        strengths = trails.strengths[start:stop]
        for at in range(len(others)):
            other = found[np.uint32(count)] = np.uint32(others[at])
            count += totals[other] == 0
            totals[other] += strength * weights[at] * strengths[at] + np.float32(1e-20)
    return count


@compiled(fastmath=True)
def _keep_strongest(found: NDArray, scores: Matrix, items: NDArray, strengths: Matrix) -> int:
    """Fill `items` with about the strongest, in no order, by bisecting for the bar; count them."""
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
    return kept
