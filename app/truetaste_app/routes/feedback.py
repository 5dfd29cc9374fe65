"""Ratings and events."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from truetaste.errors import Overloaded, TimedOut, TooLarge
from truetaste.feedback import Reason
from truetaste.store.feedback import listing
from truetaste.store.feedback.entries import Entry
from truetaste_app.fields import MAX_PAGE, Id
from truetaste_app.http.errors import documented
from truetaste_app.http.gate import Express
from truetaste_app.http.parsing import Running, rows_documented, rows_in_body
from truetaste_app.http.query import from_query
from truetaste_app.inputs import EVENTS, RATINGS, Event, Rating, check_against_settings
from truetaste_app.service.cursors import seal, unseal
from truetaste_app.service.service import BRIEF_WAIT, Service

router = APIRouter(prefix="/v1", tags=["ratings and events"])

POSITION = "[0-9]{1,18}-[0-9]{1,9}-[0-9]{1,4}"
EXPLANATIONS = {
    Reason.OFF_SCALE: "It lies far outside the scale on which everyone else rates.",
    Reason.OUTLIER: "It is far from what this user's other ratings predict.",
    Reason.HIJACK: "It belongs to a run of ratings that look like another person's.",
    Reason.CAMPAIGN: "It is part of a campaign across accounts; see the incidents.",
    Reason.OUTGROWN: "It reflects an earlier taste, which later ratings have replaced.",
    Reason.BANNED: "The account is banned.",
}


class WriteOptions(BaseModel):
    wait: bool = Field(False, description="Answer only once the rows are learnt.")
    batch_id: Id | None = Field(
        None, description="Makes a retry safe for the rows that have no event_id and no timestamp."
    )


class Written(BaseModel):
    accepted: int
    duplicates: int = Field(
        description="Rows that changed nothing: retries, and those older than what is stored."
    )


class Deleted(BaseModel):
    deleted: bool = Field(description="False if there was nothing to delete.")


class FeedbackFilter(BaseModel):
    user_id: Id | None = None
    item_id: Id | None = None
    trusted: bool | None = None
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(None, description="The last page's next_cursor.")


class StoredFeedback(BaseModel):
    user_id: str
    item_id: str
    timestamp: datetime | None = Field(description="In UTC; null if imported without a time.")
    recommendation_id: str | None
    origin: str | None = Field(description="Its keyed hash: equal for rows of one origin.")
    verified: bool
    trusted: bool
    reason: str | None = Field(
        description="off_scale, outlier, hijack, campaign, outgrown or banned."
    )
    explanation: str | None = Field(description="The reason, as a sentence.")


class StoredRating(StoredFeedback):
    rating: float


class StoredEvent(StoredFeedback):
    type: str
    count: int = Field(description="How often it has happened. The other fields are the latest's.")


class RatingPage(BaseModel):
    ratings: list[StoredRating]
    next_cursor: str | None


class EventPage(BaseModel):
    events: list[StoredEvent]
    next_cursor: str | None


WRITE: dict[str, Any] = {
    "response_model": Written,
    "responses": documented(TooLarge, Overloaded, TimedOut),
}
RATING_EXAMPLE = {"user_id": "42", "item_id": "7", "rating": 4.5}
EVENT_EXAMPLE = {"user_id": "42", "item_id": "7", "type": "click"}


@router.post("/ratings", openapi_extra=rows_documented(RATINGS, RATING_EXAMPLE), **WRITE)
async def add_ratings(
    service: Running,
    rows: Annotated[list[Rating], rows_in_body(RATINGS)],
    options: Annotated[WriteOptions, Query()],
) -> dict[str, int]:
    """Store one rating or up to 10,000, all or none. The answer means they are on disk."""
    return await _write(service, rows, options)


@router.post("/events", openapi_extra=rows_documented(EVENTS, EVENT_EXAMPLE), **WRITE)
async def add_events(
    service: Running,
    rows: Annotated[list[Event], rows_in_body(EVENTS)],
    options: Annotated[WriteOptions, Query()],
) -> dict[str, int]:
    """Store views, clicks, purchases and dislikes, in the same way as ratings."""
    return await _write(service, rows, options)


@router.get("/ratings", response_model=RatingPage)
def list_ratings(service: Running, wanted: Annotated[FeedbackFilter, Query()]) -> dict[str, Any]:
    """The current rating of each user and item, and whether it is trusted."""
    return _page(service, wanted, "ratings")


@router.get("/events", response_model=EventPage)
def list_events(service: Running, wanted: Annotated[FeedbackFilter, Query()]) -> dict[str, Any]:
    """The events of each user, item and type, as one row, and whether it is trusted."""
    return _page(service, wanted, "events")


@router.delete("/ratings")
async def delete_rating(service: Running, user_id: Id, item_id: Id) -> Deleted:
    """Unlearn a rating. A late retry of it will not bring it back."""
    return await _delete(service, {"user_id": user_id, "item_id": item_id, "count": 0})


@router.delete("/events")
async def delete_event(
    service: Running,
    user_id: Id,
    item_id: Id,
    type: Annotated[str, Query(max_length=64, examples=["click"])],
) -> Deleted:
    """Unlearn an event, with all its repeats. A late retry will not bring it back."""
    check_against_settings([{"type": type}], service.settings)
    return await _delete(
        service, {"user_id": user_id, "item_id": item_id, "type": type, "count": 0}
    )


def describe(row: listing.Listed) -> dict[str, Any]:
    """The fields of a `StoredRating` and of a `StoredEvent`."""
    return row._asdict() | {
        "rating": row.value,
        "count": row.repeats,
        "trusted": not row.reason,
        "reason": row.reason.name.lower() if row.reason else None,
        "explanation": EXPLANATIONS.get(row.reason),
    }


async def _delete(service: Service, deletion: Entry) -> Deleted:
    # Looked for first, or deleting nothing would add its item to the catalogue.
    wanted = FeedbackFilter(
        user_id=deletion["user_id"], item_id=deletion["item_id"], limit=MAX_PAGE
    )
    name = "events" if "type" in deletion else "ratings"
    found = (await asyncio.to_thread(_page, service, wanted, name))[name]
    if not any(row["type"] == deletion.get("type") for row in found):
        return Deleted(deleted=False)
    receipt = await service.ingest.write([deletion], True)
    with suppress(TimedOut):
        await service.progress.until_learnt(receipt.message_ids, BRIEF_WAIT)
    return Deleted(deleted=bool(receipt.accepted))


def _options(query: bytes) -> WriteOptions:
    return from_query(WriteOptions, query) if query else _NO_WAIT


_NO_WAIT = WriteOptions()
EXPRESS: dict[str, Express] = {
    "POST /v1/ratings": lambda service, query, body: add_ratings(
        service, options=_options(query), rows=RATINGS.from_json(body)
    ),
}


async def _write(service: Service, rows: Any, options: WriteOptions) -> dict[str, int]:
    check_against_settings(rows, service.settings)
    accepted, duplicates, message_ids = await service.ingest.write(
        rows, options.wait, options.batch_id
    )
    if options.wait:
        await service.progress.until_learnt(message_ids)
    return {"accepted": accepted, "duplicates": duplicates}


def _page(service: Service, wanted: FeedbackFilter, name: str) -> dict[str, Any]:
    after: Any = None
    if wanted.cursor:
        after = tuple(map(int, unseal(wanted.cursor, POSITION).split("-")))
    filters = wanted.model_dump(include={"user_id", "item_id", "trusted"})
    with service.database.read() as connection:
        rows = listing.page(
            connection, events=name == "events", limit=wanted.limit + 1, after=after, **filters
        )
    shown = list(map(describe, rows[: wanted.limit]))
    cursor = seal("-".join(map(str, rows[-2].position))) if len(rows) > wanted.limit else None
    return {name: shown, "next_cursor": cursor}
