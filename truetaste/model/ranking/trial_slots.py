"""The places of a page that go to items on trial: a rise that is being tested, and a new item."""

from collections.abc import Sequence

import numpy as np

from truetaste.model.audience.placement import find_trials
from truetaste.model.model import Model
from truetaste.model.ranking.orders import TRAITS_SHARE
from truetaste.model.ranking.query import Keys, Mask, Page, Query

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
    is_free = query.mask(available).copy()
    is_free[page] = is_free[seen[seen < len(is_free)]] = False
    if not len(new := model.new_items[is_free[model.new_items]]):
        return None
    traits = model.interest.traits
    own = seen[seen < len(traits)][-OWN_ITEMS:]
    own = own if len(own) else page
    audience = model.interest.from_traits @ model.interest.sources[own].sum(axis=0)
    liked = (1 - TRAITS_SHARE) * audience + TRAITS_SHARE * traits[own].sum(axis=0)
    likeness, usual = traits[new] @ liked, np.sort(traits[:: 1 + len(traits) // YARDSTICKS] @ liked)
    low, high = usual[len(usual) // 4], usual[-1]
    fits = (((likeness - low + 1e-6) / (high - low + 1e-6)).clip(0, 1) ** 6).clip(LEAST_FIT)
    # The latest first, or a back catalogue that nobody wants would crowd out today's arrivals.
    claims = fits / np.arange(len(new), 0, -1)
    chances = DEBUT_SHARE * claims / max(claims.sum(), 1)
    drawn = np.searchsorted(chances.cumsum(), query.lot)
    return (int(new[drawn]), float(chances[drawn])) if drawn < len(new) else None
