import math

import pytest

from tests.servers import eventually
from tests.service.calls import (
    NOON,
    ids,
    ok,
    open_shop,
    pages,
    path,
    rate,
    rating,
    recommend,
    refit,
    refused,
    status,
    stored,
    user,
)


@pytest.fixture
def shop(api):
    open_shop(api)
    return api


def genres(answer):
    return [item.split("-")[0] for item in ids(answer)]


def test_lists_are_personal_titled_and_leave_out_what_was_rated(shop):
    for name, loved in [("u0", "tea"), ("u1", "coffee"), ("u2", "cocoa")]:
        answer = recommend(shop, name, n=5)
        assert (answer["source"], genres(answer)) == ("personal", [loved] * 5)
        assert all(item["title"] == item["item_id"].title() for item in answer["items"])
        assert all(3.5 < item["predicted_rating"] <= 5 for item in answer["items"])
        assert not {item for _, item in stored(shop, user_id=name)} & set(ids(answer))


def test_a_new_users_few_ratings_change_their_very_next_list(shop):
    assert recommend(shop, "new")["source"] == "popular"
    assert status(shop)["users"] == 90
    for genre in ("tea", "cocoa"):
        rows = [rating(f"new {genre}", f"{genre}-{n}", 5) for n in range(3)]
        ok(shop.post("/v1/ratings", json=[*rows, rating(f"new {genre}", "coffee-0", 2)]))
        answer = recommend(shop, f"new {genre}", n=5)
        assert (answer["source"], genres(answer)) == ("personal", [genre] * 5)


def test_a_hidden_or_deleted_item_leaves_every_list_which_stays_full(shop):
    def everywhere():
        ranking = {"user_id": "u0", "item_ids": [f"tea-{n}" for n in range(30)], "n": 28}
        return [
            ids(recommend(shop, "u0", explore=True)),
            ids(recommend(shop, "stranger", n=88)),
            ids(ok(shop.post("/v1/rankings", json=ranking))),
            ids(ok(shop.get("/v1/similar", params={"item_id": "cocoa-0", "n": 87}))),
        ]

    hidden, deleted = ids(recommend(shop, "u0"))[:2]
    ok(shop.post("/v1/items", json={"item_id": hidden, "hidden": True}))
    ok(shop.delete(path("items", deleted)))
    rate(shop, rating("late", deleted, 5))
    for _ in ("before a refit", "after it"):
        assert [len(listed) for listed in everywhere()] == [10, 88, 28, 87]
        assert not any({hidden, deleted} & set(listed) for listed in everywhere())
        refit(shop)
    refused(shop.get(path("items", deleted)), 404)
    refused(shop.get("/v1/similar", params={"item_id": deleted}), 404)
    ok(shop.post("/v1/items", json={"item_id": hidden, "hidden": False}))
    assert hidden in ids(recommend(shop, "u0"))


def test_paging_shows_no_item_twice_whatever_is_rated_in_between(shop):
    answer = recommend(shop, "u0", n=9, explore=True)
    seen = ids(answer)
    rate(shop, rating("u0", seen[0], 1))
    while answer["next_cursor"]:
        answer = recommend(shop, "u0", n=9, explore=True, cursor=answer["next_cursor"])
        seen += ids(answer)
    assert len(seen) == len(set(seen)) == 90 - 36
    assert answer["items"] == []
    assert "cursor" in refused(shop.get("/v1/recommendations?user_id=u0&cursor=x"))


def test_exclusions_and_tags_filter_a_list_that_is_refilled(shop):
    best = ids(recommend(shop, "u0", n=5))
    assert ids(recommend(shop, "u0", n=3, exclude=[*best[:2], "unknown"])) == best[2:]
    assert genres(recommend(shop, "u0", n=4, tag="cocoa")) == ["cocoa"] * 4
    ok(shop.post("/v1/items", json={"item_id": "mocha", "tags": ["coffee", "cocoa"]}))
    assert ids(recommend(shop, "u0", tag=["coffee", "cocoa"])) == ["mocha"]
    assert ids(recommend(shop, "u0", tag="no such tag")) == []


def test_rankings_order_the_candidates_rated_or_not_with_unknown_ones_last(shop):
    rated = next(item for _, item in stored(shop, user_id="u0") if item.startswith("tea"))
    asked = {"user_id": "u0", "item_ids": ["what?", "cocoa-1", rated, "cocoa-1"], "explore": False}
    assert ids(ok(shop.post("/v1/rankings", json=asked))) == [rated, "cocoa-1", "what?"]
    assert ids(ok(shop.post("/v1/rankings", json=asked | {"n": 2}))) == [rated, "cocoa-1"]
    assert ids(ok(shop.post("/v1/rankings", json=asked | {"item_ids": []}))) == []


def test_a_new_item_is_placed_by_its_tags_at_once(shop):
    ok(
        shop.post(
            "/v1/items", json=[{"item_id": f"{g}-new", "tags": [g]} for g in ("tea", "cocoa")]
        )
    )
    for name, loved in [("u0", "tea-new"), ("u2", "cocoa-new")]:
        asked = {"user_id": name, "item_ids": ["tea-new", "cocoa-new"], "explore": False}
        assert ids(ok(shop.post("/v1/rankings", json=asked)))[0] == loved
    assert set(genres(ok(shop.get("/v1/similar?item_id=tea-new&n=5")))) == {"tea"}


