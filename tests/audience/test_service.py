"""The closed loop over HTTP: what was shown and ignored changes what is shown."""

import numpy as np
import pytest

from tests.service.calls import NOON, ids, ok, open_shop, pages, recommend, refit
from truetaste.store.telemetry import inspection

USERS, ITEMS = 240, 120
PEOPLE = [f"u{number}" for number in range(USERS)]


def click(api, *pairs):
    """Times of our own, since a trial's draws depend on them."""
    api.clock = getattr(api, "clock", NOON) + 600
    rows = [
        {"user_id": user, "item_id": item, "type": "click", "timestamp": api.clock}
        for user, item in pairs
    ]
    ok(api.post("/v1/events?wait=true", json=rows))


@pytest.fixture
def site(api):
    """People who have clicked at random for months, and an item `dud` that nobody has."""
    rng = np.random.default_rng(0)
    rows = [
        {"user_id": user, "item_id": f"i{item}", "type": "click", "timestamp": NOON - int(ago)}
        for user in PEOPLE
        for item, ago in zip(rng.choice(ITEMS, 8, False), rng.uniform(0, 1e7, 8), strict=True)
    ]
    ok(api.post("/v1/events?wait=true", json=rows))
    ok(api.post("/v1/items", json={"item_id": "dud"}))
    refit(api)
    return api


def visit(api, people, rng, wanted=lambda user, item: item != "dud"):
    """Everybody gets a list and clicks in it, naming no recommendation. Returns the lists."""
    lists = {user: ids(recommend(api, user, explore=True)) for user in people}
    chances = 0.5 / np.arange(1, 11)
    click(
        api,
        *[
            (user, item)
            for user, items in lists.items()
            for item, chance in zip(items, chances, strict=False)
            if wanted(user, item) and rng.random() < chance
        ],
    )
    api.service.journal.flush()
    refit(api)
    return lists


def test_a_bought_hit_gets_a_capped_trial_whose_draws_are_logged_and_then_an_incident(site):
    rng, stolen, honest = np.random.default_rng(1), PEOPLE[:60], PEOPLE[60:]
    visit(site, PEOPLE, rng)
    click(site, *[(user, "dud") for user in stolen])
    refit(site)
    dud = site.service.model_cache.catalogue.keys["dud"]
    trial = site.service.model_cache.snapshot.model.trials.of(dud)
    assert trial.chance < 0.3 and not trial.failed

    incidents, shown, draws = [], [], set()
    while not incidents and len(shown) < 8:
        lists = visit(site, honest, rng)
        shown.append(np.mean(["dud" in items for items in lists.values()]))
        with site.service.database.read() as connection:
            logged = inspection.latest_lists(connection, len(honest))
        draws |= {item for each in logged for item, _ in each.detail.drawn}
        incidents = [each for each in pages(site, "incidents") if "dud" in each["item_ids"]]
    assert max(shown) < 0.1 and dud in draws
    (incident,) = incidents
    assert set(incident["user_ids"]) <= set(stolen) and len(incident["user_ids"]) > 50
    assert any("failed a trial" in sentence for sentence in incident["evidence"])


def test_an_item_that_one_user_keeps_ignoring_sinks_for_them_alone(site):
    visit(site, PEOPLE[1:], np.random.default_rng(2))
    click(site, ("twin", "i1"), ("other twin", "i1"))
    for _ in range(30):
        ignored = ids(recommend(site, "twin", n=1))
    site.service.journal.flush()
    refit(site)
    scores = [
        ok(site.post("/v1/rankings", json={"user_id": user, "item_ids": ignored}))["items"][0]
        for user in ("twin", "other twin")
    ]
    assert scores[0]["score"] < scores[1]["score"]
    assert ids(recommend(site, "twin", n=1)) != ignored


def test_a_new_item_is_soon_shown_and_mostly_to_those_whom_it_suits(embedded_api):
    open_shop(embedded_api)
    ok(embedded_api.post("/v1/items", json={"item_id": "new", "tags": ["cocoa"]}))
    shown_to = [
        number % 3
        for number in range(900)
        if "new" in ids(recommend(embedded_api, f"u{number % 90}", explore=True))
    ]
    assert len(shown_to) >= 3 and shown_to.count(2) > len(shown_to) / 2
