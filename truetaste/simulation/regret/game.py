"""The bandit protocol. Many people play each round at once, each with their own learner."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, ItemFacts

Floats = NDArray[np.float64]
Items = NDArray[np.int32]


class Answers(NamedTuple):
    """At most one rating a person."""

    given: NDArray[np.bool_]
    items: Items
    values: Floats
    served: NDArray[np.bool_]
    """Whether the rating names the recommendation that it answers."""


class Choice(NamedTuple):
    items: Items
    expected: Floats
    """The ratings that the policy predicts, for an adversary who sees them; NaN if it has none."""


class World(Protocol):
    people: int
    rounds: int
    history: Feedback
    """Other people's ratings, known before the first round."""
    vectors: Floats
    offsets: Floats
    """The peers' view of the items: a rating is about `offsets + vectors @ taste`."""

    @property
    def facts(self) -> list[ItemFacts]: ...

    def offer(self, now: int, shown: Items) -> Items:
        """Each person's candidates, given the items `shown` to them so far."""

    def loss(self, now: int, items: Items) -> Floats:
        """The true rating that each person loses by being shown their item."""

    def answer(self, now: int, choice: Choice) -> list[tuple[Answers, NDArray[np.bool_]]]:
        """What the accounts send, each with which of its ratings are corrupted."""


class Policy(Protocol):
    def choose(self, candidates: Items) -> Choice: ...

    def learn(self, answers: Answers) -> None: ...


def play(world: World, policy: Policy, *, oracle: bool = False) -> Floats:
    """Cumulative true regret, a row a person. An `oracle` is spared the corrupted ratings."""
    shown = np.empty((world.people, world.rounds), np.int32)
    losses = np.empty(shown.shape)
    for now in range(world.rounds):
        choice = policy.choose(world.offer(now, shown[:, :now]))
        shown[:, now], losses[:, now] = choice.items, world.loss(now, choice.items)
        for answers, corrupted in world.answer(now, choice):
            policy.learn(answers._replace(given=answers.given & ~corrupted) if oracle else answers)
    return losses.cumsum(axis=1)


def best_of(candidates: Items, scores: Floats, expected: Floats) -> Choice:
    everyone, best = np.arange(len(candidates)), scores.argmax(axis=1)
    return Choice(candidates[everyone, best], expected[everyone, best])
