"""Two API processes and two workers on real servers, written to throughout each fault."""

import signal
import subprocess
from contextlib import ExitStack, closing

import httpx
import psycopg
import pytest

from tests.conftest import start_or_skip
from tests.deployment import Deployment
from tests.faults.traffic import Traffic, audit_api, audit_redis
from tests.servers import PostgresServer, RedisServer, eventually, program
from tests.service.calls import ids, ok, recommend, refit, status
from truetaste.store.live.redis_keys import Keys
from truetaste.store.sql.database import Database
from truetaste.store.sql.origin import read_origin


class Cluster:
    def __init__(self, stack, folder):
        self.postgres = stack.enter_context(start_or_skip(PostgresServer))
        self.redis = stack.enter_context(start_or_skip(RedisServer))
        self.database_url = self.postgres.new_database()
        self.deployment = stack.enter_context(
            Deployment(folder, database_url=self.database_url, redis_url=self.redis.url)
        )
        self.workers = [self.deployment.spawn("worker") for _ in range(2)]
        self.apis = [self.deployment.serve() for _ in range(2)]
        self.clients = [
            stack.enter_context(httpx.Client(base_url=api.url, timeout=120)) for api in self.apis
        ]
        self.traffic = Traffic()

    @property
    def keys(self):
        with closing(Database(self.database_url)) as database, database.read() as connection:
            return Keys(read_origin(connection))

    def wait_for_workers(self, count):
        def have_all_joined():
            assert self.redis.client.zcard(self.keys.workers) == count

        self.workers[0].wait_until(have_all_joined)

    def audit(self):
        audit_api(self.apis[1].url, self.traffic.acknowledged)
        audit_redis(self.database_url, self.redis.url, self.traffic.acknowledged)

    def sql(self, statement):
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@pytest.fixture
def cluster(running):
    """After the test's fault, nothing acknowledged is lost or doubled, with no help from us."""
    running.wait_for_workers(2)
    running.traffic.start([api.url for api in running.apis])
    yield running
    running.traffic.continues()
    running.traffic.stop()
    eventually(running.audit)
    for process in running.deployment.processes:
        assert "Traceback" not in process.log.read_text()


def has_learnt_past(cluster):
    """What is queued now gets learnt."""
    ((newest,),) = cluster.sql("SELECT coalesce(max(id), '') FROM outbox")

    def is_drained():
        assert cluster.sql(f"SELECT count(*) FROM outbox WHERE id <= '{newest}'") == [(0,)]

    eventually(is_drained)


def test_an_api_process_is_killed(cluster):
    cluster.apis[0].kill()
    cluster.apis[0].start()
    cluster.deployment.wait_until_ready(cluster.apis[0])


def test_a_worker_is_killed_and_the_other_takes_its_partitions(cluster):
    cluster.workers[1].kill()
    cluster.traffic.continues()
    has_learnt_past(cluster)
    cluster.workers[1].start()


def test_a_worker_is_paused_past_its_lease(cluster):
    cluster.workers[1].popen.send_signal(signal.SIGSTOP)
    cluster.wait_for_workers(1)
    has_learnt_past(cluster)
    cluster.workers[1].popen.send_signal(signal.SIGCONT)
    cluster.wait_for_workers(2)


def test_the_trainer_is_killed_in_the_middle_of_a_swap(cluster):
    cluster.sql(
        """CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(2); RETURN NEW; END';
        CREATE TRIGGER stall AFTER INSERT ON models FOR EACH ROW EXECUTE FUNCTION stall()"""
    )
    ok(cluster.clients[0].post("/v1/model/refit"))

    def is_swapping():
        assert cluster.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

    eventually(is_swapping)
    version = status(cluster.clients[0])["model_version"]
    for worker in cluster.workers:
        worker.kill()
    cluster.sql("DROP TRIGGER stall ON models")
    assert status(cluster.clients[0])["model_version"] == version
    assert recommend(cluster.clients[0], "u1")["source"] == "personal"
    for worker in cluster.workers:
        worker.start()

    def has_refitted():
        assert status(cluster.clients[0])["model_version"] > version

    eventually(has_refitted)


def test_redis_is_emptied(cluster):
    cluster.redis.client.flushall()


def test_the_streams_and_their_groups_disappear_or_hold_rubbish(cluster):
    redis = cluster.redis.client
    for partition in range(16):
        stream = cluster.keys.of(partition, "stream")
        redis.xadd(stream, {b"\xff\x00": b"\x28\x00\x00\x00rubbish"}, nomkstream=True)
        if partition % 3 == 1:
            redis.delete(stream)
        elif partition % 3 == 2 and redis.exists(stream):
            redis.xgroup_destroy(stream, "learners")


def test_redis_goes_down_and_returns_with_an_old_snapshot(cluster):
    refit(cluster.clients[0])
    cluster.redis.client.save()
    cluster.traffic.continues()
    has_learnt_past(cluster)
    cluster.redis.stop()
    failures = cluster.traffic.failures
    cluster.traffic.continues()
    assert cluster.traffic.failures == failures
    answer = recommend(cluster.clients[0], "u1")
    assert (answer["source"], len(answer["items"])) == ("popular", 10)
    assert ok(cluster.clients[0].get("/readyz"))["status"] == "degraded"
    cluster.redis.start()


def test_postgresql_crashes_and_restarts(cluster):
    cluster.postgres.stop()
    assert cluster.clients[0].get("/readyz").status_code == 503
    assert len(recommend(cluster.clients[0], "u1")["items"]) == 10
    cluster.postgres.start()


def test_sigterm_drains_and_hands_the_leases_over(cluster):
    lists = ok(cluster.clients[1].get("/v1/regret"))["recommendations"]
    recommend(cluster.clients[0], "u1")
    for process in (cluster.apis[0], cluster.workers[1]):
        process.popen.terminate()
        assert process.popen.wait(60) == 0
    assert cluster.redis.client.zcard(cluster.keys.workers) == 1
    assert ok(cluster.clients[1].get("/v1/regret"))["recommendations"] == lists + 1
    cluster.workers[1].start()
    cluster.apis[0].start()
    cluster.deployment.wait_until_ready(cluster.apis[0])


def test_what_one_api_process_does_the_other_knows(cluster):
    first, second = cluster.clients
    best = ids(recommend(second, "stranger"))[0]
    ok(first.post("/v1/items", json={"item_id": best, "hidden": True}))
    assert best not in ids(recommend(second, "stranger"))

    def counted(client):
        lines = client.get("/metrics").text.splitlines()
        return next(line for line in lines if line.startswith("truetaste_recommendations_total"))

    assert counted(second) == counted(first) != "truetaste_recommendations_total 0.0"


def test_a_dump_restores_into_a_new_cluster(running, tmp_path):
    running.traffic.start([running.apis[0].url])
    running.traffic.stop()
    dump, restored = tmp_path / "truetaste.dump", running.postgres.new_database()
    subprocess.run([program("pg_dump"), "-Fc", "-f", dump, running.database_url], check=True)
    subprocess.run([program("pg_restore"), "-d", restored, dump], check=True)
    with (
        start_or_skip(RedisServer) as redis,
        Deployment(tmp_path, database_url=restored, redis_url=redis.url) as deployment,
    ):
        deployment.spawn("worker")
        url = deployment.serve().url
        eventually(lambda: audit_api(url, running.traffic.acknowledged))
        eventually(lambda: audit_redis(restored, redis.url, running.traffic.acknowledged))
