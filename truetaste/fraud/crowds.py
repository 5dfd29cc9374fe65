"""Crowds: votes on one item that bunch up along an axis and are more extreme than they should be.

Evidence is in nats and has two parts. The *excess* says that the votes are not what the item's
other votes predict. The *tightness* says how rare so dense a crowd is among this site's honest
items. Tightness is capped below the bar for an incident, since every hit is a dense crowd.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.axes import Axis
from truetaste.fraud.clustering import SMALLEST_CROWD, STRETCH, find_stretches, group_by_item
from truetaste.fraud.expectation import Belief, surprise
from truetaste.fraud.ledger import Ledger, Rows
from truetaste.fraud.polls import Extreme, Poll, read_poll

CONVICTION = 11.0
"""The evidence at which a crowd becomes an incident."""

SUSPICION = 3.0
"""The evidence from which a crowd is worth comparing with others."""

MOST_TIGHTNESS = 7.0
UNSEARCHED = 3.5
"""The tightness of all an item's votes: one test, where an axis offers many."""

WHOLE_ITEM = -1
"""In place of an axis, for the crowd of all an item's votes."""

DRIFT = 25.0
"""The most votes that an item's other voters are worth in predicting an honest crowd's."""

COHORTS = {"birth": 0.0, "lockstep": 0.0, "reach": 0.5, "size": 0.5}
"""From these points on, an axis holds honest people who click much alike: those who were shown
the same lists, those who keep to bestsellers, and those who click everything."""

COHORT_DRIFT, COHORT_EXCESS = 5.0, 7.0
"""DRIFT for the clicks of such a cohort, and the excess that they can honestly reach."""

MOST_WAVES = 8

CANDIDATE = np.dtype(
    STRETCH.descr
    + [(name, np.int64) for name in ("axis", "test", "direction")]
    + [(name, np.float64) for name in ("excess", "tightness", "honest")]
)
Candidates = NDArray[np.void]


class Crowd(NamedTuple):
    """The extreme votes of one stretch of an axis."""

    item: int
    direction: int  # 1 pushes, -1 buries
    axis: str | None  # None for all the item's votes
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
    orders = [group_by_item(axis.order, poll.slot, poll.first_vote) for axis in axes]
    by_axis = [
        _along_axis(poll, axis, index, order)
        for index, (axis, order) in enumerate(zip(axes, orders, strict=True))
    ]
    candidates = np.concatenate([_whole_items(poll), *by_axis])
    # The last order is that of WHOLE_ITEM.
    orders.append(group_by_item(rows, poll.slot, poll.first_vote))
    crowds = []
    for best in _widened(poll, _best(candidates)):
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


def _as_whole_items(poll: Poll, test: Extreme, crowds: Candidates) -> Candidates:
    assert test.belief is not None
    items = crowds["item"]
    crowds["axis"], crowds["extreme"] = WHOLE_ITEM, test.counts[items]
    crowds["start"], crowds["stop"] = poll.first_vote[items], poll.first_vote[items + 1]
    odds = test.belief.extreme[items] / test.belief.moderate[items]
    crowds["honest"] = odds * (poll.counts[items] - test.counts[items])
    return crowds


def _along_axis(poll: Poll, axis: Axis, index: int, order: Rows) -> Candidates:
    place, grade = axis.place[order], poll.grade[order]
    left, right = axis.left[place], axis.right[place]
    buffer = np.empty(len(order), STRETCH)
    found = []
    for number, test in enumerate(poll.tests):
        count = find_stretches(poll.first_vote, left, right, test.grades[grade], buffer)
        crowds = np.zeros(count, CANDIDATE)
        crowds[list(STRETCH.fields or ())] = buffer[:count]
        crowds["axis"], crowds["test"], crowds["direction"] = index, number, test.direction
        first, last = crowds["start"], crowds["stop"] - 1
        elsewhere = test.counts[crowds["item"]] - crowds["extreme"]
        if test.belief is not None:
            prior = test.belief
            if (
                axis.accounts is not None
                and test.grades.sum() == 1
                and np.median(test.counts / poll.counts) < 0.4
            ):
                # Look-alike accounts that all give the very last mark are not given an open mind.
                prior = Belief(prior.extreme, np.maximum(prior.moderate, 1.5))
            _weigh_ratings(poll, prior, elsewhere, crowds)
        elif axis.accounts is not None:
            accounts = axis.accounts[place[last] + 1] - axis.accounts[place[first]]
            width = right[last] - left[first]
            crowds["honest"] = elsewhere * width / np.maximum(1 - width, 1e-9)
            cohort = right[last] > COHORTS.get(axis.name, np.inf)
            _weigh_clicks(accounts, np.where(cohort, COHORT_DRIFT, DRIFT), crowds)
        found.append(crowds)
    crowds = np.concatenate(found)
    crowds["tightness"] = _tightness(poll, crowds)
    return crowds[crowds["excess"] + crowds["tightness"] > SUSPICION]


def _weigh_ratings(poll: Poll, prior: Belief, elsewhere: NDArray, crowds: Candidates) -> None:
    """The excess of a crowd's ratings over the item's other ratings."""
    items, votes = crowds["item"], crowds["stop"] - crowds["start"]
    moderate_elsewhere = poll.counts[items] - votes - elsewhere
    belief = Belief(prior.extreme[items] + elsewhere, prior.moderate[items] + moderate_elsewhere)
    crowds["excess"] = surprise(belief.loosened(DRIFT), crowds["extreme"], votes)
    crowds["honest"] = (votes - crowds["extreme"]) * belief.extreme / belief.moderate


def _weigh_clicks(accounts: NDArray[np.intp], drift: NDArray, crowds: Candidates) -> None:
    """A click has no value to be extreme; the excess is that most such accounts made it."""
    share = np.clip(-np.expm1(-crowds["honest"] / accounts), 0.02, 0.98)
    belief = Belief(share * drift, (1 - share) * drift)
    # The two accounts at the ends of a stretch clicked by construction.
    excess = surprise(belief, crowds["extreme"] - 2, accounts - 2)
    crowds["excess"] = np.where(crowds["extreme"] >= accounts / 4, excess, 0)
    crowds["honest"] *= 1 - crowds["extreme"] / accounts


def _tightness(poll: Poll, crowds: Candidates) -> NDArray[np.float64]:
    """Minus the log of the share of items with so dense a crowd that votes as usual."""
    items = crowds["item"]
    search_cost = np.log(poll.counts[items])
    # Honest interest varies severalfold, so a large crowd must be dense, not only significant.
    density = crowds["density"] / (1 + (crowds["stop"] - crowds["start"]) / 20) - search_cost
    densest = np.full(len(poll.items), -np.inf)
    # Whole cohorts click alike when a site shows them the same list, so clicks get more room.
    room = 2 if poll.tests[0].belief is not None else COHORT_EXCESS
    usual = crowds["excess"] < room
    np.maximum.at(densest, items[usual], density[usual])
    densest[items[crowds["excess"] > room + 3]] = -np.inf
    rarity = 1 - np.searchsorted(np.sort(densest), density) / len(densest)
    return np.minimum(density - 1, -np.log(rarity + np.exp(-MOST_TIGHTNESS)))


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
    return crowds[np.unique(crowds[["item", "direction", "start"]], return_index=True)[1]]
