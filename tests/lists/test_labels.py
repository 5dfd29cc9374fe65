import numpy as np
from sqlalchemy import update

from tests.conftest import running_api
from tests.dashboard.scene import view
from tests.service.calls import ok, rate, rating, recommend
from truetaste.store.sql import tables
from truetaste.store.telemetry import labels, rollups
from truetaste.store.telemetry.served_lists import Detail, Logged
from truetaste_app.service.holdout import arm_of
from truetaste_app.service.labels import new_list_id

CHANCES = {"home/a": 0.2, "home/b": 0.5, "<b>mail</b>": 0.9}


def report(api):
    api.service.journal.flush()
    return {row["label"]: row for row in view(api, "overview")["labels"]}


def serve(api, user_id, label):
    """Straight into the journal, since a test of intervals needs hundreds."""
    detail = Detail(0, 1, "blend", None, (), (), [], [], False, "latest", label=label)
    api.service.journal.log_lists([logged := Logged(new_list_id(user_id, label), user_id, detail)])
    return logged.id


def test_an_answer_counts_for_the_label_of_its_list(api):
    rate(api, rating("other", "tea", 4))
    list_id = recommend(api, "u", label="home")["recommendation_id"]
    guests = ok(api.get("/v1/latest?label=home"))["recommendation_id"]
    rate(api, rating("u", "tea", 5, recommendation_id=list_id))
    for user_id, answered in [("u", list_id), ("v", guests), ("w", "1-forged-3"), ("x", None)]:
        click = {"user_id": user_id, "item_id": "tea", "type": "click", "event_id": user_id}
        ok(api.post("/v1/events", json=[click | {"recommendation_id": answered}] * 2))
    (home,) = report(api).values()
    assert (home["label"], home["lists"], home["against"]) == ("home", 2, None)
    assert (home["clicks_per_list"]["value"], home["mean_rating"]["value"]) == (1, 5)
    assert home["clicks_per_list"]["interval"] is None
    with api.service.database.read() as connection:
        assert not any("forged" in metric for metric in rollups.lifetime(connection))


def test_rival_labels_are_compared_with_intervals_that_hold_the_truth(embedded_api):
    rng, clicks = np.random.default_rng(0), []
    for user in range(1_400):
        label = ["home/a", "home/a", "home/b", "<b>mail</b>"][user % 4]
        click = {"user_id": user, "item_id": "tea", "type": "click"}
        click["recommendation_id"] = serve(embedded_api, str(user), label)
        clicks += [click] * (rng.random() < CHANCES[label])
    ok(embedded_api.post("/v1/events", json=clicks))
    rows = report(embedded_api)
    for label, chance in CHANCES.items():
        low, high = rows[label]["clicks_per_list"]["interval"]
        assert chance - 0.1 < low < chance < high < chance + 0.1
    assert [row["against"] for row in rows.values()] == [None, None, "home/a"]
    low, high = rows["home/b"]["clicks_per_list"]["difference"]["interval"]
    assert 0.15 < low < 0.3 < high < 0.45


def test_only_so_many_labels_are_tallied_and_idle_ones_make_room(api):
    for number in range(labels.MAX_LABELS + 20):
        serve(api, "u", f"request {number}")
    assert len(report(api)) == labels.MAX_LABELS
    with api.service.database.write() as connection:
        connection.execute(update(tables.labels).filter_by(label="request 5").values(used_at=0))
    serve(api, "u", "home")
    rows = report(api)
    assert "home" in rows and "request 5" not in rows and len(rows) == labels.MAX_LABELS
    with api.service.database.read() as connection:
        assert len(rollups.totals(connection, [labels.PREFIX], 0)) == labels.MAX_LABELS


def test_an_answer_says_when_it_came_from_the_holdout(tmp_path):
    with running_api(data_dir=tmp_path, holdout_share=0.5) as api:
        rate(api, rating("other", "tea", 4))
        for user_id in (f"u{number}" for number in range(8)):
            similar = ok(api.get(f"/v1/similar?item_id=tea&user_id={user_id}"))
            held_out = arm_of(user_id, 0.5).held_out
            assert recommend(api, user_id)["holdout"] is similar["holdout"] is held_out
        assert ok(api.get("/v1/similar?item_id=tea"))["holdout"] is False
