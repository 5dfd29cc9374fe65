"""Nothing derived from one database, or from a past that it has lost, is used for another."""

import shutil
import subprocess
from contextlib import closing

import pytest

from tests.conftest import running_api, start_or_skip
from tests.servers import PostgresServer, eventually, program
from tests.service.calls import ids, ok, rate, rating, recommend, refit, stored, user
from truetaste.errors import TrueTasteError
from truetaste.settings import Settings
from truetaste.store.sql import modes
from truetaste_workers.stores import open_database, open_live


def test_after_a_failover_to_a_copy_that_is_behind_everything_follows_the_copy(redis_server):
    with start_or_skip(PostgresServer) as primary:
        name = primary.new_database().rpartition("/")[2]
        with running_api(0, database_url=primary.url(name), redis_url=redis_server.url) as api:
            ok(api.post("/v1/ratings", json=rating("ann", "mug", 4)))
        with closing(PostgresServer(copy_of=primary)) as copy:
            hosts = f"host=127.0.0.1:{primary.port}&host=127.0.0.1:{copy.port}"
            url = f"postgresql://truetaste@/{name}?{hosts}&target_session_attrs=read-write"
            with running_api(1, database_url=url, redis_url=redis_server.url) as api:
                rate(api, rating("ann", "tea", 5), rating("lost", "tea", 5))
                assert recommend(api, "lost")["source"] == "personal"

                # Demoted with our connections open.
                primary.execute("ALTER SYSTEM SET default_transaction_read_only = on")
                primary.execute("SELECT pg_reload_conf()")

                def follows_the_copy():
                    assert ids(recommend(api, "stranger")) == ["mug"]

                eventually(follows_the_copy)
                ok(api.post("/v1/items", json={"item_id": "knife"}))
                assert recommend(api, "lost")["source"] == "popular"
                assert ids(recommend(api, "ann")) == ["knife"]
                rate(api, rating("bob", "tea", 2))
                assert stored(api) == {("ann", "mug"): 4, ("bob", "tea"): 2}
                assert set(ids(recommend(api, "bob"))) == {"mug", "knife"}


def test_two_databases_share_one_redis_and_stay_apart(postgres, cluster):
    second = cluster | {"database_url": postgres.new_database()}
    with running_api(1, **cluster) as books, running_api(1, **second) as films:
        rate(books, rating("ann", "emma", 5), rating("ann", "ulysses", 1), rating("bob", "emma", 4))
        rate(films, rating("ann", "alien", 2), rating("cy", "brazil", 3))
        refit(books), refit(films)
        assert stored(films) == {("ann", "alien"): 2, ("cy", "brazil"): 3}
        assert (user(books, "ann")["ratings"], user(films, "ann")["ratings"]) == (2, 1)
        assert recommend(films, "bob")["source"] == "popular"
        ok(films.delete("/v1/users/ann"))
        assert books.service.live.profiles(["ann"])[0] != [None]


def forgets_what_followed_the_backup(stores, back_up, restore):
    with running_api(1, **stores) as api:
        rate(api, rating("ann", "mug", 4), rating("bob", "tea", 5))
        refit(api)
    back_up()
    with running_api(1, **stores) as api:
        rate(api, rating("ann", "tea", 5), rating("later", "mug", 5))
    restore()
    with running_api(0, **stores) as api:
        assert recommend(api, "later")["source"] == "popular"
        assert ids(recommend(api, "ann")) == ["tea"]


def test_a_dump_restored_in_place_finds_redis_as_if_empty(cluster, tmp_path):
    url, dump = cluster["database_url"], tmp_path / "dump"
    forgets_what_followed_the_backup(
        cluster,
        lambda: subprocess.run([program("pg_dump"), "-Fc", "-f", dump, url], check=True),
        lambda: subprocess.run([program("pg_restore"), "--clean", "-d", url, dump], check=True),
    )


def test_an_sqlite_file_copied_back_finds_redis_as_if_empty(redis_server, tmp_path):
    file, backup = tmp_path / "truetaste.db", tmp_path / "backup"
    forgets_what_followed_the_backup(
        {"data_dir": tmp_path, "redis_url": redis_server.url},
        lambda: shutil.copy(file, backup),
        lambda: shutil.copy(backup, file),
    )


def test_a_database_serves_one_embedded_server_or_one_cluster(stores, redis_server, monkeypatch):
    monkeypatch.setattr(modes, "KEEP_SECONDS", 0.7)
    alone, shared = (Settings(**stores | {"redis_url": url}) for url in (None, redis_server.url))

    def is_refused(settings, cause):
        with pytest.raises(TrueTasteError, match=cause), open_live(settings, database):
            pass

    with open_database(alone) as database:
        with open_live(shared, database), pytest.raises(TrueTasteError, match="still running"):
            modes.leave_cluster(database)
        is_refused(alone, "belongs to a cluster.*leave-cluster")
        monkeypatch.setattr(modes, "KEEP_SECONDS", 0)
        modes.leave_cluster(database)
        with open_live(alone, database):
            is_refused(shared, "already running")
