"""Origins, repeats, bans, merges and exports, through the Python client."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.service.calls import NOON, ids, ok, open_shop, rate, rating, recommend, refit, refused
from truetaste import Client
from truetaste.errors import InvalidInput, NotFound
from truetaste.feedback import Status
from truetaste.store.feedback import accounts, histories


@pytest.fixture
def client(api):
    with Client(str(api.base_url)) as opened:
        yield opened


def read(api, query):
    with api.service.database.read() as connection:
        return query(connection)


def test_origins_and_vouching_reach_the_trainer_and_only_a_hash_is_kept(api, client):
    client.rate("a", "tea", 5, origin="203.0.113.7", verified=True)
    client.add_event("b", "tea", "purchase", origin="203.0.113.7", verified=True)
    client.add_event("b", "tea", "purchase")
    client.add_ratings([("c", "tea", 4), rating("d", "tea", 4, origin="203.0.113.8")])
    a, b, c, d = read(api, histories.everything)[["origin", "verified", "count"]].tolist()
    assert (a[1:], b, c) == ((True, 1), (a[0], True, 2), (0, False, 1))
    assert d[0] not in (0, a[0])
    ((listed,), (event,)) = client.ratings(user_id="a"), client.events()
    assert (event.origin, event.verified, event.count) == (listed.origin, True, 2)
    assert int(listed.origin, 16) == a[0]
    for field, value in [("verified", "yes"), ("origin", "x" * 1025), ("count", 0)]:
        row = {"user_id": "a", "item_id": "tea", "type": "click", field: value}
        assert field in refused(api.post("/v1/events", json=row))


def test_a_deleted_event_is_unlearnt_and_no_retry_brings_it_back(client):
    clicks = [("u", "tea", "click", NOON + shift) for shift in range(3)]
    client.add_events([*clicks, ("u", "tea", "view"), ("v", "cake", "view")], wait=True)
    assert client.recommend("u").item_ids == ["cake"]
    assert client.delete_event("u", "tea", "click")
    assert not client.delete_event("u", "tea", "click")
    assert not client.delete_event("nobody", "nothing", "click")
    assert client.add_events(clicks, wait=True).accepted == 0
    assert sorted(client.recommend("u").item_ids) == ["cake", "tea"]
    client.add_event("u", "tea", "click")
    assert [(row.type, row.count) for row in client.events(user_id="u")] == [
        ("view", 1),
        ("click", 1),
    ]
    with pytest.raises(InvalidInput, match="type"):
        client.delete_event("u", "tea", "clik")


def test_a_ban_keeps_every_row_and_leaves_lists_as_if_there_were_none(api, client):
    open_shop(api)
    clean = {name: recommend(api, name)["items"] for name in ("u0", "u1", "stranger")}
    rate(api, *(rating("bot", f"tea-{n}", 1 + 4 * (n < 3), timestamp=NOON) for n in range(30)))
    refit(api)
    assert recommend(api, "u0")["items"] != clean["u0"]

    assert client.update_user("bot", status="banned", wait=True).distrusted == 30
    assert {name: recommend(api, name)["items"] for name in clean} == clean
    assert client.rate("bot", "cocoa-1", 5, wait=True).accepted == 1
    client.add_event("bot", "cocoa-2", "click", wait=True)
    refit(api)
    assert {name: recommend(api, name)["items"] for name in clean} == clean
    rows = [*client.ratings(user_id="bot"), *client.events(user_id="bot")]
    assert [(row.trusted, row.reason) for row in rows] == [(False, "banned")] * 32
    banned = client.user("bot")
    assert (banned.status, banned.ratings, banned.trust) == ("banned", 31, 0)
    assert [user.user_id for user in client.users(status="banned")] == ["bot"]

    client.update_user("bot", status="normal")
    assert "banned" not in {row.reason for row in client.ratings(user_id="bot")}
    assert (client.user("bot").ratings, client.user("bot").events) == (31, 1)
    assert "cocoa-1" not in ids(recommend(api, "bot", n=90))


def test_what_the_site_says_of_an_account_is_kept_for_the_trainer(api, client):
    client.rate("first", "tea", 4)
    joined = datetime(2020, 5, 1, tzinfo=UTC)
    client.update_user("second", created_at=joined)
    assert client.update_user("second", status="trusted").created_at == joined
    known = read(api, accounts.read)
    assert known.status.tolist() == [Status.NORMAL, Status.TRUSTED]
    np.testing.assert_array_equal(known.created_at, [np.nan, joined.timestamp()])
    assert ok(api.put("/v1/users/second", json={"created_at": None}))["status"] == "trusted"
    assert client.user("second").created_at is None

    page = ok(api.get("/v1/users?limit=1"))
    rest = ok(api.get("/v1/users", params={"cursor": page["next_cursor"]}))
    listed = [(user["user_id"], user["ratings"]) for user in page["users"] + rest["users"]]
    assert (listed, client.status().users) == ([("first", 1), ("second", 0)], 2)
    for body in ({"status": "gone"}, {"status": None}, {"created_at": "2999-01-01"}, {"ban": 1}):
        assert next(iter(body)) in refused(api.put("/v1/users/first", json=body))


def test_a_guests_feedback_follows_them_at_login(client):
    client.add_ratings([("ann", "old", 1, NOON), ("ann", "new", 5, NOON + 9), ("x", "other", 3)])
    client.add_event("ann", "tea", "click")
    guest = [("guest", "old", 1 / 3, NOON + 5), ("guest", "new", 2, NOON)]
    clicks = [("guest", item, "click", NOON + n) for n, item in enumerate(["tea", "tea", "cake"])]
    client.add_ratings(guest)
    client.add_events(clicks, wait=True)
    served = client.recommend("guest").recommendation_id
    assert client.export_user("guest")["lists"][0]["recommendation_id"] == served

    assert dict(client.merge_user("ann", "guest")) == {"merged": True, "ratings": 2, "events": 2}
    assert client.recommend("ann").item_ids == ["other"]
    assert not client.merge_user("ann", "guest").merged
    assert client.add_events(clicks).accepted == client.add_ratings(guest).accepted == 0
    assert {r.item_id: r.rating for r in client.ratings(user_id="ann")} == {"old": 1 / 3, "new": 5}
    assert {row.item_id: row.count for row in client.events()} == {"tea": 3, "cake": 1}
    assert client.export_user("ann")["lists"][0]["recommendation_id"] == served
    assert client.recommend("guest").source == "popular"
    totals = client.status()
    assert (totals.users, totals.ratings, totals.events) == (2, 3, 2)
    with pytest.raises(InvalidInput, match="from"):
        client.merge_user("ann", "ann")


def test_a_merge_sheds_no_ban(client):
    client.add_ratings([("banned", "a", 5), ("guest", "b", 5)])
    client.update_user("banned", status="banned")
    assert not client.merge_user("fresh", "banned").merged
    assert client.merge_user("banned", "guest").merged
    assert [(row.user_id, row.reason) for row in client.ratings()] == [("banned", "banned")] * 2
    assert [user.user_id for user in client.users()] == ["banned"]


def test_an_export_holds_everything_even_of_ids_that_look_like_routes(client):
    for name in ("a", "a/export", "a/merge"):
        client.add_ratings([(name, name, 4), (name, "gone", 2)])
        client.add_event(name, "tea", "view")
        client.delete_rating(name, "gone")
        shown = client.recommend(name).item_ids
        held = json.loads(json.dumps(client.export_user(name)))
        assert held["user"]["user_id"] == client.user(name).user_id == name
        rows = [[row["item_id"] for row in held[k]] for k in ("ratings", "events", "deletions")]
        assert rows == [[name], ["tea"], ["gone"]]
        assert [each["item_ids"] for each in held["lists"]] == [shown]
    with pytest.raises(NotFound):
        client.export_user("visitor")
    client.recommend("visitor")
    assert len(client.export_user("visitor")["lists"]) == 1
