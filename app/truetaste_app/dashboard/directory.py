"""Ways to a user or an item: by search, or from the latest lists served."""

from collections import Counter
from typing import Any

from truetaste.model.taste.profile import read_profile
from truetaste.store.telemetry import inspection
from truetaste_app.dashboard.previews import listed
from truetaste_app.service.service import Service

LISTS_READ = 300
SHOWN = 25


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
    tally = Counter(item for logged in lists for item in logged.detail.items)
    return {
        "lists": len(lists),
        "items": [listed(service, key) | {"lists": n} for key, n in tally.most_common(SHOWN)],
    }
