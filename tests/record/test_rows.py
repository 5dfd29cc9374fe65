"""The feedback table, against a plain dictionary, written by two processes."""

import itertools
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.record.processes import click, entry
from truetaste.feedback import Reason
from truetaste.store.feedback import histories, labels, outbox, receipts
from truetaste.store.feedback.entries import UNTIMED_MICROSECONDS
from truetaste.store.sql import counts

RUNS = itertools.count()
NOON = 1_750_000_000_123_000

USER, ITEM = st.sampled_from("uvw"), st.sampled_from("abc")
KIND = st.sampled_from([1.0, 1 / 3, "click", "delete", "unclick"])
STEP = st.one_of(
    st.tuples(st.just("write"), st.lists(st.tuples(USER, ITEM, KIND, st.booleans()), max_size=6)),
    st.tuples(st.sampled_from(["distrust", "trust", "erase"]), USER),
)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from([0, 1]), STEP), min_size=4, max_size=10))
def test_every_read_follows_every_write(processes, steps):
    for name in "uvw":
        processes[0].erase(name)
    expected = {}  # (user, item, type) to [value, count, recommendation id, reason]
    for which, (action, argument) in steps:
        process = processes[which]
        if action == "write":
            process.write(*(apply_write(expected, *write) for write in argument))
        elif action == "erase":
            process.erase(argument)
            expected = {pair: held for pair, held in expected.items() if pair[0] != argument}
        else:
            reason = Reason.OUTLIER if action == "distrust" else Reason.TRUSTED
            process.label(process.history(argument), reason)
            for pair, held in expected.items():
                held[3] = reason if pair[0] == argument else held[3]
    check(processes[1 - which], expected)


def apply_write(expected, user, item, kind, is_answer):
    answer = f"r{next(RUNS)}" if is_answer else None
    if kind == "delete":
        expected.pop((user, item, ""), None)
        return {"user_id": user, "item_id": item, "count": 0}
    if kind == "unclick":
        expected.pop((user, item, "click"), None)
        return click(user, item, count=0)
    if kind == "click":
        before = expected.get((user, item, "click"), [1.0, 0])[1]
        expected[user, item, "click"] = [1.0, before + 1, answer, Reason.TRUSTED]
        return click(user, item, recommendation_id=answer)
    expected[user, item, ""] = [kind, 1, answer, Reason.TRUSTED]
    return entry(user, item, kind, recommendation_id=answer)


def check(process, expected):
    def found(**filters):
        rows = process.listed(2, **filters) + process.listed(2, events=True, **filters)
        return sorted(
            (r.user_id, r.item_id, r.type or "", r.value, r.repeats, r.recommendation_id, r.reason)
            for r in rows
        )

    rows = sorted((*pair, *held) for pair, held in expected.items())
    assert found() == rows
    assert found(user_id="v") == [row for row in rows if row[0] == "v"]
    assert found(item_id="b") == [row for row in rows if row[1] == "b"]
    assert found(trusted=False) == [row for row in rows if row[6]]
    ratings = [row for row in rows if not row[2]]
    assert process.read(counts.totals)[1:3] == (len(ratings), len(rows) - len(ratings))
    assert process.read(histories.count_distrusted) == sum(bool(row[6]) for row in ratings)
    read = process.read(histories.everything)[["count", "served", "reason"]].tolist()
    assert sorted(read) == sorted((row[4], bool(row[5]), row[6]) for row in rows)


def test_the_views_show_current_rows_under_the_callers_ids(processes):
    one, _ = processes
    one.write(entry("u", "tea", 4.5, timestamp=NOON), entry("u", "gone"), entry("v", "gone"))
    one.write(*({"user_id": name, "item_id": "gone", "count": 0} for name in "uv"))
    one.write(*[click("v", "tea", timestamp=UNTIMED_MICROSECONDS, count=2)])
    one.label(one.history("v"), Reason.CAMPAIGN)
    columns = "user_id, item_id, {}, timestamp, trusted, reason"
    ((*rated, when, trusted, reason),) = one.sql(
        f"SELECT {columns.format('rating')} FROM current_ratings"
    )
    assert (rated, trusted, reason) == (["u", "tea", 4.5], True, None)
    assert datetime.fromisoformat(str(when)) == datetime.fromtimestamp(NOON / 1e6, UTC)
    assert one.sql(f"SELECT {columns.format('type, count')} FROM current_events") == [
        ("v", "tea", "click", 2, None, False, "campaign")
    ]


