"""Lists made only to be looked at. They are not logged, so they count towards nothing."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truetaste.model.model import Model
from truetaste.model.ranking.ranker import Page, Query, rank
from truetaste_app.service.service import Service

BATCH_SIZE = 32
"""Ranking holds a score for every item and user of a batch."""
TAGS_NAMED = 5


def preview(
    service: Service,
    model: Model,
    available: NDArray[np.bool_],
    user_ids: Iterable[str],
    query: Query,
) -> list[Page]:
    """The page that `model` would give each user now."""
    snapshot = service.model_cache.snapshot._replace(model=model, available=available)
    profiles = [found.profile for found in service.profiles.solve(snapshot, list(user_ids))]
    batches = [profiles[at : at + BATCH_SIZE] for at in range(0, len(profiles), BATCH_SIZE)]
    return [
        page for batch in batches for page in rank(model, batch, [query] * len(batch), available)
    ]


def named(service: Service, item: int) -> dict[str, Any]:
    catalogue = service.model_cache.catalogue
    return {
        "item_id": catalogue.ids[item],
        "title": catalogue.facts[item].title,
        "deleted": item in catalogue.deleted,
    }


def listed(service: Service, item: int) -> dict[str, Any]:
    """An item as a row of a table."""
    return named(service, item) | {
        "tags": service.model_cache.catalogue.facts[item].tags[:TAGS_NAMED]
    }
