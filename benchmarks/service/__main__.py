"""python -m benchmarks.service [--cluster] [--users N] [--items N] [--each N] [ROW ...]

The service runs with its default settings, as `truetaste serve` (and one `truetaste worker`).
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import psutil

from benchmarks.service import load, stores
from benchmarks.service.rows import ADDING_RATINGS, ROWS
from benchmarks.service.shop import Shop
from tests.deployment import Deployment, Process
from tests.servers import RedisServer, eventually, free_port


class Bench:
    def __init__(self, stack, shop, prepared, cluster, seconds):
        self.shop, self.seconds, self.peak, self.redis = shop, seconds, None, None
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.stores = stores.copy(stack, prepared, cluster, folder)
        if cluster:
            self.redis = stack.enter_context(closing(RedisServer()))
            self.stores["redis_url"] = self.redis.url
            self.redis_at_start = self.redis.client.info("memory")["used_memory"]
        self.deployment = stack.enter_context(Deployment(folder, **self.stores))
        if cluster:
            self.deployment.spawn("worker")
        self.url = self.deployment.serve().url
        self.api = stack.enter_context(httpx.Client(base_url=self.url, timeout=900))
        self._until_idle()

    def _until_idle(self):
        """A new service first solves every user."""
        processes = [psutil.Process(each.popen.pid) for each in self.deployment.processes]
        spent = -1.0
        while (now := sum(sum(each.cpu_times()[:2]) for each in processes)) - spent > 0.2:
            spent = now
            time.sleep(1)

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
    parser.add_argument("--keep", type=Path, help="a folder in which filled databases are reused")
    options = parser.parse_args()
    names = options.rows or list(rows)
    sharing = [name for name in names if rows[name] not in ADDING_RATINGS]
    size = options.users, options.items, options.each
    with tempfile.TemporaryDirectory() as scratch:
        prepared = stores.prepare(Shop(*size), options.cluster, options.keep or Path(scratch))
        for group in filter(None, [sharing, *([name] for name in names if name not in sharing)]):
            with ExitStack() as stack:
                bench = Bench(stack, Shop(*size), prepared, options.cluster, options.seconds)
                for name in group:
                    show(name, rows[name](bench))


if __name__ == "__main__":
    main()
