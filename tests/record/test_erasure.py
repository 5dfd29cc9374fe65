import time

import numpy as np

from tests.conftest import running_api
from tests.record.processes import click, entry
from tests.service.calls import NOON, ok, rate, rating, recommend, refused, status, stored
from truetaste.feedback import Reason
from truetaste.fraud import Incident
from truetaste.store import incidents
from truetaste.store.feedback import merging
from truetaste.store.feedback.entries import UNTIMED_MICROSECONDS


def incident(kind, pairs):
    accounts, items = sorted({u for u, _ in pairs}), sorted({i for _, i in pairs})
    return Incident(None, kind, None, items, accounts, np.array(pairs), 1.0, 2.0, [], {})


def test_an_erased_user_leaves_every_incident_whatever_its_verdict(processes):
    one, _ = processes
    one.write(entry("gone", "a"), entry("gone", "b"))
    one.write(entry("stays", "a"))
    found = [incident("hijack", [(1, 0), (1, 1)]), incident("push", [(1, 0), (2, 0)])]
    one.change(incidents.replace, found)
    one.sql("UPDATE incidents SET verdict = 'fraud'")
    one.erase("gone")
    (left,) = one.read(incidents.known)
    assert (left.kind, left.users, left.members.tolist()) == ("push", [2], [[2, 0]])


def test_nothing_dated_before_an_erasure_brings_the_user_back(processes):
    one, other = processes
    ahead = time.time_ns() // 1000 + 60_000_000
    earlier = [entry("u", "a", timestamp=ahead), click("u", "b", event_id="e")]
    earlier += [entry("u", "c", timestamp=UNTIMED_MICROSECONDS)]
    one.write(*earlier)
    one.erase("u")
    assert not any(other.write(*earlier, entry("u", "delayed", timestamp=ahead - 1)))
    assert one.sql("SELECT id FROM users") == []
    assert other.write(entry("u", "afresh"), *earlier) == [True, False, False, False]
    assert not any(other.write(*earlier))


def test_an_erased_id_is_in_none_of_sqlites_files(tmp_path):
    name = "ann@example.org"
    with running_api(data_dir=tmp_path) as api:
        rows = [rating(user, n, 3, timestamp=NOON) for user in (name, "bob") for n in range(5)]
        rate(api, *rows)
        recommend(api, name)
        assert ok(api.delete(f"/v1/users/{name}"))["deleted"]
        assert not [file for file in tmp_path.glob("*-wal") if name.encode() in file.read_bytes()]
        assert rate(api, *rows) == {"accepted": 0, "duplicates": 10}
        assert (status(api)["users"], len(stored(api))) == (1, 5)
    assert not [file for file in tmp_path.iterdir() if name.encode() in file.read_bytes()]


def test_with_no_worker_the_id_is_not_left_in_the_outbox(postgres, redis_server, monkeypatch):
    monkeypatch.setattr("truetaste_app.service.erasure.BRIEF_WAIT", 0)
    stores = {"database_url": postgres.new_database(), "redis_url": redis_server.url}
    with running_api(**stores, workers=0) as api:
        ok(api.post("/v1/ratings", json=rating("gone", "a", 3)))
        assert ok(api.delete("/v1/users/gone"))["deleted"]
        with api.service.database.read() as connection:
            notes = connection.exec_driver_sql("SELECT payload FROM outbox").scalars().all()
        assert len(notes) == 2 and b"gone" not in b"".join(notes)
        redis_server.stop()
        refused(api.delete("/v1/users/gone"), 503)  # it could not be sure of the profile
        redis_server.start()


def test_a_merged_guest_stays_in_its_incident_as_the_user(processes):
    one, _ = processes
    for name in ("guest", "other"):
        one.write(entry(name, "a"))
    one.change(incidents.replace, [incident("push", [(1, 0), (2, 0)])])
    one.label(one.history("guest"), Reason.CAMPAIGN)
    one.change(merging.merge, "guest", "user")
    (kept,) = one.read(incidents.known)
    assert (kept.users, kept.members.tolist()) == ([2, 3], [[2, 0], [3, 0]])
