"""The time that each of the dashboard's views takes, and again at ten times the logged lists.

    python -m benchmarks.dashboard_speed [--lists 100000] [--holdout 0.1]

The site is the demo's shop, a month old and never idle: every bucket of the roll-ups is filled,
which is the most that they can hold.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from truetaste.simulation.shop import CUSTOMERS, Shop
from truetaste.store.sql import counts
from truetaste.store.sql.time_ids import first_id_at
from truetaste.store.telemetry import rollups, served_lists
from truetaste.store.telemetry.rollups import DAY, KEPT_FOR
from truetaste.store.telemetry.served_lists import Detail, Logged
from truetaste_app.dashboard import directory, incidents, items, overview, queue, search, users
from truetaste_app.demo import wire
from truetaste_app.demo.stage import import_history, isolated_settings
from truetaste_app.service.holdout import GROUPS, Arm
from truetaste_app.service.service import Service, open_service

AGE = 30 * DAY
REPEATS = 15
ROWS_PER_WRITE = 20_000


def main(lists: int = 100_000, holdout: float = 0.0) -> None:
    with site(lists, holdout) as small, site(10 * lists, holdout) as large:
        print(f"{'CPU ms, median':24}{lists:>12,}{10 * lists:>12,}   ratio")
        of_large = views(large)
        for name, of_small in views(small).items():
            # In turns, so that whatever else the machine does slows both alike.
            turns = [(cpu_time(of_small), cpu_time(of_large[name])) for _ in range(REPEATS)]
            few, many = 1000 * np.median(turns, axis=0)
            print(f"{name:24}{few:12.1f}{many:12.1f}{many / few:8.2f}")


@contextmanager
def site(lists: int, holdout: float) -> Iterator[Service]:
    shop = Shop(time.time())
    campaign = shop.attack("push")
    campaign["time"] -= campaign["time"].max() - time.time()
    shop.history = np.concatenate([shop.history, campaign])
    with TemporaryDirectory() as folder:
        settings = isolated_settings(Path(folder), holdout)
        settings = settings.model_copy(update={"log_days": 31, "log_lists": lists})
        import_history(settings, shop)
        with open_service(settings) as service:
            fill_rollups(service)
            log_lists(service, lists, np.random.default_rng(0))
            yield service


def views(service: Service) -> dict[str, Callable[[], object]]:
    def of_last(seconds: int) -> Callable[[], object]:
        return lambda: overview.overview(service, time.time() - seconds)

    incident = queue.queue(service, None, None, 1)["incidents"]["rows"][0]["id"]
    return {
        "overview, 5 minutes": of_last(300),
        "overview, 24 hours": of_last(DAY),
        "overview, 30 days": of_last(AGE),
        "incidents": lambda: queue.queue(service, "open", None, 1),
        "an incident": lambda: incidents.incident_report(service, incident, 1),
        "its impact": lambda: incidents.incident_impact(service, incident, "blend"),
        "users": lambda: directory.user_page(service, "-distrusted", 1),
        "a user": lambda: users.user_report(service, wire.user_id(0), "all", 1),
        "their lists": lambda: users.user_lists(service, wire.user_id(0), "blend"),
        "items": lambda: directory.item_page(service, "-distrusted", 1),
        "an item": lambda: items.item_report(service, wire.item_id(0), 1),
        "search": lambda: search.search(service, "user-1", 1),
    }


def cpu_time(view: Callable[[], object]) -> float:
    """Of this thread, in which SQLite runs too."""
    started = time.thread_time()
    view()
    return time.thread_time() - started


def fill_rollups(service: Service) -> None:
    metrics, now = list(overview.METRICS), int(time.time())
    if service.settings.holdout_share:
        arms = [Arm(held_out, group) for held_out in (False, True) for group in range(GROUPS)]
        metrics += [arm.metric(name) for arm in arms for name in ("lists", *overview.ANSWERS)]
    seconds = {
        second
        for width, kept in KEPT_FOR.items()
        # Ahead of the clock too, so that the newest buckets stay full while this runs.
        for second in range(now - min(kept, AGE), now + 300, width)
    }
    with service.database.write(durable=False) as connection:
        counts.advance(connection, "created_at", -AGE)
        for metric in metrics:
            rollups.add(connection, {(second, metric): 1.0 for second in seconds})
        rollups.expire(connection)


def log_lists(service: Service, count: int, rng: np.random.Generator) -> None:
    times = np.sort(time.time() - AGE * rng.random(count))
    for part in np.array_split(times, -(-count // ROWS_PER_WRITE)):
        visitors = rng.integers(CUSTOMERS, size=len(part)).tolist()
        shown = rng.integers(
            service.model_cache.snapshot.model.n_items, size=(len(part), 10)
        ).tolist()
        lists = [
            Logged(
                first_id_at(served_at),
                wire.user_id(user),
                Detail(0, len(keys), "blend", None, (), (), keys, keys, False),
            )
            for served_at, user, keys in zip(part.tolist(), visitors, shown, strict=True)
        ]
        with service.database.write(durable=False) as connection:
            served_lists.log(connection, lists)


if __name__ == "__main__":
    typer.run(main)
