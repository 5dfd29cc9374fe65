"""One kind of vote, counted by item, with the ways in which a vote can be extreme."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.features.clustering import SMALLEST_GROUP
from truetaste.fraud.features.expectation import GRADES, Beta, Shapes
from truetaste.fraud.features.history import History, Rows

REACHES = (0, 3, 5)
"""How many grades from the end of the scale count as extreme: 5 stars; 4.5 too; 4 too."""


class Extreme(NamedTuple):
    """One definition of an extreme vote."""

    direction: int
    grades: NDArray[np.bool_]
    counts: NDArray[np.intp]  # for each item
    belief: Beta | None  # in each item's share of them; None for events, which are all extreme


class Tally(NamedTuple):
    """The items with enough votes to hold a group."""

    items: NDArray[np.intp]
    counts: NDArray[np.intp]
    first_vote: NDArray[np.intp]  # of each item once votes are grouped by item, and then the end
    slot: NDArray[np.int32]  # for each row of the history, its item's position in `items`, or -1
    grade: NDArray[np.uint8]  # for each row of the history
    tests: list[Extreme]


def tally_votes(history: History, rows: Rows) -> Tally | None:
    """Count the votes of one channel; None if there is nothing to test."""
    voted = history.item[rows]
    counts = np.bincount(voted)
    enough = counts >= SMALLEST_GROUP
    if not enough.any():
        return None
    items, counts = np.flatnonzero(enough), counts[enough]
    slot = np.full(len(history.item), -1, np.int32)
    slot[rows] = np.where(enough, np.cumsum(enough, dtype=np.int32) - 1, -1)[voted]
    grade = np.rint(history.level * (GRADES - 1)).astype(np.uint8)
    if history.rated[rows[0]]:
        cells = (slot * GRADES + grade)[slot >= 0]
        tests = _extremes(np.bincount(cells, minlength=len(items) * GRADES).reshape(-1, GRADES))
    else:
        tests = [Extreme(1 if history.level[rows[0]] else -1, np.ones(GRADES, bool), counts, None)]
    first_vote = np.r_[0, np.cumsum(counts)]
    return Tally(items, counts, first_vote, slot, grade, tests) if tests else None


def _extremes(histograms: NDArray[np.intp]) -> list[Extreme]:
    """Each definition that differs from the others on the grades that this site uses."""
    used = histograms.sum(axis=0) > 0
    counted = histograms.astype(np.float64)
    shapes = Shapes.of(counted)
    tests: dict[bytes, Extreme] = {}
    for direction in (1, -1):
        for reach in REACHES:
            grades = _near_end(direction, reach)
            key = (grades & used).tobytes()
            if key not in tests and used[grades].any() and used[~grades].any():
                belief = shapes.expect(counted, grades, ~_near_end(direction, REACHES[-1]))
                tests[key] = Extreme(direction, grades, histograms[:, grades].sum(axis=1), belief)
    return list(tests.values())


def _near_end(direction: int, reach: int) -> NDArray[np.bool_]:
    return (np.arange(GRADES) <= reach)[::-direction].copy()
