"""A site whose users' chances of taking up each item are known: generated, or fitted to data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from truetaste.feedback import RATING, Feedback, ItemFacts, in_history_order, make_feedback

DAY = 86_400.0
OPENED, HISTORY_DAYS = 1.7e9, 180
CLICK = RATING + 1

BEST_CHANCE, LEAST_CHANCE = 0.4, 0.005
"""Of taking up an item in first place."""

ATTENTION = 1 / (1 + np.arange(10)) ** 0.7
"""The chance of looking at each place of a list."""

FITTED_RANK = 16


class Market(NamedTuple):
    """Users and items are numbered from 0. All feedback is of one kind."""

    chances: NDArray[np.float64]
    history: Feedback
    facts: Sequence[ItemFacts]

    def favourable_values(self) -> NDArray[np.float64]:
        """What people give an item that they take up."""
        values = self.history["value"]
        return values[values >= np.median(values)]

    def poor_item(self, rng: np.random.Generator) -> int:
        """One of the tenth that people want least."""
        wanted = self.chances.mean(axis=0)
        return int(rng.choice(np.argsort(wanted)[: 1 + len(wanted) // 10]))

    def with_hit(self, item: int) -> "Market":
        """The item has become as welcome to each user as the tenth best of all."""
        chances = self.chances.copy()
        chances[:, item] = np.sort(chances, axis=1)[:, -min(10, chances.shape[1])]
        return self._replace(chances=chances)

    def with_new_item(self, tag: str, poor: bool) -> "Market":
        """It suits those who like the others with its tag, or else nobody."""
        alike = self.chances[:, [tag in facts.tags for facts in self.facts]]
        chances = np.full(len(alike), LEAST_CHANCE) if poor else np.quantile(alike, 0.75, axis=1)
        facts = [*self.facts, ItemFacts(tags=(tag,))]
        return Market(np.column_stack([self.chances, chances]), self.history, facts)

    def as_clicks(self) -> "Market":
        """Only the favourable rows, as clicks."""
        rows = self.history[self.history["value"] >= self.favourable_values().min()]
        rows["kind"], rows["value"] = CLICK, 1.0
        return self._replace(history=rows)


def generated_market(seed: int, users: int = 1000, items: int = 400, each: int = 20) -> Market:
    """A site of clicks. Fame is only partly merit, and tags tell only part of what items are."""
    rng = np.random.default_rng(seed)
    tastes, styles = rng.normal(size=(users, 6)), rng.normal(size=(items, 6))
    merit = rng.normal(0, 0.8, items)
    chances = LEAST_CHANCE + BEST_CHANCE * expit(0.6 * tastes @ styles.T + merit - 3)
    odds = chances * np.exp(0.3 * merit + rng.normal(0, 0.7, items))
    order = np.argsort(rng.exponential(size=odds.shape) / odds, axis=1)
    owners, ranks = np.nonzero(np.arange(items) < rng.integers(3, 2 * each, users)[:, None])
    ages = HISTORY_DAYS * rng.random(users)[owners] * rng.random(len(owners))
    history = make_feedback(owners, order[owners, ranks], 1.0, OPENED - DAY * ages, kind=CLICK)
    facts = [ItemFacts(tags=(f"style {np.argmax(style)}",)) for style in styles]
    return Market(chances, in_history_order(history), facts)


def fitted_market(
    history: Feedback, facts: Sequence[ItemFacts], users: int = 1000, items: int = 1000
) -> Market:
    """A sample of real users and the most rated items, with chances from a low-rank fit.

    The history keeps its order, and is spread evenly over the half year before the first round.
    """
    rng = np.random.default_rng(0)
    rows = history[history["kind"] == history["kind"].min()]
    keys, sizes = np.unique(rows["user"], return_counts=True)
    keen = keys[sizes >= min(3, np.median(sizes))]
    rows = rows[np.isin(rows["user"], rng.permutation(keen)[:users])]
    rows = rows[np.isin(rows["item"], np.argsort(-np.bincount(rows["item"]))[:items])]
    rows["user"] = np.unique(rows["user"], return_inverse=True)[1]
    kept, rows["item"] = np.unique(rows["item"], return_inverse=True)
    ranks = np.lexsort((rng.random(len(rows)), rows["time"])).argsort()
    rows["time"] = OPENED - DAY * HISTORY_DAYS * (1 - ranks / len(rows))
    rows["revision"] = ranks + 1

    is_liked = rows["value"] >= np.median(rows["value"])
    liked = sparse.csr_array((is_liked.astype(float), (rows["user"], rows["item"])))
    left, strengths, right = randomized_svd(liked, min(FITTED_RANK, *liked.shape), random_state=0)
    fit = (left * strengths @ right).clip(0)
    best = np.quantile(fit, 0.98, axis=1, keepdims=True) + 1e-9
    chances = LEAST_CHANCE + BEST_CHANCE * np.tanh(fit / best)
    return Market(chances, in_history_order(rows), [facts[item] for item in kept])
