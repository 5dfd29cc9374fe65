"""A worker: the learner, and the trainer and the judge whenever it holds their leases."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from threadpoolctl import threadpool_limits

from truetaste.serving.model_cache import ModelCache
from truetaste.settings import Settings
from truetaste.store.feedback import histories
from truetaste.store.live.interface import LEASE_SECONDS, Live
from truetaste.store.sql import counts, expiry
from truetaste.store.sql.database import Database
from truetaste.store.telemetry import rollups
from truetaste_workers.judge import judge_due_lists
from truetaste_workers.learner import LearnerWorker
from truetaste_workers.leases import JUDGE, TRAINER, Leases
from truetaste_workers.loops import Loops
from truetaste_workers.trainer import Trainer
from truetaste_workers.webhooks import WebhookSender

POLL_SECONDS = 0.1


@contextmanager
def following(settings: Settings, database: Database, live: Live) -> Iterator[ModelCache]:
    """A cache that holds a model, and keeps itself up to date."""
    model_cache, loops = ModelCache(database, live.follow), Loops()

    def follow() -> None:
        model_cache.sync()

    # The products are small, and BLAS threads that spin for a busy core slow a refit tenfold.
    with threadpool_limits(1):
        Trainer(settings, database, live, model_cache).ensure_model()
        loops.start("model_cache", follow, POLL_SECONDS)
        try:
            yield model_cache
        finally:
            loops.stop()


@contextmanager
def working(
    settings: Settings, database: Database, live: Live, model_cache: ModelCache
) -> Iterator[None]:
    leases, loops = Leases(live), Loops()

    def if_holding(name: str, step: Callable[[], float | None]) -> Callable[[], float | None]:
        return lambda: step() if name in leases.held else POLL_SECONDS

    learner = LearnerWorker(database, live, model_cache, leases, settings.idle_seconds)
    trainer = Trainer(settings, database, live, model_cache)
    expire = partial(expiry.expire, database, settings.log_days, settings.log_lists)
    loops.start("leases", leases.balance, LEASE_SECONDS / 10)
    loops.start("learner", learner.step)
    loops.start("trainer", if_holding(TRAINER, trainer.step), POLL_SECONDS)
    loops.start(
        "webhooks", if_holding(TRAINER, WebhookSender(settings, database, model_cache).step)
    )
    loops.start("judge", if_holding(JUDGE, partial(judge_due_lists, database, model_cache)))
    loops.start("census", if_holding(JUDGE, partial(_sample_distrust, database)))
    loops.start("expiry", if_holding(JUDGE, expire), 30.0)
    try:
        yield
    finally:
        loops.stop()
        leases.resign()


def _sample_distrust(database: Database) -> float:
    """Add a reading of the distrusted share to the roll-ups; returns the seconds to rest."""
    started = time.monotonic()
    with database.read() as connection:
        distrusted, totals = histories.count_distrusted(connection), counts.totals(connection)
    counting = time.monotonic() - started
    reading = {"census": 1, "census_distrusted": distrusted, "census_ratings": totals.ratings}
    with database.write(durable=False) as connection:
        rollups.add(
            connection, {(int(time.time()), name): value for name, value in reading.items()}
        )
    return max(2.0, 100 * counting)
