"""Recommendations, rankings and similar items."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from truetaste.errors import NotFound, Overloaded, TooLarge
from truetaste_app.fields import MAX_BATCH, MAX_PAGE, Id, Tag
from truetaste_app.http.errors import documented
from truetaste_app.http.gate import Express
from truetaste_app.http.parsing import ExactBody, Running
from truetaste_app.http.query import from_query
from truetaste_app.service.recommender import Ask, read_cursor

router = APIRouter(prefix="/v1", tags=["lists"])

MAX_TAG_FILTERS = 100


class ListRequest(BaseModel):
    user_id: Id = Field(description="An unknown user gets the popular list.")
    explore: bool = Field(True, description="Give a few slots to items that may prove better.")
    objective: Literal["blend", "rating"] = Field(
        "blend", description="blend: interest and liking. rating: liking alone."
    )
    explain: bool = Field(False, description="Add the ratings that most explain each item.")


class RecommendationRequest(ListRequest):
    n: int = Field(10, ge=1, le=MAX_PAGE, description="How many items.")
    tag: tuple[Tag, ...] = Field((), max_length=MAX_TAG_FILTERS, description="All must match.")
    exclude: tuple[Id, ...] = Field((), description="Items to leave out.")
    cursor: str | None = Field(None, description="The last page's next_cursor.")


class RankingRequest(ListRequest, ExactBody):
    item_ids: list[Id] = Field(max_length=MAX_BATCH, fail_fast=True, description="The candidates.")
    n: int | None = Field(None, ge=1, le=MAX_BATCH, description="How many; all if left out.")


class Cause(BaseModel):
    item_id: str
    title: str | None
    rating: float | None = Field(description="Null for an event.")
    contribution: float


class ListedItem(BaseModel):
    item_id: str
    title: str | None
    score: float = Field(description="What the list is ordered by, explored slots aside.")
    predicted_rating: float | None = Field(description="On your scale; null for an unknown item.")
    explored: bool


class RecommendedItem(ListedItem):
    because: list[Cause] = Field([], description="Only with explain=true.")


class ServedList(BaseModel):
    recommendation_id: str = Field(description="Send it back with the ratings that this earns.")
    source: Literal["personal", "popular"]
    items: list[RecommendedItem]
    next_cursor: str | None


class SimilarItems(BaseModel):
    items: list[ListedItem]


SERVED: dict[str, Any] = {"response_model": ServedList, "response_model_exclude_unset": True}


@router.get("/recommendations", responses=documented(Overloaded), **SERVED)
async def recommend(service: Running, asked: Annotated[RecommendationRequest, Query()]) -> Any:
    """The best items that the user has not yet rated, clicked or bought."""
    shown = read_cursor(asked.cursor) if asked.cursor else ()
    how = (asked.objective, asked.explore, asked.explain)
    ask = Ask(asked.user_id, asked.n, *how, asked.tag, asked.exclude, shown)
    return await service.recommender.submit(ask)


@router.post("/rankings", responses=documented(TooLarge, Overloaded), **SERVED)
async def rank_candidates(
    service: Running,
    asked: Annotated[RankingRequest, Body(examples=[{"user_id": "42", "item_ids": ["7", "8"]}])],
) -> Any:
    """Your candidates in order, rated before or not. Unknown ones come last; hidden ones go."""
    candidates = list(dict.fromkeys(asked.item_ids))
    n = min(asked.n or MAX_BATCH, len(candidates)) or 1
    ask = Ask(
        asked.user_id, n, asked.objective, asked.explore, asked.explain, candidates=candidates
    )
    return await service.recommender.submit(ask)


@router.get("/similar", response_model=SimilarItems, responses=documented(NotFound))
def similar_items(
    service: Running,
    item_id: Annotated[Id, Query(description="The item to match.")],
    n: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 10,
) -> Any:
    """Items like this one, judged by trusted feedback and by content."""
    return {"items": service.recommender.similar(item_id, n)}


EXPRESS: dict[str, Express] = {
    "GET /v1/recommendations": lambda service, query, _: recommend(
        service, from_query(RecommendationRequest, query)
    ),
}
