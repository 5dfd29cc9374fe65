"""A world made of a fully rated matrix, in which every real rating is known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import ItemFacts, make_feedback
from truetaste.simulation.regret.game import Answers, Choice, Floats, Items

ATTACKS = {"none": 0.0, "flip": 0.2, "click fraud": 0.3}
"""Each with the share of rounds that it touches.

flip          the answer is mirrored about the middle of the scale
click fraud   the account also gives the top rating, unasked, to one of the worst items
"""

WORST_SHARE = 0.3


@dataclass
class MatrixWorld:
    """`known` and `ratings` have a row a person: those trained on, and those who play."""

    known: Floats
    ratings: Floats
    scale: tuple[float, float]
    attack: str = "none"
    rounds: int = 40
    factors: int = 10
    """How many principal components the peers get."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.attack not in ATTACKS:
            raise ValueError(f"{self.attack!r} is not one of {tuple(ATTACKS)}")
        self.people, n_items = self.ratings.shape
        self.facts = [ItemFacts()] * n_items
        users, items = np.indices(self.known.shape).reshape(2, -1)
        self.history = make_feedback(users, items, self.known.ravel())

        self.offsets = self.known.mean(axis=0)
        variances, directions = np.linalg.eigh(np.cov(self.known.T))
        self.vectors = (directions * np.sqrt(variances.clip(0)))[:, -self.factors :]

        rng, shape = np.random.default_rng(self.seed), (self.rounds, self.people)
        self._corrupted = rng.random(shape) < ATTACKS[self.attack]
        self._served = rng.random(shape) < 0.5
        worst = self.offsets.argsort()[: round(WORST_SHARE * n_items)].astype(np.int32)
        self._pushed = rng.choice(worst, shape)
        self._best = -np.sort(-self.ratings, axis=1)

    def offer(self, now: int, shown: Items) -> Items:
        unshown = np.ones(self.ratings.shape, bool)
        np.put_along_axis(unshown, shown, False, axis=1)
        return unshown.nonzero()[1].reshape(self.people, -1).astype(np.int32)

    def loss(self, now: int, items: Items) -> Floats:
        """Against each person's own best items, taken in order."""
        return self._best[:, now] - self.ratings[np.arange(self.people), items]

    def answer(self, now: int, choice: Choice) -> list[tuple[Answers, NDArray[np.bool_]]]:
        values, corrupted = self.ratings[np.arange(self.people), choice.items], self._corrupted[now]
        everyone = np.ones(self.people, bool)
        honest = Answers(everyone, choice.items, values, self._served[now])
        if self.attack == "click fraud":
            top = np.full(self.people, self.scale[1])
            fraud = Answers(corrupted, self._pushed[now], top, ~everyone)
            return [(honest, ~everyone), (fraud, corrupted)]
        flipped = np.where(corrupted, sum(self.scale) - values, values)
        return [(honest._replace(values=flipped), corrupted)]