def test_exploration_takes_a_few_slots_and_explanations_name_own_ratings(shop):
    rate(shop, *(rating("new", f"tea-{n}", 5) for n in range(2)))
    answer = recommend(shop, "new", explore=True, explain=True)
    assert sum(item["explored"] for item in answer["items"]) <= 3
    assert {cause["item_id"] for cause in answer["items"][0]["because"]} == {"tea-0", "tea-1"}
    assert "because" not in recommend(shop, "new")["items"][0]


def test_a_wild_rating_is_stored_distrusted_and_changes_nobodys_list(shop):
    names = ["u0", "u1", "stranger"]
    before = [recommend(shop, name)["items"] for name in names]
    rate(shop, rating("u5", ids(recommend(shop, "u5", n=90))[-1], 1_000_000, timestamp=NOON))
    refit(shop)
    assert [recommend(shop, name)["items"] for name in names] == before
    (wild,) = [row for row in pages(shop, "ratings", trusted=False) if row["rating"] > 5]
    assert (wild["user_id"], wild["trusted"], wild["reason"]) == ("u5", False, "off_scale")


def test_corrupted_ratings_are_distrusted_and_regret_shows_the_gap(shop):
    mine = [row for row in pages(shop, "ratings", user_id="u0") if "tea" not in row["item_id"]]
    unrated = [item for item in ids(recommend(shop, "u0", n=90)) if item.startswith("tea")]
    flipped = [row["item_id"] for row in mine[:3]]
    rate(shop, *(rating("u0", item, 5) for item in flipped), rating("u0", unrated[0], 1))
    distrusted = pages(shop, "ratings", user_id="u0", trusted=False)
    assert {row["item_id"] for row in distrusted} == {*flipped, unrated[0]}
    assert all(row["reason"] and row["explanation"] for row in distrusted)
    assert (user(shop, "u0")["ratings"], user(shop, "u0")["distrusted"]) == (37, 4)

    lists = ok(shop.get("/v1/regret"))["recommendations"]
    for _ in range(5):
        recommend(shop, "u0", objective="rating")

    def shows_the_gap(query):
        regret = ok(shop.get("/v1/regret", params=query))
        assert regret["recommendations"] == regret["series"][-1]["recommendations"] == lists + 5
        assert 0 <= regret["estimated_regret"] < regret["undefended_regret"]

    shows_the_gap({"user_id": "u0"})
    eventually(lambda: shows_the_gap({}))
    assert ok(shop.get("/v1/regret?since=0"))["recommendations"] == lists + 5
    for query in ("user_id=u1", "since=2999-01-01", "user_id=u0&since=2999-01-01"):
        assert ok(shop.get(f"/v1/regret?{query}"))["recommendations"] == 0

    rate(shop, *(rating("u0", row["item_id"], row["rating"]) for row in mine[:3]))
    assert len(pages(shop, "ratings", user_id="u0", trusted=False)) == 1


def test_degenerate_data_gives_finite_scores_and_short_lists(api):
    assert recommend(api, "u")["items"] == []
    rate(api, rating("u", "only", 4))
    assert (ids(recommend(api, "u")), ids(recommend(api, "v"))) == ([], ["only"])
    rate(api, *(rating("same", n, 4) for n in range(100)))
    for _ in ("before a refit", "after it"):
        for name, length in [("u", 10), ("same", 1), ("stranger", 10)]:
            items = recommend(api, name, explore=True)["items"]
            assert len(items) == length
            assert all(math.isfinite(i["score"] + i["predicted_rating"]) for i in items)
        refit(api)


def test_callers_vectors_are_used_at_once_and_must_agree_in_length(api):
    vectors = {f"{sign}{n}": [sign, n / 10] for sign in (1, -1) for n in range(8)}
    ok(api.post("/v1/items", json=[{"item_id": k, "vector": v} for k, v in vectors.items()]))
    rate(api, *(rating("u", f"{sign}{n}", 3 - 2 * sign) for sign in (1, -1) for n in range(3)))
    assert all(item.startswith("-") for item in ids(recommend(api, "u", n=5, objective="rating")))
    assert ok(api.get("/v1/items/11"))["vector"] == [1, 0.1]

    longer = refused(api.post("/v1/items", json={"item_id": "x", "vector": [1, 2, 3]}))
    assert "length 3" in longer and "length 2" in longer
    assert "zeros" in refused(api.post("/v1/items", json={"item_id": "x", "vector": [0, 0]}))
    refused(api.get("/v1/items/x"), 404)


def test_an_item_keeps_the_fields_that_a_change_leaves_out(api):
    ok(api.post("/v1/items", json={"item_id": "i", "title": "<script>", "tags": ["a", "b"]}))
    ok(
        api.post(
            "/v1/items", json=[{"item_id": "i", "hidden": True}, {"item_id": "i", "tags": None}]
        )
    )
    kept = {"item_id": "i", "title": "<script>", "tags": [], "vector": None, "hidden": True}
    (item,) = pages(api, "items")
    assert kept.items() <= item.items()
