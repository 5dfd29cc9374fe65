"""Repeat purchases, and items bought together."""

import numpy as np
import pytest

from tests.service.calls import NOON, ids, ok, recommend, refit
from truetaste.feedback import ItemFacts, in_history_order, make_feedback
from truetaste.model.ranking.query import Query
from truetaste.model.shopping.together import LEANING, PARTNERS, USUAL_VISIT, BoughtTogether
from truetaste.model.shopping.uptake import Uptake
from truetaste.simulation.replay import Replay

DAY, ITEMS, CUSTOMERS = 86_400, 60, 300
MILK, KETTLE, TORCH, BATTERY, JUNK = range(5)
ME, GUEST = CUSTOMERS, 10**6


def bought(user, items, days_ago, count=1, kind=3, weight=3.0):
    return make_feedback(user, items, weight, NOON - days_ago * DAY, kind=kind, count=count)


def shop_with(*more):
    """People come back to milk, and never to a kettle. A torch sells a battery."""
    rng, rows = np.random.default_rng(0), list(more)
    for user in range(CUSTOMERS):
        for items in np.array_split(
            rng.permutation(np.arange(10, ITEMS))[: rng.integers(3, 25)], 3
        ):
            rows.append(bought(user, items, rng.uniform(0, 300)))
        for item, count in (MILK, 5), (KETTLE, 1):
            rows += [bought(user, [item], rng.uniform(0, 300), count)] * (rng.random() < 0.5)
        lights = {0: [TORCH, BATTERY], 1: [TORCH], 2: [BATTERY]}.get(user % 10, [])
        rows.append(bought(user, lights, rng.uniform(0, 300)))
    return Replay.of(in_history_order(np.concatenate(rows)), [ItemFacts()] * ITEMS)


def listed(shop, user=ME, **query):
    return shop.answers(np.array([user]), [Query(explore=False, **query)])[0].tolist()


@pytest.mark.parametrize("seen", ["include", "only"])
def test_repeats_rank_by_how_often_and_how_lately_and_by_what_others_return_to(seen):
    shop = shop_with(
        bought(ME, [20], 200),
        *(bought(ME, [item], 100 - item) for item in range(30, 40)),
        bought(ME, [21], 9, count=30),
        bought(ME, [22, KETTLE, MILK], 5),
        bought(ME, [23], 5, kind=2, weight=1.0),
    )
    place = listed(shop, n=ITEMS, seen=seen).index
    assert place(21) < place(22) < place(20)
    assert place(MILK) < place(KETTLE) and place(22) < place(23)


def test_a_basket_brings_what_is_bought_with_it_and_one_account_ties_nothing():
    bot = [bought(ME, [TORCH, JUNK], 50, 1_000, kind) for kind in range(1, 9)]
    shop = shop_with(bought(ME, np.arange(10, 30), 250), *bot)
    for user in GUEST, 5:
        assert listed(shop, user, basket=np.array([TORCH], np.int32))[0] == BATTERY
    assert JUNK not in shop.model.habits.together.items


def test_the_kernel_gives_the_ties_of_the_formula():
    rng = np.random.default_rng(0)
    visits = rng.random((200, 30)) < rng.uniform(0.05, 0.4, (200, 1))
    users, items = visits.nonzero()
    ones = np.ones(len(users))
    uptake = Uptake(users, items.astype(np.int32), NOON * ones, ones, ones, ones.astype(np.float32))
    found = BoughtTogether.of(uptake, 30)

    damped = visits / (1 + visits.sum(1, keepdims=True) / USUAL_VISIT)
    together = visits.T @ damped * (1 - 1 / (visits.T @ (visits * 1.0)))
    ties = together / damped.sum(0)[:, None] ** LEANING / damped.sum(0) ** (1 - LEANING)
    np.fill_diagonal(ties, 0)
    assert found.ties == pytest.approx(-np.sort(-ties)[:, :PARTNERS], rel=1e-5)
    assert found.ties == pytest.approx(np.take_along_axis(ties, found.items, 1), rel=1e-5)


def test_thirty_purchases_say_more_than_one(api):
    orders = [("coffee", 60 - day) for day in range(30)] + [("kettle", 20), ("mug", 10)]
    events = [
        {"user_id": "me", "item_id": item, "type": "purchase", "timestamp": NOON - days * DAY}
        for item, days in orders
    ]
    ok(api.post("/v1/events?wait=true", json=events))
    for _ in "before a refit", "after it":
        assert ids(recommend(api, "me", seen="only")) == ["coffee", "mug", "kettle"]
        refit(api)
