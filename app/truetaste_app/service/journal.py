"""Served lists and measurements, gathered in memory and written to SQL a few times a second."""

import random
import threading
import time
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import TypeVar

from truetaste.store.sql.database import Database
from truetaste.store.sql.time_ids import time_of
from truetaste.store.telemetry import rollups, served_lists
from truetaste.store.telemetry.served_lists import Logged, Outcome
from truetaste_app.service.holdout import arm_of
from truetaste_app.service.labels import LabelTallies
from truetaste_workers.judge import FIRST_JUDGED_AFTER

FLUSH_SECONDS = 0.1
MAX_BUFFERED = 200_000
"""While the database is down, older entries than these are dropped."""
JUDGED_IN_A_BURST, JUDGED_PER_SECOND = 2_000, 10
"""Every list is judged up to this rate. Past it, a random sample stands for the rest."""
LATENCY_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, float("inf"))

Entry = TypeVar("Entry")


class Journal:
    def __init__(self, database: Database, holdout_share: float) -> None:
        self._database, self._holdout_share = database, holdout_share
        self._lists: deque[Logged] = deque(maxlen=MAX_BUFFERED)
        self._requests: deque[tuple[str, int, float]] = deque(maxlen=MAX_BUFFERED)
        self._amounts: deque[tuple[int | None, str, float]] = deque(maxlen=MAX_BUFFERED)
        self._labelled = LabelTallies(MAX_BUFFERED)
        self._flushing, self._random = threading.Lock(), random.Random()
        self._allowance, self._allowed_at = float(JUDGED_IN_A_BURST), time.monotonic()

    def log_lists(self, lists: Sequence[Logged]) -> None:
        self._lists.extend(lists)
        self.count("lists", sum([logged.detail.source != "export" for logged in lists]))
        for list_id, user_id, detail in lists:
            if self._holdout_share and user_id:
                self.count(arm_of(user_id, self._holdout_share).metric("lists"))
            if detail.label:
                self._labelled.add(detail.label, list_id)

    def count(self, metric: str, amount: float = 1) -> None:
        if amount:
            self._amounts.append((int(time.time()), metric, amount))

    def count_answer(self, user_id: str, list_id: str, metric: str, amount: float = 1) -> None:
        """Count something that a user did with a recommended item."""
        self.count(metric, amount)
        self._labelled.add(None, list_id, metric, amount)
        if self._holdout_share:
            self.count(arm_of(user_id, self._holdout_share).metric(metric), amount)

    def time_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.append((route, status, seconds))

    def flush(self) -> None:
        with self._flushing:
            self._amounts.extend(_request_amounts(_drain(self._requests)))
            self._amounts.extend(self._labelled.drain(self._database))
            lists, amounts = _drain(self._lists), _drain(self._amounts)
            if not lists and not amounts:
                return
            sums: dict[tuple[int | None, str], float] = defaultdict(float)
            for second, metric, amount in amounts:
                sums[second, metric] += amount
            try:
                with self._database.write(durable=False) as connection:
                    served_lists.log(connection, lists)
                    served_lists.schedule(connection, self._draw_for_judging(lists))
                    rollups.add(connection, sums)
            except Exception:
                self._lists.extend(lists)
                self._amounts.extend((*bucket, amount) for bucket, amount in sums.items())
                raise

    def _draw_for_judging(self, lists: list[Logged]) -> list[tuple[str, float, float, Outcome]]:
        ids = [
            logged.id for logged in lists if logged.detail.is_judged and not logged.detail.holdout
        ]
        now = time.monotonic()
        earned = (now - self._allowed_at) * JUDGED_PER_SECOND
        allowance = min(self._allowance + earned, JUDGED_IN_A_BURST)
        drawn = self._random.sample(ids, min(len(ids), max(1, int(allowance))))
        self._allowance, self._allowed_at = max(0.0, allowance - len(drawn)), now
        return [
            (each, len(ids) / len(drawn), time_of(each) + FIRST_JUDGED_AFTER, Outcome())
            for each in drawn
        ]


def _drain(entries: deque[Entry]) -> list[Entry]:
    return [entries.popleft() for _ in range(len(entries))]


def _request_amounts(requests: list[tuple[str, int, float]]) -> list[tuple[None, str, float]]:
    """Lifetime sums named `http <measure> <label> <route>`."""
    by_route = defaultdict(list)
    for route, _, seconds in requests:
        by_route[route].append(seconds)
    amounts: list[tuple[None, str, float]] = [
        (None, f"http status {status} {route}", count)
        for (route, status), count in Counter(request[:2] for request in requests).items()
    ]
    for route, durations in by_route.items():
        amounts.append((None, f"http seconds sum {route}", sum(durations)))
        buckets = Counter([bisect_left(LATENCY_BOUNDS, seconds) for seconds in durations])
        amounts += [
            (None, f"http bucket {LATENCY_BOUNDS[b]} {route}", n) for b, n in buckets.items()
        ]
    return amounts
