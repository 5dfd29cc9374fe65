"""Score the catalogue for a batch of users, apply the one last filter, and keep the best.

Two matrix products score everything roughly. Their rounding depends on the batch's shape, so
the few items that survive are scored again one by one: a list never depends on its neighbours.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.model.audience.placement import NO_PLACEMENT, Placement, add_lifts
from truetaste.model.interest.parameters import (
    FOLLOWED,
    Interest,
    Recents,
    add_follows,
    log_odds,
    weigh_rows,
)
from truetaste.model.ranking.top_k import clear, insert, take_best
from truetaste.model.spectral import Matrix
from truetaste.regression._solvers.factorization import dot

PRODUCT_ROWS = 32
"""Users in one matrix product: enough to share the cost of reading the catalogue."""


class Best(NamedTuple):
    """A row a user, best first; short lists are padded with the id -1."""

    ids: NDArray[np.int32]
    scores: Matrix


class Eligible(NamedTuple):
    """What each user of a batch may be shown."""

    masks: NDArray[np.bool_]
    """Distinct filters over the catalogue, a row each."""
    mask_of: NDArray[np.int64]
    candidates: NDArray[np.int32]
    spans: NDArray[np.int64]
    """Where each user's candidates start and end; (-1, -1) means all that they have not seen."""
    lifts: Matrix
    """Terms that are added to the log odds of each item, a row each."""
    lift_of: NDArray[np.int64]
    """-1 for a user who has none."""
    viewers: NDArray[np.int64]
    placement: Placement = NO_PLACEMENT

    @classmethod
    def among(cls, available: NDArray[np.bool_], users: int) -> Self:
        """Every available item that a user has not seen."""
        no_candidates, spans = np.empty(0, np.int32), np.full((users, 2), -1)
        no_lifts = np.empty((0, len(available)), np.float32), np.full(users, -1)
        mask_of, viewers = np.zeros((2, users), np.int64)
        return cls(available[None], mask_of, no_candidates, spans, *no_lifts, viewers)


class Wishes(NamedTuple):
    """Users as vectors: against the table of liking, and against the targets of interest."""

    linear: Matrix
    audience: Matrix
    weights: Matrix
    """Of each row of their history; zeros for a user who is ranked by rating alone."""


def shortlists(
    table: Matrix,
    interest: Interest,
    tastes: Matrix,
    recents: Recents,
    blend: NDArray[np.bool_],
    eligible: Eligible,
    width: int,
) -> Best:
    """The `width` best items of each user.

    `table` has a row an item: its liking vector, whose leading columns after the constant are
    its facts, and then its offset.
    """
    wishes = wish(table, interest, tastes, recents, blend)
    best = Best(np.empty((len(blend), width), np.int32), np.empty((len(blend), width), np.float32))
    unbounded = eligible.spans[:, 0] < 0
    for first in range(0, len(blend), PRODUCT_ROWS):
        users = slice(first, first + PRODUCT_ROWS)
        linear = wishes.linear[users][unbounded[users]] @ table.T
        audience = wishes.audience[users][(unbounded & blend)[users]] @ interest.targets.T
        _fill(table, interest, wishes, recents, blend, eligible, first, linear, audience, best)
    return best


@compiled(fastmath=True)
def wish(
    table: Matrix, interest: Interest, tastes: Matrix, recents: Recents, blend: NDArray[np.bool_]
) -> Wishes:
    """Fold each user's rows into their two vectors."""
    mix, sources = interest.mix, interest.sources
    weights, popularity = weigh_rows(recents, mix.recency, len(table))
    linear = np.ones((len(tastes), table.shape[1]), np.float32)
    audience = np.zeros((len(tastes), interest.targets.shape[1]), np.float32)
    facts = np.empty(len(mix.likeness), np.float32)
    for user in range(len(tastes)):
        facts.fill(0)
        total = 0.0
        for row in range(recents.starts[user], recents.starts[user + 1]):
            weights[row] *= blend[user]
            item, weight = recents.items[row], weights[row]
            if weight:
                total += weight
                for axis in range(sources.shape[1]):
                    audience[user, axis] += weight * sources[item, axis]
                for axis in range(len(facts)):
                    facts[axis] += weight * table[item, 1 + axis]
        for axis in range(sources.shape[1]):
            audience[user, axis] *= mix.shared_audience[axis]
        audience[user, -1] = blend[user] * popularity[user] * mix.popularity
        for axis in range(tastes.shape[1]):
            linear[user, axis] = tastes[user, axis]
        for axis in range(len(facts)):
            unusual = facts[axis] - total * mix.usual_facts[axis]
            linear[user, 1 + axis] += mix.unit * mix.likeness[axis] * unusual
    return Wishes(linear, audience, weights)


