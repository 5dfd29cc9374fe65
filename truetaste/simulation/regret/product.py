"""TrueTaste as a policy: its own trainer, learner and ranker, driven as the service does."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, in_history_order, make_feedback
from truetaste.model.config import ModelConfig
from truetaste.model.model import Model
from truetaste.model.ranking.query import Objective
from truetaste.model.ranking.ranker import Page, Query, rank
from truetaste.model.ranking.regret import ServedList
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import DEFAULTS, train
from truetaste.simulation.regret.game import Answers, Choice, Items, World

FIRST_REFIT = 16
ITEMS_AHEAD = 2000
"""Items are posted this many at a time, shortly before they are offered."""


class Service:
    """One deployment, which refits whenever its ratings have doubled."""

    def __init__(self, world: World, model: Model, users: NDArray[np.int64]) -> None:
        self.users, self.learner = users, Learner(model)
        self.revision = 0
        self._world, self._writes = world, [world.history]
        self._count = len(world.history)
        self._next_refit = max(FIRST_REFIT, 2 * self._count)

    @property
    def available(self) -> NDArray[np.bool_]:
        return np.ones(self.learner.model.n_items, bool)

    def post_items(self, needed: int) -> None:
        model = self.learner.model
        if needed > model.n_items:
            fresh = self._world.facts[model.n_items : needed + ITEMS_AHEAD]
            self.learner.model = model.with_items(dict(enumerate(fresh, model.n_items)))

    def recommend(self, queries: list[Query]) -> list[Page]:
        return rank(self.learner.model, self.learner.profiles(self.users), queries, self.available)

    def write(self, rows: Feedback) -> None:
        self.revision += 1
        rows["revision"] = rows["time"] = self.revision
        self.learner.learn(rows)
        self._writes.append(rows)
        self._count += len(rows)
        if self._count >= self._next_refit:
            self._next_refit = 2 * self._count
            history, last = self.history(), self.learner.model
            self.learner = Learner(
                train(history, self._world.facts[: last.n_items], last.config)[0]
            )
            self.learner.load(history[np.isin(history["user"], self.users)])

    def history(self) -> Feedback:
        """The current rating of each pair, with the label that the store would have."""
        rows = np.concatenate(self._writes)[::-1]
        pairs, latest = np.unique(rows["user"] << 32 | rows["item"], return_index=True)
        rows, labels = rows[latest], self.learner.relabelled()
        rows["reason"][pairs.searchsorted(labels["user"] << 32 | labels["item"])] = labels["reason"]
        self._writes = [rows]
        return in_history_order(rows)


class TrueTaste:
    """`together` people share each deployment; by default all do.

    A `model` already trained on the world's history saves training it again.
    """

    def __init__(
        self,
        world: World,
        config: ModelConfig = DEFAULTS,
        together: int | None = None,
        model: Model | None = None,
        objective: Objective = "blend",
    ) -> None:
        posted = int(world.history["item"].max(initial=0)) + ITEMS_AHEAD
        model = model or train(world.history, world.facts[:posted], config)[0]
        self._users = np.arange(world.people) + world.history["user"].max(initial=-1) + 1
        size, self._objective = together or world.people, objective
        self.groups = [slice(first, first + size) for first in range(0, world.people, size)]
        self.services = [Service(world, model, self._users[group]) for group in self.groups]
        self.served: list[ServedList] = []
        """The last round's lists, as the service would log them."""

    def choose(self, candidates: Items) -> Choice:
        pages, self.served = [], []
        for service, group in zip(self.services, self.groups, strict=True):
            service.post_items(candidates.max() + 1)
            queries = [
                Query(1, self._objective, candidates=offered) for offered in candidates[group]
            ]
            pages += (listed := service.recommend(queries))
            self.served += [
                ServedList(user, service.revision, query, page.items, page.greedy, None)
                for user, query, page in zip(service.users.tolist(), queries, listed, strict=True)
            ]
        items = np.array([page.items[0] for page in pages], np.int32)
        return Choice(items, np.array([page.scores[0] for page in pages]))

    def learn(self, answers: Answers) -> None:
        rows = make_feedback(self._users, answers.items, answers.values, served=answers.served)
        for service, group in zip(self.services, self.groups, strict=True):
            service.write(rows[group][answers.given[group]])
