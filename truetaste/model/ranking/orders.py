"""Lists in an order that is the same for everyone: similar, trending and latest items."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from truetaste.model.model import Model
from truetaste.model.ranking.query import Keys, Mask, Query
from truetaste.model.ranking.scorer import Best

TRAITS_SHARE = 0.3
"""How much of the similarity of two items comes from their facts, and not their audiences."""

SIMILARITY_PER_LOG_ODDS = 0.1
"""What a boost is worth among similarities: a factor of 2 adds 0.07."""

HOUR = 3_600


def similarity(model: Model, item: int, others: Keys | slice = slice(None)) -> NDArray[np.float32]:
    """How like this item the others are, in audience and in facts. At most 1."""
    sources, traits = model.interest.sources, model.interest.traits
    audience, facts = sources[others] @ sources[item], traits[others] @ traits[item]
    return (1 - TRAITS_SHARE) * audience + TRAITS_SHARE * facts


def like(item: int, query: Query) -> Query:
    """The query, for items like this one."""
    boosts = None if query.boosts is None else query.boosts * np.float32(SIMILARITY_PER_LOG_ODDS)
    return query.without([item])._replace(order=partial(similarity, item=item), boosts=boosts)


def trending(model: Model, window: float, now: float) -> NDArray[np.float64]:
    return model.rises(*model.habits.trends.periods(window, now))


def latest(model: Model, published_at: NDArray[np.float64], now: float) -> NDArray[np.float64]:
    """Minus the logarithm of the age, so a boost divides it. What is yet to come is left out."""
    hours = (now - published_at[: model.n_items]) / HOUR
    return np.where(hours < 0, -np.inf, -np.log1p(np.abs(hours)))


def in_order(model: Model, queries: Sequence[Query], available: Mask, width: int) -> Best:
    """The `width` best items of each query, by its own `order`."""
    shape = len(queries), width
    best = Best(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32))
    for row, query in enumerate(queries):
        assert query.order
        scores = query.order(model) if query.boosts is None else query.order(model) + query.boosts
        eligible = query.mask(available) & (scores > -np.inf)
        if query.candidates is not None:
            eligible &= np.isin(np.arange(len(eligible)), query.candidates)
        keys = np.flatnonzero(eligible)
        if len(keys) > width:
            keys = keys[(theirs := scores[keys]) >= np.partition(theirs, -width)[-width]]
        keys = keys[np.argsort(-scores[keys], kind="stable")[:width]]
        best.ids[row, : len(keys)], best.scores[row, : len(keys)] = keys, scores[keys]
    return best
