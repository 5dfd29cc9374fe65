"""Compiling, or loading from the cache, every kernel before the first request needs it."""

from functools import cache

import numpy as np

from truetaste.feedback import ItemFacts, in_history_order, make_feedback
from truetaste.model.model import Model
from truetaste.model.ranking.ranker import Query, rank, similar
from truetaste.model.ranking.regret import ServedList, judge
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import train
from truetaste.serving.tastes import Tastes

USERS, ITEMS, ROWS = 40, 30, 600


@cache
def warm_up() -> None:
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(USERS * ITEMS, ROWS, replace=False), ITEMS)
    rows = make_feedback(users, items, rng.integers(1, 6, ROWS), 1e9 + 1e4 * np.arange(ROWS))
    rows = in_history_order(rows)
    facts = [ItemFacts(f"item {key}", (f"tag {key % 3}",)) for key in range(ITEMS)]
    model = Model.from_bytes(train(rows, facts)[0].to_bytes())
    learner, available = Learner(model), np.ones(ITEMS, bool)
    learner.load(rows)
    learner.learn(rows[:1].copy())
    learner.relabelled()
    Tastes(model).learn(rows)
    queries = [Query(3), Query(3, candidates=np.arange(5, dtype=np.int32))]
    page, _ = rank(model, learner.profiles(np.arange(2)), queries, available)
    similar(model, 0, 3, available)
    judge(model, rows, [ServedList(0, ROWS, queries[0], page.items, page.greedy, None)], available)
