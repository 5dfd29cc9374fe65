"""One kind of vote, counted by item, with the ways in which a vote can be extreme."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.features.clustering import SMALLEST_GROUP, group_by_item
from truetaste.fraud.features.expectation import GRADES, Beta, Shapes
from truetaste.fraud.features.history import History, Rows

REACHES = (0, 3, 5)
"""How many grades from the end of the scale count as extreme: 5 stars; 4.5 too; 4 too."""

UNANIMOUS_SITE = 0.75
"""By judgement. Where this share of ratings is the top mark, an item of nothing else is no
surprise, and the top mark says no more than a click."""


class Extreme(NamedTuple):
    """One definition of an extreme vote."""

    direction: int
    grades: NDArray[np.bool_]
    counts: NDArray[np.intp]  # for each item
    belief: Beta | None  # in each item's share of them; None for events, which are all extreme
    is_norm: bool = False  # nearly all the site's ratings are such


@dataclass(frozen=True)
class Tally:
    """The items with enough votes to hold a group."""

    rows: Rows
    items: NDArray[np.intp]
    counts: NDArray[np.intp]
    first_vote: NDArray[np.intp]  # of each item once votes are grouped by item, and then the end
    slot: NDArray[np.int32]  # for each row of the history, its item's position in `items`, or -1
    grade: NDArray[np.uint8]  # for each row of the history
    tests: list[Extreme]

    def only(self, direction: int) -> Self:
        return replace(self, tests=[test for test in self.tests if test.direction == direction])

    def votes_on(self, slot: int) -> Rows:
        return self._by_item[self.first_vote[slot] : self.first_vote[slot + 1]]

    @cached_property
    def _by_item(self) -> Rows:
        return group_by_item(self.rows, self.slot, self.first_vote)


def tally_votes(history: History, rows: Rows, graded: bool, record: Rows | None = None) -> Tally:
    """Count votes. Those of the `record` are not tested, but add to what is expected."""
    counts = np.bincount(history.item[rows], minlength=len(history.first_about))
    items = np.flatnonzero(counts >= SMALLEST_GROUP)
    slots = np.full(len(counts), -1, np.int32)
    slots[items] = np.arange(len(items))
    slot = np.full(len(history.item), -1, np.int32)
    slot[rows] = slots[history.item[rows]]
    grade = np.rint(history.level * (GRADES - 1)).astype(np.uint8)

    def histograms(slot: NDArray, grade: NDArray) -> NDArray[np.intp]:
        cells = (slot * GRADES + grade)[slot >= 0]
        return np.bincount(cells, minlength=len(items) * GRADES).reshape(-1, GRADES)

    counts, record = counts[items], rows[:0] if record is None else record
    if not len(items):
        tests = []
    elif graded:
        tests = _extremes(
            histograms(slot, grade), histograms(slots[history.item[record]], grade[record])
        )
    else:
        tests = [Extreme(1 if history.level[rows[0]] else -1, np.ones(GRADES, bool), counts, None)]
    return Tally(rows, items, counts, np.r_[0, np.cumsum(counts)], slot, grade, tests)


def _extremes(histograms: NDArray[np.intp], record: NDArray[np.intp]) -> list[Extreme]:
    """Each definition that differs from the others on the grades that this site uses."""
    used = histograms.sum(axis=0) > 0
    counted = histograms.astype(np.float64)
    shapes, top_share = Shapes.of(counted), counted[:, -1].sum() / counted.sum()
    tests: dict[bytes, Extreme] = {}
    for direction in (1, -1):
        for reach in REACHES:
            grades = _near_end(direction, reach)
            key = (grades & used).tobytes()
            if key not in tests and used[grades].any() and used[~grades].any():
                belief = shapes.expect(counted, grades, ~_near_end(direction, REACHES[-1]))
                if is_norm := direction > 0 and top_share >= UNANIMOUS_SITE:
                    # Only the item's own record can speak against a push.
                    belief = Beta(*np.outer([top_share, 1 - top_share], np.full(len(counted), 4.0)))
                beside = record[:, grades].sum(axis=1), record[:, ~grades].sum(axis=1)
                belief = Beta(*np.add(belief, beside))
                tests[key] = Extreme(
                    direction, grades, histograms[:, grades].sum(axis=1), belief, is_norm
                )
    return list(tests.values())


def _near_end(direction: int, reach: int) -> NDArray[np.bool_]:
    return (np.arange(GRADES) <= reach)[::-direction].copy()
