"""The service's state in a few numbers."""

import time
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from truetaste.model.scale import Meaning
from truetaste.store.feedback import outbox
from truetaste.store.sql import counts
from truetaste_app.service.service import Service


class Status(BaseModel):
    ratings: int = Field(description="Current ratings, one for each user and item.")
    events: int = Field(description="Current events, one for each user, item and type.")
    users: int
    items: int
    pending: int = Field(description="Rows stored but not yet learnt.")
    learning_lag: float = Field(description="Seconds that the oldest queued row has waited.")
    model_version: int
    model_trained_at: datetime
    refit_seconds: float = Field(description="How long the last refit took.")
    ratings_are: Meaning = Field(
        description="What the model takes a rating for. Counts and presence show only interest."
    )
    rating_scale: tuple[float, float] | None = Field(
        description="The lowest and highest score; null unless there are ratings that are scores."
    )


def read_status(service: Service) -> Status:
    snapshot = service.model_cache.sync()
    edition, scale = snapshot.edition, snapshot.model.scale
    with service.database.read() as connection:
        totals, backlog = counts.totals(connection), outbox.backlog(connection)
        items = counts.counter(connection, "items")
    return Status(
        ratings=totals.ratings,
        events=totals.events,
        users=totals.users,
        items=items,
        pending=backlog.rows + totals.imported - edition.basis.imported,
        learning_lag=max(0.0, time.time() - backlog.since) if backlog.since else 0.0,
        model_version=edition.version,
        model_trained_at=datetime.fromtimestamp(edition.trained_at, UTC),
        refit_seconds=edition.seconds,
        ratings_are=scale.meaning,
        rating_scale=(scale.low, scale.high) if scale.known else None,
    )
