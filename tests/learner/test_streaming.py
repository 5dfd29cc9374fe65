"""The kernels against plain NumPy."""

import numpy as np
import pytest
from numba import njit

from tests.learner.worlds import USER, VECTORS, blank_model, learnt, scores
from truetaste.feedback import make_feedback
from truetaste.model.taste.state import WINDOW
from truetaste.regression._solvers.formulas import descend
from truetaste.regression._solvers.streaming.minimax import RADIUS
from truetaste.regression._solvers.streaming.posterior import (
    Posterior,
    WeightedRows,
    predict,
    reweigh_row,
    solve,
)


def batch_solve(problem):
    weighted = problem.columns * problem.precisions
    covariance = np.linalg.inv(weighted @ problem.columns.T + np.diag(1 / problem.prior_variance))
    moments = weighted @ problem.targets + problem.prior_mean / problem.prior_variance
    return Posterior(covariance @ moments, covariance)


def assert_same(fit, expected):
    np.testing.assert_allclose(fit.coef, expected.coef, atol=1e-8)
    np.testing.assert_allclose(fit.covariance, expected.covariance, atol=1e-10)


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(5, 60))
    return WeightedRows(columns, rng.normal(size=60), rng.random(60), np.ones(5), np.full(5, 2.0))


def test_the_exact_solve_is_weighted_ridge_regression(problem):
    fit = Posterior(np.empty(5), np.empty((5, 5)))
    solve(fit, problem)
    assert_same(fit, batch_solve(problem))


def test_rank_one_updates_alone_do_not_drift_in_100_000_steps(problem):
    @njit
    def churn(fit, problem, rows, precisions):
        gain = np.empty(len(fit.coef))
        for turn, row in enumerate(rows):
            mean, variance = predict(fit, problem.columns[:, row], gain)
            change = precisions[turn] - problem.precisions[row]
            reweigh_row(fit, gain, problem.targets[row], mean, variance, change)
            problem.precisions[row] = precisions[turn]

    fit, rng = batch_solve(problem), np.random.default_rng(1)
    churn(fit, problem, rng.integers(60, size=100_000), rng.choice([0, 0.3, 1.0], 100_000))
    assert_same(fit, batch_solve(problem))


def test_gradient_steps_from_a_stale_fit_reach_the_new_solution(problem):
    fit = batch_solve(problem)
    problem.precisions[:15] = 0
    columns, targets, precisions, mean, variance = problem
    residuals = targets - fit.coef @ columns
    coef, residuals = descend(
        columns.T, precisions, 1 / variance, mean, fit.covariance, fit.coef, residuals, 5, 0.0
    )
    np.testing.assert_allclose(coef, batch_solve(problem).coef, atol=1e-8)
    np.testing.assert_allclose(residuals, targets - coef @ columns)


@pytest.mark.parametrize("method", ["amrr", "irls", "minimax"])
def test_after_100_000_updates_it_equals_a_batch_solve_on_the_same_active_set(method):
    rng = np.random.default_rng(2)
    items = rng.integers(len(VECTORS), size=100_000)
    values = VECTORS[items, 0] + rng.normal(0, 0.1, len(items))
    values = np.where(rng.random(len(items)) < 0.2, rng.uniform(-1, 1, len(items)), values)
    learner = learnt(make_feedback(USER, items, values, np.arange(len(items))), blank_model(method))

    fit, problem, places = learner.fit(USER)
    assert len(places) == WINDOW
    assert 0.02 < np.mean(problem.precisions < 0.2 * np.median(problem.precisions)) < 0.3
    assert_same(fit, batch_solve(problem))


def test_the_minimax_fit_has_the_lower_worst_case_error():
    rows = scores(300, noise=0.2)
    fits = {name: learnt(rows, blank_model(name)).fit(USER) for name in ("amrr", "minimax")}
    problem = fits["amrr"][1]

    def worst_case(coef):
        slack = RADIUS * np.linalg.norm(coef[1:])
        return problem.precisions @ (abs(problem.targets - coef @ problem.columns) + slack) ** 2

    assert worst_case(fits["minimax"][0].coef) < worst_case(fits["amrr"][0].coef)
