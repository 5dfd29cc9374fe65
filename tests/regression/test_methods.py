"""Each method on the corruption that it is for, beside a plain method that fails there."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    Lasso,
    LinearRegression,
    LogisticRegression,
    OrthogonalMatchingPursuit,
    PoissonRegressor,
    Ridge,
)

from benchmarks.regression import problems
from benchmarks.regression.problems import corrupted
from truetaste.regression import (
    AMRRClassifier,
    AMRRLossRegressor,
    AMRRRegressor,
    CRRRegressor,
    IRLSRegressor,
    KernelAMRRRegressor,
    L1RelaxationRegressor,
    LowRankPlusSparse,
    MinimaxRegressor,
    SparseAMRRRegressor,
    TrimmedCorrelationRegressor,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_logistic_loss_recovers_under_flipped_labels(rng):
    X, w = rng.standard_normal((1000, 10)), 8 * problems.unit_vector(10, rng)
    labels = X @ w + rng.logistic(size=1000) > 0
    flipped = np.argsort(-np.abs(X @ w))[:120]
    labels[flipped] = ~labels[flipped]

    def cosine(fit):
        return fit.coef_[0] @ w / np.linalg.norm(fit.coef_) / np.linalg.norm(w)

    robust = AMRRClassifier(0.12).fit(X, labels)
    assert cosine(robust) > 0.99
    assert robust.inlier_mask_[flipped].mean() < 0.05
    assert cosine(LogisticRegression().fit(X, labels)) < 0.97


def test_a_small_class_is_never_trimmed_away(rng):
    X, labels = rng.standard_normal((200, 2)), np.arange(200) < 10
    assert AMRRClassifier(0.2).fit(X, labels).inlier_mask_[labels].sum() >= 5


@pytest.mark.parametrize("n_rows", [2000, 20_000])
@pytest.mark.parametrize("n_corrupted", ["auto", 0.2])
def test_poisson_loss_recovers_under_inflated_counts(rng, n_corrupted, n_rows):
    X = np.c_[rng.standard_normal((n_rows, 3)), rng.random(n_rows) < 0.02]
    w = np.array([0.5, -0.3, 0.2, 2.0])
    counts = rng.poisson(np.exp(2 + X @ w))
    counts[: n_rows // 5] += 100
    fit = AMRRLossRegressor(n_corrupted, loss="poisson").fit(X, counts)
    assert [*fit.coef_, fit.intercept_] == pytest.approx([*w, 2], abs=0.07)
    assert fit.predict(np.zeros((1, 4))) == pytest.approx(np.exp(2), rel=0.05)
    assert PoissonRegressor(alpha=0).fit(X, counts).intercept_ > 3


def test_the_callers_own_loss_is_minimised_on_the_rows_kept():
    def upper_expectile(scores, y):
        slopes = np.where(y > scores, 0.9, 0.1) * (scores - y)
        return slopes * (scores - y) / 2, slopes

    data = corrupted(problems.scattered, 1000, 4, 0.2)
    fit = AMRRLossRegressor(0.2, loss=upper_expectile).fit(data.X, data.y)
    _, slopes = upper_expectile(fit.predict(data.X), data.y)
    assert (slopes * fit.inlier_mask_) @ np.c_[data.X, np.ones(1000)] == pytest.approx(0, abs=1e-4)
    assert fit.coef_ == pytest.approx(data.w, abs=0.02)
    assert 0.05 < fit.intercept_ < 0.12


@pytest.mark.parametrize("n_rows", [100, 3000], ids=["every row a landmark", "landmarks"])
def test_kernel_recovers_a_curve_where_kernel_ridge_fails(rng, n_rows):
    x, grid = rng.uniform(-3, 3, (n_rows, 1)), np.linspace(-2.7, 2.7, 100)[:, None]
    y = np.sin(2 * x[:, 0]) + 0.03 * rng.standard_normal(n_rows)
    y[: n_rows // 4] += rng.uniform(1, 5, n_rows // 4)

    def error(fit):
        return np.abs(fit.fit(x, y).predict(grid) - np.sin(2 * grid[:, 0])).mean()

    assert error(KernelAMRRRegressor()) < 0.02
    assert min(error(KernelRidge(alpha, kernel="rbf")) for alpha in (0.01, 1)) > 0.4


@pytest.mark.parametrize("n_corrupted", ["auto", 0.25])
def test_sparse_recovers_support_and_weights_where_the_lasso_fails(n_corrupted):
    data = problems.sparse_corrupted(200, 1000, 10, 0.25)
    fit = SparseAMRRRegressor(n_corrupted, n_nonzero=10).fit(data.X, data.y)
    assert np.array_equal(fit.coef_ != 0, data.w != 0)
    assert data.error(fit) < 1e-9
    assert np.array_equal(fit.inlier_mask_, data.clean)
    assert min(data.error(Lasso(alpha).fit(data.X, data.y)) for alpha in (0.5, 1, 2, 4)) > 2


def test_consistent_error_tends_to_zero_while_least_squares_stays_biased():
    def error(estimator, n_rows):
        sets = [corrupted(problems.one_sided, n_rows, 10, 0.1, seed=seed) for seed in range(3)]
        return np.mean([data.error(estimator.fit(data.X, data.y)) for data in sets])

    small, medium, large = (error(CRRRegressor(0.2), n_rows) for n_rows in (400, 4000, 40_000))
    assert large < medium / 2 < small / 4
    assert large < 0.004
    assert error(LinearRegression(), 40_000) > 0.4


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_consistent_follows_the_iteration_with_the_hat_matrix():
    X, y, *_ = corrupted(problems.scattered, 60, 3, 0.2)
    hat = X @ np.linalg.pinv(X)

    def largest_twelve(values):
        return np.where(np.abs(values) >= np.sort(np.abs(values))[-12], values, 0)

    b = np.zeros(60)
    for _ in range(200):
        b = largest_twelve(hat @ b + y - hat @ y)
    fit = CRRRegressor(12, fit_intercept=False).fit(X, y)
    assert fit.coef_ == pytest.approx(np.linalg.pinv(X) @ (y - b), abs=1e-5)


def test_reweighting_converges_from_the_adversarys_own_model():
    data = corrupted(problems.scattered, 1000, 10, 0, noise=0)
    fake = -data.w
    data.y[:300] = data.X[:300] @ fake
    fit = IRLSRegressor(init=fake).fit(data.X, data.y)
    assert data.error(fit) < 1e-7
    assert fit.rejected_rows_.tolist() == list(range(300))

    unstaged = LinearRegression().fit(data.X[:300], data.y[:300])
    for _ in range(10):
        weights = 1 / np.maximum(np.abs(data.y - unstaged.predict(data.X)), 1e-12)
        unstaged.fit(data.X, data.y, weights)
    assert data.error(unstaged) > 1.9


@pytest.mark.parametrize(("whole_rows", "share"), [(True, 0.1), (False, 0.02)])
def test_trimmed_correlations_recover_with_corrupted_features(whole_rows, share):
    data = problems.with_corrupted_features(whole_rows, share)
    assert data.error(TrimmedCorrelationRegressor(share, n_nonzero=5).fit(data.X, data.y)) < 0.03
    assert data.error(OrthogonalMatchingPursuit(n_nonzero_coefs=5).fit(data.X, data.y)) > 1


def test_trimmed_correlations_miss_a_column_that_correlation_hides(rng):
    X = rng.standard_normal((500, 50))
    X[:, 1] = 0.9 * X[:, 0] + np.sqrt(1 - 0.9**2) * X[:, 1]
    y = X[:, 0] - 0.9 * X[:, 1]
    assert TrimmedCorrelationRegressor(n_nonzero=2).fit(X, y).coef_[1] == 0


def test_the_relaxation_solves_the_lasso_on_the_corruption():
    X, y, *_ = corrupted(problems.scattered, 80, 3, 0.2)
    fit = L1RelaxationRegressor(0.3, fit_intercept=False).fit(X, y)
    off_the_span = np.eye(80) - X @ np.linalg.pinv(X)
    lasso = Lasso(0.3 / (2 * 80), fit_intercept=False, tol=1e-12, max_iter=100_000)
    assert fit.corruption_ == pytest.approx(
        lasso.fit(off_the_span, off_the_span @ y).coef_, abs=1e-5
    )


def test_the_relaxation_recovers_from_light_corruption_but_gives_out_before_amrr():
    light, heavy = (corrupted(problems.scattered, 150, 50, share, 0) for share in (0.1, 0.45))
    assert light.error(L1RelaxationRegressor().fit(light.X, light.y)) < 1e-6
    assert light.error(LinearRegression().fit(light.X, light.y)) > 0.5
    assert heavy.error(L1RelaxationRegressor().fit(heavy.X, heavy.y)) > 0.5
    assert heavy.error(AMRRRegressor().fit(heavy.X, heavy.y)) < 1e-10


@pytest.mark.parametrize("most", [0.05, 0.5, 4.0])
def test_minimax_agrees_with_a_convex_solver(rng, most):
    X, y, *_ = corrupted(problems.scattered, 30, 3, 0, noise=0.3)
    lengths, shifts = rng.uniform(0, most, 30), rng.uniform(0, 0.3, 30)

    def objective(point):  # the weights, a bound on their norm, then bounds on the residuals
        return np.mean((point[4:] + lengths * point[3] + shifts) ** 2) + 0.02 * point[3] ** 2

    def slack(point):
        residuals, norm = X @ point[:3] - y, np.sqrt(point[:3] @ point[:3] + 1e-18)
        return np.r_[point[4:] - residuals, point[4:] + residuals, point[3] - norm]

    constraints = {"type": "ineq", "fun": slack}
    best = minimize(
        objective, np.ones(34), constraints=constraints, tol=1e-12, options={"maxiter": 500}
    )
    fit = MinimaxRegressor(alpha=0.02, fit_intercept=False).fit(X, y, lengths, shifts)
    assert fit.objective_ == pytest.approx(best.fun, rel=1e-5)
    assert fit.coef_ == pytest.approx(best.x[:3], abs=2e-3)


def test_minimax_without_errors_is_ridge():
    X, y, *_ = corrupted(problems.scattered, 50, 4, 0)
    fit, ridge = MinimaxRegressor(0, 0, alpha=0.1).fit(X, y), Ridge(50 * 0.1).fit(X, y)
    assert [*fit.coef_, fit.intercept_] == pytest.approx([*ridge.coef_, ridge.intercept_])


def test_minimax_costs_little_on_clean_data_and_gains_in_the_worst_case(rng):
    X = rng.standard_normal((3040, 10)) * np.logspace(0, -2, 10)
    y = X[:, 0] + 0.1 * rng.standard_normal(3040)

    def errors(fit):
        sizes = np.abs(fit.fit(X[:40], y[:40]).predict(X[40:]) - y[40:])
        return np.mean(sizes**2), np.mean((sizes + 0.1 * np.linalg.norm(fit.coef_)) ** 2)

    (clean, worst), (plain_clean, plain_worst) = map(
        errors, [MinimaxRegressor(), LinearRegression()]
    )
    assert clean < 1.2 * plain_clean
    assert worst < plain_worst / 2


@pytest.mark.parametrize("n_corrupted", ["auto", 0.2])
def test_minimax_withstands_gross_outliers_only_inside_amrr(n_corrupted):
    data = corrupted(problems.one_sided, 500, 5, 0.2)
    assert data.error(MinimaxRegressor(n_corrupted=n_corrupted).fit(data.X, data.y)) < 0.05
    assert data.error(MinimaxRegressor().fit(data.X, data.y)) > 0.5


@pytest.mark.parametrize("observed", [1.0, 0.6])
def test_low_rank_and_sparse_parts_are_both_recovered(rng, observed):
    low_rank = rng.standard_normal((120, 3)) @ rng.standard_normal((3, 90))
    seen = rng.random(low_rank.shape) < observed
    sparse = seen * (rng.random(low_rank.shape) < 0.15) * rng.uniform(-20, 20, low_rank.shape)
    matrix = np.where(seen, low_rank + sparse, np.nan)
    parts = LowRankPlusSparse(3).fit(matrix[:100])
    assert np.abs(parts.low_rank_ - low_rank[:100]).max() < 1e-8
    assert np.abs(parts.sparse_ - sparse[:100]).max() < 1e-8
    assert np.abs(parts.transform(matrix[100:]) - low_rank[100:]).max() < 1e-8
    left, sizes, right = np.linalg.svd(low_rank + sparse)
    assert np.abs(left[:, :3] * sizes[:3] @ right[:3] - low_rank).max() > 1
