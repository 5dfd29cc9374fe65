"""Which of the things that a user liked most explain an item's place in their list."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, Reason
from truetaste.model.interest.parameters import (
    LEAST_FOLLOWED,
    RECENT,
    Neighbours,
    Recents,
    weigh_rows,
)
from truetaste.model.model import Model
from truetaste.model.taste.learner import Learner
from truetaste.model.taste.profile import ProfileBatch, unpack

Lifts = NDArray[np.float64]
"""In rating units; a row for each item explained, a column for each of the user's rows."""

LIKED_FROM = 0.65
"""The share of the way up the scale at which a rating says that the user liked the item."""

BESTSELLERS = 100
"""What a row does for these items on average, it does for no item in particular."""


def explain(
    model: Model, history: Feedback, items: Sequence[int], n: int = 3, objective: str = "blend"
) -> list[list[tuple[int, float]]]:
    """For each item, up to `n` (place in `history`, contribution), the largest first.

    A contribution is what a row adds to the item's liking and, under the objective "blend", its
    interest, beyond what it adds to a bestseller's. Only trusted rows of items that the user liked
    appear, each item once, and never the item explained.
    """
    if not len(history) or not len(items):
        return [[] for _ in items]
    learner, user = Learner(model), int(history["user"][0])
    learner.load(history)
    popularity = model.interest.targets[:, -1]
    count = min(BESTSELLERS, len(popularity))
    targets = np.append(items, np.argpartition(-popularity, count - 1)[:count])

    # Only these rows can add anything, however long the history is.
    fit, problem, rated = learner.fit(user)
    recent = np.flatnonzero(learner.labels(user) == Reason.TRUSTED)[-RECENT:]
    places = np.union1d(rated, recent)
    lifts = np.zeros((len(targets), len(places)))

    # The taste is its prior mean plus one term a rating. The user's bias lifts all items alike.
    surprises = problem.precisions * (problem.targets - problem.prior_mean @ problem.columns)
    pulls = (fit.covariance @ problem.columns * surprises)[1:]
    lifts[:, places.searchsorted(rated)] = model.liking.vectors[targets, 1:] @ pulls
    if objective == "blend":
        profile = unpack(model, learner.profiles([user]))
        lifts[:, places.searchsorted(recent)] += _of_interest(model, profile, targets)

    particular = lifts[: len(items)] - lifts[len(items) :].mean(axis=0).clip(0)
    rows = model.scale.interpret(history[places])
    particular *= _is_liked(model, rows) & (rows["item"] != targets[: len(items), None])
    return [_largest(lift, places, rows["item"], n) for lift in particular]


def _of_interest(model: Model, profile: ProfileBatch, targets: NDArray[np.int64]) -> Lifts:
    """What each row with a code adds to the targets' interest, with a turn believed in full."""
    interest, mix, coded = model.interest, model.interest.mix, profile.codes != 0
    beliefs = np.maximum(profile.beliefs, profile.in_turn * profile.turning[0])[coded]
    items, starts = profile.items[coded], np.array([0, coded.sum()])
    recents = Recents(starts, items, profile.codes[coded], beliefs, profile.seen[coded])
    lasting, visit, novelty = weigh_rows(recents, mix.recency, model.n_items)
    items = np.where(items < model.n_items, items, 0)  # such a row has no weight

    wishes = np.outer(lasting, mix.lasting_audience) + np.outer(visit, mix.visit_audience)
    follows = mix.follows * _ties(interest.followers, items, targets)
    follows *= visit * (abs(visit) > LEAST_FOLLOWED)
    affinity = interest.targets[targets, :-1] @ (interest.sources[items] * wishes).T + follows
    affinity += mix.companions * _ties(interest.companions, items, targets) * lasting
    popularity = (mix.lasting_popularity + novelty) * mix.popularity * interest.targets[targets, -1]
    facts = model.table[:, 1 : 1 + len(mix.likeness)]
    unusual = (facts[items] - mix.usual_facts) * mix.likeness
    likeness = (facts[targets] - mix.usual_facts) @ unusual.T * visit
    return mix.unit * (
        mix.affinity_power * _shares_of_logarithm(affinity, popularity)
        + mix.follows_power * _shares_of_logarithm(follows, 0.0)
        + likeness
    )


def _ties(neighbours: Neighbours, items: NDArray[np.int32], targets: NDArray[np.int64]) -> Lifts:
    distinct, target = np.unique(targets, return_inverse=True)
    ties, rows = (
        np.zeros((len(distinct), len(items))),
        np.flatnonzero(items < len(neighbours.items)),
    )
    others, strengths = neighbours.items[items[rows]], neighbours.strengths[items[rows]]
    row, place = np.nonzero(np.isin(others, distinct) & (strengths > 0))
    ties[distinct.searchsorted(others[row, place]), rows[row]] = strengths[row, place]
    return ties[target]


def _shares_of_logarithm(terms: Lifts, rest: NDArray | float) -> Lifts:
    total = np.maximum(abs(terms.sum(axis=1) + rest), 1e-9)
    return terms * (np.log1p(total) / total)[:, None]


def _is_liked(model: Model, rows: Feedback) -> NDArray[np.bool_]:
    """A click on an item that they went on to rate poorly, or to dislike, is no liking."""
    low, high, ratings = model.scale.low, model.scale.high, rows["value"][rows["kind"] == RATING]
    if not model.scale.known and ((ratings < low) | (ratings > high)).any():
        low, high = np.quantile(ratings, [0.05, 0.95])
    least = low + LIKED_FROM * (high - low)
    approves = np.where(rows["kind"] == RATING, rows["value"] >= least, rows["value"] > 0)
    return ~np.isin(rows["item"], rows["item"][~approves])


def _largest(lifts: Lifts, places: NDArray, items: NDArray, n: int) -> list[tuple[int, float]]:
    order = np.flatnonzero(lifts > 0)
    order = order[np.argsort(-lifts[order])]
    firsts = np.sort(np.unique(items[order], return_index=True)[1])
    return [(int(places[at]), float(lifts[at])) for at in order[firsts[:n]]]
