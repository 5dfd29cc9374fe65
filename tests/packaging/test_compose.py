"""The Compose file, as Compose reads it, with its services' own commands run on loopback."""

import json
import re
import stat
from contextlib import closing
from pathlib import Path

import httpx
import psycopg
import pytest
import redis

from tests.conftest import start_or_skip
from tests.deployment import TRUETASTE, Deployment, Process
from tests.packaging.tools import ROOT, output_of, tool
from tests.servers import PostgresServer, free_port, program
from truetaste import Client
from truetaste.errors import TrueTasteError
from truetaste.settings import Settings
from truetaste_app.cli.secrets import create


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("compose")  # away from a developer's own .env
    place = ["--file", ROOT / "docker-compose.yml", "--project-directory", elsewhere]
    return json.loads(output_of(tool("docker-compose"), *place, "config", "--format", "json"))[
        "services"
    ]


def test_only_the_api_is_published_and_each_service_waits_for_what_it_needs(services):
    published = {name: each["ports"] for name, each in services.items() if "ports" in each}
    assert list(published) == ["api"]
    assert published["api"][0]["host_ip"] == "127.0.0.1"
    waits = {
        (name, other): how["condition"].removeprefix("service_")
        for name, each in services.items()
        for other, how in each.get("depends_on", {}).items()
    }
    assert waits == {
        ("postgres", "secrets"): "completed_successfully",
        ("redis", "secrets"): "completed_successfully",
        ("migrate", "postgres"): "healthy",
        **{(name, "migrate"): "completed_successfully" for name in ("api", "worker")},
        **{(name, "redis"): "healthy" for name in ("api", "worker")},
    }


class Natively:
    """Runs a service's commands with the container's paths and addresses swapped for local ones."""

    def __init__(self, services, deployment, postgres_port):
        self._services, self._deployment = services, deployment
        self.ports = {"8000": free_port(), "6379": free_port(), "5432": postgres_port}
        self._swaps = {"/secrets": deployment.folder / "secrets", "$$": "$", **self.ports}
        self._swaps |= {"0.0.0.0": "127.0.0.1", "postgres:": "127.0.0.1:", "redis:": "127.0.0.1:"}
        self._path = f"{Path(TRUETASTE).parent}:{deployment.environment['PATH']}"

    def local(self, text):
        return re.sub("|".join(map(re.escape, self._swaps)), lambda m: str(self._swaps[m[0]]), text)

    def run(self, name, *command):
        command = command or self._services[name]["command"]
        return output_of(*map(self.local, command), **self._options(name))

    def start(self, name, *more):
        command = [*map(self.local, self._services[name]["command"]), *more]
        log = self._deployment.folder / f"{len(self._deployment.processes)}.log"
        self._deployment.processes.append(process := Process(command, log, **self._options(name)))
        return process

    def check_health(self, name):
        how, *command = self._services[name]["healthcheck"]["test"]
        self.run(name, *(["sh", "-c"] if how == "CMD-SHELL" else []), *command)

    def run_documented(self, name, password):
        """The docs' command that runs this program in the container `postgres`."""
        page = (ROOT / "docs/docker.md").read_text().replace("&&\n", "&&")
        (line,) = re.findall(f"^.*exec -T postgres {name} .*", page, re.MULTILINE)
        here = f"PGPASSWORD={password} {program(name)} -h 127.0.0.1 -p {self.ports['5432']}"
        script = line.replace(f"docker compose exec -T postgres {name}", here)
        output_of("sh", "-ec", script, cwd=self._deployment.folder)

    def _options(self, name):
        own = {k: self.local(v) for k, v in self._services[name].get("environment", {}).items()}
        environment = self._deployment.environment | own | {"PATH": self._path}
        return {"env": environment, "cwd": self._deployment.folder}


def set_up_as_the_image_does(postgres, environment, password):
    postgres.execute(f"ALTER ROLE {environment['POSTGRES_USER']} PASSWORD '{password}'")
    postgres.execute(f"CREATE DATABASE {environment['POSTGRES_DB']}")
    with psycopg.connect(postgres.url("postgres")) as connection:
        (rules,) = connection.execute("SHOW hba_file").fetchone()
        Path(rules).write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        connection.execute("SELECT pg_reload_conf()")


def test_the_services_own_commands_make_a_working_cluster(services, tmp_path):
    tool("redis-server"), tool("pg_isready")
    with start_or_skip(PostgresServer) as postgres, Deployment(tmp_path) as deployment:
        natively = Natively(services, deployment, postgres.port)
        (tmp_path / "secrets").mkdir()
        natively.run("secrets")
        environment = services["postgres"]["environment"]
        password = Path(natively.local(environment["POSTGRES_PASSWORD_FILE"])).read_text()
        set_up_as_the_image_does(postgres, environment, password)
        natively.check_health("postgres")
        for name in ("redis", "api"):
            with pytest.raises(AssertionError):
                natively.check_health(name)
        natively.start("redis", "--bind", "127.0.0.1").wait_until(
            lambda: natively.check_health("redis")
        )
        natively.run("migrate")
        api, worker = natively.start("api"), natively.start("worker")
        url = f"http://127.0.0.1:{natively.ports['8000']}"
        api.wait_until(lambda: httpx.get(f"{url}/healthz"), httpx.HTTPError)
        natively.check_health("api")

        shown = natively.run("api", "truetaste", "secrets", "show")
        keys = dict(line.split("=") for line in shown.splitlines())
        with Client(url, keys["TRUETASTE_API_KEY"]) as client:
            client.add_items((n, f"Item {n}", [f"tag {n % 2}"]) for n in range(6))
            client.add_ratings([("ann", 0, 5), ("ann", 1, 1)], wait=True)
            assert client.recommend("ann").source == "personal"
        with Client(url, keys["TRUETASTE_ADMIN_KEY"]) as admin:
            natively.run_documented("pg_dump", password)
            assert admin.delete_user("ann")
        api.kill(), worker.kill()
        natively.run_documented("pg_restore", password)
        api.start()
        api.wait_until(lambda: httpx.get(f"{url}/healthz"), httpx.HTTPError)
        with Client(url, keys["TRUETASTE_API_KEY"]) as client:
            assert client.recommend("ann").source == "personal"
        assert stat.S_IMODE((tmp_path / "truetaste.dump").stat().st_mode) == 0o600

        assert httpx.get(f"{url}/v1/status").status_code == 401
        with pytest.raises(psycopg.OperationalError, match="password"):
            postgres.execute("SELECT 1")
        with (
            closing(redis.Redis("127.0.0.1", natively.ports["6379"])) as stranger,
            pytest.raises(redis.AuthenticationError),
        ):
            stranger.ping()
        logs = api.log.read_text() + worker.log.read_text()
        assert not any(secret in logs for secret in [password, *keys.values()])


def test_secrets_are_made_once_and_read_as_settings(tmp_path, monkeypatch):
    folder = tmp_path / "secrets"
    monkeypatch.setenv("TRUETASTE_SECRETS_DIR", str(folder))
    with pytest.raises(TrueTasteError, match="is not a folder"):
        Settings()
    create(folder, "db:1", "cache:2")
    first = Settings()
    create(folder, "db:1", "cache:2")
    assert Settings() == first
    assert len(first.admin_key.get_secret_value()) == 64
    assert first.database_url.get_secret_value().endswith("@db:1/truetaste")
    assert stat.S_IMODE((folder / "truetaste_admin_key").stat().st_mode) == 0o600
    monkeypatch.setenv("TRUETASTE_API_KEY", "chosen")
    assert Settings().api_key.get_secret_value() == "chosen"
