"""The running service: its parts, and their start and orderly end."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from truetaste.errors import Unavailable
from truetaste.serving.model_cache import ModelCache
from truetaste.settings import Settings
from truetaste.store.feedback import outbox
from truetaste.store.live.interface import Live
from truetaste.store.sql.database import Database
from truetaste_app.service.ingest import Ingest
from truetaste_app.service.journal import FLUSH_SECONDS, Journal
from truetaste_app.service.profiles import Profiles
from truetaste_app.service.progress import Progress
from truetaste_app.service.recommender import Recommender
from truetaste_workers.loops import Loops
from truetaste_workers.schedule import Schedule
from truetaste_workers.stores import open_database, open_live
from truetaste_workers.warm_up import warm_up
from truetaste_workers.worker import following, working

BRIEF_WAIT = 5.0
"""Seconds to wait for workers where the caller did not ask to, and the write is safe anyway."""


class Service:
    def __init__(
        self, settings: Settings, database: Database, live: Live, model_cache: ModelCache
    ) -> None:
        self.settings, self.database, self.live, self.model_cache = (
            settings,
            database,
            live,
            model_cache,
        )
        self.journal = Journal(database, settings.holdout_share)
        self.ingest = Ingest(settings, database, live, model_cache, self.journal)
        self.profiles = Profiles(database, live, model_cache, self.ingest.recent.revision)
        self.schedule = Schedule(settings, database)
        self.progress = Progress(database, live, model_cache)
        self.recommender = Recommender(
            database, self.profiles, self.journal, settings.holdout_share
        )

    def watch_refits(self) -> None:
        # Impatiently, so that a silent database is usually known before a list waits for it.
        now = self.database.impatiently(self.schedule.basis)
        self.schedule.is_due(self.model_cache.snapshot.edition, now)

    def catalogue_changed(self) -> None:
        """Bring this process up to date now, and the others before their next list."""
        with suppress(Unavailable):
            self.live.announce()
        self.model_cache.sync_catalogue()


@contextmanager
def open_service(settings: Settings) -> Iterator[Service]:
    """Without a Redis URL, the workers run inside it."""
    with ExitStack() as stack:
        database = stack.enter_context(open_database(settings))
        live = stack.enter_context(open_live(settings, database))
        warm_up()
        model_cache = stack.enter_context(following(settings, database, live))
        service = Service(settings, database, live, model_cache)
        if not settings.redis_url:
            stack.enter_context(working(settings, database, live, model_cache))
            stack.callback(_drain_queue, database)
        loops = Loops()
        loops.start("journal", service.journal.flush, FLUSH_SECONDS)
        loops.start("backlog", service.ingest.watch_backlog, 0.1)
        loops.start("schedule", service.watch_refits, 0.5)
        try:
            yield service
        finally:
            loops.stop()
            with suppress(Unavailable):
                service.journal.flush()


def _drain_queue(database: Database) -> None:
    """What is left after a brief wait is learnt at the next start."""
    deadline = time.monotonic() + BRIEF_WAIT
    with suppress(Unavailable), database.read() as connection:
        while outbox.backlog(connection).rows and time.monotonic() < deadline:
            time.sleep(0.02)
