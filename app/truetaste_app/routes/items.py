"""The catalogue."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter
from pydantic import BaseModel

from truetaste.errors import NotFound, TimedOut, TooLarge
from truetaste.store import items
from truetaste.store.sql import counts
from truetaste_app.http.errors import documented
from truetaste_app.http.parsing import (
    Cursor,
    Limit,
    PathId,
    Running,
    rows_documented,
    rows_in_body,
)
from truetaste_app.inputs import ITEMS, ItemUpdate
from truetaste_app.routes.feedback import Deleted
from truetaste_app.service.cursors import seal, unseal
from truetaste_app.service.service import BRIEF_WAIT, Service

router = APIRouter(prefix="/v1/items", tags=["items"])

ITEM_EXAMPLE = {
    "item_id": "7",
    "title": "Sencha, 100 g",
    "description": "A grassy green tea from Shizuoka.",
    "tags": ["tea", "green"],
    "attributes": {"price": 8.5, "in_stock": True, "regions": ["eu", "uk"]},
}


class Accepted(BaseModel):
    accepted: int


class StoredItem(BaseModel):
    item_id: str
    title: str | None
    tags: list[str]
    vector: list[float] | None
    hidden: bool
    description: str | None
    published_at: datetime
    attributes: dict[str, items.Attribute]

    @classmethod
    def of(cls, item: items.Item) -> Self:
        title, tags, vector, description = item.facts
        # Through text, so that a stored 0.1 does not come back as 0.10000000149.
        numbers = None if vector is None else vector.astype(str).astype(float).tolist()
        return cls(
            item_id=item.id,
            title=title,
            tags=list(tags),
            vector=numbers,
            hidden=item.hidden,
            description=description,
            published_at=item.published_at,
            attributes=item.attributes,
        )


class ItemPage(BaseModel):
    items: list[StoredItem]
    next_cursor: str | None


@router.post(
    "",
    response_model=Accepted,
    responses=documented(TooLarge),
    openapi_extra=rows_documented(ITEMS, ITEM_EXAMPLE),
)
async def add_items(
    service: Running,
    rows: Annotated[list[ItemUpdate], rows_in_body(ITEMS)],
) -> dict[str, int]:
    """Create one item or up to 10,000, or change the fields given. They can be served at once."""
    if rows:
        length = await asyncio.to_thread(_save, service, rows)
        if length != service.model_cache.snapshot.edition.basis.vector_length:
            # The first vectors change what a taste is made of, which takes a refit.
            with suppress(TimedOut):
                await service.progress.until_model(
                    lambda new: new.vector_length == length, BRIEF_WAIT
                )
    return {"accepted": len(rows)}


@router.get("")
def list_items(service: Running, limit: Limit = 100, cursor: Cursor = None) -> ItemPage:
    """Every item, hidden ones included, in order of creation."""
    with service.database.read() as connection:
        found = items.page(connection, int(unseal(cursor)) if cursor else -1, limit + 1)
    return ItemPage(
        items=[StoredItem.of(item) for item in found[:limit]],
        next_cursor=seal(found[-2].key) if len(found) > limit else None,
    )


@router.get("/{item_id:id}", responses=documented(NotFound))
def get_item(service: Running, item_id: PathId) -> StoredItem:
    """One item."""
    with service.database.read() as connection:
        if item := items.find(connection, item_id):
            return StoredItem.of(item)
    raise NotFound(f"there is no item {item_id!r}")


@router.delete("/{item_id:id}")
def delete_item(service: Running, item_id: PathId) -> Deleted:
    """Remove an item until it is posted again. Its ratings stay, and do not bring it back."""
    with service.database.write() as connection:
        deleted = items.delete(connection, item_id)
    service.catalogue_changed()
    return Deleted(deleted=deleted)


def _save(service: Service, rows: Any) -> int:
    with service.database.write() as connection:
        items.save(connection, rows)
        length = counts.counter(connection, "vector_length")
    service.catalogue_changed()
    return length
