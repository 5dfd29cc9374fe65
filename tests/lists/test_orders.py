"""Trending and latest."""

import time

import numpy as np
import pytest

from tests.lists.conftest import stock_shelves
from tests.service.calls import ids, ok, refit, refused
from truetaste.feedback import in_history_order, make_feedback
from truetaste.model.config import ModelConfig
from truetaste.model.shopping.trends import Trends
from truetaste.model.shopping.uptake import Uptake
from truetaste.model.trainer import train

HOUR, DAY, NOW = 3_600, 86_400, 1.8e9
STEADY, RISING, LOUD, PANNED, DISTRUSTED, FADED = range(6)


def clicks(users, item, ago, kind=1, value=1.0):
    return make_feedback(users, item, value, NOW - ago, kind=kind)


def test_what_rises_is_what_many_trusted_accounts_take_up_more_than_before():
    people = np.arange(400)
    rows = in_history_order(
        np.concatenate(
            [
                clicks(people, STEADY, people / 100 * DAY),
                clicks(people[:12], RISING, 5 * HOUR),
                *(clicks(7, [LOUD], HOUR, kind, 3.0) for kind in range(1, 30)),
                clicks(people, PANNED, HOUR, kind=0, value=1 + (people % 50 == 0) * 0.5),
                clicks(people, FADED, 9 * DAY, kind=0, value=5.0),
                clicks(people, DISTRUSTED, HOUR),
            ]
        )
    )
    scale = train(rows[:0], [], ModelConfig((1, 5)))[0].scale
    trends = Trends.of(Uptake.of(rows, rows["item"] != DISTRUSTED, scale))

    def rising(window, now=NOW):
        rises = trends.rises(7, *trends.periods(window, now))
        return [item for item in np.argsort(-rises) if rises[item] > 0]

    assert rising(DAY) == [RISING]
    assert RISING not in rising(2 * HOUR)
    assert FADED in rising(30 * DAY)
    assert rising(DAY, NOW + 2 * DAY) == []


def test_trending_puts_what_rises_first_and_stays_full(embedded_api):
    stock_shelves(api := embedded_api)
    bought = [
        {"user_id": f"u{n}", "item_id": "cocoa-5", "type": "purchase"}
        | {"timestamp": time.time() - HOUR * (2 + 2 * n)}
        for n in range(8)
    ]
    ok(api.post("/v1/events?wait=true", json=bought))
    refit(api)
    answer = ok(api.get("/v1/trending"))
    assert (answer["source"], ids(answer)[0]) == ("trending", "cocoa-5")
    assert [item["score"] > 0 for item in answer["items"]] == [True] + [False] * 9
    assert ok(api.get("/v1/trending?window=1h"))["items"][0]["score"] < 0


@pytest.mark.parametrize("window", ["24", "0h", "31d", "soon", ""])
def test_a_window_has_a_unit_and_limits(shop, window):
    assert "1m to 30d" in refused(shop.get("/v1/trending", params={"window": window}))


def test_the_latest_are_the_newest_that_are_out(embedded_api):
    def post(item_id, **fields):
        ok(embedded_api.post("/v1/items", json={"item_id": item_id, **fields}))

    assert ids(ok(embedded_api.get("/v1/latest"))) == []
    post("first seen")
    post("classic", published_at="1950-01-01")
    post("to come", published_at=time.time() + DAY)
    post("just in")
    post("first seen", title="Changed")
    assert ids(ok(embedded_api.get("/v1/latest"))) == ["just in", "first seen", "classic"]
