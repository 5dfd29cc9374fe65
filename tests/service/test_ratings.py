import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.conftest import running_api
from tests.service.calls import NOON, ok, pages, path, rate, rating, refused, status, stored, user
from truetaste.store.feedback.recording import Recorder

AWKWARD_IDS = ["a/b", "x:y", "{z}", "tea & cake", "茶", "007", "7", "A", "a", "a\n", " a", "%41"]
AWKWARD_IDS += ["...", "'; --", "=1+1", "a/", "?#", "🍵" * 256]


def test_awkward_ids_are_distinct_and_can_be_written_read_listed_and_deleted(api):
    rate(api, *(rating(name, name, 1 + n / 10) for n, name in enumerate(AWKWARD_IDS)))
    assert stored(api, limit=4) == {(name, name): 1 + n / 10 for n, name in enumerate(AWKWARD_IDS)}
    assert sorted(item["item_id"] for item in pages(api, "items", limit=5)) == sorted(AWKWARD_IDS)
    for name in AWKWARD_IDS:
        assert (user(api, name)["user_id"], user(api, name)["ratings"]) == (name, 1)
        assert ok(api.get(path("items", name)))["item_id"] == name
        assert list(stored(api, item_id=name)) == [(name, name)]
        assert ok(api.delete("/v1/ratings", params={"user_id": name, "item_id": name}))["deleted"]
        assert ok(api.delete(path("items", name)))["deleted"]
    with ThreadPoolExecutor(8) as pool:
        erasures = pool.map(lambda name: ok(api.delete(path("users", name))), AWKWARD_IDS)
    assert all(erasure["deleted"] for erasure in erasures)
    assert [status(api)[name] for name in ("ratings", "users", "items")] == [0, 0, 0]


def test_an_integer_id_means_its_digits(embedded_api):
    rate(embedded_api, rating(7, 10**30, 3), rating("7", str(10**30), 4))
    assert stored(embedded_api) == {("7", str(10**30)): 4}


def test_the_latest_event_time_wins_and_the_later_row_on_a_tie(api):
    rate(api, rating("u", "i", 5, timestamp=NOON))
    assert rate(api, rating("u", "i", 1, timestamp=NOON - 3 * 3600))["accepted"] == 0
    rate(api, rating("u", "tie", 2, timestamp=NOON), rating("u", "tie", 3, timestamp=NOON))
    assert stored(api) == {("u", "i"): 5, ("u", "tie"): 3}
    assert user(api, "u")["ratings"] == status(api)["ratings"] == 2


def test_an_event_id_counts_once_in_one_batch_or_two(api):
    first, second = rating("u", "a", 5, event_id="e"), rating("v", "b", 1, event_id="e")
    assert rate(api, first, second) == {"accepted": 1, "duplicates": 1}
    assert rate(api, second) == {"accepted": 0, "duplicates": 1}
    assert stored(api) == {("u", "a"): 5}
    assert status(api)["users"] == status(api)["items"] == 1


def test_a_batch_id_speaks_for_the_rows_that_have_no_identity_of_their_own(api):
    def send(batch_id, *rows):
        return ok(api.post("/v1/ratings", params={"batch_id": batch_id}, json=rows))["accepted"]

    batch = [rating("u", "a", 5), rating("u", "b", 5), rating("gone", "a", 5)]
    assert send("first", *batch) == 3
    assert send("second", rating("u", "a", 1, event_id="first")) == 1
    assert ok(api.delete("/v1/ratings", params={"user_id": "u", "item_id": "b"}))["deleted"]
    assert ok(api.delete(path("users", "gone")))["deleted"]
    own = [rating("u", "c", 2, event_id="e"), rating("u", "d", 3, timestamp=NOON)]
    assert [send("first", *batch, *own) for _ in range(2)] == [2, 0]
    assert stored(api) == {("u", "a"): 1, ("u", "c"): 2, ("u", "d"): 3}
    assert "batch_id" in refused(api.post("/v1/ratings?batch_id=", json=batch))


def test_a_batch_and_its_retries_count_once_when_they_arrive_together(api):
    def send(number):
        clicks = [{"user_id": "u", "item_id": "i", "type": "click"}] * 2
        return ok(api.post(f"/v1/events?batch_id={number % 3}", json=clicks))["accepted"]

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(send, range(24))) == 6
    assert [event["count"] for event in pages(api, "events")] == [6]


def test_a_retried_batch_changes_nothing_even_after_later_ratings(api):
    batch = [rating("u", "i", value, timestamp=NOON - age) for value, age in [(2, 60), (1 / 3, 0)]]
    assert rate(api, *batch) == {"accepted": 2, "duplicates": 0}
    assert rate(api, *batch) == {"accepted": 0, "duplicates": 2}
    rate(api, rating("u", "i", 4, timestamp=NOON))
    assert rate(api, *batch) == {"accepted": 0, "duplicates": 2}
    assert stored(api) == {("u", "i"): 4}


def test_a_late_retry_does_not_undo_a_deletion_but_a_new_rating_does(api):
    rows = [rating("u", "a", 5, timestamp=NOON), rating("u", "b", 4, event_id="e")]
    rate(api, *rows)
    for item in "ab":
        assert ok(api.delete("/v1/ratings", params={"user_id": "u", "item_id": item}))["deleted"]
    rate(api, *rows)
    assert stored(api) == {}
    assert user(api, "u")["ratings"] == status(api)["ratings"] == 0
    rate(api, rating("u", "a", 2))
    assert stored(api) == {("u", "a"): 2}


