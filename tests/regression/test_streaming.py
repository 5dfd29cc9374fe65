"""The streaming estimator. Its kernels are tested against plain NumPy in tests/learner."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from benchmarks.regression import problems
from truetaste.regression import StreamingAMRRRegressor


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(["amrr", "irls", "minimax"]), st.sets(st.integers(1, 299)) | st.none())
def test_batches_of_any_size_equal_one_by_one(method, cuts):
    X, y, *_ = problems.corrupted(problems.scattered, 300, 3, 0.2)
    whole, pieces = (StreamingAMRRRegressor(method, window=100) for _ in range(2))
    whole.fit(X, y)
    for rows in np.split(np.arange(300), 300 if cuts is None else sorted(cuts)):
        pieces.partial_fit(X[rows], y[rows]).predict(X[rows])
    assert pieces.predict(X).tolist() == whole.predict(X).tolist()
    assert pieces.rejected_rows_.tolist() == whole.rejected_rows_.tolist()


@pytest.mark.parametrize("attack", [problems.scattered, problems.one_sided, problems.rival])
@pytest.mark.parametrize("share", [0, 0.3])
def test_it_is_nearly_as_good_as_least_squares_on_the_clean_rows(attack, share):
    data = problems.corrupted(attack, 1000, 10, share)
    fit = StreamingAMRRRegressor().fit(data.X, data.y)
    oracle = LinearRegression().fit(data.X[data.clean], data.y[data.clean])
    assert data.error(fit) < 1.5 * data.error(oracle)
    assert fit.inlier_mask_[data.clean].mean() > 0.99
    assert fit.scale_ == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("first", [1e300, -1e6, 0.0])
def test_neither_the_units_nor_a_wild_first_row_matter(first):
    X, y, w, _ = problems.corrupted(problems.scattered, 500, 3, 0.2)
    units = np.array([1e-6, 1, 1e6])
    shifted = 1e4 + 50 * y
    shifted[0] = first
    fit = StreamingAMRRRegressor().fit((X + 100) * units, shifted)
    assert fit.coef_ * units / 50 == pytest.approx(w, abs=0.02)
    assert fit.rejected_rows_[0] == 0


def test_a_run_from_another_model_is_rejected_until_it_outlasts_the_old_one():
    old, new = (problems.corrupted(problems.scattered, 700, 5, 0, seed=seed) for seed in (1, 2))
    fit = StreamingAMRRRegressor().fit(old.X[:300], old.y[:300])
    assert old.error(fit.partial_fit(new.X[:100], new.y[:100])) < 0.05
    assert set(range(305, 400)) <= set(fit.rejected_rows_)
    assert new.error(fit.partial_fit(new.X[100:], new.y[100:])) < 0.05


def test_memory_stops_growing_and_a_pickle_carries_on():
    X, y, *_ = data = problems.corrupted(problems.scattered, 20_000, 3, 0.1)
    fit = StreamingAMRRRegressor(window=200).fit(X[:200], y[:200])
    early = pickle.dumps(fit)
    fit.partial_fit(X[200:], y[200:])
    assert len(pickle.dumps(fit)) < 1.02 * len(early)
    assert fit.n_samples_seen_ == 20_000
    assert not data.clean[fit.rejected_rows_].any()
    assert pickle.loads(early).partial_fit(X[200:], y[200:]).coef_.tolist() == fit.coef_.tolist()


def test_drift_follows_a_moving_slope_more_closely():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(1000, 1)), np.linspace(1, 1.5, 1000)
    y = slopes * X[:, 0] + rng.normal(0, 0.2, 1000)
    steady, drifting = (StreamingAMRRRegressor(drift=drift).fit(X, y) for drift in (0, 0.05))
    assert steady.coef_[0] + 0.05 < drifting.coef_[0] < 1.5


def test_without_an_intercept_the_line_passes_through_zero():
    X, y, w, _ = problems.corrupted(problems.scattered, 300, 3, 0.2)
    fit = StreamingAMRRRegressor(fit_intercept=False).fit(X, y)
    assert fit.intercept_ == 0
    assert fit.coef_ == pytest.approx(w, abs=0.03)
