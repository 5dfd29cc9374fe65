"""The shop's routes, with every call that it makes to TrueTaste while it is open."""

import logging
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from examples.shop.pages import button, page, shelf
from examples.shop.products import PRODUCTS
from truetaste import Client
from truetaste.errors import TrueTasteError

ON_OFFER = "kitchen-0"
FREE_DELIVERY_FROM = 25


@contextmanager
def optional() -> Iterator[None]:
    """The shop goes on selling without its recommender."""
    try:
        yield
    except TrueTasteError:
        logging.exception("TrueTaste did not answer")


def listed(name: str, ask: Callable[..., Any], *given: Any, **options: Any) -> str:
    with optional():
        answer = ask(*given, **{"n": 4, "filter": "in_stock"} | options)
        return shelf(name, answer.item_ids, answer.recommendation_id)
    return ""


def create_site(truetaste: Client, stock: dict[str, int]) -> FastAPI:
    site = FastAPI(openapi_url=None)
    baskets: dict[str, list[str]] = defaultdict(list)

    @site.middleware("http")
    async def know_the_visitor(request: Request, answer: Callable[..., Any]) -> Response:
        """A real shop keeps this in its signed session, and asks for a password."""
        request.state.user = request.cookies.get("user") or f"guest-{secrets.token_hex(8)}"
        response = await answer(request)
        response.set_cookie("user", request.state.user, httponly=True)
        return response

    @site.get("/")
    def home(request: Request) -> Response:
        user = request.state.user
        return page(
            "The Corner Pantry",
            listed("For you", truetaste.recommend, user, pin={ON_OFFER: 2}, label="home/for you"),
            listed("Buy it again", truetaste.recommend, user, seen="only", label="home/again"),
            listed(
                "Trending", truetaste.trending, window="7d", user_id=user, label="home/trending"
            ),
            listed("New in", truetaste.latest, user_id=user, label="home/new"),
        )

    @site.get("/products/{sku}")
    def product(request: Request, sku: str, via: str = "") -> Response:
        if sku not in PRODUCTS:
            raise HTTPException(404)
        user = request.state.user
        with optional():
            kind = "click" if via else "view"
            truetaste.add_event(user, sku, kind, recommendation_id=via or None)
        return page(
            str(PRODUCTS[sku]["title"]),
            button("Add to basket", f"/basket/{sku}") if stock[sku] else "<p>Sold out",
            listed("More like this", truetaste.similar, sku, user_id=user, label="product/similar"),
        )

    @site.post("/basket/{sku}")
    def add_to_basket(request: Request, sku: str) -> Response:
        if stock.get(sku) and sku not in baskets[request.state.user]:
            baskets[request.state.user].append(sku)
        return RedirectResponse("/basket", 303)

    @site.get("/basket")
    def basket(request: Request) -> Response:
        user = request.state.user
        missing = FREE_DELIVERY_FROM - sum(PRODUCTS[sku]["price"] for sku in baskets[user])
        options = {
            "item_ids": baskets[user],
            "seen": "include",
            "boost": {f"price >= {missing}": 2},
            "diversity": 0.3,
            "label": "basket/extras",
        }
        return page(
            "Your basket",
            shelf("In your basket", baskets[user]),
            button("Pay", "/checkout"),
            listed("Goes well with", truetaste.recommend, user, **options),
        )

    @site.post("/checkout")
    def checkout(request: Request) -> Response:
        user, order = request.state.user, secrets.token_hex(8)
        sold = [sku for sku in baskets.pop(user, []) if stock[sku]]
        for sku in sold:
            stock[sku] -= 1
        with optional():
            truetaste.add_items(
                {"item_id": sku, "attributes": {"in_stock": stock[sku] > 0}} for sku in sold
            )
            truetaste.add_events(
                {"user_id": user, "item_id": sku, "type": "purchase", "event_id": f"{order}-{sku}"}
                | {"verified": True}
                for sku in sold
            )
        return page("Thank you", shelf("Your order", sold))

    @site.post("/sign-in")
    def sign_in(request: Request, customer: str) -> Response:
        guest, request.state.user = request.state.user, customer
        if guest.startswith("guest-"):
            baskets[customer] += [
                sku for sku in baskets.pop(guest, []) if sku not in baskets[customer]
            ]
            with optional():
                truetaste.merge_user(customer, guest)
        return RedirectResponse("/", 303)

    return site
