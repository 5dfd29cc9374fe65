"""What the views are made of."""

import subprocess
import sys

import numpy as np
import pytest

from tests.conftest import running_api
from tests.dashboard.conftest import attacked_site
from tests.dashboard.scene import FAKE_ACCOUNTS, FAN, HONEST_RATINGS, TARGET, TITLE, view
from tests.servers import eventually
from tests.service.calls import NOON, ids, ok, rate, rating, recommend, refused
from truetaste_app.dashboard import items


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    with attacked_site(data_dir=tmp_path_factory.mktemp("attacked")) as api:
        yield api


def test_the_overview_agrees_with_the_api(attacked):
    def agrees():
        overview, regret = view(attacked, "overview"), ok(attacked.get("/v1/regret"))
        series = overview["series"]
        assert sum(series["lists"]) == regret["recommendations"] > 0
        assert sum(series["regret"]) == pytest.approx(regret["estimated_regret"])
        assert sum(series["undefended_regret"]) == pytest.approx(regret["undefended_regret"])
        assert max(series["census_distrusted"]) >= FAKE_ACCOUNTS
        return overview

    overview = eventually(agrees)
    answers = ("answered_ratings", "answered_rating_sum", "answered_clicks")
    assert [sum(overview["series"][metric]) for metric in answers] == [1, 4.5, 1]
    assert attacked.incident in [incident["id"] for incident in overview["incidents"]]
    assert overview["holdout"] is None


def test_an_incident_shows_what_it_would_have_done(attacked):
    impact = view(attacked, "impact", id=attacked.incident, objective="rating")
    (target,) = [each for each in impact["targets"] if each["item_id"] == TARGET]
    served, otherwise = target["defended"], target["undefended"]
    assert otherwise["predicted"] > served["predicted"] + 0.3
    assert otherwise["place"] < served["place"]
    assert impact["panel"] >= otherwise["lists"] > served["lists"]


def test_an_item_keeps_raw_and_trusted_ratings_apart(attacked):
    item = view(attacked, "item", id=TARGET)
    ratings = item["ratings"]
    assert sum(ratings["raw_sum"]) == 2 * HONEST_RATINGS + 5 * FAKE_ACCOUNTS
    assert ratings["distrusted"][-1] == FAKE_ACCOUNTS
    assert sum(ratings["trusted_sum"]) / sum(ratings["trusted"]) == 2
    assert item["values"]["levels"] == [2, 5]
    assert item["similar"]


def test_a_wild_rating_and_two_in_one_instant_leave_an_item_readable(attacked):
    moments = [f"2025-01-01T00:00:00.00000{micro}Z" for micro in range(3)]
    given = zip(("u3", "u4", "u5"), (3, 4, 1e6), moments, strict=True)
    rate(attacked, *(rating(user, "odd", stars, timestamp=when) for user, stars, when in given))
    item = view(attacked, "item", id="odd")
    assert (sum(item["ratings"]["raw_sum"]), item["tally"]["ratings"]) == (7, 3)


def test_a_user_shows_the_list_that_they_would_get_and_why_a_rating_is_distrusted(attacked):
    lists = view(attacked, "lists", id=FAN)
    assert [item["item_id"] for item in lists["defended"]] == ids(recommend(attacked, FAN))
    assert any(item["because"] for item in view(attacked, "lists", id="u1")["defended"])
    fake, click = (view(attacked, "user", id=name)["feedback"]["rows"][0] for name in (FAN, "u1"))
    assert (fake["title"], fake["reason"]) == (TITLE, "campaign")
    assert (click["type"], click["rating"]) == ("click", None)


def test_looking_logs_no_list(attacked):
    before = ok(attacked.get("/v1/regret"))["recommendations"]
    view(attacked, "lists", id="u2")
    view(attacked, "impact", id=attacked.incident)
    assert ok(attacked.get("/v1/regret"))["recommendations"] == before
    assert ok(attacked.get("/v1/regret", params={"user_id": "u2"}))["recommendations"] == 0


def test_what_is_not_there_is_named(attacked):
    for name, missing in ("user", "nobody"), ("item", "nothing"), ("incident", 999):
        response = attacked.get(f"/dashboard/api/{name}", params={"id": missing})
        assert str(missing) in refused(response, 404)
    assert "seconds" in refused(attacked.get("/dashboard/api/overview?seconds=-1"))
    refused(attacked.get("/dashboard/static/%2e%2e/assets.py"), 404)


def test_only_the_demo_launches_attacks(attacked):
    refused(attacked.post("/dashboard/api/demo/push"), 404)


def test_every_query_runs_on_both_databases(stores, monkeypatch):
    monkeypatch.setattr(items, "MOST_ACCOUNTS", 400)
    with running_api(workers=1, holdout_share=0.5, **stores) as api:
        assert view(api, "incidents")["incidents"]["rows"] == []
        # The later the account, the higher its rating: the first rows alone would mislead.
        stars = np.repeat([1, 2, 3, 4, 5], 256).tolist()
        rows = [rating(f"u{n:04}", "hit", s, timestamp=NOON + n) for n, s in enumerate(stars)]
        rate(api, *rows, rating("100%_", "Other", 3))
        for name in "u0001", "u0002", "stranger":
            recommend(api, name)
        api.service.journal.flush()

        item = view(api, "item", id="hit")
        sampled = sum(item["ratings"]["trusted"]) + sum(item["ratings"]["distrusted"])
        assert sampled <= 400
        assert sampled == pytest.approx(item["sampled_share"] * len(rows), rel=0.1)
        assert sum(item["ratings"]["raw_sum"]) / sampled == pytest.approx(3, abs=0.1)

        most_listed = view(api, "items", sort="-lists")["rows"][0]
        assert (most_listed["item_id"], most_listed["lists"]) == ("Other", 3)
        assert view(api, "search", text="100%")["user_ids"] == ["100%_"]
        assert view(api, "search", text="%")["user_ids"] == []
        assert view(api, "search", text="oth")["items"]["rows"][0]["item_id"] == "Other"
        holdout = view(api, "overview", seconds=300)["holdout"]
        assert holdout["holdout_lists"] + holdout["defended_lists"] == 3
        assert holdout["mean_rating"] is None


def test_the_page_is_confined_and_its_library_cached(attacked):
    policy = attacked.get("/dashboard").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    library = attacked.get("/dashboard/plotly.min.js", headers={"accept-encoding": "identity"})
    assert "immutable" in library.headers["cache-control"]
    assert "plotly.js v" in library.text[:100]


def test_the_server_does_not_import_plotly():
    script = (
        "import sys; from truetaste_app.dashboard import assets; assets.plotly_script('gzip'); "
        "sys.exit('plotly' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
