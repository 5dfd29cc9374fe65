"""Replay a history through the product: train, learn every user, and ask for lists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, ItemFacts, in_history_order, run_starts
from truetaste.model.config import ModelConfig
from truetaste.model.model import Model
from truetaste.model.ranking.query import item_matrix
from truetaste.model.ranking.ranker import Page, Query, rank
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import DEFAULTS, train


class Split(NamedTuple):
    past: Feedback
    future: Feedback


def hold_out_latest(feedback: Feedback, share: float = 0.2, seed: int = 0) -> Split:
    """Hold out each user's last `share` by time, rounded down. Ties are shuffled by `seed`."""
    rows = feedback.copy()
    # Rows appended later, such as an attack, leave the order of the others as it was.
    rows["revision"] = np.random.default_rng(seed).random(len(rows)).argsort().argsort() + 1
    rows = in_history_order(rows)
    starts = run_starts(rows["user"])
    lengths = np.diff(starts)
    future = np.arange(len(rows)) >= np.repeat(starts[1:] - (lengths * share).astype(int), lengths)
    return Split(rows[~future], rows[future])


class Replay:
    """What the service would answer once it had taken in this history and refitted."""

    def __init__(self, model: Model, history: Feedback) -> None:
        self.model, self._history = model, history
        self._learner = Learner(model)
        self._learner.load(history)

    @classmethod
    def of(
        cls, history: Feedback, items: Sequence[ItemFacts], config: ModelConfig = DEFAULTS
    ) -> "Replay":
        return cls(train(history, items, config)[0], history)

    def lists(self, users: NDArray[np.int64], n: int) -> NDArray[np.int64]:
        """Each user's best unseen items, a row each, padded with -1."""
        return self.answers(users, [Query(n, explore=False)] * len(users))

    def answers(self, users: NDArray[np.int64], queries: list[Query]) -> NDArray[np.int64]:
        longest = max((query.n for query in queries), default=0)
        return item_matrix(self._pages(users, queries), longest)

    def predict(self, rows: Feedback) -> NDArray[np.float64]:
        """The predicted rating for the user and item of each row, which are grouped by user."""
        starts = run_starts(rows["user"])
        wanted = np.split(rows["item"], starts[1:-1])
        predictions: list[float] = []
        for user, items in zip(rows["user"][starts[:-1], None], wanted, strict=False):
            (page,) = self._pages(user, [Query(len(items), "rating", False, items)])
            predicted = dict(zip(page.items, page.predicted, strict=True))
            predictions += [predicted[item] for item in items.tolist()]
        return np.array(predictions)

    def _pages(self, users: NDArray[np.int64], queries: list[Query]) -> list[Page]:
        available, owners = np.ones(self.model.n_items, bool), self._history["user"]
        queries = [
            query._replace(history=self._history[owners == user]) if query.wants_history else query
            for user, query in zip(users, queries, strict=True)
        ]
        return rank(self.model, self._learner.profiles(users), queries, available)
