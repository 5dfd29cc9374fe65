"""Star ratings that are safe to print on a product page."""

from statistics import fmean
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from truetaste.store.feedback import item_ratings
from truetaste_app.fields import Id
from truetaste_app.http.parsing import Running

router = APIRouter(prefix="/v1/item-ratings", tags=["items"])

MAX_ITEMS = 200
ItemIds = Annotated[
    list[Id], Query(max_length=MAX_ITEMS, description="Repeat it for more.", examples=[["7"]])
]


class ItemRating(BaseModel):
    item_id: str
    mean: float | None = Field(description="Of the ratings that the last scan passed, if any.")
    count: int = Field(description="How many those are.")
    histogram: dict[str, int] = Field(description="The same ratings, counted by value.")
    raw_mean: float | None = Field(description="Of every rating held now, trusted or not.")
    raw_count: int
    under_attack: bool = Field(description="It is a target of a campaign without a verdict.")


class ItemRatings(BaseModel):
    items: list[ItemRating]


@router.get("")
def get_item_ratings(service: Running, item_id: ItemIds) -> ItemRatings:
    """Each item's mean rating, which moves only at a refit. An unknown item has no ratings."""
    with service.database.read() as connection:
        raw = item_ratings.histograms(connection, item_id)
    snapshot = service.model_cache.snapshot
    reputation, keys = snapshot.model.reputation, snapshot.catalogue.keys

    def rating_of(name: str) -> ItemRating:
        key, held = keys.get(name), raw.get(name, {})
        passed = {} if key is None else reputation.passed_ratings(key)
        return ItemRating(
            item_id=name,
            mean=_mean(passed),
            count=sum(passed.values()),
            histogram={str(value).removesuffix(".0"): count for value, count in passed.items()},
            raw_mean=_mean(held),
            raw_count=sum(held.values()),
            under_attack=key is not None and key in reputation.attacked_items,
        )

    return ItemRatings(items=[rating_of(name) for name in dict.fromkeys(item_id)])


def _mean(histogram: dict[float, int]) -> float | None:
    values, counts = list(histogram), list(histogram.values())
    return round(fmean(values, counts), 6) if values else None
