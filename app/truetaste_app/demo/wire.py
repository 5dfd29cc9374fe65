"""The shop's rows as the API takes them."""

from typing import Any

from truetaste.feedback import RATING, Feedback
from truetaste.simulation.shop import Shop


def user_id(user: int) -> str:
    return f"user-{user}"


def item_id(item: int) -> str:
    return f"sku-{item}"


def item_number(name: str) -> int:
    return int(name.removeprefix("sku-"))


def catalogue(shop: Shop) -> list[Any]:
    return [
        {"item_id": item_id(item), "title": facts.title, "tags": list(facts.tags)}
        for item, facts in enumerate(shop.facts)
    ]


def entries(rows: Feedback) -> list[Any]:
    return [
        {"user_id": user_id(user), "item_id": item_id(item)}
        | ({"rating": value} if kind == RATING else {"type": "click"})
        for user, item, value, kind in rows[["user", "item", "value", "kind"]].tolist()
    ]
