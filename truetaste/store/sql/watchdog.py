"""Telling a database that has stopped answering from one that is slow over a query."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from sqlalchemy import Engine

from truetaste.errors import Unavailable

PROBE_AFTER = 0.25
"""Seconds that work may take before the database is probed."""
PROBE_WAITS = (0.1,) * 10
"""The probe has a second, in steps, so that a pause of this process uses up only one."""

Result = TypeVar("Result")


class Watchdog:
    def __init__(self, engine: Engine) -> None:
        """The engine is its own, so that a busy pool is not taken for a silent server."""
        self._engine = engine
        self._workers, self._prober = ThreadPoolExecutor(16), ThreadPoolExecutor(1)
        self._probing: Future[None] | None = None
        self._turn = threading.Lock()
        self._is_silent = False

    def check(self) -> None:
        """Fail at once while the database is known to be silent."""
        if self._is_silent:
            self._start_probe()
            raise Unavailable("the database does not answer")

    def run(self, work: Callable[[], Result]) -> Result:
        """Wait for the work however long it takes, but only while the database answers."""
        self.check()
        running: Future[Any] = self._workers.submit(work)
        while not wait([running], PROBE_AFTER).done:
            either = [running, self._start_probe()]
            if not any(wait(either, seconds, FIRST_COMPLETED).done for seconds in PROBE_WAITS):
                self._is_silent = True
                self.check()
        return running.result()

    def close(self) -> None:
        self._engine.dispose()

    def _start_probe(self) -> Future[None]:
        with self._turn:
            if not self._probing or self._probing.done():
                self._probing = self._prober.submit(self._listen)
            return self._probing

    def _listen(self) -> None:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("SELECT 1")
        self._is_silent = False
