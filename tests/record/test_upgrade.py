"""Upgrading a database that the released code has written."""

import io
import json
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.conftest import running_api
from tests.record.processes import Process, entry
from tests.servers import eventually
from tests.service.calls import ok, recommend, status
from truetaste.settings import Settings
from truetaste.store import incidents
from truetaste.store.feedback import histories, users
from truetaste.store.sql import counts
from truetaste_workers.stores import open_database

RELEASE = "be414b0"
HERE = Path(__file__).parent
KILLED_MIDWAY = """if True:
    import os, signal, sys
    from sqlalchemy import Engine, event
    from truetaste.settings import Settings
    from truetaste_workers.stores import open_database

    @event.listens_for(Engine, "after_cursor_execute")
    def die(connection, cursor, statement, *_):
        if statement.strip().startswith(sys.argv[2]):
            os.kill(os.getpid(), signal.SIGKILL)

    with open_database(Settings(database_url=sys.argv[1])):
        pass"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The released source, from the repository's history."""
    folder, command = tmp_path_factory.mktemp("released"), ["git", "archive", RELEASE]
    packed = subprocess.check_output([*command, "truetaste", "migrations"], cwd=HERE.parents[1])
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(
            folder, **({"filter": "data"} if hasattr(tarfile, "data_filter") else {})
        )
    return folder


def as_json(value):
    return json.loads(json.dumps(value, default=str))


def test_everything_is_carried_over_even_after_kills(released, database_url):
    script = (HERE / "released_writer.py").read_text()
    command = [sys.executable, "-c", script, database_url]
    was = json.loads(subprocess.check_output(command, cwd=released))
    for statement in ("DELETE FROM log", "DROP TABLE histories"):
        killed = subprocess.run([sys.executable, "-c", KILLED_MIDWAY, database_url, statement])
        assert killed.returncode == -signal.SIGKILL

    with open_database(Settings(database_url=database_url)) as database:
        now = Process(database)
        rows = [[row[:9] for row in now.listed(events=events)] for events in (False, True)]
        assert min(map(len, rows)) > 100
        assert as_json(rows) == was["rows"]
        everybody = now.read(users.page, -1, 10**6)
        assert as_json([user[:3] for user in everybody]) == was["users"]
        back = now.read(histories.for_looking_back, [user.key for user in everybody])
        back = back[["user", "item", "kind", "revision", "served"]].tolist()
        assert as_json(back) == was["looking_back"]
        assert list(now.read(counts.totals)) == was["totals"]
        assert now.sql("SELECT count(*) FROM outbox") == [(was["outbox"],)]
        assert [
            (each.verdict, each.about, each.evidence) for each in now.read(incidents.known)
        ] == [("fraud", "clicks", ["Why."])]
        assert not any(now.write(*was["retries"]))
        ((name, item), *_) = now.sql(
            """SELECT users.id, items.id FROM feedback JOIN users ON users.key = user_key
            JOIN items ON items.key = item_key WHERE count = 0"""
        )
        assert now.write(entry(name, item, timestamp=10**15)) == [False]  # still deleted

    with running_api(database_url=database_url) as api:

        def is_learnt():
            assert status(api)["pending"] == 0

        eventually(is_learnt)
        assert recommend(api, "茶1")["source"] == "personal"
        assert ok(api.get("/v1/items/i3"))["vector"] == [0.5, 1]