@compiled()
def _fill(
    table: Matrix,
    interest: Interest,
    wishes: Wishes,
    recents: Recents,
    blend: NDArray[np.bool_],
    eligible: Eligible,
    first: int,
    linear: Matrix,
    audience: Matrix,
    lists: Best,
) -> None:
    """`linear` and `audience` hold rough scores, a row for each user from `first` who needs it."""
    ids, scores = lists
    follows, survivors = np.empty(len(table), np.float32), np.empty(ids.shape[1], np.int32)
    lifts = np.empty(len(table), np.float32)
    unit, linear_row, audience_row = np.float32(interest.mix.unit), 0, 0
    for user in range(first, min(first + PRODUCT_ROWS, len(blend))):
        rows = slice(recents.starts[user], recents.starts[user + 1])
        mask, best, best_scores = eligible.masks[eligible.mask_of[user]], ids[user], scores[user]
        is_lifted = _write_lifts(eligible, user, blend[user], lifts)
        follows.fill(0)
        add_follows(interest, recents.items[rows], wishes.weights[rows], follows)
        if eligible.spans[user, 0] >= 0:
            pool = eligible.candidates[eligible.spans[user, 0] : eligible.spans[user, 1]]
        else:
            rough, pool = linear[linear_row], survivors
            if blend[user]:
                _add_interest(rough, audience[audience_row], follows, unit)
            if is_lifted:
                for item in range(len(rough)):
                    rough[item] += unit * lifts[item]
            linear_row, audience_row = linear_row + 1, audience_row + blend[user]
            for row in range(rows.start, rows.stop):
                if recents.seen[row] and recents.items[row] < len(rough):
                    rough[recents.items[row]] = -np.inf
            take_best(rough, mask, pool, best_scores)
        clear(best, best_scores)
        for item in pool:
            if item >= 0 and mask[item]:
                affinity = dot(wishes.audience[user], interest.targets[item]) + follows[item]
                score = dot(wishes.linear[user], table[item]) + unit * log_odds(affinity)
                if is_lifted:
                    score += unit * lifts[item]
                insert(best, best_scores, item, score)


@compiled()
def _write_lifts(eligible: Eligible, user: int, is_blend: bool, lifts: Matrix) -> bool:
    """The caller's terms and the audience's, in log odds. False if there are none."""
    row, is_placed = eligible.lift_of[user], is_blend and len(eligible.placement.lifts) > 0
    if row >= 0:
        for item in range(len(lifts)):
            lifts[item] = eligible.lifts[row, item]
    elif is_placed:
        lifts.fill(0)
    if is_placed:
        add_lifts(eligible.placement, eligible.viewers[user], lifts)
    return row >= 0 or is_placed


@compiled()
def _add_interest(scores: Matrix, audience: Matrix, follows: Matrix, unit: np.float32) -> None:
    for item in range(len(scores)):
        scores[item] += unit * log_odds(audience[item] + follows[item])


def contributions(
    table: Matrix,
    interest: Interest,
    items: NDArray[np.int32],
    codes: NDArray[np.int8],
    targets: Sequence[int],
) -> NDArray[np.float64]:
    """For each target, what each of one user's rows adds to its interest, in rating units."""
    mix, chosen = interest.mix, np.asarray(targets, np.int64)
    recents = Recents(np.array([0, len(items)]), items, codes, np.ones(len(items), bool))
    weights, popularity = weigh_rows(recents, mix.recency, len(table))
    rows = np.flatnonzero(weights)
    affinity, likeness = np.zeros((2, len(chosen), len(items)))
    sources = interest.sources[items[rows]] * mix.shared_audience
    affinity[:, rows] = interest.targets[chosen, :-1] @ sources.T * weights[rows]
    for row in rows[items[rows] < len(interest.followers)][-FOLLOWED:]:
        follows = np.zeros(len(table), np.float32)
        add_follows(interest, items[row : row + 1], weights[row : row + 1], follows)
        affinity[:, row] += follows[chosen]
    facts = table[:, 1 : 1 + len(mix.likeness)]
    unusual = (facts[items[rows]] - mix.usual_facts) * mix.likeness
    likeness[:, rows] = (facts[chosen] - mix.usual_facts) @ unusual.T * weights[rows]
    # The logarithm is shared out in proportion.
    total = np.abs(
        affinity.sum(axis=1) + popularity * mix.popularity * interest.targets[chosen, -1]
    )
    share = np.log1p(total) / np.maximum(total, 1e-9)
    return mix.unit * (affinity * share[:, None] + likeness)
