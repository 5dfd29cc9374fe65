"""What the estimators share: checking input, recording a fit, and predicting."""

import warnings
from collections.abc import Callable
from functools import cache, wraps
from numbers import Integral, Real
from typing import Any, Literal, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from truetaste.regression._solvers.alternation import AlternationResult
from truetaste.regression._solvers.problem import Floats, Mask, RidgeProblem

Corrupted = int | float | Literal["auto"]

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
    """A linear model. After `fit` it has these attributes:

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

    def _arrays(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        self._check_limits()
        features, response = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        return features, np.asarray(response, np.float64)

    def _tall_problem(self, X: ArrayLike, y: ArrayLike, alpha: float = 0.0) -> RidgeProblem:
        problem = RidgeProblem.of(*self._arrays(X, y), bool(self.fit_intercept), alpha)
        require_spare_rows(problem)
        return problem

    def _record(
        self,
        X: ArrayLike,
        problem: RidgeProblem,
        coef: Floats,
        kept: Mask,
        result: AlternationResult[Any],
    ) -> Self:
        self.coef_, self.intercept_ = problem.in_callers_units(coef)
        self._record_rows(X, kept)
        self._record_rounds(result)
        return self

    def _adopt(self, X: ArrayLike, inner: "RobustRegressor") -> None:
        """Take the findings of an estimator that was fitted on columns made from X."""
        self.intercept_ = inner.intercept_
        self.n_iter_, self.converged_ = inner.n_iter_, inner.converged_
        self._record_rows(X, inner.inlier_mask_)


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
