from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import HuberRegressor, LinearRegression, Ridge

from benchmarks.regression import problems
from benchmarks.regression.problems import corrupted
from tests.data import public_data
from truetaste.regression import AMRRRegressor

ATTACKS = [problems.one_sided, problems.rival, problems.high_leverage, problems.flip_the_largest]
seeded = settings(derandomize=True, deadline=None, max_examples=15)


def on_rows(data, rows):
    return LinearRegression().fit(data.X[rows], data.y[rows])


@pytest.mark.parametrize("n_corrupted", ["auto", 90, 0.3])
@pytest.mark.parametrize("attack", ATTACKS)
def test_recovers_exactly_without_noise_where_least_squares_does_not(attack, n_corrupted):
    data = corrupted(attack, 300, 15, 0.3, noise=0)
    fit = AMRRRegressor(n_corrupted).fit(data.X, data.y)
    assert data.error(fit) < 1e-12
    assert np.array_equal(fit.inlier_mask_, data.clean)
    assert data.error(LinearRegression().fit(data.X, data.y)) > 0.3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_error_falls_geometrically():
    data = corrupted(problems.rival, 2000, 20, 0.3, noise=0)
    fits = (AMRRRegressor(0.3, init=np.zeros(20), max_iter=rounds) for rounds in range(1, 7))
    errors = np.array([data.error(fit.fit(data.X, data.y)) for fit in fits])
    assert errors[0] > 0.1
    assert (errors[1:] < 0.6 * errors[:-1] + 1e-12).all()


@pytest.mark.parametrize("solver", ["exact", "hybrid", "gradient", "conjugate"])
def test_the_objective_never_rises(solver):
    data = corrupted(problems.rival, 500, 10, 0.3)
    path = AMRRRegressor(0.4, solver=solver, init=np.zeros(10)).fit(data.X, data.y).objective_path_
    assert len(path) > 4
    assert (np.diff(path) <= 1e-12).all()


@pytest.mark.parametrize(
    ("solver", "n_solves"), [("hybrid", 1), ("gradient", 0), ("stochastic", 0), ("conjugate", 0)]
)
@pytest.mark.parametrize("n_corrupted", ["auto", 0.3])
def test_cheap_steps_give_the_same_answer_from_fewer_solves(solver, n_solves, n_corrupted):
    data = corrupted(problems.rival, 3000, 30, 0.3, noise=0)
    exact = AMRRRegressor(n_corrupted, init=np.zeros(30)).fit(data.X, data.y)
    cheap = AMRRRegressor(n_corrupted, init=np.zeros(30), solver=solver).fit(data.X, data.y)
    assert cheap.coef_ == pytest.approx(exact.coef_, abs=1e-9)
    assert np.array_equal(cheap.inlier_mask_, exact.inlier_mask_)
    assert cheap.n_solves_ == n_solves
    assert exact.n_solves_ >= 5


def test_matches_the_published_trimmed_squares_where_the_textbook_start_does_not():
    sets = list(problems.classic_sets(public_data("regression")))
    assert len(sets) == 10
    textbook_wins = 0
    for data in sets:
        count, bound = len(data.y) - data.n_kept, data.published * (1 + 1e-9)
        assert data.trimmed_squares(AMRRRegressor(count).fit(data.X, data.y)) <= bound, data.name
        textbook = AMRRRegressor(count, init=on_rows(data, slice(data.n_kept)).coef_)
        textbook_wins += data.trimmed_squares(textbook.fit(data.X, data.y)) <= bound
    assert textbook_wins <= 2


def test_finds_the_famous_leverage_points_without_a_count():
    known = {"hbk": list(range(10)), "starsCYG": [10, 19, 29, 33], "wood": [3, 5, 7, 18]}
    sets = {data.name: data for data in problems.classic_sets(public_data("regression"))}
    for name, rows in known.items():
        assert AMRRRegressor().fit(sets[name].X, sets[name].y).rejected_rows_.tolist() == rows


@seeded
@given(seed=st.integers(0, 10_000), count=st.integers(1, 4))
def test_a_count_gives_the_best_of_all_subsets(seed, count):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((11, 2)), rng.standard_cauchy(11)
    design = np.c_[X, np.ones(11)]
    subsets = map(list, combinations(range(11), 11 - count))
    best = min(np.linalg.lstsq(design[rows], y[rows])[1][0] for rows in subsets)
    residuals = y - AMRRRegressor(count).fit(X, y).predict(X)
    assert np.sort(residuals**2)[: 11 - count].sum() == pytest.approx(best)


@seeded
@given(seed=st.integers(0, 10_000), power=st.integers(-12, 12), shift=st.floats(-1e3, 1e3))
def test_a_change_of_units_changes_no_verdict(seed, power, shift):
    X, y, *_ = corrupted(problems.scattered, 80, 3, 0.2, seed=seed)
    plain = AMRRRegressor().fit(X, y)
    scales = np.array([1e-6, 1, 1e6])
    moved = AMRRRegressor().fit((X + shift) * scales, (y + shift) * 10.0**power)
    assert np.array_equal(moved.inlier_mask_, plain.inlier_mask_)
    assert moved.coef_ * scales / 10.0**power == pytest.approx(plain.coef_, abs=1e-7)