def test_the_views_name_every_reason(processes):
    one, _ = processes
    one.write(entry("u", "a"))
    for reason in [*Reason][1:]:
        one.sql(f"UPDATE feedback SET reason = {reason}")
        assert one.sql("SELECT reason FROM current_ratings") == [(reason.name.lower(),)]


def test_repeats_count_in_any_order_and_retries_do_not(processes):
    one, other = processes
    timed = [click("u", "a", timestamp=NOON + shift) for shift in (5, 9, 1)]
    named = [click("u", "a", timestamp=NOON + 9, event_id=name) for name in "xy"]
    assert one.write(*timed, timed[0]) == [True, True, True, False]
    assert one.write(*named, click("u", "a", timestamp=NOON, verified=True)) == [True] * 3
    assert not any(other.write(*named, *timed))
    assert one.history("u")[["count", "verified", "time"]].tolist() == [(6, True, (NOON + 9) / 1e6)]


def test_a_file_of_repeats_is_not_doubled_even_once_its_receipts_are_gone(processes):
    one, _ = processes
    plays = [click("u", "a", timestamp=UNTIMED_MICROSECONDS)] * 3
    plays += [click("u", "b", timestamp=NOON + shift, event_id=f"e{shift}") for shift in (2, 1)]
    assert all(one.recorder.load(plays))
    assert not any(one.recorder.load(plays))
    one.sql("DELETE FROM receipts")
    one.sql(f"UPDATE users SET first_seen = first_seen - {receipts.KEPT_SECONDS + 1}")
    assert not any(one.recorder.load(plays))
    assert one.history("u")["count"].tolist() == [3, 2]


def test_a_label_makes_no_row_and_does_not_pass_to_one_that_replaced_its_own(processes):
    one, _ = processes
    one.write(entry("u", "a", 1.0))
    seen = one.history("u").repeat(2)
    seen["item"][1] = 7
    one.write(entry("u", "a", 5.0))
    one.label(seen, Reason.OUTLIER)
    assert one.sql("SELECT rating, reason FROM feedback") == [(5.0, Reason.TRUSTED)]


def test_a_learner_that_was_taken_over_cannot_label(processes):
    one, other = processes
    one.change(labels.take_over, {0: "old", 1: "old"})
    other.change(labels.take_over, {1: "new"})
    one.change(labels.fence, {0: "old"})
    with pytest.raises(labels.Superseded):
        one.change(labels.fence, {0: "old", 1: "old"})


def test_looking_back_dates_a_pair_from_its_first_rating_since_any_deletion(processes):
    one, _ = processes
    one.write(entry("u", "a"), entry("u", "b"))
    one.write(entry("u", "a", 5.0), {"user_id": "u", "item_id": "b", "count": 0})
    one.write(entry("u", "b", 1.0))
    rows = one.read(histories.for_looking_back, [1])
    assert rows[["value", "revision"]].tolist() == [(5.0, 1), (1.0, 5)]


def test_a_failed_commit_leaves_no_trace(processes, monkeypatch):
    one, _ = processes
    one.write(entry("u", "a"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(outbox, "announce", lambda *_: 1 / 0)
        one.write(entry("u", "b", event_id="e"), entry("new", "a"))
    assert one.write(entry("u", "b", event_id="e")) == [True]
    assert one.history("u")["revision"].tolist() == [1, 2]
    assert one.read(counts.totals)[:2] == (1, 2)


def test_keys_that_a_failover_gave_to_others_are_not_used_again(processes):
    one, other = processes
    one.write(entry("ann", "tea"), click("ann", "tea"))
    for table in ("feedback", "items", "users", "event_types"):
        other.sql(f"DELETE FROM {table}")
    other.sql("INSERT INTO users (key, id, hash) VALUES (1, 'bob', 0)")
    other.sql("INSERT INTO event_types VALUES (1, 'view', 0.25, 0.25)")
    other.write(entry("bob", "knife", 1.0))
    one.write(entry("ann", "tea", 5.0), click("ann", "tea"))
    rated = one.sql("SELECT user_id, item_id, rating FROM current_ratings ORDER BY 1")
    assert rated == [("ann", "tea", 5.0), ("bob", "knife", 1.0)]
    assert one.sql("SELECT user_id, item_id, type FROM current_events") == [("ann", "tea", "click")]
