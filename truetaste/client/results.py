"""What the service answers. Fields that a newer server adds are ignored."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())


class Written(Result):
    accepted: int
    duplicates: int = 0
    """Rows that changed nothing: retries, and ratings older than the stored one."""


class Feedback(Result):
    user_id: str
    item_id: str
    timestamp: datetime | None
    recommendation_id: str | None
    origin: str | None
    """Its keyed hash."""
    verified: bool
    trusted: bool
    reason: str | None
    explanation: str | None


class Rating(Feedback):
    rating: float


class Event(Feedback):
    type: str
    count: int


class Item(Result):
    item_id: str
    title: str | None
    tags: list[str]
    vector: list[float] | None
    hidden: bool
    description: str | None
    published_at: datetime
    attributes: dict[str, Any]


class ItemRating(Result):
    item_id: str
    mean: float | None
    """Safe to print: it holds only the ratings that a scan has passed."""
    count: int
    histogram: dict[float, int]
    raw_mean: float | None
    raw_count: int
    under_attack: bool


class Cause(Result):
    item_id: str
    title: str | None
    rating: float | None
    contribution: float


class ListedItem(Result):
    item_id: str
    title: str | None
    score: float
    predicted_rating: float | None
    explored: bool
    because: tuple[Cause, ...] = ()


class Recommendations(Result):
    recommendation_id: str
    """Send it back with the ratings and events that this list earns."""
    source: str
    holdout: bool
    items: list[ListedItem]
    next_cursor: str | None

    @property
    def item_ids(self) -> list[str]:
        return [item.item_id for item in self.items]


class SimilarItems(list[ListedItem]):
    """The items, with the rest of the answer as attributes."""

    def __init__(self, answer: Recommendations) -> None:
        super().__init__(answer.items)
        self.items, self.item_ids, self.source = answer.items, answer.item_ids, answer.source
        self.recommendation_id, self.holdout = answer.recommendation_id, answer.holdout
        self.next_cursor = answer.next_cursor


class Account(Result):
    user_id: str
    status: str
    created_at: datetime | None
    ratings: int
    events: int
    distrusted: int


class User(Account):
    preference_vector: list[float]
    trust: float


class Merged(Result):
    merged: bool
    ratings: int
    events: int


class RegretTotals(Result):
    recommendations: int
    estimated_regret: float
    regret_interval: tuple[float, float]
    undefended_regret: float
    exploration_cost: float


class RegretPoint(RegretTotals):
    time: datetime


class Regret(RegretTotals):
    series: list[RegretPoint]


class Incident(Result):
    id: int
    kind: str
    about: str
    lapsed: bool
    verdict: str | None
    in_effect: bool
    item_ids: list[str]
    user_ids: list[str]
    accounts: int
    ratings: int
    started: datetime | None
    ended: datetime | None
    found_at: datetime
    evidence: list[str]
    chart: dict[str, Any]


class Status(Result):
    ratings: int
    events: int
    users: int
    items: int
    pending: int
    learning_lag: float
    model_version: int
    model_trained_at: datetime
    refit_seconds: float
    ratings_are: str
    rating_scale: list[float] | None
