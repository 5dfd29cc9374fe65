"""Waiting for the workers, and asking them for a refit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from truetaste.errors import TimedOut, Unavailable
from truetaste.serving.model_cache import ModelCache
from truetaste.store.feedback import outbox
from truetaste.store.live.interface import Live
from truetaste.store.models import Basis
from truetaste.store.sql import counts
from truetaste.store.sql.database import Database
from truetaste_app.service.batcher import Batcher

LEARNING_SECONDS = 30.0
REFIT_SECONDS = 600.0


class Progress:
    def __init__(self, database: Database, live: Live, model_cache: ModelCache) -> None:
        self._database, self._live, self._model_cache = database, live, model_cache
        self._checks = Batcher(self._are_learnt, 1_000)

    async def until_learnt(self, message_ids: list[str], seconds: float = LEARNING_SECONDS) -> None:
        await _poll(lambda: self._checks.submit(message_ids), seconds, "stored, but not learnt")

    async def request_refit(self) -> int:
        """Returns the request's number. The refit sees all that is stored, learnt yet or not."""

        def request() -> int:
            with self._database.write() as connection:
                return counts.advance(connection, "refits")

        return await asyncio.to_thread(request)

    async def refit(self, seconds: float = REFIT_SECONDS) -> None:
        """Drain the queue, refit, and wait until every user is solved for the new model."""
        asked_at, deadline = time.time(), time.monotonic() + seconds

        def is_drained() -> bool:
            with self._database.read() as connection:
                return (outbox.backlog(connection).since or asked_at) >= asked_at

        # The scan reads the learner's labels. With no learner, the request must still be left.
        with suppress(TimedOut):
            await _poll(lambda: asyncio.to_thread(is_drained), min(seconds, LEARNING_SECONDS), "")
        request = await self.request_refit()
        await self.until_model(lambda basis: basis.refits >= request, deadline - time.monotonic())

    async def until_model(self, is_new_enough: Callable[[Basis], bool], seconds: float) -> None:
        def is_served() -> bool:
            edition = self._model_cache.sync().edition
            return is_new_enough(edition.basis) and set(self._live.solved()) == {edition.stamp}

        await _poll(lambda: asyncio.to_thread(is_served), seconds, "asked for, but not refitted")

    def _are_learnt(self, waits: list[list[str]]) -> list[bool]:
        with self._database.read() as connection:
            waiting = outbox.waiting(connection, set().union(*waits))
        return [waiting.isdisjoint(wait) for wait in waits]


async def _poll(is_done: Callable[[], Awaitable[bool]], seconds: float, state: str) -> None:
    started = time.monotonic()
    while True:
        waited = time.monotonic() - started
        await asyncio.sleep(min(0.05, max(0.001, waited / 10)))
        with suppress(Unavailable):
            if await is_done():
                return
        if waited > seconds:
            raise TimedOut(f"{state} within {waited:.0f} s; is a worker running?")
