"""The shop's rows as the API takes them."""

import random
from typing import Any

from truetaste.feedback import RATING, Feedback, ItemFacts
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
        | {"attributes": _offer(item, facts)}
        for item, facts in enumerate(shop.facts)
    ]


def _offer(item: int, facts: ItemFacts) -> dict[str, Any]:
    """A price and a stock to try filters on. About one item in eight is sold out."""
    draw = random.Random(item)
    price = draw.randint(3, 18) * (3 if "premium" in facts.tags else 1) - 0.01
    stock = max(0, draw.randint(-7, 60))
    return {"price": round(price, 2), "stock": stock, "in_stock": stock > 0}


def entries(rows: Feedback) -> list[Any]:
    return [
        {"user_id": user_id(user), "item_id": item_id(item)}
        | ({"rating": value} if kind == RATING else {"type": "click"})
        for user, item, value, kind in rows[["user", "item", "value", "kind"]].tolist()
    ]
