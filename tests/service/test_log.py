"""The log and its folding, against a plain dictionary, with two processes' worth of memory."""

import itertools
import struct

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select, text

from truetaste.feedback import Reason
from truetaste.settings import Settings
from truetaste.store.feedback import (
    erasure,
    folding,
    histories,
    listing,
    log,
    raters,
    users,
    writers_memory,
)
from truetaste.store.feedback.folding import Folder
from truetaste.store.feedback.recording import Recorder
from truetaste.store.sql import counts, tables
from truetaste_workers.stores import open_database

WEIGHTS = {"click": 1.0}
RUNS = itertools.count()


class Process:
    def __init__(self, database):
        self.database = database
        self.recorder, self.folder = Recorder(database, WEIGHTS), Folder(database)

    def write(self, *entries):
        return self.recorder.load(entries)

    def fold(self):
        while self.folder.step():
            pass

    def read(self, query, *arguments, **options):
        with self.database.read() as connection:
            return query(connection, *arguments, **options)

    def listed(self, limit=1000, **filters):
        found, after = [], None
        while page := self.read(listing.page, limit=limit, after=after, **filters):
            found, after = found + page, page[-1].position
        return found

    def history(self, name):
        return self.read(histories.of_users, [each.key for each in self.read(users.by_id, [name])])

    def label(self, rows, reason):
        rows["reason"] = reason
        with self.database.write() as connection:
            histories.label(connection, rows)

    def erase(self, name):
        with self.database.write() as connection:
            erasure.erase(connection, name)


@pytest.fixture
def processes(stores):
    with open_database(Settings(**stores)) as one, open_database(Settings(**stores)) as other:
        yield Process(one), Process(other)


def entry(user, item, rating=3.0, **more):
    return {"user_id": user, "item_id": item, "rating": rating, **more}


USER, ITEM = st.sampled_from("uvw"), st.sampled_from("abc")
WRITE = st.tuples(USER, ITEM, st.sampled_from([1.0, 2.0, "click", None]), st.booleans())
STEP = st.one_of(
    st.tuples(st.just("write"), st.lists(WRITE, min_size=1, max_size=5)),
    st.tuples(st.sampled_from(["distrust", "trust", "erase"]), USER),
    st.tuples(st.just("fold"), st.integers(1, 6)),
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from([0, 1]), STEP), min_size=4, max_size=14))
def test_every_read_is_right_wherever_the_fold_has_got_to(processes, monkeypatch, steps):
    monkeypatch.setattr(histories, "ROWS_PER_READ", users.USUAL_HISTORY)  # a user a step
    monkeypatch.setattr(folding, "BLOCKS_PER_STEP", 2)
    for name in "uvw":
        processes[0].erase(name)
    expected = {}  # (user, item, type) to [value, recommendation id, reason]
    for which, (action, argument) in steps:
        process, reader = processes[which], processes[1 - which]
        if action == "write":
            process.write(*(apply_write(expected, *write) for write in argument))
        elif action == "fold":
            for _ in range(argument):
                process.folder.step()
        elif action == "erase":
            process.erase(argument)
            expected = {pair: held for pair, held in expected.items() if pair[0] != argument}
        else:
            reason = Reason.OUTLIER if action == "distrust" else Reason.TRUSTED
            process.label(process.history(argument), reason)
            for pair, held in expected.items():
                held[2] = reason if pair[0] == argument else held[2]
        check(reader, expected)
    check(processes[which], expected)


def apply_write(expected, user, item, value, is_answer):
    written, answer = {"user_id": user, "item_id": item}, f"r{next(RUNS)}" if is_answer else None
    if value is None:
        expected.pop((user, item, None), None)
        return written
    if value == "click":
        expected[user, item, "click"] = [WEIGHTS["click"], answer, Reason.TRUSTED]
        return written | {"type": "click", "recommendation_id": answer}
    expected[user, item, None] = [value, answer, Reason.TRUSTED]
    return written | {"rating": value, "recommendation_id": answer}


def check(process, expected):
    def found(**filters):
        rows = process.listed(3, **filters) + process.listed(3, events=True, **filters)
        return sorted(
            (r.user_id, r.item_id, r.type or "", r.value, r.recommendation_id, r.reason)
            for r in rows
        )

    rows = sorted((user, item, kind or "", *held) for (user, item, kind), held in expected.items())
    assert found() == rows
    assert found(user_id="v") == [row for row in rows if row[0] == "v"]
    assert found(item_id="b") == [row for row in rows if row[1] == "b"]
    assert found(trusted=False) == [row for row in rows if row[5]]
    ratings = [row for row in rows if not row[2]]
    assert process.read(counts.totals)[1:3] == (len(ratings), len(rows) - len(ratings))
    assert process.read(histories.count_distrusted) == sum(bool(row[5]) for row in ratings)


@pytest.mark.parametrize("is_folded", [False, True])
def test_a_retry_is_known_to_a_process_that_never_saw_the_first_try(processes, is_folded):
    one, other = processes
    other.write(entry("u", "earlier"))
    written = entry("u", "a", timestamp=1_700_000_000_123_457)
    assert one.write(written) == [True]
    if is_folded:
        one.fold()
    assert other.write(written, entry("u", "b")) == [False, True]
    assert one.history("u")["revision"].tolist() == [2, 1, 4]


