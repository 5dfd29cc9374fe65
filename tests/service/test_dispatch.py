"""What holds for every route, and that the two which bypass FastAPI answer as it would."""

import json
import re

import pytest

from tests.conftest import running_api
from tests.service.calls import NOON, ok, open_shop, rating, refused, stored
from truetaste_app.api import create_app
from truetaste_app.http.gate import Gate

THROUGH_FASTAPI = {"X-Through-FastAPI": "yes"}


def both_ways(service):
    gate = create_app(service)
    plain = Gate(gate.api, service, gate.api.state.access, {})

    async def application(scope, receive, send):
        is_plain = b"x-through-fastapi" in dict(scope["headers"])
        await (plain if is_plain else gate)(scope, receive, send)

    return application


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with running_api(application=both_ways, data_dir=tmp_path_factory.mktemp("data")) as api:
        open_shop(api)
        yield api


def outcome(response):
    return response.status_code, response.json() | {"recommendation_id": None}


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("user_id=u1", 200),
        ("user_id=u1&n=3&tag=tea&exclude=tea-1&exclude=tea-2&explain=true", 200),
        ("user_id=%E8%8C%B6+1&objective=rating", 200),
        ("user_id=u1&filter='tea'+IN+tags&seen=include&diversity=0.5&label=home", 200),
        ("user_id=u1&filter=price+<", 422),
        ("user_id=u1&filter=price+<+3", 422),
        ("user_id=u1&seen=never&diversity=nan&label=", 422),
        ("n=3", 422),
        ("user_id=", 422),
        ("user_id=u1&n=0&objective=best", 422),
        ("user_id=u1&tags=tea", 422),
        ("user_id=u1&user_id=u2", 422),
        ("user_id=u1&cursor=x", 422),
        ("user_id=%ff", 422),
    ],
)
def test_a_recommendation_is_the_same_both_ways(shop, query, status):
    url = f"/v1/recommendations?explore=false&{query}"
    express, plain = (outcome(shop.get(url, headers=way)) for way in ({}, THROUGH_FASTAPI))
    assert express == plain and plain[0] == status


@pytest.mark.parametrize(
    ("query", "body", "status"),
    [
        ("", json.dumps(rating("WHO", "a", 4)), 200),
        ("wait=true", "\ufeff " + json.dumps([rating("WHO", 7, 4, timestamp=NOON)] * 2), 200),
        ("", "[]", 200),
        ("", json.dumps(rating("WHO", "b", "NaN")), 422),
        ("", json.dumps([rating("WHO", "b", 4), rating("WHO", "", 4, stars=1)]), 422),
        ("", '{"user_id": ', 422),
        ("", "", 422),
        ("wait=perhaps", "[]", 422),
        ("wiat=true", "[]", 422),
    ],
)
def test_a_write_of_ratings_is_the_same_both_ways(shop, query, body, status):
    express, plain = (
        outcome(shop.post(f"/v1/ratings?{query}", content=body.replace("WHO", who), headers=way))
        for who, way in (("express", {}), ("fastapi", THROUGH_FASTAPI))
    )
    assert express == plain and plain[0] == status
    assert [*stored(shop, user_id="express").values()] == [
        *stored(shop, user_id="fastapi").values()
    ]


def test_a_body_is_json_whatever_its_content_type(shop):
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded"}
    for route, body in {
        "events": {"user_id": "u1", "item_id": "tea-1", "type": "view"},
        "items": {"item_id": "tea-1", "hidden": False},
        "rankings": {"user_id": "u1", "item_ids": ["tea-1"]},
    }.items():
        ok(shop.post(f"/v1/{route}", content=json.dumps(body), headers=as_curl_sends))


def test_every_route_refuses_an_unknown_or_repeated_parameter_by_name(shop):
    repeated = set()
    for template, methods in ok(shop.get("/openapi.json"))["paths"].items():
        path = re.sub("{.*?}", "1", template)
        for method, operation in methods.items():
            assert refused(shop.request(method, f"{path}?ofset=10")).startswith("ofset: ")
            for each in operation.get("parameters", []):
                if each["in"] == "query" and '"array"' not in json.dumps(each["schema"]):
                    name = each["name"]
                    answer = shop.request(method, f"{path}?{name}=1&{name}=2")
                    assert refused(answer) == f"{name}: may be given only once"
                    repeated.add(name)
    assert {"item_id", "wait", "limit"} <= repeated
    assert "did you mean tag?" in refused(shop.get("/v1/recommendations?user_id=u&tags=tea"))


def test_every_route_that_pages_refuses_a_cursor_that_is_cut_off(shop):
    events = [{"user_id": "u1", "item_id": f"tea-{n}", "type": "view"} for n in range(13)]
    ok(shop.post("/v1/events", json=events))
    followed = set()
    for path, methods in ok(shop.get("/openapi.json"))["paths"].items():
        taken = {each["name"]: each for each in methods.get("get", {}).get("parameters", [])}
        if "cursor" not in taken:
            continue
        asked = {"limit" if "limit" in taken else "n": 12}
        given = {"user_id": "u1", "item_id": "tea-1"}
        asked |= {name: given[name] for name, each in taken.items() if each["required"]}
        asked |= {"user_id": "u1"} if path == "/v1/recommendations" else {}
        if cursor := ok(shop.get(path, params=asked))["next_cursor"]:
            ok(shop.get(path, params=asked | {"cursor": cursor}))
            followed.add(path)
        for cut in {"1", *(cursor[:end] for end in range(1, len(cursor or "")))}:
            assert refused(shop.get(path, params=asked | {"cursor": cut})).startswith("cursor: ")
    assert {"/v1/ratings", "/v1/events", "/v1/items", "/v1/recommendations"} <= followed
