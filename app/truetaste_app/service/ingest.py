"""Taking in ratings and events: commit, then tell the learners, then answer."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from truetaste.errors import Overloaded, Unavailable
from truetaste.serving.model_cache import ModelCache
from truetaste.settings import Settings
from truetaste.store.feedback import outbox
from truetaste.store.feedback.entries import Draft, Entry
from truetaste.store.feedback.recording import Recorded, Recorder
from truetaste.store.live.interface import Live
from truetaste.store.sql.database import Database
from truetaste_app.service.batcher import Batcher
from truetaste_app.service.journal import Journal

ROWS_PER_COMMIT = 25_000
CLICK_WEIGHT = 1.0
"""An event that weighs this much or more counts as a recommendation taken up."""


class Write(NamedTuple):
    draft: Draft
    is_awaited: bool


class Receipt(NamedTuple):
    accepted: int
    duplicates: int
    tickets: list[str]
    """The rows are learnt once these have left the outbox."""


class Ingest:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        live: Live,
        model_cache: ModelCache,
        recorder: Recorder,
        journal: Journal,
    ) -> None:
        self._settings, self._database, self._live = settings, database, live
        self._model_cache, self._recorder, self._journal = model_cache, recorder, journal
        self._batcher = Batcher(self._commit, ROWS_PER_COMMIT)
        self._pending = 0

    async def write(self, entries: list[Entry], is_awaited: bool) -> Receipt:
        """`is_awaited` tells the learners that the sender will wait for them."""
        if self._pending > self._settings.max_pending:
            raise Overloaded(f"the learners are {self._pending:,} rows behind; retry shortly")
        write = Write(self._recorder.draft(entries), is_awaited)
        return await self._batcher.submit(write, len(entries) or 1)

    def watch_backlog(self) -> None:
        with self._database.read() as connection:
            self._pending = outbox.backlog(connection).rows

    def _commit(self, writes: list[Write]) -> list[Receipt]:
        drafts, awaited = zip(*writes, strict=True)
        recorded = self._recorder.commit(drafts, self._live.partitions, any(awaited))
        # The rows are safe by now: whatever fails here, the learners find them in the outbox.
        with suppress(Unavailable):
            self._live.send(recorded.messages)
            if recorded.found_new_items:
                self._live.announce()
        self._count(recorded)
        tickets = [message.ticket for message in recorded.messages]
        sizes = [len(each.entries) for each in drafts]
        before = np.flatnonzero(~recorded.accepted).searchsorted(np.cumsum([0, *sizes]))
        return [
            Receipt(size - repeated, repeated, tickets)
            for size, repeated in zip(sizes, np.diff(before).tolist(), strict=True)
        ]

    def _count(self, recorded: Recorded) -> None:
        journal, scale = self._journal, self._model_cache.snapshot.model.scale
        journal.count("ratings", recorded.ratings)
        journal.count("events", recorded.events)
        for entry in recorded.answers:
            count = partial(journal.count_answer, entry["user_id"], str(entry["recommendation_id"]))
            if "type" in entry:
                if self._settings.event_weights[entry["type"]] >= CLICK_WEIGHT:
                    count("answered_clicks")
            elif scale.floor <= entry["rating"] <= scale.ceiling:
                count("answered_ratings")
                count("answered_rating_sum", entry["rating"])
