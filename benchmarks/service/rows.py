"""One function for each measurement. Each returns its figures by name."""

import sqlite3
import tempfile
import time
from contextlib import closing

import numpy as np
import orjson
import psutil
import psycopg

from benchmarks.service import load
from benchmarks.service.lists import filtered, lists_to_file, price_changes, routes
from tests.deployment import Deployment

BATCH, BATCHES = 1_000, 200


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


def batches(bench, count=BATCHES, connections=load.CONNECTIONS):
    """Counted until the last one is learnt."""
    bodies = [orjson.dumps(bench.shop.live_batch(BATCH)) for _ in range(count)]
    plain = _plain_inserts(bench.deployment.folder, bodies)
    started = time.perf_counter()
    load.post_all(bench.url, "/v1/ratings", bodies, connections)
    bench.until_learnt()
    rate = BATCH * count / (time.perf_counter() - started)
    return {"per s": rate, "sqlite3": plain, "ratio": rate / plain}


def few_senders(bench):
    """Fewer batches then share a commit."""
    return batches(bench, connections=4)


def many_batches(bench):
    """Enough of them that the time includes several folds of the log."""
    return batches(bench, 10 * BATCHES)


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
            tables = ("users", "log", "histories", "raters")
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


def _plain_inserts(folder, bodies):
    rows = [[(*row.values(), time.time()) for row in orjson.loads(body)] for body in bodies]
    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        closing(sqlite3.connect(f"{scratch}/plain.db")) as database,
    ):
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE ratings (user_id TEXT, item_id TEXT, rating REAL, time REAL)"
        )
        started = time.perf_counter()
        for batch in rows:
            with database:
                database.executemany("INSERT INTO ratings VALUES (?, ?, ?, ?)", batch)
        return sum(map(len, rows)) / (time.perf_counter() - started)


# Each of these gets a new shop, so that all start at the stated size.
ADDING_RATINGS = [single_ratings, batches, few_senders, many_batches]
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
