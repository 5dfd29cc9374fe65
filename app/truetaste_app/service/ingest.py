"""Taking in ratings and events: commit, then tell the learners, then answer."""

import time
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from truetaste.errors import Overloaded, Unavailable
from truetaste.serving.model_cache import ModelCache
from truetaste.settings import Settings
from truetaste.store.feedback import outbox
from truetaste.store.feedback.entries import Entry
from truetaste.store.feedback.recording import Recorded, Recorder
from truetaste.store.live.interface import Live
from truetaste.store.sql.database import Database
from truetaste_app.service.batcher import Batcher
from truetaste_app.service.journal import Journal
from truetaste_app.service.recent_writes import RecentWrites

ROWS_PER_COMMIT = 25_000
CLICK_WEIGHT = 1.0
"""An event that weighs this much or more counts as a recommendation taken up."""


class Write(NamedTuple):
    entries: list[Entry]
    is_awaited: bool
    batch_id: str | None


class Receipt(NamedTuple):
    accepted: int
    duplicates: int
    message_ids: list[str]
    """The rows are learnt once these have left the outbox."""


class Ingest:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        live: Live,
        model_cache: ModelCache,
        journal: Journal,
    ) -> None:
        self._settings, self._database, self._live = settings, database, live
        self._model_cache, self._journal = model_cache, journal
        self._recorder = Recorder(database, settings.event_weights)
        self.recent = RecentWrites()
        self._batcher = Batcher(self._commit, ROWS_PER_COMMIT)
        self._pending = 0

    async def write(
        self, entries: list[Entry], is_awaited: bool, batch_id: str | None = None
    ) -> Receipt:
        """`is_awaited` tells the learners that the sender will wait for them."""
        if self._pending > self._settings.max_pending:
            raise Overloaded(f"the learners are {self._pending:,} rows behind; retry shortly")
        return await self._batcher.submit(Write(entries, is_awaited, batch_id), len(entries) or 1)

    def watch_backlog(self) -> None:
        now = time.time()
        with self._database.read() as connection:
            self._pending, since = outbox.backlog(connection)
        self.recent.forget_before(since or now)

    def _commit(self, writes: list[Write]) -> list[Receipt]:
        requests, awaited, batch_ids = zip(*writes, strict=True)
        recorded = self._recorder.commit(requests, self._live.partitions, any(awaited), batch_ids)
        self.recent.add(recorded.revisions)
        # The rows are safe by now: whatever fails here, the learners find them in the outbox.
        with suppress(Unavailable):
            self._live.send(recorded.messages)
            if recorded.created_items:
                self._live.announce()
        self._count(recorded, list(chain.from_iterable(requests)))
        message_ids = [message.id for message in recorded.messages]
        sizes = list(map(len, requests))
        before = np.flatnonzero(~recorded.accepted).searchsorted(np.cumsum([0, *sizes]))
        return [
            Receipt(size - repeated, repeated, message_ids)
            for size, repeated in zip(sizes, np.diff(before).tolist(), strict=True)
        ]

    def _count(self, recorded: Recorded, entries: list[Entry]) -> None:
        journal, scale = self._journal, self._model_cache.snapshot.model.scale
        journal.count("ratings", recorded.ratings)
        journal.count("events", recorded.events)
        for entry in map(entries.__getitem__, recorded.answers):
            count = partial(journal.count_answer, entry["user_id"], str(entry["recommendation_id"]))
            if "type" in entry:
                if self._settings.event_weights[entry["type"]] >= CLICK_WEIGHT:
                    count("answered_clicks")
            elif scale.floor <= entry["rating"] <= scale.ceiling:
                count("answered_ratings")
                count("answered_rating_sum", entry["rating"])
