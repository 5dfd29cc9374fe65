"""The places of a page that go to items on trial: a rise that is being tested, and a new item."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, routine
from truetaste.model.audience.placement import find_trials
from truetaste.model.model import Model
from truetaste.model.ranking.orders import TRAITS_SHARE
from truetaste.model.ranking.query import Keys, Mask, Page, Query
from truetaste.model.ranking.top_k import clear, insert
from truetaste.model.spectral import Matrix
from truetaste.regression._solvers.factorization import dot

DEBUT_SHARE = 0.15
"""Of the lists of those whom a new item suits best, the share whose last place it gets."""

LEAST_FIT = 0.02
"""So that an item unlike any other is still shown."""

SHORTEST_PAGE, OWN_ITEMS = 4, 32
YARDSTICKS = 64
"""Items, spread over the catalogue, against which a new one's likeness is measured."""


def lead_with_trials(model: Model, queries: Sequence[Query], ids: Keys, pages: list[Page]) -> None:
    """Note each draw, and move a page's best item on trial to where it is judged soonest."""
    chances = find_trials(model.placement, np.array([query.viewer for query in queries]), ids)
    for row in np.flatnonzero(chances.any(axis=1)).tolist():
        page, query = pages[row], queries[row]
        places = np.flatnonzero(chances[row, : len(page.items)]).tolist()
        if not places or query.order or query.objective != "blend":
            continue
        pages[row] = page._replace(
            drawn=[*page.drawn, *((page.items[at], chances.item(row, at)) for at in places)]
        )
        if query.explore and places[0]:
            page.explored[places[0]] = True
            for column in page.items, page.scores, page.predicted, page.explored:
                column.insert(0, column.pop(places[0]))  # type: ignore[arg-type]


def may_debut(query: Query) -> bool:
    return (
        query.lot < DEBUT_SHARE
        and query.explore
        and query.n >= SHORTEST_PAGE
        and query.objective == "blend"
        and not (query.order or query.candidates is not None or query.seen == "only")
    )


def choose_debut(
    model: Model, query: Query, page: Keys, seen: Keys, available: Mask
) -> tuple[int, float] | None:
    """The new item that the lot draws, if any, and its chance. Likely ones suit the user."""
    if len(page) < query.n or page[-1] < 0:
        return None
    interest = model.interest
    spaces = interest.traits, interest.sources, interest.from_traits
    item, chance = _draw(*spaces, model.new_items, query.mask(available), page, seen, query.lot)
    return (item, chance) if item >= 0 else None


@kernel
def _draw(
    traits: Matrix,
    sources: Matrix,
    from_traits: Matrix,
    new_items: NDArray[np.int64],
    allowed: Mask,
    page: Keys,
    seen: Keys,
    lot: float,
) -> tuple[int, float]:
    known = seen[seen < len(traits)]
    liked = _liked_traits(traits, sources, from_traits, known[-OWN_ITEMS:] if len(known) else page)
    low, high = _usual_likeness(traits, liked)
    is_free = allowed.copy()
    for taken in page, known:
        for item in taken:
            is_free[item] = False
    # The latest first, or a back catalogue that nobody wants would crowd out today's arrivals.
    claims, later, total = np.zeros(len(new_items)), 0, 0.0
    for at in range(len(new_items) - 1, -1, -1):
        if is_free[new_items[at]]:
            fit = (dot(traits[new_items[at]], liked) - low + 1e-6) / (high - low + 1e-6)
            later += 1
            claims[at] = max(min(max(fit, 0.0), 1.0) ** 6, LEAST_FIT) / later
            total += claims[at]
    for at, claim in enumerate(claims):
        chance = DEBUT_SHARE * claim / max(total, 1.0)
        if lot < chance:
            return new_items[at], chance
        lot -= chance
    return -1, 0.0


@routine
def _liked_traits(traits: Matrix, sources: Matrix, from_traits: Matrix, own: Keys) -> Matrix:
    """Those of the user's own items, and those that draw the same audience."""
    liked, audience = np.zeros(traits.shape[1], np.float32), np.zeros(sources.shape[1], np.float32)
    for item in own:
        for axis in range(len(audience)):
            audience[axis] += sources[item, axis]
        for axis in range(len(liked)):
            liked[axis] += TRAITS_SHARE * traits[item, axis]
    for axis in range(len(liked)):
        liked[axis] += (1 - TRAITS_SHARE) * dot(from_traits[axis], audience)
    return liked


@routine
def _usual_likeness(traits: Matrix, liked: Matrix) -> tuple[float, float]:
    """The lower quartile of the yardsticks, and the highest."""
    yardsticks = range(0, len(traits), 1 + len(traits) // YARDSTICKS)
    items, falling = np.empty(len(yardsticks), np.int32), np.empty(len(yardsticks), np.float32)
    clear(items, falling)
    for item in yardsticks:
        insert(items, falling, item, dot(traits[item], liked))
    return falling[-1 - len(falling) // 4], falling[0]
