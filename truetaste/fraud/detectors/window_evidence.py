"""The excess and burstiness of every window that an axis offers."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import kl_div

from truetaste.fraud.detectors.group import (
    MOST_BURSTINESS,
    PLAIN_EXCESS,
)
from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.clustering import SMALLEST_GROUP, WINDOW, cluster_votes
from truetaste.fraud.features.expectation import PSEUDO_COUNT, Beta, log_bayes_factor
from truetaste.fraud.features.history import Rows
from truetaste.fraud.features.tallies import Extreme, Tally

SUSPICION = 3.0
"""Bounds the cost: a window with less evidence is not kept."""

ODD_SHAPE = 3.0
"""Tuned. The evidence that it takes to believe an item's own record over the site's shapes."""

DRIFT = 25.0
"""Tuned. The most votes that an item's other voters are worth in predicting an honest group's."""

COHORTS = {"first_seen": 0.0, "size": 0.5}
"""By judgement. From these points on, an axis holds honest people who click much alike: those who
were shown the same lists, and those who click everything."""

COHORT_DRIFT, COHORT_EXCESS = 5.0, 7.0
"""Tuned. DRIFT for the clicks of such a cohort, and the excess that they can honestly reach."""

BLOCK = 1 << 17
"""Items are taken about this many votes at a time, so that the work stays in the cache."""

CANDIDATE = np.dtype(
    WINDOW.descr
    + [(name, np.int64) for name in ("test", "direction")]
    + [(name, np.float64) for name in ("excess", "burstiness", "honest")]
)
Candidates = NDArray[np.void]


def weigh_windows(tally: Tally, axis: Axis, order: Rows) -> Candidates:
    """The suspect windows. `order` has the votes by item and place."""
    priors = [_prior(tally, axis, test) for test in tally.tests]
    marks = np.arange(0, len(order), BLOCK)
    edges = np.unique(np.r_[np.searchsorted(tally.first_vote, marks), len(tally.items)])
    found = []
    for first_item, end_item in pairwise(edges):
        first_vote = tally.first_vote[first_item : end_item + 1]
        votes = order[first_vote[0] : first_vote[-1]]
        place, grade = axis.place.take(votes), tally.grade.take(votes)
        left, right = axis.left.take(place), axis.right.take(place)
        buffer = np.empty(len(votes), WINDOW)
        for number, test in enumerate(tally.tests):
            extreme = test.grades.take(grade)
            count = cluster_votes(first_vote - first_vote[0], left, right, extreme, buffer)
            groups = np.zeros(count, CANDIDATE)
            groups[list(WINDOW.fields or ())] = buffer[:count]
            groups["test"], groups["direction"] = number, test.direction
            groups["item"] += first_item
            elsewhere = test.counts[groups["item"]] - groups["extreme"]
            ends = place[groups["start"]], place[groups["stop"] - 1]
            if prior := priors[number]:
                _allow_for_traffic(tally, axis, ends, groups)
                _weigh_ratings(tally, prior, elsewhere, groups)
            else:
                _weigh_clicks(axis, ends, elsewhere, groups)
            groups["start"] += first_vote[0]
            groups["stop"] += first_vote[0]
            found.append(groups)
    groups = np.concatenate(found)
    groups["burstiness"] = _burstiness(tally, groups)
    if axis.name in ("time", "first_seen") and priors[0]:
        # That nearly all of an item's ratings came at once says only that it is new.
        launch = tally.counts[groups["item"]] - (groups["stop"] - groups["start"]) < SMALLEST_GROUP
        groups["burstiness"][launch] = 0
    # Years of top marks, where those are the norm, are no attack on an item that has since fallen.
    is_norm = np.array([test.is_norm for test in tally.tests])[groups["test"]]
    groups = groups[~is_norm | (groups["burstiness"] > 0)]
    return groups[groups["excess"] + groups["burstiness"] > SUSPICION]


def _prior(tally: Tally, axis: Axis, test: Extreme) -> Beta | None:
    """Look-alike accounts that all give the very last mark, where few do, get a firmer prior."""
    uncommon = test.grades.sum() == 1 and np.median(test.counts / tally.counts) <= 0.4
    if test.belief is None or axis.accounts is None or not uncommon:
        return test.belief
    return Beta(test.belief.extreme, np.maximum(test.belief.moderate, 1.5))


def _allow_for_traffic(
    tally: Tally, axis: Axis, ends: tuple[NDArray, NDArray], groups: Candidates
) -> None:
    """A window is no denser than it is against the item's share of all that came meanwhile."""
    if axis.rows is not None:
        meanwhile = axis.rows[ends[1] + 1] - axis.rows[ends[0]]
        votes = groups["stop"] - groups["start"]
        expected = np.minimum(meanwhile * tally.counts[groups["item"]] / axis.rows[-1], votes)
        groups["density"] = np.minimum(groups["density"], kl_div(votes, expected))


