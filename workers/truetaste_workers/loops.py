"""Threads that repeat a step until told to stop, and outlive its failures."""

import logging
import threading
import time
from collections.abc import Callable

from truetaste.errors import Unavailable

log = logging.getLogger(__name__)

REST_AFTER_OUTAGE = 0.25
LONGEST_REST_AFTER_BUG = 60.0


class Loops:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self, name: str, step: Callable[[], float | None], rest: float = 0.0) -> None:
        """`step` may return the seconds to rest before the next one."""
        thread = threading.Thread(target=self._run, args=(name, step, rest), name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def stop(self, patience: float = 10.0) -> None:
        """Wait for the steps under way. One that outlasts this is safe to abandon."""
        self._stopping.set()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _run(self, name: str, step: Callable[[], float | None], usual_rest: float) -> None:
        rest, failing = 0.0, False
        while not self._stopping.wait(rest):
            try:
                rest = step() or usual_rest
            except Unavailable as error:
                if not failing:
                    log.warning("%s is waiting: %s", name, error)
                rest, failing = REST_AFTER_OUTAGE, True
            except Exception:
                log.exception("%s failed, and will try again", name)
                rest = min(max(1.0, 2 * rest), LONGEST_REST_AFTER_BUG)
            else:
                if failing:
                    log.info("%s has resumed", name)
                failing = False
