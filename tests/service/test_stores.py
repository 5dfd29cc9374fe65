"""One contract for both kinds of store."""

import itertools

import pytest
from alembic import command
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import truetaste_migrations
from truetaste.feedback import make_feedback
from truetaste.settings import Settings
from truetaste.store.feedback import listing
from truetaste.store.feedback.entries import UNTIMED_MICROSECONDS
from truetaste.store.feedback.outbox import Message
from truetaste.store.feedback.recording import Recorder
from truetaste.store.feedback.users import partitions_of
from truetaste.store.live.interface import Lease, Publication
from truetaste.store.sql import counts
from truetaste_workers.leases import TRAINER, Leases
from truetaste_workers.stores import open_database, open_live


@pytest.fixture
def database(stores):
    with open_database(Settings(**stores)) as opened:
        yield opened


@pytest.fixture
def live(stores, database):
    with open_live(Settings(**stores), database) as opened:
        yield opened


def test_the_migrations_build_exactly_the_declared_tables(database):
    with database.write() as connection:
        command.check(truetaste_migrations.configure(connection))


def test_an_import_can_tell_whether_a_server_shares_its_sqlite_file(tmp_path):
    with open_database(Settings(data_dir=tmp_path)) as database:
        with open_live(Settings(data_dir=tmp_path), database):
            assert database.has_embedded_server()
        assert not database.has_embedded_server()


def test_a_worker_that_lost_its_lease_cannot_overwrite_its_successor(live):
    (home,) = partitions_of(["u"], live.partitions).tolist()
    old, new = (Lease(home, token) for token in ("old", "new"))
    assert live.acquire(old) and not live.acquire(new)
    live.release(old)
    assert live.acquire(new) and not live.renew(old)
    assert live.publish({new: Publication(["u"], [b"new"], [60])}) == {new}
    assert live.publish({old: Publication(["u"], [b"old"], [60])}) == set()
    live.release(old)
    live.mark_solved(old, 7)
    assert (live.profiles(["u", "v"])[0], live.renew(new)) == ([b"new", None], True)
    assert 7 not in live.solved()


def test_messages_arrive_once_and_in_order(live):
    live.restart_queue(0)
    messages = [Message.of(0, make_feedback([1], [item], [3.0]), ["茶"]) for item in range(3)]
    live.send(messages)
    assert live.receive([0], timeout=5) == messages
    assert live.receive([0], timeout=0) == []


def test_workers_share_the_partitions_and_only_one_trains(live):
    workers = [Leases(live) for _ in range(3)]
    while workers:
        for worker in workers * 3:
            worker.balance()
        held = [name for worker in workers for name in worker.held]
        assert sorted(name for name in held if isinstance(name, int)) == [*range(live.partitions)]
        assert held.count(TRAINER) == 1
        shares = [sum(isinstance(name, int) for name in worker.held) for worker in workers]
        assert max(shares) - min(shares) <= 1
        workers.pop(0).resign()


WRITES = st.lists(
    st.tuples(
        st.sampled_from("ab"), st.sampled_from([UNTIMED_MICROSECONDS, 1, 2, 3]), st.integers(1, 3)
    ),
    min_size=1,
    max_size=8,
    unique=True,
)
NAMES = itertools.count()


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(WRITES, st.data())
def test_the_latest_write_stands_however_writes_are_batched_and_retried(database, writes, data):
    recorder, name = Recorder(database, {}), f"u{next(NAMES)}"
    entries = [
        {"user_id": name, "item_id": i, "timestamp": t, "rating": float(v)} for i, t, v in writes
    ]
    timed = [entry for entry in entries if entry["timestamp"] != UNTIMED_MICROSECONDS]
    cut = data.draw(st.integers(0, len(entries)))
    with database.read() as connection:
        before = counts.totals(connection).ratings
    latest = [max(t for i, t, _ in writes[: n + 1] if i == w[0]) for n, w in enumerate(writes)]
    accepted = recorder.load(entries[:cut]) + recorder.load(entries[cut:])
    assert accepted == [write[1] == time for write, time in zip(writes, latest, strict=True)]
    assert not any(recorder.load(data.draw(st.permutations(timed))))

    expected = {item: value for item, _, value in sorted(writes, key=lambda write: write[1])}
    with database.read() as connection:
        found = listing.page(connection, limit=10, user_id=name)
        assert {row.item_id: row.value for row in found} == expected
        assert counts.totals(connection).ratings == before + len(expected)