def _weigh_ratings(tally: Tally, prior: Beta, elsewhere: NDArray, groups: Candidates) -> None:
    """The excess of a group's ratings over the item's other ratings."""
    items, votes = groups["item"], groups["stop"] - groups["start"]
    moderate_elsewhere = tally.counts[items] - votes - elsewhere
    belief = Beta(prior.extreme[items] + elsewhere, prior.moderate[items] + moderate_elsewhere)
    groups["excess"] = log_bayes_factor(belief.loosened(DRIFT), groups["extreme"], votes)
    # An item may have an odd shape. If its other votes have it too, the group is nothing new.
    odd = np.flatnonzero((groups["excess"] > ODD_SHAPE) & (groups["extreme"] < tally.counts[items]))
    record = Beta(elsewhere[odd] + PSEUDO_COUNT, moderate_elsewhere[odd] + PSEUDO_COUNT)
    against_record = log_bayes_factor(record.loosened(DRIFT), groups["extreme"][odd], votes[odd])
    groups["excess"][odd] = np.minimum(groups["excess"][odd], against_record + ODD_SHAPE)
    groups["honest"] = (votes - groups["extreme"]) * belief.extreme / belief.moderate


def _weigh_clicks(
    axis: Axis, ends: tuple[NDArray, NDArray], elsewhere: NDArray, groups: Candidates
) -> None:
    """A click has no value to be extreme; the excess is that most such accounts made it."""
    if axis.accounts is None:
        return
    first, last = ends
    accounts = axis.accounts[last + 1] - axis.accounts[first]
    width = axis.right[last] - axis.left[first]
    groups["honest"] = elsewhere * width / np.maximum(1 - width, 1e-9)
    drift = np.where(axis.right[last] > COHORTS.get(axis.name, np.inf), COHORT_DRIFT, DRIFT)
    share = np.clip(-np.expm1(-groups["honest"] / accounts), 0.02, 0.98)
    belief = Beta(share * drift, (1 - share) * drift)
    # The two accounts at the ends of a window clicked by construction.
    excess = log_bayes_factor(belief, groups["extreme"] - 2, accounts - 2)
    groups["excess"] = np.where(groups["extreme"] >= accounts / 4, excess, 0)
    groups["honest"] *= 1 - groups["extreme"] / accounts


def _burstiness(tally: Tally, groups: Candidates) -> NDArray[np.float64]:
    """Minus the log of the share of items with so dense a group that votes as usual."""
    items = groups["item"]
    search_cost = np.log(tally.counts[items])
    # Honest interest varies severalfold, so a large group must be dense, not only significant.
    density = groups["density"] / (1 + (groups["stop"] - groups["start"]) / 20) - search_cost
    densest = np.full(len(tally.items), -np.inf)
    # Whole cohorts click alike when a site shows them the same list, so clicks get more room.
    room = PLAIN_EXCESS if tally.tests[0].belief is not None else COHORT_EXCESS
    usual = groups["excess"] < room
    np.maximum.at(densest, items[usual], density[usual])
    densest[items[groups["excess"] > room + 3]] = -np.inf
    rarity = 1 - np.searchsorted(np.sort(densest), density) / len(densest)
    return np.minimum(density - 1, -np.log(rarity + np.exp(-MOST_BURSTINESS)))
