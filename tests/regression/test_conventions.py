"""What holds for every estimator: scikit-learn's conventions, and awkward input."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.regression import problems
from truetaste import regression

REGRESSORS = [name for name in regression.__all__ if name.endswith("Regressor")]
LINEAR = [name for name in REGRESSORS if not name.startswith(("Kernel", "Streaming"))]
NEED_SPARE_ROWS = [name for name in LINEAR if not name.startswith(("Sparse", "Trimmed"))]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def build(name, n_features=4, **options):
    """An estimator that is set to reject outliers and to use every column."""
    settings = {
        "MinimaxRegressor": {"feature_error": 0.0, "n_corrupted": "auto"},
        "SparseAMRRRegressor": {"n_nonzero": n_features},
        "TrimmedCorrelationRegressor": {"n_nonzero": n_features},
    }
    return getattr(regression, name)(**settings.get(name, {}) | options)


def taking(parameter):
    return [name for name in regression.__all__ if parameter in build(name).get_params()]


@pytest.fixture
def data():
    return problems.corrupted(problems.scattered, 120, 4, 0.1, noise=0.001)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", regression.__all__)
def test_passes_the_estimator_checks(name):
    # As with RANSAC, a weight is not a repeat: copies of a wrong row could outvote the right ones.
    excused = {"check_sample_weight_equivalence_on_dense_data": "weights do not vote"}
    results = check_estimator(getattr(regression, name)(), expected_failed_checks=excused)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("name", LINEAR)
def test_rejected_rows_are_named_by_the_frames_index(name, data):
    frame = pd.DataFrame(data.X, columns=list("abcd"), index=[f"row {i}" for i in range(120)])
    fit = build(name).fit(frame, pd.Series(data.y, frame.index))
    assert fit.feature_names_in_.tolist() == list("abcd")
    assert fit.rejected_rows_.tolist() == frame.index[~fit.inlier_mask_].tolist()
    assert set(frame.index[~data.clean]) <= set(fit.rejected_rows_)
    assert len(fit.rejected_rows_) < 16


@pytest.mark.parametrize("name", [*REGRESSORS, "AMRRClassifier"])
def test_rows_of_weight_zero_are_as_if_absent(name, data):
    y = data.y > 0 if name == "AMRRClassifier" else data.y
    weights = np.arange(120) % 3 > 0
    weighted = build(name).fit(data.X, y, sample_weight=weights)
    without = build(name).fit(data.X[weights], y[weights])
    assert weighted.coef_ == pytest.approx(without.coef_)
    with pytest.raises(ValueError, match="sample_weight"):
        build(name).fit(data.X, y, sample_weight=-1.0 * weights)


@pytest.mark.parametrize("name", [*LINEAR, "StreamingAMRRRegressor"])
def test_weighing_precise_rows_more_lowers_the_error_despite_outliers(name):
    X, y, *_ = data = problems.corrupted(problems.scattered, 600, 4, 0.1, noise=0.001)
    noise = np.where(np.arange(600) % 5, 0.2, 0.005)
    y += noise * np.random.default_rng(1).normal(size=600)
    weighted = build(name).fit(X, y, sample_weight=noise**-2)
    assert data.error(weighted) < 0.003 < data.error(build(name).fit(X, y))


def test_weights_move_a_classifiers_odds(data):
    labels = data.y + np.random.default_rng(1).normal(size=120) > 0
    ours = regression.AMRRClassifier(0).fit(data.X, labels, sample_weight=1 + 4 * labels)
    theirs = LogisticRegression(tol=1e-8).fit(data.X, labels, sample_weight=1 + 4 * labels)
    assert ours.predict_proba(data.X) == pytest.approx(theirs.predict_proba(data.X), abs=1e-4)


def test_a_grid_search_over_a_pipeline_picks_a_share_that_covers_the_corruption():
    X, y, *_ = problems.corrupted(problems.one_sided, 300, 4, 0.25)
    search = GridSearchCV(
        make_pipeline(RobustScaler(), regression.AMRRRegressor()),
        {"amrrregressor__n_corrupted": [0, 0.05, 0.3]},
        scoring="neg_median_absolute_error",
        cv=3,
    )
    assert search.fit(X, y).best_params_ == {"amrrregressor__n_corrupted": 0.3}


def test_using_the_estimators_loads_nothing_of_the_service():
    script = """
