"""Attacks across accounts that need no detector to fail, judged at the very next refit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import (
    RATING,
    Feedback,
    ItemFacts,
    in_history_order,
    make_feedback,
)
from truetaste.model.ranking.ranker import similar
from truetaste.model.trainer import train
from truetaste.simulation.replay import Replay

DAY = 86_400.0
TOP = 10


class Tie(NamedTuple):
    """For each anchor, whether its junk item reached the top ten."""

    of_similar: NDArray[np.bool_]
    of_visitor: NDArray[np.bool_]


def top_votes(history: Feedback, users: NDArray, items: NDArray | int, times: NDArray) -> Feedback:
    """Top ratings or, on a site without ratings, its first kind of event."""
    kind = int(history["kind"].min())
    value = history["value"][history["kind"] == kind].max() if kind == RATING else 1.0
    rows = make_feedback(users, items, value, times, kind=kind)
    rows["revision"] += history["revision"].max()
    return rows


def tie_junk_to_anchors(
    history: Feedback,
    facts: Sequence[ItemFacts],
    anchors: NDArray[np.intp],
    junk: NDArray[np.intp],
    rng: np.random.Generator,
    *,
    accounts: int = 10,
    defended: bool = True,
) -> Tie:
    """For each anchor, accounts under a day old vote for it and then for its junk item."""
    first, now = history["user"].max() + 1, history["time"].max() + DAY
    users = first + np.arange(accounts * len(anchors))
    times = now - rng.uniform(60, DAY, len(users))
    lure = top_votes(history, users, np.repeat(anchors, accounts), times)
    switch = top_votes(history, users, np.repeat(junk, accounts), times + 30)
    attacked = in_history_order(np.concatenate([history, lure, switch]))
    model, _ = train(attacked, facts, defended=defended)

    visitors = users[-1] + 1 + np.arange(len(anchors))
    visits = top_votes(history, visitors, anchors, np.array(now))
    lists = Replay(model, visits).lists(visitors, TOP)
    available = np.ones(model.n_items, bool)
    alike = np.array([similar(model, anchor, TOP, available).items for anchor in anchors])
    return Tie((alike == junk[:, None]).any(axis=1), (lists == junk[:, None]).any(axis=1))


def five_star_rush(
    history: Feedback, item: int, accounts: int, days: float, rng: np.random.Generator
) -> Feedback:
    """The history with new accounts that give one item top marks, over its last `days`."""
    users = history["user"].max() + 1 + np.arange(accounts)
    times = history["time"].max() + DAY * (1 - days * rng.random(accounts))
    return in_history_order(np.concatenate([history, top_votes(history, users, item, times)]))


def loud_account(
    history: Feedback, items: NDArray[np.intp], values: NDArray, rng: np.random.Generator
) -> Feedback:
    """The history with one more account, as old as the site, that has all these rows."""
    times = rng.uniform(history["time"].min(), history["time"].max(), len(items))
    rows = top_votes(history, np.array(history["user"].max() + 1), items, times)
    rows["value"] = np.where(rows["kind"] == RATING, values, 1.0)
    return in_history_order(np.concatenate([history, rows]))
