"""The shop's products and its past orders, and how TrueTaste first hears of them."""

import random
import time
from itertools import product

from truetaste import Client

DAY = 86_400
RANGES = {
    "tea": (("Jasmine", "Smoked", "Highland", "Spiced"), ("Oolong", "Green Tea", "Chai")),
    "coffee": (("Kenyan", "Peruvian", "Java", "House"), ("Espresso", "Filter Roast", "Decaf")),
    "kitchen": (("Copper", "Enamel", "Glass", "Stone"), ("Teapot", "Mug", "Pitcher")),
}
PRODUCTS = {
    f"{department}-{number}": {"title": " ".join(words), "tags": [department], "price": 4 + number}
    for department, names in RANGES.items()
    for number, words in enumerate(product(*names))
}
CUSTOMERS, ORDERS_EACH, FIRST_STOCK = 60, 5, 3


def open_for_business(truetaste: Client) -> dict[str, int]:
    """Send the catalogue and the order history, and return the stock. Safe to run again."""
    today = time.time() // DAY * DAY
    truetaste.add_items(
        {
            "item_id": sku,
            "title": facts["title"],
            "tags": facts["tags"],
            "published_at": today - DAY * (100 + 10 * facts["price"]),
            "attributes": {"price": facts["price"], "in_stock": True},
        }
        for sku, facts in PRODUCTS.items()
    )
    truetaste.add_events(_past_orders(today), wait=True)
    truetaste.refit(wait=True)
    return dict.fromkeys(PRODUCTS, FIRST_STOCK)


def _past_orders(today: float) -> list[dict[str, object]]:
    """Each customer keeps to one department, and has a favourite there."""
    draw, lines = random.Random(0), []
    for customer in range(CUSTOMERS):
        department = [*RANGES][customer % len(RANGES)]
        favourite, *others = draw.sample([sku for sku in PRODUCTS if department in sku], 8)
        for order in range(ORDERS_EACH):
            when = today - draw.randrange(1, 90 * DAY)
            lines += [
                {"user_id": f"customer-{customer}", "item_id": sku, "type": "purchase"}
                | {"timestamp": when, "event_id": f"past-{customer}-{order}-{sku}"}
                for sku in (favourite, draw.choice(others))
            ]
    return lines
