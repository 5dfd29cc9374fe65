"""A visit to the example shop, from its home page to its checkout."""

import pytest
from bs4 import BeautifulSoup
from fastapi.testclient import TestClient

from examples.shop.products import open_for_business
from examples.shop.site import ON_OFFER, create_site
from tests.dashboard.scene import view
from tests.servers import free_port
from truetaste import Client


def shelves(response):
    """The links on each shelf of a page, by product."""
    sections = BeautifulSoup(response.raise_for_status().text, "html.parser")("section")
    return {
        section["aria-label"]: {
            a["href"].split("?")[0].split("/")[2]: a["href"] for a in section("a")
        }
        for section in sections
    }


@pytest.fixture
def truetaste(embedded_api):
    with Client(str(embedded_api.base_url)) as client:
        yield client


def test_a_guest_browses_signs_in_and_buys_the_last_one(truetaste, embedded_api):
    stock = open_for_business(truetaste)
    browser = TestClient(create_site(truetaste, stock))
    home = shelves(browser.get("/"))
    assert [*home] == ["For you", "Trending", "New in"] and [*home["For you"]][1] == ON_OFFER

    sku = "coffee-0"
    similar = shelves(browser.get(home["New in"][sku]))["More like this"]
    assert len(similar) == 4 and all("coffee" in other for other in similar)
    extras = shelves(browser.post(f"/basket/{sku}"))["Goes well with"]
    assert sku not in extras and "coffee" in next(iter(extras))

    home = shelves(browser.post("/sign-in?customer=customer-0"))
    bought = {event.item_id for event in truetaste.events(user_id="customer-0")}
    assert sku in bought, "the guest's click follows them"
    assert home["Buy it again"] and home["Buy it again"].keys() <= bought

    stock[sku] = 1
    assert [*shelves(browser.post("/checkout"))["Your order"]] == [sku]
    strangers = shelves(TestClient(browser.app).get("/"))
    assert len(strangers["New in"]) == 4 and sku not in strangers["New in"]

    embedded_api.service.journal.flush()
    earned = {row["label"]: row for row in view(embedded_api, "overview")["labels"]}
    assert (earned["home/new"]["lists"], earned["home/new"]["clicks_per_list"]["value"]) == (
        3,
        1 / 3,
    )


def test_the_shop_sells_while_the_recommender_is_away():
    with Client(f"http://127.0.0.1:{free_port()}", retry_for=0) as away:
        browser = TestClient(create_site(away, {"tea-0": 1}))
        assert shelves(browser.get("/")) == {}
        browser.post("/basket/tea-0")
        assert [*shelves(browser.post("/checkout"))["Your order"]] == ["tea-0"]
