"""The one list pipeline: candidates, scores, the caller's rules, and the last filter."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.model.interest.parameters import Recents
from truetaste.model.model import Model
from truetaste.model.ranking import rules
from truetaste.model.ranking.baskets import with_baskets
from truetaste.model.ranking.candidates import eligible_for, own_items, settle_seen
from truetaste.model.ranking.exploration import explore, shortlist_size
from truetaste.model.ranking.orders import in_order, like
from truetaste.model.ranking.query import Keys, Mask, Page, Query
from truetaste.model.ranking.scorer import Best, shortlists
from truetaste.model.ranking.trial_slots import choose_debut, lead_with_trials, may_debut
from truetaste.model.ranking.turns import share_with_turns
from truetaste.model.spectral import Matrix
from truetaste.model.taste.profile import ProfileBatch, unpack
from truetaste.regression._solvers.factorization import dot

BATCH = 64
"""Queries taken at once: each may need a filter as long as the catalogue."""

SHORT_LIST = 16


def rank(
    model: Model, profiles: Sequence[bytes | None], queries: Sequence[Query], available: Mask
) -> list[Page]:
    """A page for each query. A profile of None, an unknown user, gets the trusted-popular list.

    Items that the model does not have yet are passed over, wherever they are named.
    """
    if len(available) != model.n_items:
        raise ValueError(f"available covers {len(available)} items, the model {model.n_items}")
    rows = [row for row, query in enumerate(queries) if query.pins]
    if not rows:
        return _in_batches(model, profiles, queries, available)
    for_pins = [rules.for_pins(queries[row], available) for row in rows]
    pinned = _in_batches(model, [profiles[row] for row in rows], for_pins, available)
    rest = list(queries)
    for row, page in zip(rows, pinned, strict=True):
        rest[row] = rules.around_pins(queries[row], page)
    pages = _in_batches(model, profiles, rest, available)
    for row, page in zip(rows, pinned, strict=True):
        pages[row] = rules.with_pins(queries[row], pages[row], page)
    return pages


def similar(model: Model, item: int, n: int, available: Mask) -> Page:
    """The items most like this one, for nobody in particular."""
    if item >= model.n_items or n < 1:
        return Page([], [], [], [], [], False)
    return rank(model, [None], [like(item, Query(n))], available)[0]


def _in_batches(
    model: Model, profiles: Sequence[bytes | None], queries: Sequence[Query], available: Mask
) -> list[Page]:
    # A batch works at the depth of its deepest list, so deep lists are kept apart.
    depths, groups = [], defaultdict(list)
    for row, query in enumerate(queries):
        depths.append(
            max(query.n, query.contenders, rules.DIVERSITY_POOL if query.diversity else 0)
        )
        depth = max(depths[-1], SHORT_LIST).bit_length()
        groups[depth, query.order is None, query.basket is None].append(row)
    pages: dict[int, Page] = {}
    for alike in groups.values():
        for first in range(0, len(alike), BATCH):
            rows = alike[first : first + BATCH]
            batch = unpack(model, [profiles[row] for row in rows])
            width = shortlist_size(min(max([depths[row] for row in rows]), model.n_items))
            answers = _rank(model, batch, [queries[row] for row in rows], available, width)
            pages.update(zip(rows, answers, strict=True))
    return [pages[row] for row in range(len(queries))]


def _rank(
    model: Model, batch: ProfileBatch, queries: Sequence[Query], available: Mask, width: int
) -> list[Page]:
    ids, scores = best = _shortlists(model, batch, queries, available, width)
    lengths = np.array([query.n if query.explore and not query.order else 0 for query in queries])
    for row, query in enumerate(queries):
        if query.diversity and query.n:
            rules.diversify(model, query, ids[row], scores[row])
            lengths[row] = 0  # exploring would choose by score again
    longest = min(max([query.n for query in queries]), model.n_items)
    greedy = ids[:, :longest].tolist()
    explored = explore(model.liking, batch.spreads, ids, scores, lengths)
    debuts = _give_debuts(model, batch, queries, available, best, explored)
    ids = ids[:, :longest].copy()
    predicted, counts = _predict(model.table, batch.tastes, ids, model.scale.low, model.scale.high)
    pages = list(
        map(
            Page,
            ids.tolist(),
            scores[:, :longest].tolist(),
            predicted.tolist(),
            explored[:, :longest].tolist(),
            greedy,
            batch.known.tolist(),
        )
    )
    for row, (query, count) in enumerate(zip(queries, counts.tolist(), strict=True)):
        if (length := min(query.n, count)) < longest:
            for column in pages[row].columns:
                del column[length:]
        if query.seen or query.contenders or query.basket is not None or query.boosts is not None:
            pages[row] = _annotated(pages[row], query, own_items(batch, row), best.ids[row])
    for row, debut in debuts.items():
        pages[row] = pages[row]._replace(drawn=[debut])
    if len(model.placement.trial_items):
        lead_with_trials(model, queries, ids, pages)
    return pages


def _give_debuts(
    model: Model,
    batch: ProfileBatch,
    queries: Sequence[Query],
    available: Mask,
    best: Best,
    explored: Mask,
) -> dict[int, tuple[int, float]]:
    """Put a new item last on a few pages, with the score of the place. Returns the draws."""
    debuts = {}
    for row, query in enumerate(queries if len(model.new_items) else ()):
        if may_debut(query):
            page = best.ids[row, : query.n]
            if debut := choose_debut(model, query, page, own_items(batch, row), available):
                page[-1], explored[row, query.n - 1], debuts[row] = debut[0], True, debut
    return debuts


def _shortlists(
    model: Model, batch: ProfileBatch, queries: Sequence[Query], available: Mask, width: int
) -> Best:
    if queries[0].order or any(query.seen for query in queries):
        batch, queries = settle_seen(batch, queries)
    if queries[0].order:
        return in_order(model, queries, available, width)
    recents = Recents(batch.starts, batch.items, batch.codes, batch.beliefs, batch.seen)
    with_basket, interest = recents, model.interest
    # Every query of a batch has a basket, or none has.
    if baskets := [query.basket for query in queries if query.basket is not None]:
        interest = interest._replace(mix=interest.mix._replace(unit=interest.mix.full_unit))
        with_basket = with_baskets(recents, baskets)
    blend = np.array([query.objective == "blend" for query in queries])
    eligible = eligible_for(model, queries, available)
    best = shortlists(model.table, interest, batch.tastes, with_basket, blend, eligible, width)
    if sharing := [row for row in batch.turning.nonzero()[0].tolist() if queries[row].is_open]:
        users = np.array(sharing)
        share_with_turns(model, best, batch.tastes, recents, batch.in_turn, eligible, users)
    return best


def _annotated(page: Page, query: Query, seen: Keys, shortlist: Keys) -> Page:
    """With what the log must know of how the page came about."""
    items = np.array(page.items, np.int32)
    return page._replace(
        personal=page.personal or (query.basket is not None and len(query.basket) > 0),
        promoted=() if query.boosts is None else items[query.boosts[items] > 0].tolist(),
        repeated=items[np.isin(items, seen)].tolist() if query.seen else (),
        contenders=shortlist[shortlist >= 0][: query.contenders].tolist(),
    )


@compiled()
def _predict(
    table: Matrix, tastes: Matrix, ids: NDArray[np.int32], low: float, high: float
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The predicted rating of each listed item, and the length of each list."""
    predicted, counts = np.zeros(ids.shape), np.zeros(len(ids), np.int64)
    for user in range(len(ids)):
        for place in range(ids.shape[1]):
            if ids[user, place] >= 0:
                row = table[ids[user, place]]
                predicted[user, place] = min(max(dot(tastes[user], row) + row[-1], low), high)
                counts[user] += 1
    return predicted, counts
