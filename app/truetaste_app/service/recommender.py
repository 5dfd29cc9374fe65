"""Making and logging lists, many requests at a time."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from truetaste.errors import InvalidInput, NotFound, Problem, Unavailable
from truetaste.feedback import RATING
from truetaste.model.ranking.explanation import explain
from truetaste.model.ranking.ranker import Page, Query, rank, similar
from truetaste.serving.catalogue import Catalogue
from truetaste.serving.model_cache import Snapshot
from truetaste.store.feedback import histories, users
from truetaste.store.sql.database import Database
from truetaste.store.sql.time_ids import new_time_id
from truetaste.store.telemetry.served_lists import Detail, Logged
from truetaste_app.service.batcher import Batcher
from truetaste_app.service.holdout import arm_of
from truetaste_app.service.journal import Journal
from truetaste_app.service.profiles import Found, Profiles

BATCH_SIZE = 64
MAX_PAGING_DEPTH = 10_000


class Ask(NamedTuple):
    user_id: str
    n: int
    objective: Literal["blend", "rating"] = "blend"
    explore: bool = True
    explain: bool = False
    tags: Sequence[str] = ()
    exclude: Sequence[str] = ()
    shown: Sequence[int] = ()
    """The items of earlier pages."""
    candidates: Sequence[str] | None = None


def read_cursor(cursor: str) -> list[int]:
    """A cursor spells out the items shown so far, so paging survives any change in between."""
    gaps = cursor.split("-")
    if len(gaps) > MAX_PAGING_DEPTH or not all(gap.isdecimal() and len(gap) < 10 for gap in gaps):
        raise InvalidInput([Problem("is not a next_cursor from this route", "cursor")])
    return list(accumulate(map(int, gaps)))


def write_cursor(shown: Sequence[int]) -> str:
    return "-".join([str(key - before) for before, key in pairwise([0, *sorted(shown)])])


class Recommender:
    def __init__(
        self,
        database: Database,
        profiles: Profiles,
        journal: Journal,
        holdout_share: float,
    ) -> None:
        self._database = database
        self._profiles, self._journal, self._holdout_share = profiles, journal, holdout_share
        self.submit = Batcher(self.serve, BATCH_SIZE).submit

    def serve(self, asks: list[Ask]) -> list[dict[str, Any]]:
        found = self._profiles.fetch([ask.user_id for ask in asks])
        if self._holdout_share:
            self._hold_out(asks, found)
        by_model = defaultdict(list)
        for position, each in enumerate(found):
            by_model[id(each.snapshot)].append(position)
        answers: dict[int, dict[str, Any]] = {}
        for positions in by_model.values():
            made = self._answer([asks[n] for n in positions], [found[n] for n in positions])
            answers.update(zip(positions, made, strict=True))
        return [answers[position] for position in range(len(asks))]

    def similar(self, item_id: str, n: int) -> list[dict[str, Any]]:
        _, model, available, catalogue = self._profiles.current_snapshot()
        key = catalogue.keys.get(item_id, model.n_items)
        if key >= model.n_items or key in catalogue.deleted:
            raise NotFound(f"there is no item {item_id!r}")
        return self.describe(catalogue, similar(model, key, n, available))

    def describe(self, catalogue: Catalogue, page: Page) -> list[dict[str, Any]]:
        ids, facts = catalogue.ids, catalogue.facts
        return [
            {
                "item_id": ids[key],
                "title": facts[key].title,
                "score": score,
                "predicted_rating": predicted,
                "explored": explored,
            }
            for key, score, predicted, explored in zip(
                page.items, page.scores, page.predicted, page.explored, strict=True
            )
        ]

    def explain(
        self, snapshot: Snapshot, user_id: str, keys: list[int], objective: str
    ) -> list[list[dict[str, Any]]]:
        """For each item, the user's own feedback that does most to put it in their list."""
        model, catalogue = snapshot.model, snapshot.catalogue
        with self._database.read() as connection:
            known = users.by_id(connection, [user_id])
            history = histories.of_users(connection, [user.key for user in known])
        history = history[history["item"] < model.n_items]
        if not len(history) or not keys:
            return [[] for _ in keys]
        return [
            [
                {
                    "item_id": catalogue.ids[history["item"][row]],
                    "title": catalogue.facts[history["item"][row]].title,
                    "rating": history["value"][row].item()
                    if history["kind"][row] == RATING
                    else None,
                    "contribution": float(contribution),
                }
                for row, contribution in causes
            ]
            for causes in explain(model, history, keys, objective=objective)
        ]

    def _hold_out(self, asks: list[Ask], found: list[Found]) -> None:
        """Put the undefended model's profiles in place for the users who are held out."""
        share, snapshot = self._holdout_share, found[0].snapshot
        positions = [n for n, ask in enumerate(asks) if arm_of(ask.user_id, share).held_out]
        shadow = snapshot._replace(model=snapshot.model.undefended)
        solved = self._profiles.solve(shadow, [asks[n].user_id for n in positions])
        for position, undefended in zip(positions, solved, strict=True):
            found[position] = undefended

    def _answer(self, asks: list[Ask], found: list[Found]) -> list[dict[str, Any]]:
        """For users whose profiles are all of one model."""
        _, model, available, catalogue = snapshot = found[0].snapshot
        queries = [self._query(catalogue, ask, model.n_items) for ask in asks]
        pages = rank(model, [each.profile for each in found], queries, available)
        answers, lists = [], []
        for ask, query, page, (_, revision, _) in zip(asks, queries, pages, found, strict=True):
            items, cursor, candidates = self.describe(catalogue, page), None, None
            if ask.explain:
                with suppress(Unavailable):
                    causes = self.explain(snapshot, ask.user_id, page.items, ask.objective)
                    for item, because in zip(items, causes, strict=True):
                        item["because"] = because
            if query.candidates is not None:
                candidates = query.candidates.tolist()
                items += self._unknown_candidates(catalogue, ask, page, model.n_items)
            elif len(items) == ask.n and len(ask.shown) + ask.n <= MAX_PAGING_DEPTH:
                cursor = write_cursor([*ask.shown, *page.items])
            excluded = () if query.exclude is None else query.exclude.tolist()
            asked = (ask.n, ask.objective, candidates, ask.tags, excluded)
            detail = Detail(revision, *asked, page.items, page.greedy, not model.defended)
            lists.append(Logged(new_time_id(), ask.user_id, detail))
            answers.append(
                {
                    "recommendation_id": lists[-1].id,
                    "source": "personal" if page.personal else "popular",
                    "items": items,
                    "next_cursor": cursor,
                }
            )
        self._journal.log_lists(lists)
        return answers

    def _query(self, catalogue: Catalogue, ask: Ask, n_items: int) -> Query:
        if ask.candidates is not None:
            candidates = self._keys(catalogue, ask.candidates, (), n_items)
            return Query(ask.n, ask.objective, ask.explore, candidates)
        allowed = catalogue.with_tags(ask.tags, n_items)
        exclude = (
            self._keys(catalogue, ask.exclude, ask.shown, n_items)
            if ask.exclude or ask.shown
            else None
        )
        return Query(ask.n, ask.objective, ask.explore, None, allowed, exclude)

    def _keys(
        self, catalogue: Catalogue, ids: Sequence[str], more: Sequence[int], n_items: int
    ) -> np.ndarray:
        keys = [*(catalogue.keys.get(item_id, n_items) for item_id in ids), *more]
        return np.array([key for key in keys if key < n_items], np.int32)

    def _unknown_candidates(
        self, catalogue: Catalogue, ask: Ask, page: Page, n_items: int
    ) -> list[dict[str, Any]]:
        keys = catalogue.keys
        unknown = [each for each in ask.candidates or () if keys.get(each, n_items) >= n_items]
        last = {"score": min(page.scores, default=0.0), "predicted_rating": None, "explored": False}
        return [
            {"item_id": item_id, "title": None, **last}
            for item_id in unknown[: ask.n - len(page.items)]
        ]
