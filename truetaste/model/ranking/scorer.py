"""Score the catalogue for a batch of users, apply the one last filter, and keep the best.

Two matrix products score everything roughly. Their rounding depends on the batch's shape, so
the few items that survive are scored again one by one: a list never depends on its neighbours.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.model.audience.placement import NO_PLACEMENT, Placement, add_lifts
from truetaste.model.interest.parameters import (
    LEAST_FOLLOWED,
    Interest,
    Mix,
    Recents,
    add_neighbours,
    log_odds,
    weigh_rows,
)
from truetaste.model.ranking.top_k import clear, insert, take_best
from truetaste.model.spectral import Matrix
from truetaste.regression._solvers.factorization import dot

PRODUCT_ROWS = 32
"""Users in one matrix product: enough to share the cost of reading the catalogue."""

Factors = tuple[np.float32, np.float32, np.float32, np.float32]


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
    lasting: Matrix
    visit: Matrix
    """The weights of each row of their history."""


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
    lasting, visit, novelty = weigh_rows(recents, mix.recency, len(table))
    linear = np.ones((len(tastes), table.shape[1]), np.float32)
    audience = np.zeros((len(tastes), interest.targets.shape[1]), np.float32)
    facts = np.empty(len(mix.likeness), np.float32)
    wide, near = np.empty(sources.shape[1], np.float32), np.empty(sources.shape[1], np.float32)
    for user in range(len(tastes)):
        for sums in facts, wide, near:
            sums.fill(0)
        total = 0.0
        for row in range(recents.starts[user], recents.starts[user + 1]):
            item, weight, lasting_weight = recents.items[row], visit[row], lasting[row]
            if weight and blend[user]:
                total += weight
                for axis in range(sources.shape[1]):
                    wide[axis] += lasting_weight * sources[item, axis]
                    near[axis] += weight * sources[item, axis]
                for axis in range(len(facts)):
                    facts[axis] += weight * table[item, 1 + axis]
        for axis in range(sources.shape[1]):
            audience[user, axis] = (
                wide[axis] * mix.lasting_audience[axis] + near[axis] * mix.visit_audience[axis]
            )
        # The first audience is everybody: to dislike an item is not to want the obscure.
        audience[user, 0] = max(audience[user, 0], 0)
        audience[user, -1] = (mix.lasting_popularity + novelty[user]) * mix.popularity
        for axis in range(tastes.shape[1]):
            linear[user, axis] = tastes[user, axis]
        for axis in range(len(facts)):
            unusual = facts[axis] - total * mix.usual_facts[axis]
            linear[user, 1 + axis] += mix.unit * mix.likeness[axis] * unusual
    return Wishes(linear, audience, lasting, visit)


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
    ties, survivors = np.empty((2, len(table)), np.float32), np.empty(ids.shape[1], np.int32)
    lifts = np.empty(len(table), np.float32)
    unit, linear_row, audience_row = np.float32(interest.mix.full_unit), 0, 0
    factors = _factors(interest.mix)
    for user in range(first, min(first + PRODUCT_ROWS, len(blend))):
        rows = slice(recents.starts[user], recents.starts[user + 1])
        mask, best, best_scores = eligible.masks[eligible.mask_of[user]], ids[user], scores[user]
        is_lifted = _write_lifts(eligible, user, blend[user], lifts)
        if blend[user]:
            _tie_up(interest, recents.items[rows], wishes.lasting[rows], wishes.visit[rows], ties)
        if eligible.spans[user, 0] >= 0:
            pool = eligible.candidates[eligible.spans[user, 0] : eligible.spans[user, 1]]
        else:
            rough, pool = linear[linear_row], survivors
            if blend[user]:
                _add_interest(rough, interest.mix, audience[audience_row], ties)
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
                score = dot(wishes.linear[user], table[item])
                if blend[user]:
                    shared = dot(wishes.audience[user], interest.targets[item])
                    score += _interest(factors, shared, ties[0, item], ties[1, item])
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
def _tie_up(
    interest: Interest, items: NDArray, lasting: Matrix, visit: Matrix, ties: Matrix
) -> None:
    """Fill the two rows of `ties` with one user's companions and followers."""
    ties.fill(0)
    add_neighbours(interest.companions, items, lasting, 0.0, ties[0])
    if interest.mix.follows:
        add_neighbours(interest.followers, items, visit, LEAST_FOLLOWED, ties[1])


@compiled()
def _add_interest(scores: Matrix, mix: Mix, audience: Matrix, ties: Matrix) -> None:
    companions, follows, factors = ties[0], ties[1], _factors(mix)
    for item in range(len(scores)):
        scores[item] += _interest(factors, audience[item], companions[item], follows[item])


@compiled(inline="always")
def _factors(mix: Mix) -> Factors:
    return (
        np.float32(mix.companions),
        np.float32(mix.follows),
        np.float32(mix.unit * mix.affinity_power),
        np.float32(mix.unit * mix.follows_power),
    )


@compiled(inline="always")
def _interest(factors: Factors, audience: Any, companions: Any, follows: Any) -> np.floating:
    of_companions, of_follows, affinity_unit, follows_unit = factors
    affinity = audience + of_companions * companions + of_follows * follows
    return affinity_unit * log_odds(affinity) + follows_unit * log_odds(of_follows * follows)
