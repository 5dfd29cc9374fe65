"""Each of the caller's rules, on every route that lists."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.lists.conftest import stock_shelves
from tests.service.calls import GENRES, ids, ok, recommend, refused, stored
from truetaste.store.telemetry import served_lists

EVERYTHING = [f"{genre}-{number}" for genre in GENRES for number in range(30)]
ROUTES = {
    "recommendations": {"explore": False},
    "basket": {"explore": False, "item_ids": ["tea-0"]},
    "rankings": {"explore": False, "item_ids": EVERYTHING, "seen": "exclude"},
    "similar": {"item_id": "tea-0"},
    "trending": {},
    "latest": {},
}


def request(api, route, **options):
    asked = {"user_id": "u0", "n": 10} | ROUTES[route] | options
    path = "/v1/recommendations" if route == "basket" else f"/v1/{route}"
    if asked.keys() & {"item_ids", "boost", "pin"}:
        return api.post(path, json=asked)
    return api.get(path, params=asked)


@pytest.fixture(params=ROUTES)
def route(request):
    return request.param


@pytest.fixture
def ask(shop, route):
    return lambda **options: ok(request(shop, route, **options))


def price(item):
    return int(item.split("-")[1])


def logged(api, answer):
    api.service.journal.flush()
    with api.service.database.read() as connection:
        (entry,) = served_lists.find(connection, [answer["recommendation_id"]])
    return entry


def test_a_filter_leaves_the_best_of_what_passes_it(ask):
    passing = [i for i in ids(ask(n=90)) if price(i) < 20 and price(i) % 3 and "cocoa" not in i]
    answer = ask(filter="price < 20 AND in_stock AND NOT 'cocoa' IN tags", exclude=passing[:1])
    assert ids(answer) == passing[1:11] and len(passing) > 10
    assert answer["holdout"] is False


def test_a_bad_filter_is_refused_with_its_place(shop, route):
    for text, cause in [("in_stock AND prise < 3", "14: no item has"), ("price <", "8: the")]:
        assert f"filter: at character {cause}" in refused(request(shop, route, filter=text))
        boost = [{"filter": "in_stock", "factor": 2}, {"filter": text, "factor": 2}]
        assert refused(request(shop, route, boost=boost)).startswith("boost.1.filter: at character")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"boost": [{"filter": "in_stock", "factor": 0}]}, "boost.0.factor"),
        ({"boost": [{"filter": "in_stock".ljust(4_000), "factor": 2}] * 5}, "16,384 characters"),
        ({"boost": {"filter": "in_stock"}}, "boost: must be a valid"),
        ({"pin": [{"item_id": "a", "position": 0}]}, "pin.0.position"),
        ({"pin": [{"item_id": item, "position": 1} for item in "ab"]}, "the same position"),
        ({"pin": [{"item_id": "a", "position": at} for at in (1, 2)]}, "the same item_id"),
        ({"diversity": 1.5}, "diversity"),
        ({"filters": "in_stock"}, "filters: is not a known field"),
    ],
)
def test_a_bad_rule_is_refused_by_name(shop, options, cause):
    assert cause in refused(request(shop, "basket", **options))


def test_a_refused_request_spoils_none_that_shares_its_batch(shop):
    with ThreadPoolExecutor(8) as pool:
        ask = partial(request, shop, "recommendations")
        answers = pool.map(lambda text: ask(filter=text), ["in_stock", "nothing"] * 20)
    assert [answer.status_code for answer in answers] == [200, 422] * 20


def test_a_boost_moves_its_items_and_keeps_the_order_of_the_rest(shop, ask):
    plain = ids(ask(n=90))
    dear, cheap = ([i for i in plain if (price(i) > 25) == side] for side in (True, False))
    for factor, order in (1e6, dear + cheap), (1e-6, cheap + dear), (1, plain):
        answer = ask(n=90, boost=[{"filter": "price > 25", "factor": factor}])
        assert ids(answer) == order
        assert len(logged(shop, answer).detail.promoted) == len(dear) * (factor > 1)


def test_boosts_multiply_the_odds(shop):
    def score(*factors):
        boost = [{"filter": "price = 4", "factor": factor} for factor in factors]
        answer = ok(request(shop, "rankings", item_ids=["tea-4"], seen="include", boost=boost))
        return answer["items"][0]["score"]

    assert score(2, 3) == pytest.approx(score(6))
    assert score(8) - score() == pytest.approx(3 * (score(2) - score()), abs=1e-4)
    assert score(2) > score()


def test_a_pin_takes_its_place_unless_its_item_is_filtered(shop, ask):
    plain = ids(ask(filter="in_stock"))
    pins = {"cocoa-1": 1, plain[0]: 4, "cocoa-3": 2, "unknown": 3, "cocoa-2": 5, plain[1]: 50}
    pin = [{"item_id": item, "position": position} for item, position in pins.items()]
    answer = ask(filter="in_stock", exclude=["cocoa-2"], n=6, pin=pin)
    assert ids(answer) == ["cocoa-1", *plain[2:4], plain[0], *plain[4:6]]
    assert all(math.isfinite(item["score"]) for item in answer["items"])
    assert len(logged(shop, answer).detail.promoted) == 2
    assert ids(ask(n=1, pin=pin[:1])) == ["cocoa-1"]


def test_paging_shows_each_item_once_and_a_pin_on_its_own_page(ask, route):
    if route == "rankings":
        assert ask()["next_cursor"] is None
        return
    pin, whole = [{"item_id": ids(ask())[0], "position": 23}], ids(ask(n=90))
    listed, cursor = [], None
    while cursor or not listed:
        answer = ask(n=20, pin=pin, cursor=cursor)
        listed, cursor = listed + ids(answer), answer["next_cursor"]
    assert listed == [*whole[1:23], whole[0], *whole[23:]]


def test_seen_items_are_left_out_let_in_or_all_there_is(shop, ask):
    rated = {item: stars for (_, item), stars in stored(shop, user_id="u0").items()}
    fresh, both, again = ({*ids(ask(n=90, seen=seen))} for seen in ("exclude", "include", "only"))
    assert fresh | {"tea-0"} == {*EVERYTHING} - rated.keys() | {"tea-0"}
    assert both | {"tea-0"} == {*EVERYTHING}
    assert {item for item in rated if rated[item] >= 4} - {"tea-0"} <= again <= rated.keys()
    assert ids(ask(user_id="stranger", seen="only")) == []


@pytest.mark.parametrize("route", ["recommendations", "basket", "rankings", "similar"])
def test_diversity_brings_in_other_kinds_below_the_best_item(ask):
    lists = [ids(ask(n=6, diversity=diversity)) for diversity in (0, 0.01, 1)]
    kinds = [{item.split("-")[0] for item in listed} for listed in lists]
    assert kinds == [{"tea"}, {"tea"}, {*GENRES}]
    assert len({listed[0] for listed in lists}) == 1 and len({*lists[2]}) == 6


def test_a_basket_makes_a_guests_list_and_sways_a_customers(shop):
    def teas(**asked):
        answer = ok(shop.post("/v1/recommendations", json={"explore": False, "n": 90} | asked))
        assert not {*asked["item_ids"]} & {*ids(answer)}
        return answer, sum(place for place, item in enumerate(ids(answer)) if "tea" in item)

    tea, cocoa = ([f"{genre}-{n}" for n in range(3)] for genre in ("tea", "cocoa"))
    guest, _ = teas(item_ids=[*tea, "unknown"], explain=True)
    assert all("tea" in item for item in ids(guest)[:5])
    assert {cause["item_id"] for cause in guest["items"][0]["because"]} <= {*tea}
    assert (guest["source"], logged(shop, guest).user_id) == ("personal", served_lists.NOBODY)
    assert teas(item_ids=[])[0]["source"] == "popular"
    mine = {"user_id": "u1", "exclude": tea + cocoa}
    assert teas(item_ids=tea, **mine)[1] < teas(item_ids=cocoa, **mine)[1]
    assert "user_id, item_ids or both" in refused(shop.post("/v1/recommendations", json={}))


def test_a_post_without_rules_is_the_get(shop):
    posted = ok(shop.post("/v1/recommendations", json={"user_id": "u2", "explore": False}))
    assert posted["items"] == recommend(shop, "u2")["items"]


def test_the_next_list_obeys_a_change_of_stock_and_never_pins_what_is_hidden(api):
    stock_shelves(api)
    for route in ROUTES:
        sold, hidden, *rest = ids(ok(request(api, route, filter="in_stock", n=5)))
        changes = [{"attributes": {"in_stock": False}}, {"hidden": True}]
        ok(
            api.post(
                "/v1/items", json=[changes[0] | {"item_id": sold}, changes[1] | {"item_id": hidden}]
            )
        )
        pin = [{"item_id": sold, "position": 1}, {"item_id": hidden, "position": 2}]
        assert ids(ok(request(api, route, filter="in_stock", n=3, pin=pin))) == rest


def test_pinned_boosted_and_repeated_places_cost_no_regret(shop):
    def regret(user_id, route="recommendations", **options):
        before = ok(shop.get("/v1/regret", params={"user_id": user_id}))["estimated_regret"]
        ok(request(shop, route, user_id=user_id, **options))
        return ok(shop.get("/v1/regret", params={"user_id": user_id}))["estimated_regret"] - before

    worst = [{"item_id": f"cocoa-{n}", "position": n + 1} for n in range(5)]
    doubt = 0.3  # any list loses a little to uncertainty; cocoa for this user would lose stars
    assert regret("u3", pin=worst) < doubt
    for options in (
        {"boost": [{"filter": "'cocoa' IN tags AND price < 9", "factor": 1e6}]},
        {"boost": [{"filter": "'tea' IN tags", "factor": 1e-6}]},
        {"filter": "price < 3"},
        {"seen": "include"},
        {"diversity": 1},
        {"route": "basket", "item_ids": ["cocoa-1"]},
        {"route": "latest"},
    ):
        assert regret("u3", **options) < doubt, options


def test_the_log_reads_what_the_first_release_wrote(shop):
    with shop.service.database.write() as connection:
        connection.exec_driver_sql(
            "INSERT INTO served_lists VALUES (?, 'u6', ?)",
            ("f" * 26, '[36,2,"blend",null,["tea","cocoa"],[],[89,88],[89,88],false]'),
        )
    detail = logged(shop, {"recommendation_id": "f" * 26}).detail
    assert (detail.items, detail.source, detail.promoted) == ([89, 88], "personal", ())
    assert ok(shop.get("/v1/regret?user_id=u6"))["recommendations"] == 1


def test_a_huge_request_takes_little_room_in_the_log(embedded_api):
    api, names = embedded_api, [f"item {number}" for number in range(3_000)]
    ok(api.post("/v1/items", json=[{"item_id": name, "tags": [name]} for name in names]))
    long = f"tags IN {tuple(names[:250])}"
    for route, asked in [
        ("rankings", {"item_ids": names}),
        ("recommendations", {"item_ids": names[:1_000], "exclude": names[:2_000], "n": 1_000}),
        ("latest", {"filter": long, "boost": [{"filter": long, "factor": 2}] * 5, "n": 200}),
    ]:
        answer = ok(api.post(f"/v1/{route}", json={"user_id": "u"} | asked))
        assert len(answer["items"]) == asked.get("n", 3_000)
        assert len(str(tuple(logged(api, answer).detail))) < 3_000
    assert ok(api.get("/v1/regret?user_id=u"))["recommendations"] == 3
