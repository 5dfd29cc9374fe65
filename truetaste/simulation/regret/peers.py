"""Published linear bandits, in NumPy. Each keeps a separate model for every person."""

import numpy as np
from numpy.typing import NDArray

from truetaste.simulation.regret.game import Answers, Choice, Floats, Items, World, best_of
from truetaste.simulation.regret.linear import LinearWorld


class LinUCB:
    """Ridge regression with an upper confidence bound (Li and others 2010); greedy at 0."""

    def __init__(self, world: World, ridge: float, optimism: float = 0.0) -> None:
        self.world, self.ridge, self.optimism = world, ridge, optimism
        width = world.vectors.shape[1]
        self.tastes: NDArray = np.zeros((world.people, width))
        self.inverses: NDArray = np.tile(np.eye(width) / ridge, (world.people, 1, 1))

    def choose(self, candidates: Items) -> Choice:
        vectors = self.world.vectors[candidates]
        expected = self.world.offsets[candidates] + (vectors @ self.tastes[:, :, None])[:, :, 0]
        return best_of(candidates, expected + self.bonus(vectors), expected)

    def learn(self, answers: Answers) -> None:
        vectors = self.world.vectors[answers.items]
        gains = (self.inverses @ vectors[:, :, None])[:, :, 0]
        widths = np.vecdot(gains, vectors)
        errors = answers.values - self.world.offsets[answers.items]
        errors -= np.vecdot(self.tastes, vectors)
        weights = answers.given * self.weights(errors, widths)
        steps = gains * (weights / (1 + weights * widths))[:, None]
        self.tastes += steps * errors[:, None]
        self.inverses -= steps[:, :, None] * gains[:, None, :]

    def bonus(self, vectors: Floats) -> Floats | float:
        if not self.optimism:
            return 0.0
        return self.optimism * np.sqrt(np.vecdot(vectors @ self.inverses, vectors))

    def weights(self, errors: Floats, widths: Floats) -> Floats:
        return np.ones(len(errors))


class Thompson(LinUCB):
    """Greedy on a draw from the posterior (Agrawal and Goyal 2013)."""

    def __init__(self, world: World, ridge: float, spread: float) -> None:
        super().__init__(world, ridge)
        self.spread, self.rng = spread, np.random.default_rng(0)

    def bonus(self, vectors: Floats) -> Floats:
        draws = np.linalg.cholesky(self.inverses) @ self.rng.normal(size=(*self.tastes.shape, 1))
        return self.spread * (vectors @ draws)[:, :, 0]


class CwOful(LinUCB):
    """Rows in unexplored directions weigh less (He, Zhou, Zhang and Gu 2022)."""

    def __init__(self, world: World, ridge: float, optimism: float, threshold: float) -> None:
        super().__init__(world, ridge, optimism)
        self.threshold = threshold

    def weights(self, errors: Floats, widths: Floats) -> Floats:
        return np.minimum(1, self.threshold / np.sqrt(widths))


class Wolf(LinUCB):
    """Surprising rows weigh less, once and for all (Duran-Martin and others 2024)."""

    def __init__(self, world: World, ridge: float, optimism: float, knee: float) -> None:
        super().__init__(world, ridge, optimism)
        self.knee = knee

    def weights(self, errors: Floats, widths: Floats) -> Floats:
        return 1 / (1 + (errors / self.knee) ** 2)


class TextbookAmrr(LinUCB):
    """AM-RR from the last round's fit, told how many of the ratings so far are corrupted."""

    def __init__(self, world: LinearWorld, ridge: float, optimism: float) -> None:
        super().__init__(world, ridge, optimism)
        self.corrupted = world.corrupted
        self.rows = np.empty((world.people, world.rounds, world.vectors.shape[1]))
        self.targets, self.count = np.empty((world.people, world.rounds)), 0

    def learn(self, answers: Answers) -> None:
        self.rows[:, self.count] = self.world.vectors[answers.items]
        self.targets[:, self.count] = answers.values - self.world.offsets[answers.items]
        self.count += 1
        rows, targets = self.rows[:, : self.count], self.targets[:, : self.count, None]
        keep, active = self.count - self.corrupted[: self.count].sum(axis=0), np.empty(0, bool)
        for _ in range(10):
            sizes = abs(targets - rows @ self.tastes[:, :, None])[:, :, 0]
            cut = np.where(keep > 0, np.sort(sizes)[np.arange(len(keep)), keep - 1], -1)
            previous, active = active, sizes <= cut[:, None]
            if np.array_equal(previous, active):
                break
            kept = (rows * active[:, :, None]).mT
            self.inverses = np.linalg.inv(kept @ rows + self.ridge * np.eye(rows.shape[2]))
            self.tastes = (self.inverses @ (kept @ targets))[:, :, 0]
