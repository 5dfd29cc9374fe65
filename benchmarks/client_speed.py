"""The Python client's own CPU time against a real server, beside the same requests in bare httpx.

python -m benchmarks.client_speed [--ratings 200000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import islice

import httpx
import pandas as pd

from tests.deployment import Deployment
from truetaste import Client
from truetaste.client.writing import BATCH_ROWS

CALLS = 500


def microseconds_each(work: Callable[[], object], count: int) -> str:
    started = time.process_time()
    work()
    return f"{(time.process_time() - started) / count * 1e6:8.1f} µs"


def post_in_batches(bare: httpx.Client, rows: list[dict]) -> None:
    for start in range(0, len(rows), BATCH_ROWS):
        bare.post("/v1/ratings", json=rows[start : start + BATCH_ROWS]).raise_for_status()


def read_pages(bare: httpx.Client, count: int) -> None:
    paging = {"limit": 1_000}
    for _ in range(count // 1_000):
        paging["cursor"] = bare.get("/v1/ratings", params=paging).json()["next_cursor"]


def comparisons(client: Client, bare: httpx.Client, count: int) -> list[tuple]:
    rows = [
        {"user_id": f"u{n // 50}", "item_id": f"i{n % 997}", "rating": n % 5 + 0.5}
        for n in range(count)
    ]
    frame, few, tenth = pd.DataFrame(rows), rows[:CALLS], rows[: count // 10]
    return [
        (
            "one rating a call",
            CALLS,
            lambda: [client.rate(**row) for row in few],
            lambda: [bare.post("/v1/ratings", json=row).json() for row in few],
        ),
        (
            f"{len(tenth):,} mappings, a row",
            len(tenth),
            lambda: client.add_ratings(tenth),
            lambda: post_in_batches(bare, tenth),
        ),
        (
            f"{count:,} mappings, a row",
            count,
            lambda: client.add_ratings(rows),
            lambda: post_in_batches(bare, rows),
        ),
        (
            f"a data frame of {count:,}, a row",
            count,
            lambda: client.add_ratings(frame),
            lambda: post_in_batches(bare, frame.to_dict("records")),
        ),
        (
            "listing ratings, a row",
            len(tenth),
            lambda: list(islice(client.ratings(), len(tenth))),
            lambda: read_pages(bare, len(tenth)),
        ),
        (
            "one list of ten",
            CALLS,
            lambda: [client.recommend("u0") for _ in few],
            lambda: [bare.get("/v1/recommendations", params={"user_id": "u0"}).json() for _ in few],
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=200_000)
    count = parser.parse_args().ratings
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(folder, auto_refit=False) as deployment,
    ):
        url = deployment.serve().url
        with Client(url) as client, httpx.Client(base_url=url, timeout=60) as bare:
            print(f"{'':36}{'client':>11}{'httpx':>11}")
            for name, units, *both in comparisons(client, bare, count):
                print(f"{name:36}", *(microseconds_each(work, units) for work in both), sep="")


if __name__ == "__main__":
    main()
