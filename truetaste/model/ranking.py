"""Lists of items: score the catalogue, apply the one last filter, keep the best."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from truetaste.model.exploration import explore, shortlist_size
from truetaste.model.interest import Interest, fold_in
from truetaste.model.model import Model
from truetaste.model.profile import Batch, unpack
from truetaste.model.selection import take_best
from truetaste.model.spectral import Matrix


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
    rng: np.random.Generator | None = None,
) -> list[Page]:
    """A page for each query. A profile of None, an unknown user, gets the trusted-popular list."""
    batch = unpack(model, profiles)
    scores = eligible_scores(model, batch, queries, available)
    width = max(shortlist_size(query.n) for query in queries)
    ids, best = (
        np.empty((len(queries), width), np.int32),
        np.empty((len(queries), width), np.float32),
    )
    for row in range(len(queries)):
        take_best(scores[row], ids[row], best[row])
    greedy, counts = ids.tolist(), (ids >= 0).sum(axis=1).tolist()
    lengths = np.array([query.n * query.explore for query in queries])
    explored = explore(model.liking, batch.spreads, ids, best, lengths)
    predicted = _predict(model, batch.tastes, ids)
    columns = zip(
        ids.tolist(), best.tolist(), predicted.tolist(), explored.tolist(), greedy, strict=True
    )
    return [
        Page(*(column[: min(query.n, count)] for column in row), personal)
        for query, count, row, personal in zip(
            queries, counts, columns, batch.known.tolist(), strict=True
        )
    ]


def similar(model: Model, item: int, n: int, available: NDArray[np.bool_]) -> Page:
    """The items most like this one."""
    scores = model.interest.targets @ model.interest.targets[item]
    _filter(scores, Query(exclude=np.array([item], np.int32)), available)
    ids, best = np.empty(n, np.int32), np.empty(n, np.float32)
    take_best(scores, ids, best)
    best, ids = best[ids >= 0], ids[ids >= 0]
    predicted = _predict(model, model.liking.prior_mean[None], ids[None])[0]
    items = ids.tolist()
    return Page(items, best.tolist(), predicted.tolist(), [False] * len(ids), items, False)


def eligible_scores(
    model: Model, batch: Batch, queries: Sequence[Query], available: NDArray[np.bool_]
) -> Matrix:
    """Each query's score for every item; minus infinity where the item may not be listed."""
    blend = np.array([query.objective == "blend" for query in queries])
    wishes = _wishes(model.interest, batch.tastes, batch.starts, batch.items, batch.codes, blend)
    scores = np.full((len(queries), model.n_items), -np.inf, np.float32)
    for row, query in enumerate(queries):
        if query.candidates is None:
            scores[row] = model.table @ wishes[row]
            rows = slice(batch.starts[row], batch.starts[row + 1])
            seen = batch.items[rows][batch.seen[rows]]
            scores[row, seen[seen < model.n_items]] = -np.inf
        else:
            scores[row, query.candidates] = model.table[query.candidates] @ wishes[row]
        _filter(scores[row], query, available)
    return scores


def _filter(scores: Matrix, query: Query, available: NDArray[np.bool_]) -> None:
    scores[~available] = -np.inf
    if query.allowed is not None:
        scores[~query.allowed] = -np.inf
    if query.exclude is not None:
        scores[query.exclude] = -np.inf


def _predict(model: Model, tastes: NDArray, ids: NDArray[np.int32]) -> NDArray:
    if not model.n_items:
        return np.zeros(ids.shape)
    ratings = (model.liking.vectors[ids] @ tastes[:, :, None])[:, :, 0] + model.liking.offsets[ids]
    return ratings.astype(float).clip(model.scale.low, model.scale.high)


@njit(cache=True, nogil=True)
def _wishes(
    interest: Interest,
    tastes: Matrix,
    starts: NDArray,
    items: NDArray,
    codes: NDArray,
    blend: NDArray,
) -> Matrix:
    width = tastes.shape[1]
    wishes = np.zeros((len(tastes), width + interest.targets.shape[1] + 2), np.float32)
    for user in range(len(tastes)):
        for axis in range(width):
            wishes[user, axis] = tastes[user, axis]
        wishes[user, width], wishes[user, -1] = 1, blend[user]
        if blend[user]:
            rows = slice(starts[user], starts[user + 1])
            fold_in(interest, items[rows], codes[rows], wishes[user, width + 1 : -1])
    return wishes
