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

GANG = [f"bot {number}" for number in range(40)]


def predicted(api, item):
    asked = {"user_id": "stranger", "item_ids": [item], "explore": False}
    return ok(api.post("/v1/rankings", json=asked))["items"][0]["predicted_rating"]


def test_a_campaign_moves_nothing_until_it_is_ruled_genuine(stores):
    with running_api(**stores) as api:
        open_shop(api)
        rate(
            api, *(rating(f"u{n}", "dud", 1 + n % 2, timestamp=NOON - n * 10**6) for n in range(20))
        )
        refit(api)
        assert pages(api, "incidents") == []
        before, popular = predicted(api, "dud"), ids(recommend(api, "stranger"))

        rate(api, *(rating(bot, "dud", 5, timestamp=NOON + 9 * n) for n, bot in enumerate(GANG)))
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
