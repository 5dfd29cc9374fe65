"""Groups: for each item, the window of its votes that is likeliest to be an attack."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED
from truetaste.fraud.detectors.windows import CANDIDATE, Candidates, weigh_windows
from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.clustering import SMALLEST_GROUP, group_by_item
from truetaste.fraud.features.expectation import Beta, log_bayes_factor
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.features.tallies import Extreme, Tally, tally_votes

THRESHOLD = 11.0
"""The evidence at which a group becomes an incident."""

SINGLE_TEST = 3.5
"""The burstiness of all an item's votes: one test, where an axis offers many."""

WHOLE_ITEM = -1
"""In place of an axis, for the group of all an item's votes."""

BRIEF = 0.015
"""Votes that come within this share of the history's span are a burst."""

MOST_WAVES = 8


class Group(NamedTuple):
    """The extreme votes of one window of an axis."""

    item: int
    direction: int  # 1 pushes, -1 buries
    axis: str | None  # or else the sign that found it; None for all the item's votes
    rows: Rows
    honest: float  # how many of the rows are expected to be honest
    excess: float
    burstiness: float

    @property
    def evidence(self) -> float:
        return self.excess + self.burstiness


def find_groups(history: History, axes: Sequence[Axis], rows: Rows) -> list[Group]:
    """The most suspect group of each item and direction among `rows`, and its further waves."""
    tally = tally_votes(history, rows)
    if tally is None:
        return []
    if not history.rated[rows[0]]:
        # Clicking through a series makes an account coherent, so its public gathers at one end.
        axes = [axis for axis in axes if axis.name != "incoherence"]
    orders = [group_by_item(axis.order, tally.slot, tally.first_vote) for axis in axes]
    by_axis = [
        weigh_windows(tally, axis, index, order)
        for index, (axis, order) in enumerate(zip(axes, orders, strict=True))
    ]
    whole = _whole_items(tally)
    timed = bool(axes) and axes[0].name == "time"
    if timed:
        whole = whole[~_in_one_burst(history, tally, orders[0], whole["item"])]
    # The last order is that of WHOLE_ITEM.
    orders.append(group_by_item(rows, tally.slot, tally.first_vote))
    chosen = _best(np.concatenate([whole, *by_axis]))
    if timed and tally.tests[0].belief is None:
        # A burst of clicks proves nothing alone, but it must be there to be linked with others.
        chosen = np.concatenate([chosen, _best(by_axis[0])])
    groups = []
    for best in _widened(tally, chosen):
        votes = orders[best["axis"]][best["start"] : best["stop"]]
        groups.append(
            Group(
                item=int(tally.items[best["item"]]),
                direction=int(best["direction"]),
                axis=None if best["axis"] == WHOLE_ITEM else axes[best["axis"]].name,
                rows=votes[tally.tests[best["test"]].grades[tally.grade[votes]]],
                honest=float(best["honest"]),
                excess=float(best["excess"]),
                burstiness=float(best["burstiness"]),
            )
        )
    return groups


def _whole_items(tally: Tally) -> Candidates:
    """An attack that leaves no trace on any axis still bends the item's histogram."""
    found = [np.zeros(0, CANDIDATE)]
    for index, test in enumerate(tally.tests):
        if test.belief is not None:
            excess = log_bayes_factor(test.belief, test.counts, tally.counts)
            items = np.flatnonzero((excess > 0) & (test.counts >= SMALLEST_GROUP))
            whole = np.zeros(len(items), CANDIDATE)
            whole["test"], whole["direction"] = index, test.direction
            whole["item"], whole["excess"] = items, excess[items]
            whole["burstiness"] = SINGLE_TEST
            found.append(_as_whole_items(tally, test, whole))
    return np.concatenate(found)


def _in_one_burst(
    history: History, tally: Tally, by_time: Rows, items: NDArray
) -> NDArray[np.bool_]:
    """Items that had most of their votes in one burst, which the time axis judges more kindly."""
    tail = tally.counts[items] // 8
    start = history.time[by_time[tally.first_vote[items] + tail]]
    end = history.time[by_time[tally.first_vote[items + 1] - 1 - tail]]
    return (start != UNTIMED) & (end > start) & (end - start < BRIEF * history.span)


def _as_whole_items(tally: Tally, test: Extreme, groups: Candidates) -> Candidates:
    assert test.belief is not None
    items = groups["item"]
    groups["axis"], groups["extreme"] = WHOLE_ITEM, test.counts[items]
    groups["start"], groups["stop"] = tally.first_vote[items], tally.first_vote[items + 1]
    odds = test.belief.extreme[items] / test.belief.moderate[items]
    groups["honest"] = odds * (tally.counts[items] - test.counts[items])
    return groups


def _best(candidates: Candidates) -> Candidates:
    """Each item and direction's best group, and detected ones elsewhere on the same axis."""
    evidence = candidates["excess"] + candidates["burstiness"]
    # Among groups that are flagged anyway, the cap on burstiness would only blur the edges.
    fit = 2 * THRESHOLD + candidates["excess"] + 0.3 * candidates["density"]
    merit = np.where(evidence >= THRESHOLD, fit, evidence + 0.01 * candidates["density"])
    left = candidates[np.argsort(-merit, kind="stable")]
    chosen = []
    for _ in range(MOST_WAVES):
        keys = 2 * left["item"] + (left["direction"] > 0)
        _, first, key_of = np.unique(keys, return_index=True, return_inverse=True)
        chosen.append(left[first])
        best = chosen[-1][key_of]
        apart = (left["stop"] <= best["start"]) | (left["start"] >= best["stop"])
        flagged = left["excess"] + left["burstiness"] >= THRESHOLD
        left = left[apart & flagged & (left["axis"] == best["axis"])]
    return np.concatenate(chosen)


def _widened(tally: Tally, groups: Candidates) -> Candidates:
    """Where too many extreme ratings remain beside a detected group, take in the whole item."""
    for number, test in enumerate(tally.tests):
        if test.belief is None:
            continue
        evidence = groups["excess"] + groups["burstiness"]
        flagged = np.flatnonzero((groups["test"] == number) & (evidence >= THRESHOLD))
        items = groups["item"][flagged]
        taken = np.bincount(items, groups["extreme"][flagged], len(tally.items))[items]
        belief = Beta(test.belief.extreme[items], test.belief.moderate[items])
        remainder = log_bayes_factor(
            belief, test.counts[items] - taken, tally.counts[items] - taken
        )
        wide = flagged[remainder > 1.5]
        groups[wide] = _as_whole_items(tally, test, groups[wide])
    return groups[np.unique(groups[["item", "direction", "axis", "start"]], return_index=True)[1]]
