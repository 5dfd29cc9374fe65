"""The ranking protocol: hide each user's last fifth by time, and see who finds it."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.feedback import RATING, Feedback, ItemFacts
from truetaste.model.config import ModelConfig
from truetaste.model.scale import learn_scale
from truetaste.model.trainer import DEFAULTS
from truetaste.simulation.ranking_peers import (
    Peer,
    Scorer,
    biased_factorization,
    ease,
    implicit_als,
    most_popular,
)
from truetaste.simulation.replay import Replay, hold_out_latest

PRODUCT = "TrueTaste"
DEPTH = 10
DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)


class MethodScores(NamedTuple):
    """One method at one setting: a figure for each case, and whose case it is."""

    method: str
    setting: str
    users: NDArray[np.int64]
    figures: NDArray[np.float64]

    @property
    def mean(self) -> float:
        return float(self.figures.mean())


class Comparison(NamedTuple):
    ndcg: list[MethodScores]
    """nDCG@10 of each user with a relevant hidden item; empty if there is no such user."""
    squared_error: list[MethodScores]
    """Of each hidden rating; empty if there is none."""


def installed_peers() -> dict[str, Peer]:
    """`implicit` is optional, and left out where it is missing."""
    peers: dict[str, Peer] = {"most popular": most_popular, "EASE": ease}
    return peers | ({"implicit ALS": implicit_als} if find_spec("implicit") else {})


class Holdout(NamedTuple):
    """A history in two parts, with dense user keys."""

    past: Feedback
    future: Feedback
    keys: NDArray[np.int64]
    """The key that each user came with."""
    items: list[ItemFacts]
    relevant_from: float
    config: ModelConfig

    @classmethod
    def of(
        cls,
        feedback: Feedback,
        items: Sequence[ItemFacts],
        relevant_from: float | None = None,
        config: ModelConfig = DEFAULTS,
        seed: int = 0,
    ) -> Self:
        """Hide each user's last fifth. Ratings far off the scale are left out.

        A rating is relevant from `relevant_from`, by default the top quarter of the scale, and an
        event from the weight 1.
        """
        scale = learn_scale(feedback, config.rating_scale)
        feedback = scale.interpret(feedback)
        if relevant_from is None:
            relevant_from = scale.low + 0.75 * (scale.high - scale.low)
        rows = feedback[(feedback["kind"] != RATING) | scale.admits(feedback["value"])]
        keys, rows["user"] = np.unique(rows["user"], return_inverse=True)
        unnamed = [ItemFacts()] * (int(rows["item"].max(initial=-1)) + 1 - len(items))
        past, future = hold_out_latest(rows, seed=seed)
        return cls(past, future, keys, [*items, *unnamed], relevant_from, config)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.keys), len(self.items)

    def replay(self) -> Replay:
        return Replay.of(self.past, self.items, self.config)

    def rankings(
        self, replay: Replay, peers: Mapping[str, Peer], among: NDArray[np.bool_] | bool = True
    ) -> list[MethodScores]:
        """nDCG@10 of the product's default list, and of each peer at every setting."""
        past, shape = self.past, self.shape
        seen = _matrix(past[(past["kind"] == RATING) | (past["value"] // 1 != 0)], shape)
        wanted = _matrix(self._relevant(self.future), shape) > seen
        users = np.flatnonzero((np.diff(wanted.indptr) > 0) & among)
        inputs = {"all rows": _matrix(past, shape)}
        if 0 < len(self._relevant(past)) < len(past):
            inputs["relevant rows"] = _matrix(self._relevant(past), shape)

        def lists() -> Iterator[tuple[str, str, NDArray[np.int64]]]:
            yield PRODUCT, "defaults", replay.lists(users, DEPTH)
            for method, peer in peers.items():
                for source, interactions in inputs.items():
                    for setting, scorer in peer(interactions):
                        yield method, f"{setting}, {source}", _top(scorer, users, seen)

        return [
            MethodScores(method, setting, self.keys[users], ndcg(listed, wanted[users]))
            for method, setting, listed in (lists() if len(users) else ())
        ]

    def _relevant(self, rows: Feedback) -> Feedback:
        return rows[rows["value"] >= np.where(rows["kind"] == RATING, self.relevant_from, 1)]


def compare(
    feedback: Feedback,
    items: Sequence[ItemFacts],
    relevant_from: float | None = None,
    *,
    config: ModelConfig = DEFAULTS,
    peers: Mapping[str, Peer] | None = None,
    seed: int = 0,
) -> Comparison:
    """Run the product once on a `Holdout`, and each peer at every setting.

    `best_settings` sums it up.
    """
    holdout = Holdout.of(feedback, items, relevant_from, config, seed)
    replay = holdout.replay()
    comparison = Comparison(
        holdout.rankings(replay, installed_peers() if peers is None else peers), []
    )
    past, future = (rows[rows["kind"] == RATING] for rows in (holdout.past, holdout.future))
    if len(past) and len(future):
        predictions = [(PRODUCT, "defaults", replay.predict(future))]
        fits = biased_factorization(past, future, holdout.shape)
        for method, setting, predicted in predictions + [("biased MF", *fit) for fit in fits]:
            figures = (predicted - future["value"]) ** 2
            comparison.squared_error.append(
                MethodScores(method, setting, holdout.keys[future["user"]], figures)
            )
    return comparison


def best_settings(
    outcomes: Sequence[MethodScores], *, lowest: bool = False
) -> dict[str, MethodScores]:
    """Each method at the setting with the highest mean, or the lowest."""
    choose = min if lowest else max
    return {
        method: choose((o for o in outcomes if o.method == method), key=lambda o: o.mean)
        for method in dict.fromkeys(outcome.method for outcome in outcomes)
    }


def ndcg(lists: NDArray[np.int64], wanted: sparse.csr_array) -> NDArray[np.float64]:
    """nDCG@10 of each list, padded with -1, against its row of `wanted`, which is not empty."""
    owners = np.arange(len(lists))[:, None]
    hits = wanted[owners, lists.clip(0)].toarray() * (lists >= 0)
    ideal = np.cumsum(DISCOUNTS)[np.minimum(np.diff(wanted.indptr), DEPTH) - 1]
    return hits @ DISCOUNTS[: lists.shape[1]] / ideal


def _matrix(rows: Feedback, shape: tuple[int, int]) -> sparse.csr_array:
    pairs = rows["user"].astype(np.int32), rows["item"]
    return sparse.csr_array((np.ones(len(rows), bool), pairs), shape).astype(np.float32)


def _top(scorer: Scorer, users: NDArray[np.int64], seen: sparse.csr_array) -> NDArray[np.int64]:
    lists, depth = [], min(DEPTH, seen.shape[1])
    for chunk in np.array_split(users, 1 + len(users) // 256):
        costs = -scorer(chunk)
        costs[seen[chunk].nonzero()] = np.inf
        best = np.argpartition(costs, depth - 1)[:, :depth]
        lists.append(np.take_along_axis(best, np.take_along_axis(costs, best, 1).argsort(), 1))
    return np.vstack(lists)
