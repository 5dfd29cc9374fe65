"""What may be asked of a list. An option is declared once, and means the same on every route."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from truetaste.model.ranking.query import Objective, Seen
from truetaste.model.shopping.trends import LONGEST_WINDOW, SHORTEST_WINDOW
from truetaste.store.telemetry.served_lists import NOBODY
from truetaste_app.fields import MAX_BATCH, MAX_PAGE, Filter, Id, Tag
from truetaste_app.http.parsing import ExactBody
from truetaste_app.service.asks import Ask
from truetaste_app.service.cursors import read_cursor

MAX_TAG_FILTERS = MAX_BOOSTS = MAX_PINS = 100
MAX_BOOST_TEXT = 16_384
SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 7 * 86_400}


def _seconds(window: str) -> int:
    found = re.fullmatch(r"([0-9]{1,7})([smhdw])", window)
    return int(found[1]) * SECONDS[found[2]] if found else 0


def _valid_window(window: str) -> str:
    if not SHORTEST_WINDOW <= _seconds(window) <= LONGEST_WINDOW:
        raise ValueError("must be from 1m to 30d, such as 90m, 24h or 7d")
    return window


class Options(BaseModel):
    user_id: Id | None = Field(None, description="Who will see it; leave it out for a guest.")
    filter: Filter | None = Field(
        None, description="As in SQL: price < 10 AND in_stock AND NOT 'sale' IN tags"
    )
    tag: tuple[Tag, ...] = Field((), max_length=MAX_TAG_FILTERS, description="All must match.")
    exclude: tuple[Id, ...] = Field((), max_length=MAX_BATCH, description="Items to leave out.")
    seen: Seen | None = Field(
        None,
        description="What the user has rated, clicked or bought: exclude (the default, except in "
        "a ranking), include, or only, which is 'buy it again'.",
    )
    diversity: float = Field(0, ge=0, le=1, description="How far to prefer variety to score.")
    label: Tag | None = Field(
        None, description="A placement or a test's arm. The dashboard compares what each earned."
    )

    def how(self) -> tuple[Objective, bool, bool]:
        """The objective, and whether to explore and to explain."""
        return "blend", False, False

    def _ask(self, n: int, shown: Sequence[int], **more: Any) -> Ask:
        # By position: so many keywords would cost a twentieth of a plain request.
        rules = self.tag, self.exclude, shown, self.filter, self.seen, self.diversity, self.label
        objective, explore, explain = self.how()
        return Ask(self.user_id or NOBODY, n, objective, explore, explain, *rules, **more)


class Paged(Options):
    n: int = Field(10, ge=1, le=MAX_PAGE, description="How many items.")
    cursor: str | None = Field(None, description="The last page's next_cursor.")

    def ask(self, **more: Any) -> Ask:
        return self._ask(self.n, read_cursor(self.cursor) if self.cursor else (), **more)


class ByTaste(Options):
    explore: bool = Field(True, description="Give a few slots to items that may prove better.")
    objective: Objective = Field(
        "blend", description="blend: interest and liking. rating: liking alone."
    )
    explain: bool = Field(False, description="Add the ratings that most explain each item.")

    def how(self) -> tuple[Objective, bool, bool]:
        return self.objective, self.explore, self.explain


class Boost(ExactBody):
    filter: Filter
    factor: float = Field(ge=1e-6, le=1e6, description="On the odds; below 1, it demotes.")


class Pin(ExactBody):
    item_id: Id
    position: int = Field(ge=1, le=MAX_BATCH, description="From 1, and across pages.")


class Promotions(ExactBody):
    boost: list[Boost] = Field(
        [], max_length=MAX_BOOSTS, fail_fast=True, description="Each multiplies its items' odds."
    )
    pin: list[Pin] = Field(
        [], max_length=MAX_PINS, fail_fast=True, description="Never a hidden or filtered item."
    )

    @field_validator("boost", mode="before")
    @classmethod
    def _quick_to_parse(cls, given: Any) -> Any:
        boosts = given if isinstance(given, list) else ()
        filters = (boost.get("filter") for boost in boosts if isinstance(boost, dict))
        if sum(len(text) for text in filters if isinstance(text, str)) > MAX_BOOST_TEXT:
            raise ValueError(f"the filters may have {MAX_BOOST_TEXT:,} characters in all")
        return given

    @field_validator("pin")
    @classmethod
    def _one_each(cls, pins: list[Pin]) -> list[Pin]:
        for field in "item_id", "position":
            if len({getattr(pin, field) for pin in pins}) < len(pins):
                raise ValueError(f"two pins have the same {field}")
        return pins

    def promotions(self, last_position: int = MAX_BATCH) -> dict[str, Any]:
        return {
            "boosts": tuple((boost.filter, boost.factor) for boost in self.boost),
            "pins": tuple((pin.item_id, min(pin.position, last_position)) for pin in self.pin),
        }


class RecommendationQuery(ByTaste, Paged):
    user_id: Id = Field(description="An unknown user gets the popular list.")


class RecommendationBody(Promotions, ByTaste, Paged):
    item_ids: list[Id] | None = Field(
        None,
        max_length=MAX_PAGE,
        fail_fast=True,
        description="The basket or the page in view, newest last. These items are left out.",
    )

    @model_validator(mode="after")
    def _is_for_somebody(self) -> Self:
        if self.user_id is None and self.item_ids is None:
            raise ValueError("give user_id, item_ids or both; an empty item_ids asks for a guest")
        return self


class RankingBody(Promotions, ByTaste):
    item_ids: list[Id] = Field(max_length=MAX_BATCH, fail_fast=True, description="The candidates.")
    n: int | None = Field(None, ge=1, le=MAX_BATCH, description="How many; all if left out.")

    def ask(self) -> Ask:
        candidates = list(dict.fromkeys(self.item_ids))
        n, pinned = min(self.n or MAX_BATCH, len(candidates)) or 1, self.promotions(len(candidates))
        return self._ask(n, (), candidates=candidates, **pinned)


class SimilarQuery(Paged):
    item_id: Id = Field(description="The item to match.")

    def ask(self, **more: Any) -> Ask:
        return super().ask(source="similar", like=self.item_id, **more)


class TrendingQuery(Paged):
    window: Annotated[str, AfterValidator(_valid_window)] = Field(
        "24h", description="How far back to count, from 1m to 30d."
    )

    def ask(self, **more: Any) -> Ask:
        return super().ask(source="trending", window=_seconds(self.window), **more)


class LatestQuery(Paged):
    def ask(self, **more: Any) -> Ask:
        return super().ask(source="latest", **more)


class SimilarBody(Promotions, SimilarQuery):
    pass


class TrendingBody(Promotions, TrendingQuery):
    pass


class LatestBody(Promotions, LatestQuery):
    pass