@pytest.mark.parametrize("attack", ATTACKS)
def test_without_a_count_it_is_nearly_least_squares_on_the_clean_rows(attack):
    data = corrupted(attack, 20_000, 60, 0.3)
    fit = AMRRRegressor().fit(data.X, data.y)
    ideal = data.error(on_rows(data, data.clean))
    assert data.error(fit) < 1.2 * ideal
    assert data.error(HuberRegressor().fit(data.X, data.y)) > 5 * ideal
    own = on_rows(data, fit.inlier_mask_)
    assert [*fit.coef_, fit.intercept_] == pytest.approx([*own.coef_, own.intercept_], abs=1e-11)


def test_a_rival_that_looks_large_in_a_sample_does_not_win():
    data = corrupted(problems.high_leverage, 50_000, 100, 0.3, seed=1003)
    assert data.error(AMRRRegressor().fit(data.X, data.y)) < 0.01


def test_clean_data_nearly_always_keeps_every_row():
    sets = [corrupted(problems.scattered, 200, 5, 0, seed=seed) for seed in range(30)]
    assert sum(len(AMRRRegressor().fit(X, y).rejected_rows_) for X, y, *_ in sets) <= 2


def test_recovers_when_most_rows_are_scattered_and_few_are_spare():
    for seed in range(3):
        data = corrupted(problems.scattered, 170, 50, 100 / 170, noise=0, seed=seed)
        assert data.error(AMRRRegressor().fit(data.X, data.y)) < 1e-10


def test_an_exact_minority_does_not_beat_a_noisy_majority():
    data = corrupted(problems.scattered, 500, 5, 0)
    data.y[:200] = data.X[:200] @ -data.w
    assert data.error(AMRRRegressor().fit(data.X, data.y)) < 0.03


def test_a_pile_of_zeros_does_not_make_the_other_rows_outliers():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((400, 3)), rng.standard_normal(400)
    y[:160] = 0
    assert AMRRRegressor().fit(X, y).inlier_mask_.mean() > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("point", [0, 1])
@pytest.mark.parametrize("n_outliers", [0, 15])
def test_a_majority_of_copies_of_one_row_does_not_hide_the_slope(point, n_outliers):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = np.r_[np.full(110, point), rng.uniform(0, 3, 90)]
        y = 5 * x + np.r_[np.zeros(110), rng.normal(0, 0.3, 90)]
        y[200 - n_outliers :] += 30
        fit = AMRRRegressor().fit(x[:, None], y)
        assert fit.coef_[0] == pytest.approx(5, abs=0.1)
        assert fit.inlier_mask_[: 200 - n_outliers].mean() > 0.98


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("middle", [3, 4.6, 5])
def test_whole_stars_that_are_mostly_alike_still_give_the_slope(middle):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((500, 2))
        y = np.clip(np.rint(middle + 0.55 * X[:, 0] + rng.normal(0, 0.25, 500)), 1, 5)
        assert np.bincount(y.astype(int)).max() > 250
        plain = LinearRegression().fit(X[10:], y[10:])
        y[:10] = -20
        assert AMRRRegressor().fit(X, y).coef_ == pytest.approx(plain.coef_, abs=0.05)


def test_a_constant_majority_that_the_other_rows_contradict_stands_with_a_warning():
    X, y, *_ = corrupted(problems.scattered, 200, 2, 0, noise=0.01)
    y[:120] = 7
    with pytest.warns(UserWarning, match="only the 60% of rows whose response is 7"):
        assert AMRRRegressor().fit(X, y).predict(X) == pytest.approx(7)


def test_with_weights_it_is_weighted_least_squares_on_the_clean_rows_however_heavy_the_rest():
    X, y, _, clean = corrupted(problems.one_sided, 300, 4, 0.2, noise=1e-4)
    weights = np.where(clean, np.random.default_rng(0).uniform(0.1, 9, 300), 1e6)
    fit = AMRRRegressor().fit(X, y, sample_weight=weights)
    kept = fit.inlier_mask_
    assert not kept[~clean].any()
    expected = LinearRegression().fit(X[kept], y[kept], weights[kept])
    assert fit.coef_ == pytest.approx(expected.coef_, abs=1e-10)


def test_holds_against_an_adversary_who_flips_the_largest_two_fifths():
    data = corrupted(problems.flip_the_largest, 1000, 20, 0.4)
    assert data.error(AMRRRegressor().fit(data.X, data.y)) < 0.05


def test_a_rare_category_is_fitted_not_rejected():
    rng = np.random.default_rng(0)
    category = rng.choice(3, 20_000, p=[0.7, 0.299, 0.001])
    X = np.c_[rng.standard_normal(20_000), category == 1, category == 2]
    y = X @ [1, 3, 20] + 0.1 * rng.standard_normal(20_000) + 50 * (rng.random(20_000) < 0.1)
    assert AMRRRegressor().fit(X, y).coef_ == pytest.approx([1, 3, 20], abs=0.1)


@pytest.mark.parametrize("shape", [(60, 5), (20, 50)])
def test_with_no_corruption_and_a_penalty_it_is_ridge(shape):
    X, y, *_ = corrupted(problems.scattered, *shape, 0)
    fit, ridge = AMRRRegressor(0, alpha=3.0).fit(X + 2, y), Ridge(3.0).fit(X + 2, y)
    assert [*fit.coef_, fit.intercept_] == pytest.approx([*ridge.coef_, ridge.intercept_])