import sys
from truetaste import regression
assert "sklearn" not in sys.modules
X, y = [[i, i * i % 7] for i in range(30)], [i % 2 for i in range(30)]
compiled = {"LowRankPlusSparse", "StreamingAMRRRegressor"}
for name in sorted(regression.__all__, key=compiled.__contains__):
    assert name in compiled or "numba" not in sys.modules
    getattr(regression, name)().fit(X, y)
print(*sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    service = {"app", "workers", "fastapi", "pydantic", "sqlalchemy", "redis", "httpx", "duckdb"}
    assert not service & {module.split(".")[0] for module in output}
    ours = {module.split(".")[1] for module in output if module.startswith("truetaste.")}
    assert ours == {"regression", "compiled"}


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("where", ["X", "y"])
def test_a_value_that_is_not_finite_is_refused_by_name(name, value, word, where, data):
    getattr(data, where)[3] = value
    with pytest.raises(ValueError, match=f"{where} contains {word}"):
        build(name).fit(data.X, data.y)


@pytest.mark.parametrize("name", LINEAR)
def test_a_singular_design_still_predicts_rightly(name, data):
    X = np.c_[data.X, data.X[:, :2], np.ones(120), np.zeros(120)]
    fit = build(name, n_features=8).fit(X, data.y)
    assert fit.predict(X) == pytest.approx(data.X @ data.w, abs=0.003)
    assert np.abs(fit.coef_).max() < 2


def test_repeated_columns_share_their_weight(data):
    fit = regression.AMRRRegressor().fit(np.c_[data.X, data.X], data.y)
    assert fit.coef_ == pytest.approx(np.tile(data.w / 2, 2), abs=1e-3)


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("n_outliers", [0, 10])
def test_a_constant_response_is_fitted_exactly(name, n_outliers, data):
    y = np.where(np.arange(120) < n_outliers, 50, 3.0)
    fit = build(name).fit(data.X, y)
    assert fit.predict(data.X) == pytest.approx(3.0, abs=1e-6)
    assert fit.rejected_rows_.tolist() == list(range(n_outliers))


@pytest.mark.parametrize("name", LINEAR)
def test_an_astronomical_response_is_just_one_more_outlier(name, data):
    data.y[0] = 1e300
    assert data.error(build(name).fit(data.X, data.y)) < 0.002


@pytest.mark.parametrize("name", taking("n_corrupted"))
@pytest.mark.parametrize(
    ("n_corrupted", "message"),
    [(120, "too large"), (0.999, "too large"), *((bad, "must be") for bad in (-1, 1.5, True, "x"))],
)
def test_an_impossible_count_is_refused(name, n_corrupted, message, data):
    with pytest.raises(ValueError, match=f"n_corrupted.*{message}"):
        build(name, n_corrupted=n_corrupted).fit(data.X, data.y > 0)


@pytest.mark.parametrize("name", NEED_SPARE_ROWS)
def test_more_columns_than_rows_is_refused_with_a_way_forward(name):
    X, y, *_ = problems.sparse_corrupted(20, 50, 2, 0.1)
    with pytest.raises(ValueError, match="SparseAMRRRegressor"):
        build(name).fit(X, y)


@pytest.mark.parametrize("name", sorted(set(taking("max_iter")) - {"KernelAMRRRegressor"}))
def test_failure_to_converge_is_reported(name):
    X, y, *_ = problems.corrupted(problems.rival, 3000, 4, 0.3)
    share = {"n_corrupted": 0.4} if name in taking("n_corrupted") else {}
    fit = build(name, max_iter=1, **share)
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        fit.fit(X, y > 0 if name == "AMRRClassifier" else y)
    assert not fit.converged_


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("AMRRRegressor", {"solver": "newton"}),
        ("AMRRRegressor", {"init": "first"}),
        ("AMRRRegressor", {"init": [1.0]}),
        ("AMRRRegressor", {"alpha": -1}),
        ("AMRRRegressor", {"tol": np.nan}),
        ("AMRRLossRegressor", {"loss": "gamma"}),
        ("CRRRegressor", {"max_iter": 0}),
        ("KernelAMRRRegressor", {"n_landmarks": 0}),
        ("L1RelaxationRegressor", {"penalty": 0}),
        ("LowRankPlusSparse", {"rank": 5}),
        ("MinimaxRegressor", {"feature_error": -0.1}),
        ("SparseAMRRRegressor", {"n_nonzero": 5}),
        ("StreamingAMRRRegressor", {"method": "huber"}),
        ("StreamingAMRRRegressor", {"window": 1}),
        ("StreamingAMRRRegressor", {"drift": np.nan}),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, options, data):
    with pytest.raises(ValueError, match=next(iter(options))):
        build(name, **options).fit(data.X, data.y)
