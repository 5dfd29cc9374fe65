"""The evidence against votes on one item that bunch up along an axis.

Evidence is in nats and has two parts. The *excess* says that the votes are not what the item's
other votes predict. The *tightness* says how rare so dense a crowd is among this site's honest
items. Tightness is capped below the bar for an incident, since every hit is a dense crowd.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.clustering import SMALLEST_CROWD, STRETCH, find_stretches
from truetaste.fraud.features.expectation import OPEN_MIND, Belief, surprise
from truetaste.fraud.features.tallies import Extreme, Poll
from truetaste.fraud.features.votes import Rows

SUSPICION = 3.0
"""The evidence from which a crowd is worth comparing with others."""

MOST_TIGHTNESS = 7.0

PLAIN_EXCESS = 2.0
"""Honest crowds often reach this excess."""

ODD_SHAPE = 3.0
"""The evidence that it takes to believe an item's own record over the site's shapes."""

DRIFT = 25.0
"""The most votes that an item's other voters are worth in predicting an honest crowd's."""

COHORTS = {"birth": 0.0, "lockstep": 0.0, "reach": 0.5, "size": 0.5}
"""From these points on, an axis holds honest people who click much alike: those who were shown
the same lists, those who keep to bestsellers, and those who click everything."""

COHORT_DRIFT, COHORT_EXCESS = 5.0, 7.0
"""DRIFT for the clicks of such a cohort, and the excess that they can honestly reach."""

BLOCK = 1 << 17
"""Items are taken about this many votes at a time, so that the work stays in the cache."""

CANDIDATE = np.dtype(
    STRETCH.descr
    + [(name, np.int64) for name in ("axis", "test", "direction")]
    + [(name, np.float64) for name in ("excess", "tightness", "honest")]
)
Candidates = NDArray[np.void]


def weigh_stretches(poll: Poll, axis: Axis, index: int, order: Rows) -> Candidates:
    """The suspect stretches of axis number `index`; `order` has the votes by item and place."""
    priors = [_prior(poll, axis, test) for test in poll.tests]
    marks = np.arange(0, len(order), BLOCK)
    edges = np.unique(np.r_[np.searchsorted(poll.first_vote, marks), len(poll.items)])
    found = []
    for first_item, end_item in pairwise(edges):
        first_vote = poll.first_vote[first_item : end_item + 1]
        votes = order[first_vote[0] : first_vote[-1]]
        place, grade = axis.place.take(votes), poll.grade.take(votes)
        left, right = axis.left.take(place), axis.right.take(place)
        buffer = np.empty(len(votes), STRETCH)
        for number, test in enumerate(poll.tests):
            extreme = test.grades.take(grade)
            count = find_stretches(first_vote - first_vote[0], left, right, extreme, buffer)
            crowds = np.zeros(count, CANDIDATE)
            crowds[list(STRETCH.fields or ())] = buffer[:count]
            crowds["axis"], crowds["test"], crowds["direction"] = index, number, test.direction
            crowds["item"] += first_item
            elsewhere = test.counts[crowds["item"]] - crowds["extreme"]
            if prior := priors[number]:
                _weigh_ratings(poll, prior, elsewhere, crowds)
            else:
                ends = place[crowds["start"]], place[crowds["stop"] - 1]
                _weigh_clicks(axis, ends, elsewhere, crowds)
            crowds["start"] += first_vote[0]
            crowds["stop"] += first_vote[0]
            found.append(crowds)
    crowds = np.concatenate(found)
    crowds["tightness"] = _tightness(poll, crowds)
    if axis.name in ("time", "birth") and priors[0]:
        # That nearly all of an item's ratings came at once says only that it is new.
        launch = poll.counts[crowds["item"]] - (crowds["stop"] - crowds["start"]) < SMALLEST_CROWD
        crowds["tightness"][launch] = 0
    return crowds[crowds["excess"] + crowds["tightness"] > SUSPICION]


def _prior(poll: Poll, axis: Axis, test: Extreme) -> Belief | None:
    """Look-alike accounts that all give the very last mark, where few do, get no open mind."""
    uncommon = test.grades.sum() == 1 and np.median(test.counts / poll.counts) <= 0.4
    if test.belief is None or axis.accounts is None or not uncommon:
        return test.belief
    return Belief(test.belief.extreme, np.maximum(test.belief.moderate, 1.5))


def _weigh_ratings(poll: Poll, prior: Belief, elsewhere: NDArray, crowds: Candidates) -> None:
    """The excess of a crowd's ratings over the item's other ratings."""
    items, votes = crowds["item"], crowds["stop"] - crowds["start"]
    moderate_elsewhere = poll.counts[items] - votes - elsewhere
    belief = Belief(prior.extreme[items] + elsewhere, prior.moderate[items] + moderate_elsewhere)
    crowds["excess"] = surprise(belief.loosened(DRIFT), crowds["extreme"], votes)
    # An item may have an odd shape. If its other votes have it too, the crowd is nothing new.
    odd = np.flatnonzero((crowds["excess"] > ODD_SHAPE) & (crowds["extreme"] < poll.counts[items]))
    record = Belief(elsewhere[odd] + OPEN_MIND, moderate_elsewhere[odd] + OPEN_MIND)
    against_record = surprise(record.loosened(DRIFT), crowds["extreme"][odd], votes[odd])
    crowds["excess"][odd] = np.minimum(crowds["excess"][odd], against_record + ODD_SHAPE)
    crowds["honest"] = (votes - crowds["extreme"]) * belief.extreme / belief.moderate


def _weigh_clicks(
    axis: Axis, ends: tuple[NDArray, NDArray], elsewhere: NDArray, crowds: Candidates
) -> None:
    """A click has no value to be extreme; the excess is that most such accounts made it."""
    if axis.accounts is None:
        return
    first, last = ends
    accounts = axis.accounts[last + 1] - axis.accounts[first]
    width = axis.right[last] - axis.left[first]
    crowds["honest"] = elsewhere * width / np.maximum(1 - width, 1e-9)
    drift = np.where(axis.right[last] > COHORTS.get(axis.name, np.inf), COHORT_DRIFT, DRIFT)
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
    room = PLAIN_EXCESS if poll.tests[0].belief is not None else COHORT_EXCESS
    usual = crowds["excess"] < room
    np.maximum.at(densest, items[usual], density[usual])
    densest[items[crowds["excess"] > room + 3]] = -np.inf
    rarity = 1 - np.searchsorted(np.sort(densest), density) / len(densest)
    return np.minimum(density - 1, -np.log(rarity + np.exp(-MOST_TIGHTNESS)))
