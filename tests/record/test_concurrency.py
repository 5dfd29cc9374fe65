"""Several writers at once on PostgreSQL."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.record.processes import Process, click, entry
from truetaste.feedback import Reason
from truetaste.store.sql import counts


@pytest.fixture
def database_url(postgres):
    return postgres.new_database()


def test_a_writer_that_stalls_before_its_commit_holds_up_no_other_user(processes, monkeypatch):
    one, other = processes
    one.write(entry("slow", "old"), entry("quick", "old"))
    stalled, released, add = threading.Event(), threading.Event(), counts.add

    def add_and_stall_once(connection, change):
        add(connection, change)
        if not stalled.is_set():
            stalled.set()
            assert released.wait(8)

    monkeypatch.setattr(counts, "add", add_and_stall_once)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(one.write, entry("slow", "a", event_id="1"), click("slow-new", "old"))
        assert stalled.wait(30)
        other.write(entry("quick", "a", event_id="2"), click("quick-new", "b"))
        other.label(other.history("quick"), Reason.OUTLIER)
        released.set()
        assert slow.result() == [True, True]
    assert one.read(counts.totals)[:3] == (4, 4, 2)


def test_overlapping_batches_labels_and_erasures_neither_deadlock_nor_miscount(processes):
    one, _ = processes

    def work(seed):
        process, draw = Process(one.database), random.Random(seed).randrange
        for turn in range(12):
            names = [f"u{draw(5 * turn + 5)}" for _ in range(40)]
            process.write(*(entry(n, f"i{draw(30)}", event_id=f"e{draw(4000)}") for n in names))
            process.write(*(click(f"steady{draw(9)}", "a") for _ in range(20)))
            process.label(process.history(names[0]), Reason.OUTLIER)
            process.erase(names[1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    counted = [
        one.sql(f"SELECT count(*) FROM {table}")[0][0]
        for table in ("users", "current_ratings", "current_events")
    ]
    assert list(one.read(counts.totals)[:3]) == counted
    assert one.sql("SELECT count(*) FROM feedback") == [(counted[1] + counted[2],)]
    assert one.sql("SELECT sum(count) FROM current_events") == [(4 * 12 * 20,)]
