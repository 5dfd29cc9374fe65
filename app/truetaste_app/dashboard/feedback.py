"""What a user's view and an item's both show: feedback with its labels, and incidents."""

from typing import Any

from truetaste.feedback import Reason
from truetaste.store.feedback.entries import UNTIMED_MICROSECONDS
from truetaste.store.telemetry import browsing, incident_index
from truetaste.store.telemetry.browsing import Owner, Which
from truetaste_app.dashboard import queue
from truetaste_app.dashboard.paging import paged
from truetaste_app.dashboard.previews import named
from truetaste_app.routes.feedback import EXPLANATIONS
from truetaste_app.service.service import Service


def record_of(service: Service, owner: Owner, key: int, which: Which, page: int) -> dict[str, Any]:
    with service.database.read() as connection:
        tally = browsing.tallies(connection, owner, [key])[key]
        ids = incident_index.naming(connection, "users" if owner == "user_key" else "items", key)
    return {
        "tally": tally,
        "feedback": paged(tally[which], page, lambda part: rows(service, owner, key, which, part)),
        "incidents": queue.page_of(service, ids, 1),
    }


def rows(service: Service, owner: Owner, key: int, which: Which, part: slice) -> list[dict]:
    """Newest first."""
    with service.database.read() as connection:
        found = browsing.newest_feedback(connection, owner, key, which, part)
    service.model_cache.sync_catalogue()  # after the rows, to have every item that they name
    return [
        named(service, row.item_key)
        | {
            "user_id": row.user_id,
            "rating": None if row.type else row.rating,
            "type": row.type,
            "repeats": row._mapping["count"],
            "time": None if row.time == UNTIMED_MICROSECONDS else row.time / 1e6,
            "reason": Reason(row.reason).name.lower() if row.reason else None,
            "explanation": EXPLANATIONS.get(row.reason),
        }
        for row in found
    ]
