"""The queue, the learners and the trainer, seen from outside."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import running_api, running_worker, start_or_skip
from tests.faults.traffic import audit_redis
from tests.servers import RedisCluster, eventually
from tests.service.calls import (
    ids,
    ok,
    open_shop,
    rate,
    rating,
    recommend,
    refit,
    refused,
    status,
    stored,
    user,
)
from truetaste.model.taste.learner import Learner
from truetaste.model.taste.profile import read_profile
from truetaste.serving.tastes import ENVELOPE, Tastes
from truetaste.store.feedback import labels
from truetaste.store.sql import expiry, tables
from truetaste_workers.learner import LearnerWorker


def is_drained(api):
    assert status(api)["pending"] == 0


def count(api, table):
    with api.service.database.read() as connection:
        return len(connection.execute(table.select()).all())


def test_the_trainer_refits_by_itself_as_data_grows(stores):
    with running_api(**stores, auto_refit=True) as api:
        rate(api, *(rating(user, item, 1 + item % 5) for user in range(5) for item in range(9)))

        def has_refitted():
            assert status(api)["model_version"] > 1

        eventually(has_refitted)


def test_a_flood_is_learnt_whole(stores):
    with running_api(**stores) as api:
        batches = [[rating(n % 300, f"i{k}-{n // 300}", 3) for n in range(600)] for k in range(8)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda rows: ok(api.post("/v1/ratings", json=rows)), batches * 2))
        eventually(lambda: is_drained(api))
        assert status(api)["ratings"] == len(stored(api)) == 4_800
        sealed, _ = api.service.live.profiles([str(n) for n in range(300)])
        model = api.service.model_cache.snapshot.model
        assert {read_profile(model, each[ENVELOPE.size :]).ratings for each in sealed} == {16}


def test_a_learner_with_more_users_than_its_cache_holds_loses_nothing(embedded_api, monkeypatch):
    api, held, shrink_to = embedded_api, [], Tastes.shrink_to

    def watched(tastes, nbytes):
        shrink_to(tastes, nbytes)
        held.append(len(tastes.ids))

    monkeypatch.setattr("truetaste_workers.learner.CACHE_BYTES", 40_000)
    monkeypatch.setattr(Tastes, "shrink_to", watched)
    for item in range(5):
        rate(api, *(rating(n, item, 3) for n in range(300)))
    assert 0 < min(held) <= max(held) < 300
    sealed, _ = api.service.live.profiles([str(n) for n in range(300)])
    model = api.service.model_cache.snapshot.model
    assert {read_profile(model, each[ENVELOPE.size :]).ratings for each in sealed} == {5}


def test_changed_settings_reach_the_stored_data(tmp_path):
    click = {"user_id": "u", "item_id": "i", "type": "click"}
    with running_api(data_dir=tmp_path) as api:
        ok(api.post("/v1/events?wait=true", json=click))
        rate(api, rating("u", "j", 9))
    with running_api(data_dir=tmp_path, event_weights="click=0.1", rating_scale="1,5") as api:

        def are_applied():
            assert ids(recommend(api, "u")) == ["i"]  # now a mere view, which does not exclude
            assert stored(api, trusted=False) == {("u", "j"): 9}

        eventually(are_applied)


def test_writers_get_429_while_the_learners_are_far_behind(cluster):
    with running_api(**cluster, workers=0, max_pending=50) as api:
        ok(api.post("/v1/ratings", json=[rating("u", n, 3) for n in range(60)]))

        def is_refused():
            response = api.post("/v1/ratings", json=rating("u", 0, 3))
            assert (response.status_code, response.headers.get("retry-after")) == (429, "2")

        eventually(is_refused)
        with running_worker(api.service.settings):
            eventually(lambda: rate(api, rating("u", 60, 3)))
            assert user(api, "u")["ratings"] == 61


def test_a_user_erased_while_their_ratings_are_queued_does_not_come_back(cluster, redis_server):
    with running_api(**cluster, workers=0) as api:
        ok(api.post("/v1/ratings", json=[rating("gone", n, 3) for n in range(5)]))
        recommend(api, "gone")
        assert ok(api.delete("/v1/users/gone"))["deleted"]
        with running_worker(api.service.settings):
            eventually(lambda: is_drained(api))
            refused(api.get("/v1/users/gone"), 404)
            assert not redis_server.client.keys("*gone*")
            assert count(api, tables.served_lists) == 0
            assert count(api, tables.feedback) == 0


def test_an_erased_id_starts_afresh(api):
    rate(api, *(rating("u", n, 3) for n in range(5)))
    ok(api.delete("/v1/users/u"))
    assert recommend(api, "u")["source"] == "popular"
    rate(api, rating("u", 0, 4))
    assert (user(api, "u")["ratings"], status(api)["ratings"], status(api)["users"]) == (1, 1, 1)


def test_a_rating_that_makes_the_learner_throw_holds_up_nobody_else(api, monkeypatch):
    def poisoned(method):
        def call(learner, rows):
            if (rows["value"] == 13).any():
                raise ZeroDivisionError
            method(learner, rows)

        return call

    rate(api, *(rating(name, "a", 3) for name in "uvw"))
    monkeypatch.setattr(Learner, "learn", poisoned(Learner.learn))
    monkeypatch.setattr(Learner, "load", poisoned(Learner.load))
    rate(api, rating("u", "b", 13), rating("v", "b", 4), rating("w", "b", 4))
    assert user(api, "v")["ratings"] == user(api, "w")["ratings"] == 2
    assert recommend(api, "u")["source"] == "popular"
    rate(api, rating("u", "b", 3))
    assert user(api, "u")["ratings"] == 2


def test_an_idle_user_leaves_redis_and_returns_on_demand(cluster, redis_server):
    with running_api(**cluster, idle_seconds=1) as api:
        open_shop(api)

        def is_held(expected):
            assert bool(redis_server.client.keys("*:u:u0")) == expected

        before = recommend(api, "u0")
        eventually(lambda: is_held(False))
        assert ids(recommend(api, "u0")) == ids(before)
        eventually(lambda: is_held(True))


def test_unknown_users_leave_no_state_but_a_log_that_is_capped(cluster, redis_server):
    with running_api(**cluster) as api:
        for number in range(30):
            recommend(api, f"stranger {number}")
        assert ok(api.get("/v1/regret"))["recommendations"] == 30
        assert not redis_server.client.keys("*stranger*")
        assert (status(api)["users"], count(api, tables.served_lists)) == (0, 30)
        expiry.expire(api.service.database, log_days=30, log_lists=10)
        assert count(api, tables.served_lists) == 10
        assert ok(api.get("/v1/regret"))["recommendations"] == 30


def test_it_runs_on_a_three_node_redis_cluster(postgres):
    with start_or_skip(RedisCluster) as redis:
        stores = {"database_url": postgres.new_database(), "redis_url": redis.url}
        with running_api(**stores) as api:
            open_shop(api)
            rate(api, rating("{0}", "tea-1", 5), rating("u0", "tea-1", 5))
            assert ids(recommend(api, "u0"))[0].startswith("tea")
            refit(api)
            eventually(lambda: audit_redis(*stores.values(), stored(api)))
            assert all(node.client.keys("*:u:*") for node in redis.nodes)


def test_until_a_user_is_solved_for_a_new_model_the_old_one_serves_them(api, monkeypatch):
    open_shop(api)
    before = recommend(api, "u0")["items"]
    rate(api, *(rating(f"u{n}", before[0]["item_id"], 3.5) for n in range(3, 60, 3)))
    version = status(api)["model_version"]
    with monkeypatch.context() as patch:
        patch.setattr(LearnerWorker, "_solve_next_page", lambda _: time.sleep(0.01))
        ok(api.post("/v1/model/refit"))

        def has_refitted():
            assert status(api)["model_version"] > version

        eventually(has_refitted)
        assert recommend(api, "u0")["items"] == before
    refit(api)
    assert recommend(api, "u0")["items"] != before


def test_a_learner_that_wakes_after_losing_its_lease_writes_no_labels(cluster, monkeypatch):
    with running_api(**cluster, workers=0) as api, running_worker(api.service.settings):
        open_shop(api, users=30)
        fence, refusals = labels.fence, []

        def fence_after_a_take_over(connection, tokens):
            """A successor comes between this learner's publication and its labels."""
            monkeypatch.setattr(labels, "fence", fence)
            with api.service.database.write() as other:
                labels.take_over(other, dict.fromkeys(tokens, "successor"))
            with pytest.raises(labels.Superseded) as refusal:
                fence(connection, tokens)
            refusals.append(stored(api, user_id="u0", item_id="wild", trusted=False))
            raise refusal.value

        monkeypatch.setattr(labels, "fence", fence_after_a_take_over)
        rate(api, rating("u0", "wild", 1e6))
        assert refusals == [{}]
        # Its lease does hold here, so it takes the partitions back and labels the row after all.
        assert stored(api, item_id="wild", trusted=False) == {("u0", "wild"): 1e6}
