"""Making and logging lists, many requests at a time. Every route that lists comes through here."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from truetaste.errors import TrueTasteError, Unavailable
from truetaste.feedback import RATING, Feedback, places_by_value
from truetaste.model.ranking.baskets import NO_ROWS, as_feedback
from truetaste.model.ranking.explanation import explain
from truetaste.model.ranking.query import Keys, Page, Query
from truetaste.model.ranking.ranker import rank, similar
from truetaste.serving.model_cache import Snapshot
from truetaste.store.feedback import histories, users
from truetaste.store.sql.database import Database
from truetaste.store.telemetry.served_lists import NOBODY, Logged
from truetaste_app.service.asks import Ask, detail_of, key_of, query_for
from truetaste_app.service.batcher import Batcher
from truetaste_app.service.cursors import MAX_PAGING_DEPTH, write_cursor
from truetaste_app.service.holdout import arm_of
from truetaste_app.service.journal import Journal
from truetaste_app.service.labels import new_list_id
from truetaste_app.service.profiles import Found, Profiles

BATCH_SIZE = 64
ALIKE_IN_BOTH_ARMS = ("trending", "latest", "export")

Answer = dict[str, Any]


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
        self.submit = Batcher[Ask, Answer](self.serve, BATCH_SIZE).submit

    def serve(self, asks: list[Ask]) -> list[Answer | TrueTasteError]:
        found = self._profiles.fetch([ask.user_id for ask in asks])
        if self._holdout_share:
            self._hold_out(asks, found)
        by_model = defaultdict(list)
        for position, each in enumerate(found):
            by_model[id(each.snapshot)].append(position)
        answers: dict[int, Answer | TrueTasteError] = {}
        for positions in by_model.values():
            made = self.answer([asks[n] for n in positions], [found[n] for n in positions])
            answers.update(zip(positions, made, strict=True))
        return [answers[position] for position in range(len(asks))]

    def answer(self, asks: Sequence[Ask], found: Sequence[Found]) -> list[Answer | TrueTasteError]:
        """For users whose profiles are all of one model. A refused ask spoils no other."""
        snapshot, answers, queries = found[0].snapshot, list[Any]([None] * len(asks)), {}
        for position, ask in enumerate(asks):
            try:
                queries[position] = query_for(ask, snapshot)
            except TrueTasteError as error:
                answers[position] = error
        self._add_histories(asks, queries)
        profiles = [found[position].profile for position in queries]
        pages = rank(snapshot.model, profiles, [*queries.values()], snapshot.available)
        lists, holdout = [], not snapshot.model.defended
        for (position, query), page in zip(queries.items(), pages, strict=True):
            ask = asks[position]
            list_id = new_list_id(ask.user_id, ask.label)
            detail = detail_of(ask, query, page, found[position].revision, holdout)
            lists.append(Logged(list_id, NOBODY if ask.source == "export" else ask.user_id, detail))
            is_ordered = query.order is not None
            answers[position] = {
                "recommendation_id": list_id,
                "source": ask.source if is_ordered else "personal" if page.personal else "popular",
                "holdout": holdout,
                "items": self._items(snapshot, ask, query, page),
                "next_cursor": _next_cursor(ask, page),
            }
        self._journal.log_lists(lists)
        return answers

    def similar(self, item_id: str, n: int) -> list[Answer]:
        """Only to be looked at, so not logged."""
        snapshot = self._profiles.current_snapshot()
        page = similar(snapshot.model, key_of(item_id, snapshot), n, snapshot.available)
        return self.describe(snapshot, page)

    def describe(self, snapshot: Snapshot, page: Page) -> list[Answer]:
        ids, facts = snapshot.catalogue.ids, snapshot.catalogue.facts
        predicts = snapshot.model.scale.meaning == "scores"
        return [
            {
                "item_id": ids[key],
                "title": facts[key].title,
                "score": score,
                "predicted_rating": predicted if predicts else None,
                "explored": explored,
            }
            for key, score, predicted, explored in zip(
                page.items, page.scores, page.predicted, page.explored, strict=True
            )
        ]

    def explain(
        self,
        snapshot: Snapshot,
        user_id: str,
        keys: list[int],
        objective: str,
        basket: Keys | None = None,
    ) -> list[list[Answer]]:
        """For each item, the user's own feedback that does most to put it in their list."""
        model, catalogue = snapshot.model, snapshot.catalogue
        history = self._histories([user_id]).get(user_id, NO_ROWS)
        if basket is not None:
            history = np.concatenate([history, as_feedback(basket, after=history)])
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

    def _histories(self, user_ids: Collection[str]) -> dict[str, Feedback]:
        def read() -> tuple[list[users.User], Feedback]:
            with self._database.read() as connection:
                known = users.by_id(connection, user_ids)
                return known, histories.of_users(connection, [user.key for user in known])

        known, rows = self._database.impatiently(read)
        places = places_by_value(rows["user"])
        return {user.id: rows[places[user.key]] for user in known if user.key in places}

    def _add_histories(self, asks: Sequence[Ask], queries: dict[int, Query]) -> None:
        """While the database is away, repeats are ranked by taste alone."""
        wanting = [at for at, query in queries.items() if query.seen and query.wants_history]
        if wanting:
            with suppress(Unavailable):
                found = self._histories({asks[at].user_id for at in wanting})
                for at in wanting:
                    queries[at] = queries[at]._replace(history=found.get(asks[at].user_id))

    def _hold_out(self, asks: list[Ask], found: list[Found]) -> None:
        """Put the undefended model's profiles in place for the users who are held out."""
        share, snapshot = self._holdout_share, found[0].snapshot
        positions = [
            position
            for position, ask in enumerate(asks)
            if ask.user_id and ask.source not in ALIKE_IN_BOTH_ARMS
            if arm_of(ask.user_id, share).held_out
        ]
        shadow = snapshot._replace(model=snapshot.model.undefended)
        solved = self._profiles.solve(shadow, [asks[n].user_id for n in positions])
        for position, undefended in zip(positions, solved, strict=True):
            found[position] = undefended

    def _items(self, snapshot: Snapshot, ask: Ask, query: Query, page: Page) -> list[Answer]:
        items = self.describe(snapshot, page)
        if ask.explain:
            with suppress(Unavailable):
                causes = self.explain(
                    snapshot, ask.user_id, page.items, ask.objective, query.basket
                )
                for item, because in zip(items, causes, strict=True):
                    item["because"] = because
        if ask.candidates and not (ask.filter or ask.tags or ask.seen == "only"):
            items += _unknown_candidates(snapshot, ask, page)
        return items


def _next_cursor(ask: Ask, page: Page) -> str | None:
    has_more = len(page.items) == ask.n and len(ask.shown) + ask.n <= MAX_PAGING_DEPTH
    return write_cursor([*ask.shown, *page.items]) if has_more and ask.candidates is None else None


def _unknown_candidates(snapshot: Snapshot, ask: Ask, page: Page) -> list[Answer]:
    keys, n_items, excluded = snapshot.catalogue.keys, snapshot.model.n_items, set(ask.exclude)
    unknown = [each for each in ask.candidates or () if keys.get(each, n_items) >= n_items]
    last = {"score": min(page.scores, default=0.0), "predicted_rating": None, "explored": False}
    listed = [{"item_id": each, "title": None, **last} for each in unknown if each not in excluded]
    return listed[: ask.n - len(page.items)]
