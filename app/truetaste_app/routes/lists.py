"""Every route that lists. A POST takes what its GET does as a JSON body, and boosts and pins."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from truetaste.errors import NotFound, Overloaded, TooLarge
from truetaste_app.http.errors import documented
from truetaste_app.http.gate import Express
from truetaste_app.http.parsing import Running
from truetaste_app.http.query import from_query
from truetaste_app.routes.list_requests import (
    LatestBody,
    LatestQuery,
    RankingBody,
    RecommendationBody,
    RecommendationQuery,
    SimilarBody,
    SimilarQuery,
    TrendingBody,
    TrendingQuery,
)

router = APIRouter(prefix="/v1", tags=["lists"], responses=documented(Overloaded))

PIN = [{"item_id": "7", "position": 1}]
BOOST = [{"filter": "'green' IN tags", "factor": 2}]
BASKET = {"user_id": "42", "item_ids": ["7"], "boost": BOOST, "label": "basket"}


class Cause(BaseModel):
    item_id: str
    title: str | None
    rating: float | None = Field(description="Null for an event.")
    contribution: float


class ListedItem(BaseModel):
    item_id: str
    title: str | None
    score: float = Field(description="What the list is ordered by, explored slots aside.")
    predicted_rating: float | None = Field(
        description="On your scale; null for an unknown item, and where ratings are not scores."
    )
    explored: bool


class RecommendedItem(ListedItem):
    because: list[Cause] = Field([], description="Only with explain=true.")


class ServedList(BaseModel):
    recommendation_id: str = Field(description="Send it back with the ratings that this earns.")
    source: Literal["personal", "popular", "similar", "trending", "latest"]
    holdout: bool = Field(description="Whether the undefended model made it, for a held-out user.")
    items: list[RecommendedItem]
    next_cursor: str | None


SERVED: dict[str, Any] = {"response_model": ServedList, "response_model_exclude_unset": True}


@router.get("/recommendations", **SERVED)
async def recommend(service: Running, asked: Annotated[RecommendationQuery, Query()]) -> Any:
    """The best items that the user has not yet rated, clicked or bought."""
    return await service.recommender.submit(asked.ask())


@router.post("/recommendations", responses=documented(TooLarge), **SERVED)
async def recommend_with_rules(
    service: Running, asked: Annotated[RecommendationBody, Body(examples=[BASKET])]
) -> Any:
    """The same for a user, a basket or both, with boosts and pins."""
    basket = tuple(dict.fromkeys(asked.item_ids or ()))
    ask = asked.ask(basket=basket, **asked.promotions())
    return await service.recommender.submit(ask)


@router.post("/rankings", responses=documented(TooLarge), **SERVED)
async def rank_candidates(
    service: Running,
    asked: Annotated[RankingBody, Body(examples=[{"user_id": "42", "item_ids": ["7", "8"]}])],
) -> Any:
    """Your candidates in order, rated before or not. Unknown ones come last; hidden ones go."""
    return await service.recommender.submit(asked.ask())


@router.get("/similar", responses=documented(NotFound), **SERVED)
async def similar_items(service: Running, asked: Annotated[SimilarQuery, Query()]) -> Any:
    """Items like this one, judged by trusted feedback and by content."""
    return await service.recommender.submit(asked.ask())


@router.post("/similar", responses=documented(NotFound, TooLarge), **SERVED)
async def similar_items_with_rules(
    service: Running,
    asked: Annotated[SimilarBody, Body(examples=[{"item_id": "7", "boost": BOOST}])],
) -> Any:
    """The same, with boosts and pins."""
    return await service.recommender.submit(asked.ask(**asked.promotions()))


@router.get("/trending", **SERVED)
async def trending_items(service: Running, asked: Annotated[TrendingQuery, Query()]) -> Any:
    """What trusted accounts take up more than they did. The rest score below 0, by popularity."""
    return await service.recommender.submit(asked.ask())


@router.post("/trending", responses=documented(TooLarge), **SERVED)
async def trending_items_with_rules(
    service: Running, asked: Annotated[TrendingBody, Body(examples=[{"window": "7d", "pin": PIN}])]
) -> Any:
    """The same, with boosts and pins."""
    return await service.recommender.submit(asked.ask(**asked.promotions()))


@router.get("/latest", **SERVED)
async def latest_items(service: Running, asked: Annotated[LatestQuery, Query()]) -> Any:
    """The newest items by published_at."""
    return await service.recommender.submit(asked.ask())


@router.post("/latest", responses=documented(TooLarge), **SERVED)
async def latest_items_with_rules(
    service: Running, asked: Annotated[LatestBody, Body(examples=[{"pin": PIN}])]
) -> Any:
    """The same, with boosts and pins."""
    return await service.recommender.submit(asked.ask(**asked.promotions()))


EXPRESS: dict[str, Express] = {
    "GET /v1/recommendations": lambda service, query, _: recommend(
        service, from_query(RecommendationQuery, query)
    ),
}
