"""Vowpal Wabbit and River as policies. They are in the `benchmark` dependency group."""

from functools import lru_cache

import numpy as np

from truetaste.simulation.regret.game import Answers, Choice, Items, World, best_of


class VowpalWabbit:
    """`--cb_explore_adf`, with a workspace a person. It learns from its own choices only."""

    def __init__(self, world: World, options: str) -> None:
        from vowpalwabbit import Workspace

        arguments = f"--cb_explore_adf --quiet -b 10 {options}"
        self.workspaces = [Workspace(arguments) for _ in range(world.people)]
        self.rng = np.random.default_rng(0)
        self.pending: list[tuple[list[str], int, float]] = []

        @lru_cache(maxsize=1024)
        def describe(item: int) -> str:
            return "|item " + " ".join(f"x{i}:{x:.5f}" for i, x in enumerate(world.vectors[item]))

        self.describe = describe

    def choose(self, candidates: Items) -> Choice:
        self.pending = []
        for workspace, offered in zip(self.workspaces, candidates.tolist(), strict=True):
            lines = [self.describe(item) for item in offered]
            chances = np.array(workspace.predict(lines))
            place = int(self.rng.choice(len(lines), p=chances / chances.sum()))
            self.pending.append((lines, place, chances[place]))
        places = [place for _, place, _ in self.pending]
        return Choice(candidates[np.arange(len(places)), places], np.full(len(places), np.nan))

    def learn(self, answers: Answers) -> None:
        for person in np.flatnonzero(answers.given):
            lines, place, chance = self.pending[person]
            lines[place] = f"0:{-answers.values[person]}:{chance} {lines[place]}"
            self.workspaces[person].learn(lines)


class RiverHuber:
    """Greedy on River's linear regression with the Huber loss."""

    def __init__(self, world: World, rate: float, knee: float, decay: float) -> None:
        from river import linear_model, optim

        self.world = world
        self.tastes = np.zeros((world.people, world.vectors.shape[1]))
        self.models = [
            linear_model.LinearRegression(
                optim.SGD(optim.schedulers.InverseScaling(rate, decay)),
                optim.losses.Huber(knee),
                intercept_lr=0.0,
            )
            for _ in range(world.people)
        ]

    def choose(self, candidates: Items) -> Choice:
        expected = (self.world.vectors[candidates] @ self.tastes[:, :, None])[:, :, 0]
        expected += self.world.offsets[candidates]
        return best_of(candidates, expected, expected)

    def learn(self, answers: Answers) -> None:
        targets = answers.values - self.world.offsets[answers.items]
        for person in np.flatnonzero(answers.given):
            model, vector = self.models[person], self.world.vectors[answers.items[person]]
            model.learn_one(dict(enumerate(vector.tolist())), targets[person])
            self.tastes[person, list(model.weights)] = list(model.weights.values())
