"""Iteratively reweighted least squares, with its cap on the weights raised in stages."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.base import RobustRegressor, on_one_thread, starting_coef
from truetaste.regression._solvers.formulas import irls_weight
from truetaste.regression._solvers.least_squares import weighted_least_squares
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, spread
from truetaste.regression._solvers.selection import clean_rows

_GROWTH = 2.0
_FINEST = 0.25  # of the median residual: a higher cap only chases the noise


class _Stage(NamedTuple):
    fit: ActiveSetFit
    cap: float


class IRLSRegressor(RobustRegressor):
    """STIR (Mukhoty, Gopakumar, Jain and Kar 2019): least squares with weights `min(1/|r|, M)`.

    M doubles whenever the fit has moved by less than `1/M`, until `1/M` is well inside the noise.
    The result is close to least absolute deviations, from any start. No row is dropped:
    `weights_` holds each row's weight, the largest being 1, and `inlier_mask_` marks the
    residuals that look like noise.

    Parameters
    ----------
    fit_intercept : bool
    init : array of shape (n_features,) or None
        The slopes to start from; zero by default.
    max_iter : int
    tol : float
        It stops when a round moves predictions by this share of the noise.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        init: ArrayLike | None = None,
        max_iter: int = 1000,
        tol: float = 1e-3,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.init = init
        self.max_iter = max_iter
        self.tol = tol

    @on_one_thread
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        sample = self._sample(X, y, sample_weight)
        problem = self._tall_problem(sample)

        def fit_stage(weights: Floats, stage: _Stage) -> _Stage:
            coef = weighted_least_squares(problem, weights * sample.weights, problem.ridge)
            fit = problem.step_to(coef, problem.all_rows, stage.fit, self.tol)
            step = np.sqrt(np.mean((fit.residuals - stage.fit.residuals) ** 2))
            highest = 1 / max(_FINEST * float(np.median(np.abs(fit.residuals))), problem.resolution)
            if step * stage.cap > 1 or stage.cap >= highest:
                return _Stage(fit, stage.cap)
            return _Stage(fit._replace(converged=False), stage.cap * _GROWTH)

        def weigh(stage: _Stage) -> Floats:
            return irls_weight(np.abs(stage.fit.residuals), stage.cap)

        slopes = np.zeros(problem.n_features) if self.init is None else self.init
        start = problem.fit_at(starting_coef(problem, slopes))
        first = _Stage(start, 1 / spread(start.residuals))
        result = alternate(
            fit_stage,
            weigh,
            weigh(first),
            first,
            max_rounds=self.max_iter,
            tolerance=np.inf,
            settled=lambda stage: stage.fit.converged,
        )
        fit, self.weights_ = result.model.fit, sample.for_every_row(result.weights)
        kept = clean_rows(fit.residuals, problem.n_coef, 100 * problem.resolution)
        return self._record(X, sample, problem, fit.coef, kept, result)
