"""The fit that is best in the worst case, when every x and every y may be a little off."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.base import (
    Corrupted,
    RobustRegressor,
    on_one_thread,
    require_spare_rows,
    rows_to_keep,
)
from truetaste.regression._solvers.formulas import bound_worst_case
from truetaste.regression._solvers.least_squares import ActiveSetSolver, weighted_least_squares
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask, RidgeProblem
from truetaste.regression._solvers.search import search
from truetaste.regression._solvers.selection import WithoutCycles, smallest

_SMALLEST_RESIDUAL = 1e-7


@dataclass(frozen=True)
class _WorstCase:
    """The mean of `(|r| + feature_error · ‖w‖ + response_error)² + alpha · ‖w‖²`."""

    problem: RidgeProblem
    sample_weight: Floats
    feature_error: Floats
    response_error: Floats
    alpha: float
    tolerance: float

    def errors(self, fit: ActiveSetFit) -> Floats:
        return np.abs(fit.residuals) + self.feature_error * self._norm(fit) + self.response_error

    def value(self, fit: ActiveSetFit, kept: Mask) -> float:
        mean = np.average(self.errors(fit)[kept] ** 2, weights=self.sample_weight[kept])
        return float(mean + self.alpha * self._norm(fit) ** 2)

    def step(self, kept: Mask, fit: ActiveSetFit) -> ActiveSetFit:
        """Minimise a weighted ridge problem that lies above the objective and touches it here."""
        problem = self.problem
        sizes, norm = np.abs(fit.residuals) + problem.resolution, max(self._norm(fit), 1e-100)
        weights, ridges = bound_worst_case(
            sizes, self.feature_error, self.response_error, norm, _SMALLEST_RESIDUAL
        )
        ridge = np.zeros(problem.n_coef)
        ridge[: problem.n_features] = (self.alpha + ridges[kept]) @ self.sample_weight[kept]
        weights *= kept * self.sample_weight
        moved = problem.fit_at(weighted_least_squares(problem, weights, ridge), kept)
        value = self.value(moved, kept)
        gain = self.value(fit, kept) - value
        return moved._replace(converged=gain <= self.tolerance * value + problem.resolution**2)

    def _norm(self, fit: ActiveSetFit) -> float:
        return float(np.linalg.norm(fit.coef[: self.problem.n_features]))


class MinimaxRegressor(RobustRegressor):
    """Minimise the mean of `(|<x, w> - y| + η‖w‖ + γ)² + alpha · ‖w‖²`.

    That is the worst squared error when each x may move by a length η and each y by γ. It guards
    against small errors everywhere, not gross outliers; with `n_corrupted` it is the fit step of
    AM-RR and guards against both. With η = γ = 0 it is ridge. `objective_` is the value reached.

    Parameters
    ----------
    feature_error, response_error : float
        η and γ. To give each row its own, pass arrays of these names to `fit`.
    alpha : float
    n_corrupted : "auto", int or float
    fit_intercept : bool
    max_iter : int
    tol : float
        It stops when a round lowers the objective by this share.
    random_state : int, RandomState or None
    """

    def __init__(
        self,
        feature_error: float = 0.1,
        response_error: float = 0.0,
        *,
        alpha: float = 0.0,
        n_corrupted: Corrupted = 0,
        fit_intercept: bool = True,
        max_iter: int = 5000,
        tol: float = 1e-9,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.feature_error = feature_error
        self.response_error = response_error
        self.alpha = alpha
        self.n_corrupted = n_corrupted
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @on_one_thread
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        feature_error: ArrayLike | None = None,
        response_error: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        sample = self._sample(X, y, sample_weight)
        n_rows, n_features = sample.features.shape
        lengths = self._row_errors("feature_error", feature_error, sample.present)
        shifts = self._row_errors("response_error", response_error, sample.present)
        start_ridge = n_rows * self.alpha
        if n_rows <= n_features + 1:  # η holds the coefficients about as much as this does
            start_ridge += float(lengths @ lengths)
        problem = sample.problem(self.fit_intercept, start_ridge)
        require_spare_rows(problem)
        n_kept = rows_to_keep(self.n_corrupted, n_rows, problem.n_free)
        worst_case = _WorstCase(problem, sample.weights, lengths, shifts, self.alpha, self.tol)
        found = search(problem, n_kept, check_random_state(self.random_state))

        def choose(fit: ActiveSetFit) -> Mask:
            # This fit shrinks, so its residuals would give a blunter estimate of the count.
            return smallest(worst_case.errors(fit), int(np.count_nonzero(found.kept)))

        result = alternate(
            worst_case.step,
            WithoutCycles(choose),
            found.kept,
            ActiveSetSolver(problem)(found.kept),
            max_rounds=self.max_iter,
            settled=lambda fit: fit.converged,
        )
        self.objective_ = worst_case.value(result.model, result.weights)
        return self._record(X, sample, problem, result.model.coef, result.weights, result)

    def _row_errors(self, name: str, given: ArrayLike | None, present: Mask) -> Floats:
        errors = np.asarray(getattr(self, name) if given is None else given, np.float64)
        if (
            errors.shape not in ((), present.shape)
            or not (np.isfinite(errors) & (errors >= 0)).all()
        ):
            raise ValueError(f"{name} must be finite and not negative: one number, or one a row.")
        return np.broadcast_to(errors, present.shape)[present]
