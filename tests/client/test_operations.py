import inspect
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.conftest import running_api
from tests.service.calls import NOON, open_shop, stored
from truetaste import AsyncClient, Client
from truetaste.client import lists, operations, results, users
from truetaste.errors import Forbidden, InvalidInput, NotFound, Unauthorized
from truetaste.fraud import Incident
from truetaste.store import incidents


def test_a_shop_can_be_run_through_the_client(client, embedded_api):
    rows = open_shop(embedded_api)
    assert client.ready() == "ok"
    assert len(list(client.ratings())) == client.status().ratings == len(rows) > 3_000
    client.add_ratings([("new", f"tea-{n}", 5) for n in range(5)])
    client.rate("new", "cocoa-0", 1, wait=True)
    first = client.recommend("new", 3, tags="tea", exclude=["tea-5"], explore=False, explain=True)
    second = client.recommend("new", 30, tags=["tea"], exclude="tea-5", cursor=first.next_cursor)
    assert first.source == "personal"
    assert first.items[0].because
    assert sorted(first.item_ids + second.item_ids) == sorted(f"tea-{n}" for n in range(6, 30))
    assert client.rank("new", ["unknown", "tea-0"], explore=False).item_ids == ["tea-0", "unknown"]
    similar = client.similar("tea-0", 4, pin={"cocoa-1": 2})
    assert (len(similar), similar[1].item_id, similar.source) == (4, "cocoa-1", "similar")
    basket = client.recommend(item_ids="tea-0", boost={"'cocoa' IN tags": 1e6}, label="basket")
    assert all(item.startswith("cocoa") for item in basket.item_ids)
    for listed in client.latest(40, filter="'tea' IN tags"), client.trending(40, tags="tea"):
        assert len(listed.items) == 30

    client.add_event("new", "tea-6", "click", recommendation_id=first.recommendation_id, wait=True)
    (event,) = client.events(user_id="new")
    assert (event.type, event.recommendation_id) == ("click", first.recommendation_id)
    assert (client.user("new").ratings, client.user("new").events) == (6, 1)
    assert client.regret(user_id="new", since=date(2020, 1, 1)).recommendations == 3
    version = client.status().model_version
    assert client.refit(wait=True).model_version > version


def test_an_incident_can_be_read_and_ruled_on(client, embedded_api):
    client.rate("bot", "tea", 5, wait=True)
    found = Incident(None, "push", None, [0], [1], np.array([[1, 0]]), None, None, ["Odd."], {})
    with embedded_api.service.database.write() as connection:
        incidents.replace(connection, [found])
    assert [each.raw_mean for each in client.item_ratings(["tea", 7])] == [5, None]
    (incident,) = client.incidents()
    assert client.incident(incident.id) == incident
    assert (incident.item_ids, incident.user_ids) == (["tea"], ["bot"])
    assert client.give_verdict(incident.id, "genuine").verdict == "genuine"
    assert client.reopen_incident(incident.id).verdict is None
    assert list(client.incidents(since=date(2100, 1, 1))) == []


def test_awkward_ids_can_be_written_read_and_deleted(client):
    names = ["a/b", "../status", "x?y#z", "%2e", "tea & cake", "茶", "007", " ", "a\nb"]
    client.add_items((name, name.upper()) for name in names)
    client.add_ratings([(name, name, 4) for name in names], wait=True)
    assert [item.item_id for item in client.items()] == names
    for name in names:
        assert (client.item(name).title, client.user(name).user_id) == (name.upper(), name)
        assert client.delete_rating(name, name)
        assert client.delete_item(name)
        assert not client.delete_item(name)
    assert client.delete_user(names[0])
    with pytest.raises(NotFound, match="there is no user 'a/b'"):
        client.user(names[0])
    for name in ["", ".", "..", None, 1.5, "\ud800"]:
        with pytest.raises(InvalidInput):
            client.delete_user(name)


