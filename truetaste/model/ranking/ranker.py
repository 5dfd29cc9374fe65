"""Lists of items for users, and items like a given one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.model.interest.parameters import Recents
from truetaste.model.model import Model
from truetaste.model.ranking.exploration import explore, shortlist_size
from truetaste.model.ranking.scorer import Eligible, shortlists
from truetaste.model.ranking.top_k import take_best
from truetaste.model.spectral import Matrix
from truetaste.model.taste.profile import ProfileBatch, unpack
from truetaste.regression._solvers.factorization import dot

BATCH = 64
"""Queries taken at once: each may need a filter as long as the catalogue."""

SHORT_LIST = 16

TRAITS_SHARE = 0.3
"""How much of the similarity of two items comes from their facts, and not their audiences."""


class Query(NamedTuple):
    n: int = 10
    objective: Literal["blend", "rating"] = "blend"
    explore: bool = True
    candidates: NDArray[np.int32] | None = None
    """Rank only these, rated before or not."""
    allowed: NDArray[np.bool_] | None = None
    """A filter over the catalogue."""
    exclude: NDArray[np.int32] | None = None


class Page(NamedTuple):
    items: list[int]
    scores: list[float]
    predicted: list[float]
    explored: list[bool]
    greedy: list[int]
    """The list as it would be without exploration."""
    personal: bool


def rank(
    model: Model,
    profiles: Sequence[bytes | None],
    queries: Sequence[Query],
    available: NDArray[np.bool_],
) -> list[Page]:
    """A page for each query. A profile of None, an unknown user, gets the trusted-popular list.

    Items that the model does not have yet are passed over, wherever they are named.
    """
    if len(available) != model.n_items:
        raise ValueError(f"available covers {len(available)} items, the model {model.n_items}")
    # A batch works at the length of its longest list, so long lists are kept apart.
    by_length = defaultdict(list)
    for row, query in enumerate(queries):
        by_length[max(query.n, SHORT_LIST).bit_length()].append(row)
    pages: dict[int, Page] = {}
    for alike in by_length.values():
        for first in range(0, len(alike), BATCH):
            rows = alike[first : first + BATCH]
            batch = unpack(model, [profiles[row] for row in rows])
            answers = _rank(model, batch, [queries[row] for row in rows], available)
            pages.update(zip(rows, answers, strict=True))
    return [pages[row] for row in range(len(queries))]


def similar(model: Model, item: int, n: int, available: NDArray[np.bool_]) -> Page:
    """The items most like this one in audience and in facts, with scores of at most 1."""
    if item >= model.n_items or n < 1:
        return Page([], [], [], [], [], False)
    sources, traits = model.interest.sources, model.interest.traits
    scores = (1 - TRAITS_SHARE) * (sources @ sources[item]) + TRAITS_SHARE * (traits @ traits[item])
    ids, best = np.empty((1, n), np.int32), np.empty(n, np.float32)
    take_best(scores, _mask(Query(exclude=np.array([item])), available), ids[0], best)
    taste = model.liking.prior_mean[None].astype(np.float32)
    predicted, (count,) = _predict(model.table, taste, ids, model.scale.low, model.scale.high)
    items = ids[0, :count].tolist()
    return Page(
        items, best[:count].tolist(), predicted[0, :count].tolist(), [False] * count, items, False
    )


def _rank(
    model: Model, batch: ProfileBatch, queries: Sequence[Query], available: NDArray[np.bool_]
) -> list[Page]:
    recents = Recents(batch.starts, batch.items, batch.codes, batch.seen)
    blend = np.array([query.objective == "blend" for query in queries])
    longest = min(max([query.n for query in queries]), model.n_items)
    eligible = _eligible(queries, available)
    ids, scores = shortlists(
        model.table, model.interest, batch.tastes, recents, blend, eligible, shortlist_size(longest)
    )
    greedy = ids[:, :longest].tolist()
    lengths = np.array([query.n if query.explore else 0 for query in queries])
    explored = explore(model.liking, batch.spreads, ids, scores, lengths)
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
    for page, query, count in zip(pages, queries, counts.tolist(), strict=True):
        if (length := min(query.n, count)) < longest:
            for column in page[:-1]:
                del column[length:]
    return pages


def _eligible(queries: Sequence[Query], available: NDArray[np.bool_]) -> Eligible:
    eligible = Eligible.among(available, len(queries))
    masks, candidates, end = [available], [eligible.candidates], 0
    for row, query in enumerate(queries):
        if query.allowed is not None or query.exclude is not None:
            eligible.mask_of[row] = len(masks)
            masks.append(_mask(query, available))
        if query.candidates is not None:
            candidates.append(np.unique(query.candidates[query.candidates < len(available)]))
            eligible.spans[row] = end, (end := end + len(candidates[-1]))
    return eligible._replace(
        masks=np.array(masks), candidates=np.concatenate(candidates, dtype=np.int32)
    )


def _mask(query: Query, available: NDArray[np.bool_]) -> NDArray[np.bool_]:
    mask = available.copy() if query.allowed is None else available & query.allowed
    if query.exclude is not None and len(query.exclude):
        mask[query.exclude[query.exclude < len(mask)]] = False
    return mask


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
