"""PostgreSQL behind a pooler, and PostgreSQL that falls silent."""

from contextlib import ExitStack

import psycopg
import pytest

from tests.conftest import running_api, start_or_skip
from tests.proxies import PgBouncer
from tests.servers import eventually
from tests.service.calls import ids, ok, rate, rating, recommend, refit, refused
from truetaste.errors import TrueTasteError
from truetaste.settings import Settings
from truetaste_workers.stores import open_database, open_live


def test_behind_pgbouncer_it_works_and_leaks_neither_settings_nor_its_lock(postgres):
    direct = postgres.new_database()
    with start_or_skip(lambda: PgBouncer(postgres)) as pooler:
        url = direct.replace(f":{postgres.port}/", f":{pooler.port}/")
        with running_api(database_url=url) as api:
            rate(api, rating("ann", "tea", 5), rating("bob", "mug", 4))
            refit(api)
            assert ids(recommend(api, "ann")) == ["mug"]
            settings = Settings(database_url=url)
            with (
                open_database(settings) as database,
                pytest.raises(TrueTasteError, match="already running"),
                open_live(settings, database),
            ):
                pass
            with psycopg.connect(direct) as admin:
                holder = """SELECT backend_xmin FROM pg_locks JOIN pg_stat_activity USING (pid)
                    WHERE locktype = 'advisory' AND state = 'idle in transaction'"""
                assert (None,) in admin.execute(holder).fetchall()  # or it would hold up vacuum
        with ExitStack() as stack:
            for _ in range(4):  # an open transaction on each of the pool's connections
                other = stack.enter_context(psycopg.connect(url))
                changed = other.execute("SELECT name FROM pg_settings WHERE source = 'session'")
                assert {name for (name,) in changed} <= {"application_name", "client_encoding"}
            assert not other.execute("SELECT * FROM pg_locks WHERE locktype = 'advisory'").rowcount


def test_lists_do_not_wait_behind_a_database_that_is_silent(postgres, cluster):
    with running_api(1, **cluster) as api:
        rate(api, rating("ann", "tea", 5), rating("bob", "mug", 4))
        refit(api)
        with postgres.frozen():
            assert recommend(api, "stranger")["source"] == "popular"
            assert recommend(api, "ann", explain=True)["source"] == "personal"
            refused(api.get("/readyz"), 503)
        eventually(lambda: ok(api.get("/readyz")))
        rate(api, rating("ann", "mug", 3))
