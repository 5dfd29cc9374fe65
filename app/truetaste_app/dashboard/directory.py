"""Ways to a user or an item: by search, or from the latest lists served."""

from collections import Counter
from itertools import islice
from typing import Any

from truetaste.model.taste.profile import read_profile
from truetaste.store.telemetry import inspection
from truetaste_app.dashboard.previews import named
from truetaste_app.service.service import Service

LISTS_READ = 300
SHOWN = 25


def search(service: Service, text: str) -> dict[str, Any]:
    """Users by the start of their id; items by any part of their id or title."""
    with service.database.read() as connection:
        user_ids = inspection.users_starting_with(connection, text, SHOWN)
    catalogue, wanted = service.model_cache.catalogue, text.casefold()
    exact = [catalogue.keys[text]] if text in catalogue.keys else []
    partial = (
        key
        for key, (item_id, facts) in enumerate(zip(catalogue.ids, catalogue.facts, strict=False))
        if item_id != text and wanted in f"{item_id}\0{facts.title or ''}".casefold()
    )
    keys = [key for key in [*exact, *islice(partial, SHOWN)] if key not in catalogue.deleted]
    return {"user_ids": user_ids, "items": [_listing(service, key) for key in keys]}


def recent_users(service: Service) -> list[dict[str, Any]]:
    """Known users who were lately served a list, those with most distrusted feedback first."""
    with service.database.read() as connection:
        lists = inspection.latest_lists(connection, LISTS_READ)
    user_ids = sorted({logged.user_id for logged in lists})
    found = service.profiles.fetch(user_ids)
    profiles = [
        (user_id, read_profile(snapshot.model, data))
        for user_id, (snapshot, _, data) in zip(user_ids, found, strict=True)
        if data
    ]
    profiles.sort(key=lambda pair: -pair[1].distrusted)
    return [
        {"user_id": user_id}
        | {name: getattr(profile, name) for name in ("ratings", "events", "distrusted", "trust")}
        for user_id, profile in profiles[:SHOWN]
    ]


def recent_items(service: Service) -> dict[str, Any]:
    """The items that the latest lists held most often."""
    with service.database.read() as connection:
        lists = inspection.latest_lists(connection, LISTS_READ)
    service.model_cache.sync_catalogue()
    listed = Counter(item for logged in lists for item in logged.detail.items)
    return {
        "lists": len(lists),
        "items": [_listing(service, key) | {"lists": n} for key, n in listed.most_common(SHOWN)],
    }


def _listing(service: Service, key: int) -> dict[str, Any]:
    return named(service, key) | {"tags": service.model_cache.catalogue.facts[key].tags[:5]}
