"""The caller's rules that rearrange a page: diversity and pins."""

import numpy as np
from numpy.typing import NDArray

from truetaste.model.model import Model
from truetaste.model.ranking.orders import similarity
from truetaste.model.ranking.query import Keys, Mask, Page, Query

DIVERSIFIED_PLACES, DIVERSITY_POOL = 100, 300
"""So many leading places are chosen for variety, from so many of the best items."""
LEAST_RELEVANCE = 0.1
"""The weight that the score keeps at a diversity of 1."""


def diversify(model: Model, query: Query, ids: Keys, scores: NDArray[np.float32]) -> None:
    """Reorder a shortlist in place, by maximal marginal relevance (Carbonell and Goldstein, 1998).

    Each place goes to the item whose score, less its similarity to any above it, is highest.
    """
    pool = ids[:DIVERSITY_POOL][ids[:DIVERSITY_POOL] >= 0]
    if len(pool) < 3:
        return
    relevance = scores[: len(pool)] - scores[len(pool) - 1]
    weight = query.diversity * (1 - LEAST_RELEVANCE)
    merit = (1 - weight) * relevance / max(relevance[0], 1e-12)
    redundancy, chosen = np.zeros(len(pool)), []
    for _ in range(min(query.n, DIVERSIFIED_PLACES, len(pool))):
        chosen.append(best := int(np.argmax(merit - weight * redundancy)))
        merit[best] = -np.inf
        redundancy = np.maximum(redundancy, similarity(model, pool[best], pool))
    order = np.concatenate([chosen, np.flatnonzero(merit > -np.inf)])
    ids[: len(pool)], scores[: len(pool)] = ids[order], scores[order]


def for_pins(query: Query, available: Mask) -> Query:
    """The query that scores those pinned items which belong on this page and pass its filters."""
    keys = np.array([key for place, key in query.pins if place < query.n], np.int32)
    if query.candidates is not None:
        keys = keys[np.isin(keys, query.candidates)]
    plainly = query._replace(explore=False, seen="include", diversity=0.0, contenders=0)
    return plainly._replace(n=max(len(keys), 1), candidates=keys[keys < len(available)], pins=())


def around_pins(query: Query, pinned: Page) -> Query:
    """The query that fills the other places."""
    rest = query.without([key for _, key in query.pins])
    return rest._replace(n=query.n - len(pinned.items), pins=())


def with_pins(query: Query, rest: Page, pinned: Page) -> Page:
    """Where the list is too short for a pin's place, the item ends it."""
    for place, key in sorted(query.pins):
        if key in pinned.items:
            at = pinned.items.index(key)
            for column, theirs in zip(rest.columns, pinned.columns, strict=True):
                column.insert(place, theirs[at])
    return rest._replace(promoted=[*rest.promoted, *pinned.items])
