"""Compiling, or loading from the cache, every kernel before the first request needs it.

The Docker image runs it as it is built, so a kernel that it misses is compiled in every container.
"""

from functools import cache

import numpy as np

from truetaste.feedback import ItemFacts, in_history_order, make_feedback
from truetaste.fraud.features.clustering import group_by_item
from truetaste.model.model import Model
from truetaste.model.ranking.explanation import explain
from truetaste.model.ranking.ranker import Query, rank, similar
from truetaste.model.ranking.regret import ServedList, judge
from truetaste.model.ranking.trial_slots import choose_debut
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import train
from truetaste.serving.tastes import Tastes

USERS, ITEMS, ROWS = 40, 30, 600


@cache
def warm_up() -> None:
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(USERS * ITEMS, ROWS, replace=False), ITEMS)
    clicks = users % 4 == 3  # some users click instead of rating, in one visit
    values = np.where(clicks, 1, rng.integers(1, 6, ROWS))
    times = 1e9 + np.where(clicks, 1, 1e4) * np.arange(ROWS)
    rows = in_history_order(make_feedback(users, items, values, times, kind=clicks))
    facts = [ItemFacts(f"item {key}", (f"tag {key % 3}",)) for key in range(ITEMS)]
    group_by_item(np.arange(1), np.zeros(1, np.int32), np.arange(2))  # as a suspect burst does
    train(rows[:0], [])  # as a new database does
    model = Model.from_bytes(train(rows, facts)[0].to_bytes())
    learner, available = Learner(model), np.ones(ITEMS, bool)
    learner.load(rows)
    learner.learn(rows[:1].copy())
    learner.relabelled()
    Tastes(model).learn(rows)
    keys = np.arange(5, dtype=np.int32)
    queries = [Query(3), Query(3, candidates=keys)]
    page, _ = rank(model, learner.profiles(np.arange(2)), queries, available)
    choose_debut(model, queries[0], keys[:3], keys[3:], available)
    explain(model, rows[rows["user"] == 0], page.items)
    similar(model, 0, 3, available)
    judge(model, rows, [ServedList(0, ROWS, queries[0], page.items, page.greedy, None)], available)
