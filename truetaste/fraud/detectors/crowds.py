"""Crowds: for each item, the stretch of its votes that is likeliest to be an attack."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED
from truetaste.fraud.detectors.windows import CANDIDATE, Candidates, weigh_stretches
from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.clustering import SMALLEST_CROWD, group_by_item
from truetaste.fraud.features.expectation import Belief, surprise
from truetaste.fraud.features.tallies import Extreme, Poll, read_poll
from truetaste.fraud.features.votes import Ledger, Rows

CONVICTION = 11.0
"""The evidence at which a crowd becomes an incident."""

UNSEARCHED = 3.5
"""The tightness of all an item's votes: one test, where an axis offers many."""

WHOLE_ITEM = -1
"""In place of an axis, for the crowd of all an item's votes."""

BRIEF = 0.015
"""Votes that come within this share of the history's span are a rush."""

MOST_WAVES = 8


class Crowd(NamedTuple):
    """The extreme votes of one stretch of an axis."""

    item: int
    direction: int  # 1 pushes, -1 buries
    axis: str | None  # or else the sign that found it; None for all the item's votes
    rows: Rows
    honest: float  # how many of the rows are expected to be honest
    excess: float
    tightness: float

    @property
    def evidence(self) -> float:
        return self.excess + self.tightness


def find_crowds(ledger: Ledger, axes: Sequence[Axis], rows: Rows) -> list[Crowd]:
    """The most suspect crowd of each item and direction among `rows`, and its further waves."""
    poll = read_poll(ledger, rows)
    if poll is None:
        return []
    if not ledger.rated[rows[0]]:
        # Clicking through a series makes an account coherent, so its public gathers at one end.
        axes = [axis for axis in axes if axis.name != "incoherence"]
    orders = [group_by_item(axis.order, poll.slot, poll.first_vote) for axis in axes]
    by_axis = [
        weigh_stretches(poll, axis, index, order)
        for index, (axis, order) in enumerate(zip(axes, orders, strict=True))
    ]
    whole = _whole_items(poll)
    timed = bool(axes) and axes[0].name == "time"
    if timed:
        whole = whole[~_rushed(ledger, poll, orders[0], whole["item"])]
    # The last order is that of WHOLE_ITEM.
    orders.append(group_by_item(rows, poll.slot, poll.first_vote))
    chosen = _best(np.concatenate([whole, *by_axis]))
    if timed and poll.tests[0].belief is None:
        # A surge of clicks proves nothing alone, but it must be there to be linked with others.
        chosen = np.concatenate([chosen, _best(by_axis[0])])
    crowds = []
    for best in _widened(poll, chosen):
        votes = orders[best["axis"]][best["start"] : best["stop"]]
        crowds.append(
            Crowd(
                item=int(poll.items[best["item"]]),
                direction=int(best["direction"]),
                axis=None if best["axis"] == WHOLE_ITEM else axes[best["axis"]].name,
                rows=votes[poll.tests[best["test"]].grades[poll.grade[votes]]],
                honest=float(best["honest"]),
                excess=float(best["excess"]),
                tightness=float(best["tightness"]),
            )
        )
    return crowds


def _whole_items(poll: Poll) -> Candidates:
    """An attack that leaves no trace on any axis still bends the item's histogram."""
    found = [np.zeros(0, CANDIDATE)]
    for index, test in enumerate(poll.tests):
        if test.belief is not None:
            excess = surprise(test.belief, test.counts, poll.counts)
            items = np.flatnonzero((excess > 0) & (test.counts >= SMALLEST_CROWD))
            whole = np.zeros(len(items), CANDIDATE)
            whole["test"], whole["direction"] = index, test.direction
            whole["item"], whole["excess"] = items, excess[items]
            whole["tightness"] = UNSEARCHED
            found.append(_as_whole_items(poll, test, whole))
    return np.concatenate(found)


def _rushed(ledger: Ledger, poll: Poll, by_time: Rows, items: NDArray) -> NDArray[np.bool_]:
    """Items that had most of their votes in one rush, which the time axis judges more kindly."""
    tail = poll.counts[items] // 8
    start = ledger.time[by_time[poll.first_vote[items] + tail]]
    end = ledger.time[by_time[poll.first_vote[items + 1] - 1 - tail]]
    return (start != UNTIMED) & (end > start) & (end - start < BRIEF * ledger.span)


def _as_whole_items(poll: Poll, test: Extreme, crowds: Candidates) -> Candidates:
    assert test.belief is not None
    items = crowds["item"]
    crowds["axis"], crowds["extreme"] = WHOLE_ITEM, test.counts[items]
    crowds["start"], crowds["stop"] = poll.first_vote[items], poll.first_vote[items + 1]
    odds = test.belief.extreme[items] / test.belief.moderate[items]
    crowds["honest"] = odds * (poll.counts[items] - test.counts[items])
    return crowds


def _best(candidates: Candidates) -> Candidates:
    """Each item and direction's best crowd, and convicted ones elsewhere on the same axis."""
    evidence = candidates["excess"] + candidates["tightness"]
    # Among crowds that are guilty anyway, the cap on tightness would only blur the edges.
    fit = 2 * CONVICTION + candidates["excess"] + 0.3 * candidates["density"]
    merit = np.where(evidence >= CONVICTION, fit, evidence + 0.01 * candidates["density"])
    left = candidates[np.argsort(-merit, kind="stable")]
    chosen = []
    for _ in range(MOST_WAVES):
        keys = 2 * left["item"] + (left["direction"] > 0)
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        chosen.append(left[first])
        best = chosen[-1][group]
        apart = (left["stop"] <= best["start"]) | (left["start"] >= best["stop"])
        guilty = left["excess"] + left["tightness"] >= CONVICTION
        left = left[apart & guilty & (left["axis"] == best["axis"])]
    return np.concatenate(chosen)


def _widened(poll: Poll, crowds: Candidates) -> Candidates:
    """Where too many extreme ratings remain beside a convicted crowd, take in the whole item."""
    for number, test in enumerate(poll.tests):
        if test.belief is None:
            continue
        evidence = crowds["excess"] + crowds["tightness"]
        guilty = np.flatnonzero((crowds["test"] == number) & (evidence >= CONVICTION))
        items = crowds["item"][guilty]
        taken = np.bincount(items, crowds["extreme"][guilty], len(poll.items))[items]
        belief = Belief(test.belief.extreme[items], test.belief.moderate[items])
        remainder = surprise(belief, test.counts[items] - taken, poll.counts[items] - taken)
        wide = guilty[remainder > 1.5]
        crowds[wide] = _as_whole_items(poll, test, crowds[wide])
    return crowds[np.unique(crowds[["item", "direction", "axis", "start"]], return_index=True)[1]]
