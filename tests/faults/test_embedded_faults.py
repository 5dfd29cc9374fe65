"""One process on SQLite, written to throughout each fault."""

import resource
import sys

import httpx
import pytest

from tests.deployment import Deployment
from tests.faults.traffic import Traffic, audit_api
from tests.servers import eventually
from tests.service.calls import rating, recommend, refused, stored


@pytest.fixture
def deployment(tmp_path):
    with Deployment(tmp_path, data_dir=tmp_path / "my data?") as running:
        yield running


def test_kill_9_under_writes_loses_no_acknowledged_rating(deployment):
    server, traffic = deployment.serve(), Traffic()
    traffic.start([server.url])
    for _ in range(2):
        server.kill()
        server.start()
        deployment.wait_until_ready(server)
        traffic.continues()
    traffic.stop()
    assert traffic.failures
    eventually(lambda: audit_api(server.url, traffic.acknowledged))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process")
def test_a_failed_disk_write_is_refused_and_writing_resumes(deployment):
    server, traffic = deployment.serve(), Traffic()
    traffic.start([server.url])
    unlimited = resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
    with httpx.Client(base_url=server.url) as api:
        assert "database" in refused(api.post("/v1/ratings", json=rating("lost", "new", 3)), 503)
        assert recommend(api, "u1")["items"]
    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, unlimited)
    traffic.continues()
    traffic.stop()
    eventually(lambda: audit_api(server.url, traffic.acknowledged))


def test_a_backup_taken_under_writes_restores_whole(deployment, tmp_path):
    server, traffic = deployment.serve(), Traffic()
    traffic.start([server.url])
    before = set(traffic.acknowledged)
    (tmp_path / "restored").mkdir()
    deployment.run("backup", tmp_path / "restored" / "truetaste.db")
    assert "already running" in deployment.run("serve", "--port", 0, check=False).stderr
    traffic.stop()
    server.popen.terminate()
    assert server.popen.wait(60) == 0

    with Deployment(tmp_path / "restored", data_dir=".") as restored:
        url = restored.serve().url
        with httpx.Client(base_url=url) as api:
            ratings = stored(api)
        assert before <= set(ratings) <= set(traffic.acknowledged)
        eventually(lambda: audit_api(url, ratings))
