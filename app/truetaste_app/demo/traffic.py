"""The shop's customers and its attackers, who reach the service as any caller would."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import httpx
import numpy as np

from truetaste.feedback import Feedback
from truetaste.model.ranking.ranker import Query
from truetaste.simulation.shop import Attack, Shop
from truetaste.store.sql.database import Database
from truetaste.store.telemetry import rollups
from truetaste_app.dashboard.previews import preview
from truetaste_app.demo import wire
from truetaste_app.service.holdout import arm_of
from truetaste_app.service.service import Service
from truetaste_workers.loops import Loops

STEP_SECONDS = 0.5
VISITS_PER_STEP = 4
STEPS_PER_ATTACK = 10
LIST = Query(5)
TRUTH = ("regret", "undefended_regret")

SCRIPT: dict[float, Attack] = {
    8: "push",
    35: "flips",
    65: "hijack",
    120: "bury",
    180: "shared",
    240: "clicks",
}
"""The attacks that start by themselves, by the second."""


class Traffic:
    """True regret goes to a database of its own, which the service does not know of."""

    def __init__(self, shop: Shop, api: httpx.Client, service: Service, truth: Database) -> None:
        self._shop, self._api, self._service, self._truth = shop, api, service, truth
        self._seconds = count(0, STEP_SECONDS)
        self._turn = threading.Lock()
        self._running: dict[Attack, list[Feedback]] = {}

    @property
    def running(self) -> list[Attack]:
        return list(self._running)

    @contextmanager
    def flowing(self) -> Iterator[None]:
        def step() -> float:
            # The server stops first when the demo ends.
            with suppress(httpx.TransportError):
                return self.step()
            return STEP_SECONDS

        loops = Loops()
        loops.start("traffic", step)
        try:
            yield
        finally:
            loops.stop()

    def launch(self, kind: Attack) -> None:
        """Start an attack, unless one of its kind is under way."""
        with self._turn:
            if kind not in self._running:
                self._running[kind] = np.array_split(self._shop.attack(kind), STEPS_PER_ATTACK)

    def true_regret(self, since: float) -> rollups.Series:
        with self._truth.read() as connection:
            return rollups.series(connection, TRUTH, since)

    def step(self) -> float:
        """Serve a few visits and send the attacks' next rows; returns the seconds to rest."""
        started = time.monotonic()
        if scripted := SCRIPT.get(next(self._seconds)):
            self.launch(scripted)
        with self._turn:
            visitors = self._shop.next_visitors(VISITS_PER_STEP)
            lists = {user: self._ask(user) for user in visitors}
            self._score(lists)
            outgoing = []
            for user, (list_id, items) in lists.items():
                answers = self._take(self._shop.respond(user, items))
                outgoing += [answer | {"recommendation_id": list_id} for answer in answers]
            for parts in self._running.values():
                outgoing += self._take(parts.pop(0))
            self._running = {kind: parts for kind, parts in self._running.items() if parts}
        for route, field in ("/v1/events", "type"), ("/v1/ratings", "rating"):
            if rows := [row for row in outgoing if field in row]:
                self._api.post(route, json=rows).raise_for_status()
        return max(0.05, STEP_SECONDS - (time.monotonic() - started))

    def _ask(self, user: int) -> tuple[str, list[int]]:
        asked: Any = {"user_id": wire.user_id(user), "n": LIST.n}
        answer = self._api.get("/v1/recommendations", params=asked).raise_for_status().json()
        items = [wire.item_number(item["item_id"]) for item in answer["items"]]
        return answer["recommendation_id"], items

    def _take(self, rows: Feedback) -> list[dict[str, Any]]:
        self._shop.note(rows)
        return wire.entries(rows)

    def _score(self, lists: dict[int, tuple[str, list[int]]]) -> None:
        """Like the estimate, this leaves out the lists of a holdout."""
        service, share = self._service, self._service.settings.holdout_share
        users = [user for user in lists if not arm_of(wire.user_id(user), share).held_out]
        _, model, available, *_ = service.model_cache.snapshot
        shadows = preview(service, model.undefended, available, map(wire.user_id, users), LIST)
        ids, now = service.model_cache.catalogue.ids, int(time.time())
        lost: dict[tuple[int | None, str], float] = defaultdict(float)
        for user, shadow in zip(users, shadows, strict=True):
            undefended = [wire.item_number(ids[key]) for key in shadow.items]
            for metric, items in zip(TRUTH, (lists[user][1], undefended), strict=True):
                lost[now, metric] += self._shop.regret(user, items)
        with self._truth.write(durable=False) as connection:
            rollups.add(connection, lost)
            rollups.expire(connection)
