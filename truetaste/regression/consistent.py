"""Consistent robust regression."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.base import (
    Corrupted,
    RobustRegressor,
    on_one_thread,
    rows_to_keep,
)
from truetaste.regression._solvers.choosers import cautious_thresholding, trimming
from truetaste.regression._solvers.least_squares import ActiveSetSolver, weighted_least_squares
from truetaste.regression._solvers.problem import ActiveSetFit, Mask
from truetaste.regression._solvers.selection import WithoutCycles, clean_rows


class CRRRegressor(RobustRegressor):
    """CRR (Bhatia, Jain, Kamalaruban and Kar 2017): repeat `b ← HT_k(Pb + (I - P)y)`, fit `y - b`.

    P is the hat matrix, and `HT_k` keeps the k largest entries. Under dense noise and corruption
    chosen without sight of X, its error tends to 0 as the rows grow. It factorises once, and each
    round then costs two products with X.

    Parameters
    ----------
    n_corrupted : "auto", int or float
        The k above. An overestimate is safe.
    fit_intercept : bool
    max_iter : int
    tol : float
        It stops when a round moves predictions by this share of the noise.
    """

    def __init__(
        self,
        n_corrupted: Corrupted = "auto",
        *,
        fit_intercept: bool = True,
        max_iter: int = 2000,
        tol: float = 1e-5,
    ) -> None:
        self.n_corrupted = n_corrupted
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    @on_one_thread
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        sample = self._sample(X, y, sample_weight)
        problem = self._tall_problem(sample)
        n_kept = rows_to_keep(self.n_corrupted, problem.n_rows, problem.n_free)
        factor = ActiveSetSolver(problem).factor(problem.all_rows)

        def fit_corrected(kept: Mask, fit: ActiveSetFit) -> ActiveSetFit:
            # Pb + (I - P)y is the residual of the fit to y - b, so b is that residual off the
            # kept rows, and P is never formed.
            coef = fit.coef + factor.solve(problem.moments(fit.residuals * kept))
            return problem.step_to(coef, kept, fit, self.tol)

        def cut(fit: ActiveSetFit) -> Mask:
            return clean_rows(fit.residuals, problem.n_coef, problem.resolution)

        choose = (
            cautious_thresholding(problem, cut) if n_kept is None else trimming(problem, n_kept)
        )
        # Beginning at the median, not at least squares, spares the rounds that undo a huge outlier.
        start = problem.fit_at(np.zeros(problem.n_coef))
        result = alternate(
            fit_corrected,
            WithoutCycles(choose),
            choose(start),
            start,
            max_rounds=self.max_iter,
            settled=lambda fit: fit.converged,
        )
        coef, kept = result.model.coef, result.weights
        if sample.is_weighted:
            coef = weighted_least_squares(problem, kept * sample.weights, problem.ridge)
        return self._record(X, sample, problem, coef, kept, result)
