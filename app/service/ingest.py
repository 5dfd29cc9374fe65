"""Taking in ratings and events: commit, then tell the learners, then answer."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, compress, repeat
from operator import contains
from typing import NamedTuple

from app.service.batcher import Batcher
from app.service.journal import Journal
from app.service.profiles import Profiles
from truetaste.errors import Overloaded, Unavailable
from truetaste.settings import Settings
from truetaste.store import outbox
from truetaste.store.database import Database
from truetaste.store.entries import Entry, column
from truetaste.store.live import Live
from truetaste.store.recording import Recorder
from workers.mirror import Mirror

ROWS_PER_COMMIT = 5_000
CLICK_WEIGHT = 1.0
"""An event that weighs this much or more counts as a recommendation taken up."""


class Write(NamedTuple):
    entries: list[Entry]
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
        mirror: Mirror,
        profiles: Profiles,
        journal: Journal,
    ) -> None:
        self._settings, self._database, self._live = settings, database, live
        self._mirror, self._profiles, self._journal = mirror, profiles, journal
        self._recorder = Recorder(database, settings.event_weights)
        self._batcher = Batcher(self.commit, ROWS_PER_COMMIT)
        self._pending = 0

    async def write(self, entries: list[Entry], is_awaited: bool) -> Receipt:
        """`is_awaited` tells the learners that the sender will wait for them."""
        if self._pending > self._settings.max_pending:
            raise Overloaded(f"the learners are {self._pending:,} rows behind; retry shortly")
        return await self._batcher.submit(Write(entries, is_awaited), len(entries) or 1)

    def watch_backlog(self) -> None:
        with self._database.read() as connection:
            self._pending = outbox.backlog(connection).rows

    def commit(self, writes: list[Write]) -> list[Receipt]:
        requests, awaited = zip(*writes, strict=True)
        entries = list(chain.from_iterable(requests))
        recorded = self._recorder.record(entries, self._live.partitions, any(awaited))
        self._profiles.expect(recorded.revisions)
        # The rows are safe by now: whatever fails here, the learners find them in the outbox.
        with suppress(Unavailable):
            self._live.send(recorded.messages)
            if recorded.found_new_items:
                self._live.announce()
        self._count(list(compress(entries, recorded.accepted)))
        tickets = [message.ticket for message in recorded.messages]
        receipts, start = [], 0
        for request in requests:
            accepted = sum(recorded.accepted[start : start + len(request)])
            receipts.append(Receipt(accepted, len(request) - accepted, tickets))
            start += len(request)
        return receipts

    def _count(self, entries: Sequence[Entry]) -> None:
        journal, scale = self._journal, self._mirror.snapshot.model.scale
        journal.count("ratings", sum(map(contains, entries, repeat("rating"))))
        journal.count("events", sum(map(contains, entries, repeat("type"))))
        for entry in compress(entries, column(entries, "recommendation_id")):
            if "type" in entry:
                if self._settings.event_weights[entry["type"]] >= CLICK_WEIGHT:
                    journal.count_answer(entry["user_id"], "answered_clicks")
            elif scale.floor <= entry["rating"] <= scale.ceiling:
                journal.count_answer(entry["user_id"], "answered_ratings")
                journal.count_answer(entry["user_id"], "answered_rating_sum", entry["rating"])
