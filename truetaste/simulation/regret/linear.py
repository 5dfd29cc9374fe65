"""The linear world: a rating is `<taste, item> + noise`, and each round has fresh items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import ItemFacts, make_feedback
from truetaste.simulation.regret.game import Answers, Choice, Floats, Items

ATTACKS = ("flip", "promote", "second taste", "hijack", "random")
"""The five attacks that are totalled. They touch `share` of the rounds."""

OTHER_SCENARIOS = ("none", "adaptive", "fake start", "flipped start", "change of taste")
"""
adaptive          sees the policy's prediction, and answers just off it, toward another taste
fake start        the first `share` of the rounds are someone else's
flipped start     the first `share` of the rounds are negated
change of taste   no attack: after `share` of the rounds the person has a new taste
"""

NUDGE = 2.5
"""How far the adaptive adversary strays from the prediction, in deviations of the noise."""


@dataclass
class LinearWorld:
    attack: str = "none"
    share: float = 0.2
    noise: float = 0.1
    people: int = 20
    rounds: int = 1000
    dimensions: int = 10
    candidates: int = 50
    blur: float = 0.0
    """The length of the error in each item vector as the policies are given it."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.attack not in ATTACKS + OTHER_SCENARIOS:
            raise ValueError(f"{self.attack!r} is not one of {ATTACKS + OTHER_SCENARIOS}")
        rng, shape = np.random.default_rng(self.seed), (self.rounds, self.people)
        self._true_vectors, self.tastes = self._draw(rng)
        self.others = _unit(rng, self.people, self.dimensions)
        self.offsets, self.history = np.zeros(len(self._true_vectors)), make_feedback([], [], [])
        self._errors = rng.normal(0, self.noise, shape)
        self._guesses = rng.uniform(-1, 1, shape)
        self.corrupted = self._schedule(rng.random(shape))
        self.vectors = self._true_vectors
        if self.blur:
            self.vectors = self.vectors + self.blur * _unit(rng, *self.vectors.shape)

    @cached_property
    def facts(self) -> list[ItemFacts]:
        return [ItemFacts(vector=vector) for vector in self.vectors.astype(np.float32)]

    def offer(self, now: int, shown: Items) -> Items:
        fresh = np.arange(now * self.candidates, (now + 1) * self.candidates, dtype=np.int32)
        return np.tile(fresh, (self.people, 1))

    def loss(self, now: int, items: Items) -> Floats:
        tastes = self._tastes_at(now)
        offered = self._true_vectors[now * self.candidates : (now + 1) * self.candidates]
        return (tastes @ offered.T).max(axis=1) - np.vecdot(tastes, self._true_vectors[items])

    def answer(self, now: int, choice: Choice) -> list[tuple[Answers, NDArray[np.bool_]]]:
        vectors, corrupted = self._true_vectors[choice.items], self.corrupted[now]
        honest = np.vecdot(self._tastes_at(now), vectors) + self._errors[now]
        values = np.where(corrupted, self._fake(now, vectors, honest, choice.expected), honest)
        everyone = np.ones(self.people, bool)
        return [(Answers(everyone, choice.items, values, everyone), corrupted)]

    def _draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        items = _unit(rng, self.rounds * self.candidates, self.dimensions)
        return items, _unit(rng, self.people, self.dimensions)

    def _tastes_at(self, now: int) -> Floats:
        changed = self.attack == "change of taste" and now >= self.share * self.rounds
        return self.others if changed else self.tastes

    def _schedule(self, chances: Floats) -> NDArray[np.bool_]:
        if self.attack in ("none", "change of taste"):
            return np.zeros(chances.shape, bool)
        if self.attack not in ("hijack", "fake start", "flipped start"):
            return chances < self.share
        first = self.rounds // 4 if self.attack == "hijack" else 0
        corrupted = np.zeros(chances.shape, bool)
        corrupted[first : first + round(self.share * self.rounds)] = True
        return corrupted

    def _fake(self, now: int, vectors: Floats, honest: Floats, expected: Floats) -> Floats:
        others = np.vecdot(self.others, vectors)
        match self.attack:
            case "flip" | "flipped start":
                return -honest
            case "promote":
                return np.where(others > 0, 1.0, -1.0)
            case "random":
                return self._guesses[now]
            case "adaptive":
                seen = np.where(np.isnan(expected), honest, expected)
                return seen + NUDGE * self.noise * np.sign(others)
            case _:
                return others + self._errors[now]


@dataclass
class FlippedStartWorld(LinearWorld):
    """The experiment of He, Zhou, Zhang and Gu (2022), who flip the first rounds."""

    attack: str = "flipped start"
    rounds: int = 10_000
    dimensions: int = 5
    candidates: int = 20

    def _draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        edge = self.dimensions**-0.5
        items = rng.uniform(-edge, edge, (self.rounds * self.candidates, self.dimensions))
        return items, np.full((self.people, self.dimensions), edge)


def _unit(rng: np.random.Generator, count: int, dimensions: int) -> Floats:
    vectors = rng.normal(size=(count, dimensions))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
