"""What the estimators share: checking input, recording a fit, and predicting."""

import warnings
from collections.abc import Callable
from functools import cache, wraps
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from truetaste.regression._solvers.alternation import AlternationResult
from truetaste.regression._solvers.problem import Floats, Mask, RidgeProblem

Corrupted = int | float | Literal["auto"]

_MOST_ROWS = 0.8
_LOWER_LIMITS = {"alpha": (Real, 0), "tol": (Real, 0), "max_iter": (Integral, 1)}

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_thread_pools = cache(ThreadpoolController)


def on_one_thread(fit: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """NumPy and SciPy each keep BLAS threads, which spin against each other over small steps."""

    @wraps(fit)
    def limited(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with _thread_pools().limit(limits=1, user_api="blas"):
            return fit(*args, **kwargs)

    return limited


class Sample(NamedTuple):
    """The caller's rows, less any of weight 0."""

    features: Floats
    response: Floats
    weights: Floats
    present: Mask
    """Which of the caller's rows these are."""

    @classmethod
    def of(cls, X: Floats, y: Floats, sample_weight: ArrayLike | None) -> "Sample":
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        if (present := weights > 0).all():
            return cls(X, y, weights, present)
        if not present.any():
            raise ValueError("sample_weight must have at least one weight above zero.")
        return cls(X[present], y[present], weights[present], present)

    @property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def problem(self, fit_intercept: bool, alpha: float = 0.0) -> RidgeProblem:
        return RidgeProblem.of(self.features, self.response, bool(fit_intercept), alpha)

    def for_every_row(self, values: NDArray) -> NDArray:
        """Values by the caller's rows, with 0 for those of weight 0."""
        expanded = np.zeros(len(self.present), values.dtype)
        expanded[self.present] = values
        return expanded


class RobustEstimator(BaseEstimator):
    """An estimator that says which rows it rejected, and whether it converged."""

    def _check_limits(self) -> None:
        for name, value in self.get_params(deep=False).items():
            if name in _LOWER_LIMITS:
                kind, least = _LOWER_LIMITS[name]
                check_scalar(value, name, kind, min_val=least)
                if not np.isfinite(value):
                    raise ValueError(f"{name} must be finite, not {value}.")

    def _record_rounds(self, result: AlternationResult[Any]) -> None:
        self.n_iter_, self.converged_ = result.rounds, result.converged
        if not result.converged:
            warnings.warn(
                f"{type(self).__name__} did not converge in {result.rounds} rounds: "
                "raise max_iter.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _record_rows(self, X: ArrayLike, kept: Mask) -> None:
        self.inlier_mask_ = kept
        labels = np.asarray(X.index) if hasattr(X, "iloc") else np.arange(len(kept))  # type: ignore[union-attr]
        self.rejected_rows_ = labels[~kept]

    def _new_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)


class RobustRegressor(RegressorMixin, RobustEstimator):
    """A linear model. `sample_weight` weighs rows in the fit, and a row of weight 0 is rejected.

    After `fit` it has these attributes:

    coef_, intercept_
        The fit.
    inlier_mask_
        True for each row found clean.
    rejected_rows_
        The other rows: their index labels if X was a DataFrame, else their positions.
    n_iter_, converged_
        The rounds taken, and whether they were enough (if not, it has also warned).
    """

    fit_intercept: bool

    def predict(self, X: ArrayLike) -> Floats:
        return self._new_rows(X) @ self.coef_ + self.intercept_

    def _sample(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Sample:
        self._check_limits()
        features, response = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        return Sample.of(features, np.asarray(response, np.float64), sample_weight)

    def _tall_problem(self, sample: Sample, alpha: float = 0.0) -> RidgeProblem:
        problem = sample.problem(self.fit_intercept, alpha)
        require_spare_rows(problem)
        return problem

    def _record(
        self,
        X: ArrayLike,
        sample: Sample,
        problem: RidgeProblem,
        coef: Floats,
        kept: Mask,
        result: AlternationResult[Any],
    ) -> Self:
        self.coef_, self.intercept_ = problem.in_callers_units(coef)
        self._record_rows(X, sample.for_every_row(kept))
        self._record_rounds(result)
        if 0 < kept.mean() < _MOST_ROWS and not np.ptp(sample.response[kept]):
            warnings.warn(
                f"{type(self).__name__} kept only the {kept.mean():.0%} of rows whose response is "
                f"{sample.response[kept][0]:g}. If the others are not corrupted, give n_corrupted "
                "to an estimator that takes it, or leave those rows out.",
                stacklevel=4,
            )
        return self

    def _adopt(self, X: ArrayLike, sample: Sample, inner: "RobustRegressor") -> None:
        """Take the findings of an estimator that was fitted on columns made from X."""
        self.intercept_ = inner.intercept_
        self.n_iter_, self.converged_ = inner.n_iter_, inner.converged_
        self._record_rows(X, sample.for_every_row(inner.inlier_mask_))


def require_spare_rows(problem: RidgeProblem) -> None:
    if problem.n_rows <= problem.n_free:
        raise ValueError(
            f"{problem.n_free} coefficients fit any {problem.n_rows} rows exactly, so none can be "
            "found corrupted. Use SparseAMRRRegressor, or AMRRRegressor with alpha > 0."
        )


def rows_to_keep(n_corrupted: Corrupted, n_rows: int, n_free: int) -> int | None:
    """How many rows a count or share of corrupted ones leaves; None for "auto"."""
    if isinstance(n_corrupted, str) and n_corrupted == "auto":
        return None
    if isinstance(n_corrupted, Integral) and not isinstance(n_corrupted, bool) and n_corrupted >= 0:
        count = int(n_corrupted)
    elif isinstance(n_corrupted, float | np.floating) and 0 <= n_corrupted < 1:
        count = round(float(n_corrupted) * n_rows)
    else:
        raise ValueError(
            f'n_corrupted must be "auto", a count, or a share from 0 up to 1, not {n_corrupted!r}.'
        )
    most = max(n_rows - n_free - 1, 0)
    if count > most:
        raise ValueError(
            f"n_corrupted={n_corrupted} is too large: of {n_rows} rows at most {most} can be "
            f"rejected, to leave more rows than the {n_free} coefficients."
        )
    return n_rows - count


def starting_coef(problem: RidgeProblem, slopes: ArrayLike) -> Floats:
    """The caller's starting slopes as the problem's coefficients."""
    checked = check_array(slopes, dtype=np.float64, ensure_2d=False, input_name="init")
    return problem.from_callers_units(checked)


def support_size(n_nonzero: int | None, n_rows: int, n_features: int) -> int:
    """The number of columns to use: by default a tenth of the columns or of the rows."""
    if n_nonzero is None:
        return max(1, min(n_rows, n_features) // 10)
    return int(check_scalar(n_nonzero, "n_nonzero", Integral, min_val=1, max_val=n_features))
