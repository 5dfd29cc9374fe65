"""Lets concurrent requests share one commit, or one matrix product, off the event loop."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from truetaste.errors import Overloaded

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WAITING_BATCHES, MAX_WAITING_SIZE = 200, 1_000_000
GATHERING_TURNS = 4
"""Turns of the event loop between batches, in which the last one's callers may ask again.

Starting at once would split them into two halves that fight for the interpreter lock.
"""


class Batcher(Generic[Job, Result]):
    """Runs one batch at a time. What arrives meanwhile forms the next; there is no timer.

    `work` refuses one job of a batch by giving an exception as its result.
    """

    def __init__(
        self, work: Callable[[list[Job]], Sequence[Result | Exception]], batch_size: int
    ) -> None:
        self._work, self._batch_size = work, batch_size
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Job, asyncio.Future[Result], int]] = deque()
        self._waiting_size = 0
        self._busy = False

    def submit(self, job: Job, size: int = 1) -> asyncio.Future[Result]:
        if self._waiting_size > min(MAX_WAITING_BATCHES * self._batch_size, MAX_WAITING_SIZE):
            raise Overloaded("too many requests are waiting; retry shortly")
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((job, future, size))
        self._waiting_size += size
        if not self._busy:
            self._busy = True
            loop.call_soon(self._start, loop)
        return future

    def _start(self, loop: asyncio.AbstractEventLoop) -> None:
        jobs, futures, taken = [], [], 0
        while self._waiting and taken < self._batch_size:
            job, future, size = self._waiting.popleft()
            jobs.append(job)
            futures.append(future)
            taken += size
        self._waiting_size -= taken
        batch = loop.run_in_executor(self._thread, self._work, jobs)
        batch.add_done_callback(partial(self._finish, futures))

    def _finish(
        self,
        futures: list[asyncio.Future[Result]],
        batch: asyncio.Future[Sequence[Result | Exception]],
    ) -> None:
        error = batch.exception()
        for position, future in enumerate(futures):
            if future.cancelled():
                continue
            result = error or batch.result()[position]
            if isinstance(result, BaseException):
                future.set_exception(result)
            else:
                future.set_result(result)
        self._gather(batch.get_loop(), GATHERING_TURNS)

    def _gather(self, loop: asyncio.AbstractEventLoop, turns: int) -> None:
        if turns and self._waiting_size < self._batch_size:
            loop.call_soon(self._gather, loop, turns - 1)
        elif self._waiting:
            self._start(loop)
        else:
            self._busy = False
