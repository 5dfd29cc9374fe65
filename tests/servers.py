"""Throwaway Redis and PostgreSQL servers on loopback, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import redis

SBIN = "/usr/sbin"


class MissingProgram(Exception):
    pass


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60, errors=(AssertionError,)):
    """Call `check` until it no longer raises; past the deadline its error stands."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except errors:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def program(name):
    # Debian keeps PostgreSQL's programs off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := (debian[-1] if debian else shutil.which(name) or shutil.which(name, path=SBIN)):
        return str(found)
    raise MissingProgram(f"{name} is not installed")


def _signal(processes, number):
    for pid in processes:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class RedisServer:
    def __init__(self, *options):
        self._program, self._options = program("redis-server"), options
        self._folder = tempfile.TemporaryDirectory()
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        listen = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen(
            [self._program, *listen, *self._options],
            cwd=self._folder.name,
            stdout=subprocess.DEVNULL,
        )
        eventually(self.client.ping, errors=redis.ConnectionError)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.stop()
        self.client.close()
        self._folder.cleanup()


class RedisCluster:
    """Three masters."""

    def __init__(self):
        buses = [free_port() for _ in range(3)]
        self.nodes = [
            RedisServer("--cluster-enabled", "yes", "--cluster-port", str(bus)) for bus in buses
        ]
        self.url = self.nodes[0].url
        addresses = [f"127.0.0.1:{node.port}" for node in self.nodes]
        command = [program("redis-cli"), "--cluster", "create", *addresses, "--cluster-yes"]
        subprocess.run(command, check=True, capture_output=True)
        eventually(self._has_formed)

    def _has_formed(self):
        for node in self.nodes:
            assert node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok"

    def close(self):
        for node in self.nodes:
            node.close()


class PostgresServer:
    def __init__(self, copy_of=None, saved=None):
        self._program, initdb = program("postgres"), program("initdb")
        self._folder = tempfile.TemporaryDirectory()
        # PostgreSQL refuses to run as root.
        self._account = {"user": "nobody" if os.geteuid() == 0 else None, "cwd": self._folder.name}
        if self._account["user"]:
            shutil.chown(self._folder.name, "nobody")
        options = ["-U", "truetaste", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        command = [initdb, *options, "data"]
        if copy_of:
            source = ["-d", copy_of.url("postgres"), "--checkpoint=fast", "--no-sync"]
            command = [program("pg_basebackup"), *source, "-D", "data"]
        if saved:
            subprocess.run(["cp", "-a", saved, f"{self._folder.name}/data"], check=True)
        else:
            subprocess.run(command, check=True, capture_output=True, **self._account)
        self.port = free_port()
        self.start()

    def start(self):
        self._process = subprocess.Popen(
            [self._program, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""],
            stderr=subprocess.DEVNULL,
            **self._account,
        )
        eventually(lambda: self.execute("SELECT 1"), errors=psycopg.OperationalError)

    def stop(self):
        """As in a crash: the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def save(self, folder):
        """Stop, and leave the data in a new folder, for `PostgresServer(saved=folder)`."""
        self.execute("CHECKPOINT")
        self.stop()
        subprocess.run(["mv", f"{self._folder.name}/data", folder], check=True)

    @contextmanager
    def frozen(self):
        """It keeps its connections open, and answers nothing."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            self._process.send_signal(signal.SIGSTOP)
            others = "SELECT pid FROM pg_stat_activity WHERE pid != pg_backend_pid()"
            processes = [self._process.pid, *(pid for (pid,) in connection.execute(others))]
        _signal(processes, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def url(self, database):
        return f"postgresql://truetaste@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self.stop()
        self._folder.cleanup()