def test_numpy_and_pandas_values_are_understood(client):
    noon = datetime.fromtimestamp(NOON, UTC)
    frame = pd.DataFrame({"user_id": [1.0, 2.0], "item_id": pd.array([7, 7], "Int64")})
    frame = frame.assign(rating=[4.5, 3], timestamp=[noon, pd.NaT], event_id=[pd.NA, np.nan])
    client.add_ratings(frame)
    client.add_ratings(np.array([[3, 7, 2.5, NOON]]))
    client.rate(
        np.int64(4), np.str_("7"), np.float32(4.1), timestamp=np.datetime64(NOON * 10**9, "ns")
    )
    client.rate(5, 7, Decimal("1.5"), timestamp=noon.replace(tzinfo=None))
    found = {row.user_id: (row.rating, row.timestamp == noon) for row in client.ratings(item_id=7)}
    assert found == {
        "1": (4.5, True),
        "2": (3, False),
        "3": (2.5, True),
        "4": (4.1, True),
        "5": (1.5, True),
    }
    vector = np.array([[0.5, 9], [0.25, 9]], np.float32)[:, 0]
    client.add_items({"item_id": 7, "tags": np.array(["a"]), "vector": vector, "hidden": np.False_})
    assert (client.item(np.int32(7)).tags, client.item(7).vector) == (["a"], [0.5, 0.25])


def test_a_bad_row_is_numbered_within_the_whole_input(client, embedded_api, monkeypatch):
    monkeypatch.setattr("truetaste.client.writing.BATCH_ROWS", 10)
    for bad, cause in [
        (float("nan"), "rating: must be a valid number"),
        (object(), "cannot be sent"),
    ]:
        with pytest.raises(InvalidInput, match=f"^row 23: {cause}") as caught:
            client.add_ratings(("ann", n, bad if n == 23 else 4) for n in range(40))
        assert caught.value.problems[0].row == 23
        assert caught.value.rows_stored == len(stored(embedded_api)) == 20


def test_keys_are_sent_and_refusals_carry_the_servers_words(connect, tmp_path):
    with running_api(data_dir=tmp_path, api_key="shop", admin_key="boss") as api:
        with pytest.raises(Unauthorized, match="the key is wrong"):
            connect(api.base_url, "guess").status()
        with pytest.raises(Forbidden, match="admin key"):
            connect(api.base_url, "shop").refit()
        assert connect(api.base_url, "boss\n").refit().users == 0


def test_both_clients_cover_every_route_and_field(embedded_api):
    spec = embedded_api.get("/openapi.json").json()
    offered = {name for name in vars(Client) if not name.startswith("_")} - {"close"}
    assert offered == {name for name in vars(AsyncClient) if not name.startswith("_")} - {"aclose"}
    assert list(inspect.signature(Client.similar).parameters)[:3] == ["self", "item_id", "n"]
    source = "".join(Path(module.__file__).read_text() for module in (lists, operations, users))
    for path in spec["paths"]:
        if path.startswith("/v1/"):
            assert re.sub(r"/\{\w+\}$", "", path).rpartition("/")[2] in source
    twins = {"Rating": "StoredRating", "Event": "StoredEvent", "Item": "StoredItem"}
    twins |= {"Recommendations": "ServedList", "ListedItem": "RecommendedItem"}
    twins |= {"Account": "Account", "Merged": "Merged"}
    twins |= {name: name for name in ["Written", "Cause", "User", "Regret", "Incident", "Status"]}
    for ours, theirs in twins.items():
        fields = spec["components"]["schemas"][theirs]["properties"]
        assert set(getattr(results, ours).model_fields) == set(fields)


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        (
            "from truetaste import Client, AsyncClient",
            "numba numpy pandas app workers fastapi sqlalchemy",
        ),
        ("import truetaste.regression", "httpx"),
    ],
)
def test_imports_load_only_what_they_need(statement, unwanted):
    script = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(loaded) & set(unwanted.split())


def test_the_manuals_example_runs(embedded_api, capsys):
    page = (Path(__file__).parents[2] / "docs/client.md").read_text()
    example = page.split("```python")[1].split("```")[0]
    exec(example.replace("http://127.0.0.1:8000", str(embedded_api.base_url)))
    assert capsys.readouterr().out.startswith("Assam ")
    assert stored(embedded_api) == {("42", "sencha"): 5, ("42", "assam"): 4}
