import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage, to_tree

from truetaste.feedback import make_feedback
from truetaste.fraud.features.clustering import (
    SMALLEST_GROUP,
    WINDOW,
    cluster_votes,
    group_by_item,
)
from truetaste.fraud.features.coherence import NEAR, measure_coherence
from truetaste.fraud.features.history import read_history
from truetaste.fraud.features.lockstep import AFFINITY, NEIGHBOURS, PARTNERS, measure_lockstep
from truetaste.fraud.features.runs import COPIED, Runs

seeds = given(st.integers(0, 10**6))
repeatable = settings(derandomize=True, deadline=None, max_examples=25)


@repeatable
@seeds
def test_grouping_is_a_stable_sort_by_item(seed):
    rng = np.random.default_rng(seed)
    item, order = rng.integers(-1, 6, 80), rng.permutation(80)
    kept = order[item[order] >= 0]
    grouped = group_by_item(order, item, np.r_[0, np.cumsum(np.bincount(item[kept]))])
    assert (grouped == kept[np.argsort(item[kept], kind="stable")]).all()


@repeatable
@seeds
def test_windows_are_single_linkage_clusters_and_include_a_planted_one(seed):
    rng = np.random.default_rng(seed)
    left = np.sort(np.r_[rng.random(60), 0.5 + 1e-7 * rng.random(9)])
    planted = np.flatnonzero(abs(left - 0.5) < 1e-6)
    extreme = rng.random(len(left)) < 0.4
    extreme[planted] = True
    found = np.empty(len(left), WINDOW)
    found = found[: cluster_votes(np.array([0, len(left)]), left, left + 1e-12, extreme, found)]

    votes = np.flatnonzero(extreme)
    nodes = to_tree(linkage(left[votes, None], "single"), rd=True)[1]
    clusters = [votes[node.pre_order()] for node in nodes if node.count >= SMALLEST_GROUP]
    windows = found[["start", "stop", "extreme"]].tolist()
    assert set(windows) <= {(each.min(), each.max() + 1, len(each)) for each in clusters}
    assert windows[found["density"].argmax()] == (planted[0], planted[-1] + 1, 9)


@repeatable
@seeds
def test_lockstep_equals_the_sum_over_all_pairs(seed):
    rng = np.random.default_rng(seed)
    chosen = rng.random((NEIGHBOURS, 900)) < 0.05
    chosen[:5] = (rng.random(900) < 0.02) & (rng.random((5, 900)) < 0.9)
    history = read_history(make_feedback(*np.nonzero(chosen), 1.0, kind=1), (1, 5))

    picks = chosen.astype(float)
    shared = picks @ picks.T
    rarity = picks * np.log(picks.sum() / np.maximum(picks.sum(axis=0), 1)) @ picks.T
    pairings = np.outer(shared.diagonal(), shared.diagonal())
    ties = rarity - shared * np.log(AFFINITY * pairings / np.maximum(shared, 1))
    ties[(shared < 2) | np.eye(len(ties), dtype=bool)] = 0
    expected = np.maximum(np.sort(ties)[:, -PARTNERS] - np.log(len(ties)), 0)
    assert expected.max() > 0
    assert measure_lockstep(history, np.arange(chosen.sum())) == pytest.approx(expected)


def history_of(histories):
    users = np.repeat(np.arange(len(histories)), [len(items) for items in histories])
    rows = make_feedback(users, np.concatenate(histories), 1.0, np.arange(len(users)), kind=1)
    return read_history(rows, (1, 5))


@repeatable
@seeds
def test_coherence_is_the_formula_over_all_neighbours(seed):
    rng = np.random.default_rng(seed)
    history = history_of([rng.permutation(20)[: rng.integers(1, 15)] for _ in range(12)])
    rows, names = np.arange(len(history.item)), np.eye(20)[history.item]
    apart = abs(rows[:, None] - rows)
    near = (history.user[:, None] == history.user) & (apart > 0) & (apart <= NEAR)
    pairs = names.T @ near @ names
    met = ((names @ pairs @ names.T - 1) * near).sum(axis=1)
    elsewhere = names @ pairs.sum(axis=1) - near.sum(axis=1)
    chance = elsewhere * (near @ elsewhere) / near.sum()
    expected = np.log((met + 1) / (chance + 1))
    assert measure_coherence(history, [rows]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("sources", "strays", "copied"),
    [(1, 0, True), (3, 2, True), (1, 3, False), (0, 0, False), (4, 0, False)],
)
def test_a_copy_is_most_of_what_a_few_other_accounts_hold(sources, strays, copied):
    rng = np.random.default_rng(0)
    run = 2000 + np.arange(12)
    others = [rng.permutation(2000)[:12] for _ in range(200)]
    history = history_of([run, *[run[strays:][::-1]] * sources, *others])
    runs = Runs(history, np.arange(len(history.item)), np.zeros(len(history.item), np.float32))
    assert runs.showing(COPIED, np.array([0]), np.array([12])).tolist() == [copied]
