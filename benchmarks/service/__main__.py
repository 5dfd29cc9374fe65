"""python -m benchmarks.service [--cluster] [--users N] [--items N] [--each N] [ROW ...]

The service runs with its default settings, as `truetaste serve` (and one `truetaste worker`).
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack, closing

import httpx
import orjson

from benchmarks.service import load
from benchmarks.service.rows import ADDING_RATINGS, ROWS
from benchmarks.service.shop import Shop
from tests.deployment import Deployment, Process
from tests.servers import PostgresServer, RedisServer, eventually, free_port


class Bench:
    def __init__(self, stack, shop, cluster, seconds):
        self.shop, self.seconds, self.peak, self.redis = shop, seconds, None, None
        stores = {}
        if cluster:
            self.redis = stack.enter_context(closing(RedisServer()))
            postgres = stack.enter_context(closing(PostgresServer()))
            stores = {"redis_url": self.redis.url, "database_url": postgres.new_database()}
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        self.deployment = stack.enter_context(Deployment(folder, **stores))
        self.url = self.deployment.serve().url
        self.api = stack.enter_context(httpx.Client(base_url=self.url, timeout=900))
        if cluster:
            self.deployment.spawn("worker")
            self.refit()
            self.redis_at_start = self.redis.client.info("memory")["used_memory"]
        catalogue = shop.catalogue()
        for first in range(0, len(catalogue), 10_000):
            self.api.post("/v1/items", json=catalogue[first : first + 10_000]).raise_for_status()
        for batch in shop.history():
            self.api.post("/v1/ratings?wait=true", content=orjson.dumps(batch)).raise_for_status()
        self.refit()

    def refit(self):
        return self.api.post("/v1/model/refit?wait=true").raise_for_status().json()

    def until_learnt(self):
        while self.api.get("/v1/status").json()["pending"]:
            time.sleep(0.005)

    def load(self, script):
        return load.run(self.url, script, self.seconds, self.shop.users, self.shop.items)

    def half_load(self):
        self.peak = self.peak or self.load(load.RECOMMEND).per_second
        return load.started(
            self.url, load.RECOMMEND, 900, self.shop.users, per_second=self.peak / 2
        )

    def bare(self):
        """Requests a second of the bare route, under the same server settings and load."""
        port = free_port()
        options = [
            "--no-access-log",
            "--no-proxy-headers",
            "--no-server-header",
            "--port",
            str(port),
        ]
        command = [sys.executable, "-m", "uvicorn", "benchmarks.service.bare:app", *options]
        process = Process(command, self.deployment.folder / "bare.log")
        try:
            eventually(lambda: httpx.get(f"http://127.0.0.1:{port}/bare"), errors=httpx.HTTPError)
            return load.run(f"http://127.0.0.1:{port}", load.CONSTANT, self.seconds).per_second
        finally:
            process.kill()


def show(name, figures):
    shown = [f"{label} {value:,.{0 if value >= 100 else 2}f}" for label, value in figures.items()]
    print(f"{name:16} {'; '.join(shown)}", flush=True)


def main():
    rows = {row.__name__: row for row in ROWS}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(rows))
    parser.add_argument("--cluster", action="store_true")
    for name, default in [("users", 10_000), ("items", 10_000), ("each", 50), ("seconds", 10)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    names = options.rows or list(rows)
    sharing = [name for name in names if rows[name] not in ADDING_RATINGS]
    for group in filter(None, [sharing, *([name] for name in names if name not in sharing)]):
        with ExitStack() as stack:
            shop = Shop(options.users, options.items, options.each)
            bench = Bench(stack, shop, options.cluster, options.seconds)
            for name in group:
                show(name, rows[name](bench))


if __name__ == "__main__":
    main()
