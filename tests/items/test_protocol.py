import numpy as np
import pytest
from scipy import sparse

from benchmarks import datasets
from tests.data import public_data
from tests.items.worlds import FACTS, HISTORY, NO_ROWS, history
from truetaste.feedback import make_feedback
from truetaste.simulation.ranking import PRODUCT, best_settings, compare, ndcg
from truetaste.simulation.ranking_peers import ease, most_popular
from truetaste.simulation.replay import Replay, hold_out_latest


def test_the_last_fifth_of_each_history_is_held_out():
    past, future = hold_out_latest(history())
    early, late = (rows["time"].reshape(len(history()) // HISTORY, -1) for rows in (past, future))
    assert late.shape[1] == HISTORY // 5
    assert (early.max(axis=1) <= late.min(axis=1)).all()


def test_ties_are_shuffled_by_the_seed():
    rows = make_feedback(0, np.arange(50), 4.0, 1e9)
    first, again, other = (set(hold_out_latest(rows, seed=s).future["item"]) for s in (0, 0, 1))
    assert first == again != other


def test_ndcg_by_hand():
    wanted = sparse.csr_array(np.array([[1.0, 0, 1, 0], [1, 0, 0, 0]]))
    figures = ndcg(np.array([[3, 2, 0], [1, -1, -1]]), wanted)
    assert figures == pytest.approx([(1 / np.log2(3) + 1 / 2) / (1 + 1 / np.log2(3)), 0])


def test_personal_methods_beat_popularity_where_tastes_differ():
    comparison = compare(history(), FACTS, peers={"popular": most_popular, "EASE": ease})
    best = best_settings(comparison.ndcg)
    assert min(best[PRODUCT].mean, best["EASE"].mean) > 1.5 * best["popular"].mean
    assert best[PRODUCT].mean > 0.95 * best["EASE"].mean  # order tells nothing in this shop
    errors = best_settings(comparison.squared_error, lowest=True)
    assert errors[PRODUCT].mean < errors["biased MF"].mean < 0.8 * history()["value"].var()


@pytest.mark.parametrize("rows", [NO_ROWS, make_feedback(3, [0, 1], 5.0)])
def test_too_little_to_hold_out_gives_no_figures(rows):
    assert compare(rows, []) == ([], [])


# The bars are the best peers' figures from `python -m benchmarks.ranking`, times the margin due.
@pytest.mark.parametrize(
    ("name", "folder", "least_ndcg", "most_rmse"),
    [
        ("movielens", "movielens-small", 1.05 * 0.1248, 0.97 * 0.882),
        ("movietweetings", "movietweetings", 1.25 * 0.0947, 1.473),
        ("ranklens", "ranklens", 1.25 * 0.0655, None),
    ],
)
def test_accuracy_on_public_data(name, folder, least_ndcg, most_rmse):
    public_data(folder)
    data = getattr(datasets, name)()
    past, future = hold_out_latest(data.feedback, seed=101)
    replay = Replay.of(past, data.items)
    relevant = future[future["value"] >= data.relevant_from]
    users, owners = np.unique(relevant["user"], return_inverse=True)
    wanted = sparse.csr_array(
        (np.ones(len(owners)), (owners, relevant["item"])), (len(users), len(data.items))
    )
    assert ndcg(replay.lists(users, 10), wanted).mean() > least_ndcg
    if most_rmse:
        assert np.sqrt(np.mean((replay.predict(future) - future["value"]) ** 2)) < most_rmse
