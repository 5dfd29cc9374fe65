"""One function for each measurement. Each returns its figures by name."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import orjson
import psutil
import psycopg

from benchmarks.service import driver, load
from benchmarks.service.lists import filtered, lists_to_file, price_changes, routes
from tests.deployment import Deployment
from truetaste import Client
from truetaste.client.writing import BATCH_ROWS

BATCHES_A_SECOND = 6
"""So many batches are sent for each of `--seconds`."""


def recommendations(bench):
    bare = bench.bare()
    ours = bench.load(load.RECOMMEND)
    bench.peak = ours.per_second
    return {
        "per s": ours.per_second,
        "bare": bare,
        "ratio": ours.per_second / bare,
        "p99 ms": ours.p99_ms,
    }


def single_ratings(bench):
    """Counted until the last one is learnt."""
    bare, started = bench.bare(), time.perf_counter()
    ours = bench.load(load.RATE)
    bench.until_learnt()
    rate = ours.requests / (time.perf_counter() - started)
    return {"per s": rate, "bare": bare, "ratio": rate / bare, "p99 ms": ours.p99_ms}


def client_ratings(bench):
    """One call of the Python client, until the last row is learnt. Then the driver alone."""
    count = BATCHES_A_SECOND * bench.seconds
    rows = [tuple(row.values()) for row in bench.shop.live_batch(count * BATCH_ROWS)]
    with Client(bench.url) as client:
        started = time.perf_counter()
        client.add_ratings(rows)
        bench.until_learnt()
        rate = len(rows) / (time.perf_counter() - started)
    for process in bench.deployment.processes:
        process.kill()
    figures = {"per s": rate}
    batches = [bench.shop.live_batch(BATCH_ROWS) for _ in range(count)]
    for name, plain in driver.rates(bench.stores, batches).items():
        figures |= {name: plain, f"ratio to {name}": rate / plain}
    return figures


def two_writers(bench):
    """Batches of 1,000 until stored, through one API process and then through two at once.

    Each process has its own half of the users, and one sender.
    """
    if not bench.redis:
        return {}
    urls, half = [bench.url, bench.deployment.serve().url], bench.shop.users // 2

    def send(url, rows):
        with httpx.Client(timeout=900) as client:
            for body in rows:
                client.post(f"{url}/v1/ratings", content=body).raise_for_status()

    def rate(senders):
        count = 5 * bench.seconds
        bodies = [
            [orjson.dumps(bench.shop.live_batch(1_000, n * half, half)) for _ in range(count)]
            for n in range(senders)
        ]
        started = time.perf_counter()
        with ThreadPoolExecutor(senders) as pool:
            list(pool.map(send, urls, bodies))
        return 1_000 * count * senders / (time.perf_counter() - started)

    # With the worker left running, two cores would be full already.
    worker = bench.deployment.processes[0]
    worker.kill()
    one, two = rate(1), rate(2)
    return {"one per s": one, "two per s": two, "ratio": two / one}


def freshness(bench):
    """From posting a rating of the top item until a list no longer holds it."""
    delays = []
    with bench.half_load() as result:
        for user in range(500):
            asked = {"user_id": f"u{user}", "explore": False}
            top = bench.api.get("/v1/recommendations", params=asked).json()["items"][0]["item_id"]
            started = time.perf_counter()
            bench.api.post("/v1/ratings", json={"user_id": f"u{user}", "item_id": top, "rating": 4})
            while f'"{top}"' in bench.api.get("/v1/recommendations", params=asked).text:
                if time.perf_counter() - started > 30:
                    raise RuntimeError("the list never changed")
            delays.append(1000 * (time.perf_counter() - started))
        background = result(stop=True)
    median, p99 = np.percentile(delays, [50, 99])
    return {"median ms": median, "p99 ms": p99, "under lists per s": background.per_second}


def stalls(bench):
    """The p99 of lists at half of peak load, while something long runs."""
    figures = {}
    for name, work in {
        "nothing": lambda: time.sleep(bench.seconds),
        "refit": bench.refit,
        "export": lambda: bench.deployment.run("export", "ratings", "ratings.csv"),
        "import": lambda: bench.deployment.run("import", "ratings", "ratings.csv"),
    }.items():
        with bench.half_load() as result:
            work()
            figures[f"{name} p99 ms"] = result(stop=True).p99_ms
    bench.until_learnt()
    return figures


def refit(bench):
    started = time.perf_counter()
    status = bench.refit()
    return {
        "read, scan and fit s": status["refit_seconds"],
        "until all served s": time.perf_counter() - started,
    }


def memory(bench):
    sizes = [
        psutil.Process(each.popen.pid).memory_info().rss for each in bench.deployment.processes
    ]
    figures = {"largest process MB": max(sizes) / 1e6}
    if bench.redis:
        grown = bench.redis.client.info("memory")["used_memory"] - bench.redis_at_start
        figures["Redis bytes a user"] = grown / bench.shop.users
        with psycopg.connect(bench.deployment.environment["TRUETASTE_DATABASE_URL"]) as database:
            tables = ("users", "feedback")
            sizes = " + ".join(f"pg_total_relation_size('{table}')" for table in tables)
            (size,) = database.execute(f"SELECT {sizes}").fetchone()
        figures["PostgreSQL bytes a rating"] = size / (bench.shop.users * bench.shop.each)
    return figures


def start_up(bench):
    """From the command to the first answer, on an empty database."""
    with tempfile.TemporaryDirectory() as folder:
        figures = {}
        for name in ("first s", "later s"):
            with Deployment(folder) as deployment:
                deployment.environment["NUMBA_CACHE_DIR"] = folder
                started = time.perf_counter()
                deployment.serve()
                figures[name] = time.perf_counter() - started
        return figures


# Each of these gets a new shop, so that all start at the stated size.
ADDING_RATINGS = [single_ratings, client_ratings, two_writers]
ROWS = [
    memory,
    refit,
    recommendations,
    filtered,
    routes,
    lists_to_file,
    price_changes,
    stalls,
    freshness,
    start_up,
    *ADDING_RATINGS,
]
