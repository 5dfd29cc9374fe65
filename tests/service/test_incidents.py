import time
from dataclasses import replace

import numpy as np
import pytest

from tests.conftest import running_api
from tests.service.calls import (
    NOON,
    ids,
    ok,
    open_shop,
    pages,
    rate,
    rating,
    recommend,
    refit,
    refused,
    user,
)
from truetaste.fraud import Incident
from truetaste.settings import Settings
from truetaste.store import incidents
from truetaste_workers.stores import open_database

GANG = [f"bot {number}" for number in range(40)]


def predicted(api, item):
    asked = {"user_id": "stranger", "item_ids": [item], "explore": False}
    return ok(api.post("/v1/rankings", json=asked))["items"][0]["predicted_rating"]


def rate_a_dud(api):
    rate(api, *(rating(f"u{n}", "dud", 1 + n % 2, timestamp=NOON - n * 10**6) for n in range(20)))
    refit(api)


def push_a_dud(api):
    rate(api, *(rating(bot, "dud", 5, timestamp=NOON + 9 * n) for n, bot in enumerate(GANG)))


def test_a_campaign_moves_nothing_until_it_is_ruled_genuine(stores):
    with running_api(**stores) as api:
        open_shop(api)
        rate_a_dud(api)
        assert pages(api, "incidents") == []
        before, popular = predicted(api, "dud"), ids(recommend(api, "stranger"))

        push_a_dud(api)
        refit(api)
        (incident,) = pages(api, "incidents")
        assert (incident["kind"], incident["item_ids"], incident["verdict"]) == (
            "push",
            ["dud"],
            None,
        )
        assert sorted(incident["user_ids"]) == sorted(GANG) and incident["evidence"]
        distrusted = pages(api, "ratings", item_id="dud", trusted=False)
        assert {row["user_id"] for row in distrusted if row["reason"] == "campaign"} == set(GANG)
        assert predicted(api, "dud") == pytest.approx(before, abs=0.05)
        assert ids(recommend(api, "stranger")) == popular
        assert user(api, GANG[0])["trust"] < 0.5 < user(api, "u0")["trust"]

        verdict = f"/v1/incidents/{incident['id']}/verdict"
        ruled = ok(api.post(verdict, json={"verdict": "genuine"}))
        assert (ruled["verdict"], ruled["in_effect"]) == ("genuine", True)
        assert pages(api, "ratings", user_id=GANG[0])[0]["trusted"]
        assert predicted(api, "dud") > before + 1
        refused(api.post(verdict, json={"verdict": "perhaps"}))
        refused(api.post("/v1/incidents/999/verdict", json={"verdict": "fraud"}), 404)

    with running_api(**stores) as api:
        refit(api)
        assert [(each["id"], each["verdict"]) for each in pages(api, "incidents")] == [
            (incident["id"], "genuine")
        ]
        ok(api.post(verdict, json={"verdict": "fraud"}))
        assert predicted(api, "dud") == pytest.approx(before, abs=0.05)
        rate(api, rating(GANG[0], "another dud", 5))
        assert {row["reason"] for row in pages(api, "ratings", user_id=GANG[0])} == {"campaign"}

        assert 'truetaste_open_incidents{kind="push"} 0' in api.get("/metrics").text
        reopened = ok(api.delete(verdict))
        assert (reopened["verdict"], reopened["lapsed"]) == (None, False)
        assert 'truetaste_open_incidents{kind="push"} 1' in api.get("/metrics").text
        assert pages(api, "incidents", since=incident["found_at"]) == [reopened]
        assert pages(api, "incidents", since=time.time()) == []


def test_the_printed_mean_does_not_move_under_a_campaign(stores):
    with running_api(**stores, auto_refit=False) as api:

        def stars(*items):
            return ok(api.get("/v1/item-ratings", params={"item_id": items}))["items"]

        def printed():
            (dud,) = stars("dud")
            return dud["mean"], dud["count"], dud["histogram"], dud["under_attack"]

        open_shop(api)
        rate_a_dud(api)
        honest = 1.5, 20, {"1": 10, "2": 10}
        assert printed() == (*honest, False)
        push_a_dud(api)
        assert printed() == (*honest, False)
        refit(api)
        assert printed() == (*honest, True)
        dud, unknown = stars("dud", "nothing", "dud")
        assert (dud["raw_count"], dud["raw_mean"]) == (60, pytest.approx(230 / 60))
        assert (unknown["mean"], unknown["count"], unknown["raw_count"]) == (None, 0, 0)

        (incident,) = pages(api, "incidents")
        ok(api.post(f"/v1/incidents/{incident['id']}/verdict", json={"verdict": "genuine"}))
        assert printed() == (dud["raw_mean"], 60, {"1": 10, "2": 10, "5": 40}, False)
        ok(api.delete("/v1/ratings", params={"user_id": "u0", "item_id": "dud"}))
        rate(api, *(rating(wild, "dud", 1e6) for wild in ("w1", "w2")))
        refit(api)
        assert (printed()[1], stars("dud")[0]["raw_count"]) == (59, 61)
        refused(api.get("/v1/item-ratings"))
        refused(api.get("/v1/item-ratings", params={"item_id": list(range(201))}))


def test_a_hijack_becomes_an_incident_and_leaves_the_owners_list_alone(api):
    open_shop(api)
    unrated = [item for item in ids(recommend(api, "u0", n=90)) if item.startswith("cocoa")]
    rate(
        api,
        *(rating("u0", item, 5, timestamp=NOON + 20 * n) for n, item in enumerate(unrated[:12])),
    )
    assert {row["reason"] for row in pages(api, "ratings", user_id="u0", trusted=False)} == {
        "hijack"
    }
    refit(api)
    assert [(each["kind"], each["user_ids"]) for each in pages(api, "incidents")] == [
        ("hijack", ["u0"])
    ]
    assert all(item.startswith("tea") for item in ids(recommend(api, "u0", n=5)))


def test_a_hijack_that_lapses_returns_under_its_id(api):
    open_shop(api)
    unrated = [item for item in ids(recommend(api, "u0", n=90)) if item.startswith("cocoa")][:12]

    def hijack(start):
        rate(api, *(rating("u0", item, 5, timestamp=start + n) for n, item in enumerate(unrated)))
        refit(api)
        return [each["id"] for each in pages(api, "incidents")]

    (incident,) = hijack(NOON)
    for item in unrated:
        ok(api.delete("/v1/ratings", params={"user_id": "u0", "item_id": item}))
    refit(api)
    assert pages(api, "incidents") == [] and ok(api.get(f"/v1/incidents/{incident}"))["lapsed"]
    assert hijack(time.time() + 1) == [incident]


def test_a_verdict_given_during_a_scan_keeps_the_votes_that_it_was_given_on(stores):
    seen = Incident(None, "push", None, [0], [1], np.array([[1, 0]]), None, None, ["One."], {})
    with open_database(Settings(**stores)) as database, database.write() as connection:
        (filed,) = incidents.replace(connection, [seen])
        incidents.set_verdict(connection, filed.id, "genuine")
        incidents.replace(connection, [replace(seen, id=filed.id, users=[1, 2])])
        assert [each.users for each in incidents.known(connection)] == [[1]]