def test_five_then_one_then_five_on_one_day_leaves_five(api):
    for number, stars in enumerate([5, 1, 5]):
        row = rating("u", "named", stars, timestamp="2026-03-01", event_id=f"e{number}")
        assert rate(api, row)["accepted"] == 1
    batch = [rating("u", "batched", stars, timestamp="2026-03-01") for stars in (5, 1, 5)]
    assert rate(api, *batch) == {"accepted": 3, "duplicates": 0}
    assert rate(api, *batch) == {"accepted": 0, "duplicates": 3}
    assert stored(api) == {("u", "named"): 5, ("u", "batched"): 5}


def test_a_rating_dated_today_follows_a_deletion_and_an_older_one_is_not_accepted(api):
    first = rating("u", "i", 5, timestamp=time.time())
    rate(api, first)
    assert ok(api.delete("/v1/ratings", params={"user_id": "u", "item_id": "i"}))["deleted"]
    assert rate(api, rating("u", "i", 3, timestamp=NOON))["accepted"] == 0
    assert stored(api) == {}
    today = datetime.now(UTC).date().isoformat()
    assert rate(api, rating("u", "i", 2, timestamp=today))["accepted"] == 1
    assert rate(api, first)["accepted"] == 0
    assert (stored(api), user(api, "u")["ratings"]) == ({("u", "i"): 2}, 1)


def test_deleting_what_is_not_there_leaves_no_state(embedded_api):
    pair = {"user_id": "u", "item_id": "i"}
    assert ok(embedded_api.delete("/v1/ratings", params=pair)) == {"deleted": False}
    assert status(embedded_api)["users"] == 0


def test_batches_with_the_same_pairs_in_opposite_order_both_succeed(stores):
    with running_api(**stores) as first:
        rows = [rating(f"u{n % 50}", f"i{n}", 3, event_id=f"e{n}") for n in range(500)]
        # Straight to the store: over HTTP one process would merge them into one transaction.
        writers = [Recorder(first.service.database, {}) for _ in range(4)]
        with ThreadPoolExecutor(4) as pool:
            accepted = pool.map(Recorder.load, writers, [rows, rows[::-1]] * 2)
        assert sorted(map(sum, accepted)) == [0, 0, 0, 500]
        assert status(first)["ratings"] == len(stored(first)) == 500


def test_a_bad_row_is_named_and_nothing_is_stored(embedded_api):
    response = embedded_api.post("/v1/ratings", json=[rating("u", "a", 5), rating("u", "b", "x")])
    assert refused(response) == "row 1: rating: must be a valid number"
    assert response.json()["problems"][0] == {
        "row": 1,
        "field": "rating",
        "cause": "must be a valid number",
    }
    assert status(embedded_api)["ratings"] == 0


def test_bad_values_are_refused_by_name(embedded_api):
    bad = {
        "rating": ["NaN", '"NaN"', "1e999", "-Infinity", "true", "null", '"4"', "1" + "0" * 400],
        "user_id": ['""', '"."', '".."', r'"a\u0000"', "1.5", "true", "null", f'"{"x" * 257}"'],
        "timestamp": ['"20260301"', "20260301", "0", "-5", '"2999-01-01"', "1e99", "true", '"nan"'],
        "timestmap": ["1"],
    }
    for field, values in bad.items():
        for value in values:
            fields = {"user_id": '"u"', "item_id": '"i"', "rating": "3", field: value}
            body = "{" + ",".join(f'"{name}": {text}' for name, text in fields.items()) + "}"
            assert field in refused(embedded_api.post("/v1/ratings", content=body)), value
    for body in [rb'{"user_id": "\ud800", "item_id": "i", "rating": 3}', b"", b"[1", b"\xff", b"3"]:
        refused(embedded_api.post("/v1/ratings", content=body))
    assert status(embedded_api)["ratings"] == 0


def test_every_spelling_of_an_instant_is_returned_in_utc(api):
    spellings = ["2026-03-01T00:00:00Z", "2026-03-01T02:00:00+02:00", "2026-03-01 00:00:00"]
    spellings += ["2026-03-01", 1772323200, 1772323200.0, 1772323200000, "1772323200"]
    rate(api, *(rating("u", n, 3, timestamp=when) for n, when in enumerate(spellings)))
    assert [row["timestamp"] for row in pages(api, "ratings")] == ["2026-03-01T00:00:00Z"] * 8


def test_a_little_clock_skew_passes_and_does_not_block_the_next_rating(embedded_api):
    rate(embedded_api, rating("u", "i", 5, timestamp=time.time() + 180))
    rate(embedded_api, rating("u", "i", 2))
    assert stored(embedded_api) == {("u", "i"): 2}


def test_ratings_outside_a_set_scale_are_refused(tmp_path):
    with running_api(data_dir=tmp_path, rating_scale="1,5") as api:
        response = api.post("/v1/ratings", json=[rating("u", "a", 5), rating("u", "b", 6)])
        assert refused(response) == "row 1: rating: 6 is outside the scale 1 to 5"


@pytest.mark.parametrize("weight", [2, -2])
def test_events_count_once_for_each_type_and_take_configured_types(stores, weight):
    with running_api(**stores, event_weights=f"share={weight}") as api:
        kinds = ["view", "view", "click", "share"]
        events = [{"user_id": "u", "item_id": "i", "type": kind} for kind in kinds]
        assert ok(api.post("/v1/events?wait=true", json=events))["accepted"] == 4
        assert sorted(row["type"] for row in pages(api, "events")) == ["click", "share", "view"]
        assert (user(api, "u")["events"], status(api)["events"], stored(api)) == (3, 3, {})
        unknown = api.post("/v1/events", json=events[0] | {"type": "wave"})
        assert "view, click, purchase, dislike, share" in refused(unknown)
