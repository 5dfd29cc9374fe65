"""Who makes the lists: the product, with or without its defences, and EASE."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.feedback import Feedback, ItemFacts
from truetaste.fraud import Incident
from truetaste.model.audience.impressions import ShownLists
from truetaste.model.ranking.query import Query
from truetaste.model.trainer import train
from truetaste.simulation.replay import Replay

LIST_LENGTH = 10


class Recommender(Protocol):
    def refitted(
        self, history: Feedback, facts: Sequence[ItemFacts], shown: ShownLists
    ) -> Self: ...

    def lists(self, users: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        """A row a user, padded with -1."""


@dataclass(frozen=True)
class Product:
    """Asked for the default list. Its incidents are left without verdicts."""

    defended: bool = True
    replay: Replay | None = None
    incidents: list[Incident] = field(default_factory=list)

    def refitted(self, history: Feedback, facts: Sequence[ItemFacts], shown: ShownLists) -> Self:
        previous = self.replay.model if self.replay else None
        model, found = train(
            history,
            facts,
            known=self.incidents,
            defended=self.defended,
            shown=shown,
            previous=previous,
        )
        next_id = 1 + max((each.id or 0 for each in self.incidents), default=0)
        filed = [replace(each, id=each.id or next_id + n) for n, each in enumerate(found)]
        return replace(self, replay=Replay(model, history), incidents=filed)

    def lists(self, users: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        assert self.replay
        queries = [Query(LIST_LENGTH, viewer=user, lot=rng.random()) for user in users.tolist()]
        return self.replay.answers(users, queries)


@dataclass(frozen=True)
class Ease:
    """Steck's EASE (2019), on every row."""

    ridge: float
    seen: sparse.csr_array | None = None
    weights: NDArray[np.float64] | None = None

    def refitted(self, history: Feedback, facts: Sequence[ItemFacts], shown: ShownLists) -> Self:
        shape = history["user"].max() + 1, len(facts)
        seen = sparse.csr_array((np.ones(len(history)), (history["user"], history["item"])), shape)
        inverse = np.linalg.inv((seen.T @ seen).toarray() + self.ridge * np.eye(len(facts)))
        return replace(self, seen=seen, weights=-inverse / np.diag(inverse))

    def lists(self, users: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        assert self.seen is not None
        rows = (
            self.seen[users.clip(max=self.seen.shape[0] - 1)]
            * (users < self.seen.shape[0])[:, None]
        )
        scores = rows @ self.weights
        scores[rows.nonzero()] = -np.inf
        return np.argsort(-scores, axis=1)[:, :LIST_LENGTH]