def test_a_label_does_not_pass_to_the_rating_that_replaced_its_row(processes):
    one, _ = processes
    one.write(entry("u", "a", 1.0))
    seen = one.history("u")
    one.write(entry("u", "a", 5.0))
    one.label(seen, Reason.OUTLIER)
    assert [(row.value, row.reason) for row in one.listed()] == [(5.0, Reason.TRUSTED)]


def test_looking_back_dates_a_pair_from_its_first_rating_since_any_deletion(processes):
    one, _ = processes
    one.write(entry("u", "a"), entry("u", "b"))
    one.fold()
    one.write(entry("u", "a", 5.0), {"user_id": "u", "item_id": "b"}, entry("u", "b", 1.0))
    rows = one.read(histories.for_looking_back, [1])
    assert rows[["value", "revision"]].tolist() == [(5.0, 1), (1.0, 5)]


def test_nothing_of_a_user_outlasts_their_erasure_in_the_middle_of_a_fold(processes):
    one, other = processes
    one.write(entry("gone", "a", recommendation_id="r"), entry("stays", "a"))
    one.fold()
    one.write(entry("gone", "b"), entry("stays", "c"))
    seen = one.history("gone")
    one.folder.step()
    other.erase("gone")
    one.label(seen, Reason.OUTLIER)
    one.fold()
    one.fold()
    (kept,) = (user.key for user in one.read(users.by_id, ["gone", "stays"]))
    with one.database.read() as connection:
        assert connection.scalars(select(tables.histories.c.user_key)).all() == [kept]
        assert not connection.execute(select(tables.answers)).all()
        assert [raters.of_item(connection, item).tolist() for item in range(3)] == [
            [kept],
            [],
            [kept],
        ]


def test_a_failed_commit_leaves_no_trace_in_the_writer(processes, monkeypatch):
    one, _ = processes
    one.write(entry("u", "a"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(log, "append", lambda *_: 1 / 0)
        one.write(entry("u", "b"), entry("new", "new"))
    one.write(entry("u", "c"), entry("other", "c"), entry("new", "a"))
    assert one.history("u")["revision"].tolist() == [1, 2]
    assert [row.user_id for row in one.listed()] == ["u", "u", "other", "new"]


def test_commits_that_the_database_lost_are_forgotten_too(processes):
    """A replica that takes over may lack the last commits, and numbers others as they were."""
    one, other = processes
    one.write(entry("u", "a"))
    before = one.read(log.head)._asdict()
    one.write(entry("u", "lost"))
    assert len(one.listed()) == 2
    with other.database.write() as connection:
        connection.execute(text("DELETE FROM log WHERE segment > :segment"), before)
        connection.execute(tables.head.update().values(before))
    other.write(entry("u", "b"), entry("u", "c"))
    one.write(entry("u", "d"))
    assert [(row.item_id, row.revision) for row in one.listed()] == list(
        zip("abcd", [1, 2, 3, 4], strict=True)
    )


def test_writers_keep_the_log_short_when_nobody_else_folds(processes, monkeypatch):
    monkeypatch.setattr(folding, "DUE_ROWS", 50)
    one, _ = processes
    for batch in range(30):
        one.write(*(entry(f"u{n}", f"i{batch}") for n in range(20)))
        assert one.read(log.head).unfolded_rows <= 200
    assert len(one.listed()) == one.read(counts.totals).ratings == 600


def test_a_writer_that_forgets_its_users_still_counts_them_right(processes, monkeypatch):
    monkeypatch.setattr(writers_memory, "MOST_PAIRS", 3)
    one, _ = processes
    for _ in range(3):
        one.write(*(entry("u", f"i{n}") for n in range(5)))
    assert one.history("u")["revision"].tolist() == [11, 12, 13, 14, 15]
    assert one.read(counts.totals)[:2] == (1, 5)


def test_an_item_is_listed_across_blocks_of_raters(processes):
    one, _ = processes
    count = 2**raters.LOW_BITS + 10
    one.write(*(entry(f"u{n}", "a" if n % 997 and n < count - 5 else "b") for n in range(count)))
    one.fold()
    wanted = [f"u{n}" for n in range(count) if not n % 997 or n >= count - 5]
    assert [row.user_id for row in one.listed(4, item_id="b")] == wanted


def test_the_stored_bytes_are_as_documented(processes):
    one, _ = processes
    one.write(entry("u", "a", 4.5, timestamp=1_500_000, recommendation_id="r"))
    one.write(entry("u", "a", 2.5, timestamp=2_500_000))
    layout = struct.Struct("<qqddih?B")
    with one.database.read() as connection:
        logged = connection.scalars(select(tables.log.c.packed).order_by("segment")).all()
    assert list(map(layout.unpack, logged)) == [
        (1, 1, 1.5, 4.5, 0, 0, True, 0),
        (1, 2, 2.5, 2.5, 0, 0, False, 0),
    ]
    one.fold()
    with one.database.read() as connection:
        kept = connection.scalar(select(tables.histories.c.packed))
        assert connection.execute(select(tables.raters)).all() == [(0, b"\x01\x00")]
    assert layout.unpack(kept) == (1, 2, 2.5, 2.5, 0, 0, False, 0)
