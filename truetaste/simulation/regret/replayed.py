"""A world made of any ratings file: each person is offered only items that they really rated."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, ItemFacts
from truetaste.model.trainer import train
from truetaste.simulation.regret.game import Answers, Choice, Floats, Items
from truetaste.simulation.regret.matrix import MatrixWorld

FEWEST_RATED, MOST_RATED = 10, 100
FEWEST_USERS = 20
SHOWN_SHARE = 0.4


def can_replay(ratings: Feedback) -> bool:
    counts = np.unique(ratings["user"], return_counts=True)[1]
    return bool(np.count_nonzero(counts >= FEWEST_RATED) >= FEWEST_USERS)


class Cast:
    """The people who play, drawn from the keener half, and a plain fit of everyone else."""

    def __init__(self, ratings: Feedback, facts: list[ItemFacts], most: int, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        users, counts = np.unique(ratings["user"], return_counts=True)
        people = min(most, int(np.count_nonzero(counts >= FEWEST_RATED)) // 4)
        each = min(MOST_RATED, np.sort(counts)[-2 * people])
        players = rng.choice(users[counts >= each], people, replace=False)
        self.facts, self.history = facts, ratings[~np.isin(ratings["user"], players)]
        plain = train(self.history, facts, defended=False)[0]
        self.liking, self.scale = plain.liking, (plain.scale.low, plain.scale.high)
        rated = np.array(
            [rng.choice(ratings[ratings["user"] == user], each, False) for user in players]
        )
        # Worst first, so that the same columns hold everybody's poor items.
        order = self.liking.offsets[rated["item"]].argsort()
        self.rated = np.take_along_axis(rated, order, axis=1)


class ReplayedWorld:
    """The matrix world's game, played on each person's own items."""

    def __init__(self, cast: Cast, attack: str) -> None:
        self._items, values = cast.rated["item"], cast.rated["value"]
        self.people, self.rounds = len(values), round(SHOWN_SHARE * values.shape[1])
        self._game = MatrixWorld(values, values, cast.scale, attack, self.rounds)
        self.facts, self.history, liking = cast.facts, cast.history, cast.liking
        self.vectors: Floats = liking.vectors.astype(float) * np.sqrt(liking.prior_variance)
        self.offsets: Floats = liking.vectors.astype(float) @ liking.prior_mean + liking.offsets

    def offer(self, now: int, shown: Items) -> Items:
        return np.take_along_axis(self._items, self._game.offer(now, self._columns(shown)), axis=1)

    def loss(self, now: int, items: Items) -> Floats:
        return self._game.loss(now, self._columns(items[:, None])[:, 0])

    def answer(self, now: int, choice: Choice) -> list[tuple[Answers, NDArray[np.bool_]]]:
        column = choice._replace(items=self._columns(choice.items[:, None])[:, 0])
        everyone = np.arange(self.people)
        return [
            (answers._replace(items=self._items[everyone, answers.items]), corrupted)
            for answers, corrupted in self._game.answer(now, column)
        ]

    def _columns(self, items: Items) -> Items:
        return (items[:, :, None] == self._items[:, None, :]).argmax(axis=2).astype(np.int32)
