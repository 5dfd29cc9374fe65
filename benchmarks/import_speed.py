"""Time and peak memory of importing and exporting generated ratings, beside plain sqlite3.

python -m benchmarks.import_speed [--ratings 5000000] [--serve]
"""

import argparse
import csv
import os
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np

from tests.deployment import Deployment

RATINGS_PER_USER, ITEMS, CHUNK = 50, 50_000, 100_000


def generate(path: Path, count: int) -> None:
    """In order of time, as a log is, so that the users are thoroughly mixed."""
    rng = np.random.default_rng(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["userId", "movieId", "rating", "timestamp"])
        for start in range(0, count, CHUNK):
            size = min(CHUNK, count - start)
            columns = [
                rng.integers(count // RATINGS_PER_USER + 1, size=size),
                (ITEMS * rng.random(size) ** 3).astype(int),
                rng.integers(1, 11, size) / 2,
                1_500_000_000 + np.arange(start, start + size),
            ]
            writer.writerows(zip(*(column.tolist() for column in columns), strict=True))


def plain_sqlite(path: Path) -> None:
    """Indexed by user and by item, in one transaction, with no validation."""
    with closing(sqlite3.connect(path.with_suffix(".db"))) as database, path.open() as file:
        database.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA cache_size = -32768;
            CREATE TABLE ratings (user int, item int, rating real, time int,
                PRIMARY KEY (user, item)) WITHOUT ROWID;
            CREATE INDEX by_item ON ratings (item, user)"""
        )
        next(file)
        database.executemany("REPLACE INTO ratings VALUES (?, ?, ?, ?)", csv.reader(file))
        database.commit()


def measure(deployment: Deployment, *arguments: str) -> str:
    started = time.perf_counter()
    process = deployment.spawn(*arguments)
    _, status, usage = os.wait4(process.popen.pid, 0)
    outcome = process.log.read_text().strip()
    assert status == 0, outcome
    return (
        f"{outcome}: {time.perf_counter() - started:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, peak {usage.ru_maxrss >> 10} MiB"
    )


def measure_beside_requests(deployment: Deployment, url: str, *arguments: str) -> str:
    waits: dict[str, list[float]] = {"write": [], "list": []}
    with ThreadPoolExecutor(1) as pool, httpx.Client(base_url=url, timeout=60) as api:
        command = pool.submit(measure, deployment, *arguments)
        while not command.done():
            row = {"user_id": "live", "item_id": len(waits["write"]) % 100, "rating": 4}
            for name, response in [
                ("write", api.post("/v1/ratings", json=row)),
                ("list", api.get("/v1/recommendations?user_id=live")),
            ]:
                waits[name].append(response.raise_for_status().elapsed.total_seconds() * 1e3)
            time.sleep(0.02)
    return command.result() + "".join(
        f"\n  {len(times):,} {name}s meanwhile: median {np.median(times):.0f} ms, "
        f"p99 {np.percentile(times, 99):.0f} ms, longest {max(times):.0f} ms"
        for name, times in waits.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=5_000_000)
    parser.add_argument("--serve", action="store_true", help="time requests to a running server")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Deployment(folder) as deployment:
        path = Path(folder) / "ratings.csv"
        generate(path, options.ratings)
        url = deployment.serve().url if options.serve else None
        for command in [("import", "ratings", path.name), ("export", "ratings", "out.csv")]:
            if url:
                print(measure_beside_requests(deployment, url, *command), flush=True)
            else:
                print(measure(deployment, *command), flush=True)
        started, cpu = time.perf_counter(), time.process_time()
        plain_sqlite(path)
        wall, cpu = time.perf_counter() - started, time.process_time() - cpu
        print(f"plain sqlite3 inserts: {wall:.1f} s, {cpu:.1f} s of CPU")


if __name__ == "__main__":
    main()
