"""Everything that is held about one user, as for a request under privacy law."""

from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from truetaste.errors import NotFound
from truetaste.store import incident_accounts, items
from truetaste.store.feedback import listing, users
from truetaste.store.sql.time_ids import time_of
from truetaste.store.telemetry import served_lists
from truetaste_app.http.errors import documented
from truetaste_app.http.parsing import PathId, Running, SuffixRoute
from truetaste_app.routes.feedback import StoredEvent, StoredRating, describe
from truetaste_app.routes.users import User, get_user

router = APIRouter(prefix="/v1/users", tags=["users"], route_class=SuffixRoute)

ALL = 2**31


class Deletion(BaseModel):
    item_id: str
    type: str | None = Field(description="Null for a rating.")
    timestamp: datetime


class LoggedList(BaseModel):
    recommendation_id: str
    served_at: datetime
    item_ids: list[str]


class UserExport(BaseModel):
    user_id: str
    user: User | None = Field(description="Null for a visitor who has only been served lists.")
    ratings: list[StoredRating]
    events: list[StoredEvent]
    deletions: list[Deletion] = Field(description="Kept so that no late retry undoes them.")
    lists: list[LoggedList] = Field(description="Those still in the log, oldest first.")
    incident_ids: list[int]


@router.get("/{user_id:id}/export", response_model=UserExport, responses=documented(NotFound))
def export_user(service: Running, user_id: PathId) -> dict[str, Any]:
    """Everything that is held about the user."""
    service.journal.flush()
    with service.database.read() as connection:
        known = users.by_id(connection, [user_id])
        ratings, events, *deletions = (
            listing.page(connection, events=events, deleted=deleted, limit=ALL, user_id=user_id)
            for deleted in (False, True)
            for events in (False, True)
        )
        _, lists = served_lists.of_user(connection, user_id, 0, ALL)
        item_ids = items.ids_of(connection, {key for each in lists for key in each.detail.items})
        incident_ids = incident_accounts.naming(connection, known[0].key) if known else []
    if not known and not lists:
        raise NotFound(f"there is no user {user_id!r}")
    return {
        "user_id": user_id,
        "user": get_user(service, user_id) if known else None,
        "ratings": list(map(describe, ratings)),
        "events": list(map(describe, events)),
        "deletions": [row._asdict() for rows in deletions for row in rows],
        "lists": [
            {
                "recommendation_id": each.id,
                "served_at": datetime.fromtimestamp(time_of(each.id), UTC),
                "item_ids": [item_ids[key] for key in each.detail.items if key in item_ids],
            }
            for each in lists
        ],
        "incident_ids": incident_ids,
    }
