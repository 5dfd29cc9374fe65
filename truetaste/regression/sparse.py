"""Sparse robust regression, for more columns than rows."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.base import (
    Corrupted,
    RobustRegressor,
    on_one_thread,
    rows_to_keep,
    support_size,
)
from truetaste.regression._solvers.least_squares import ActiveSetSolver, weighted_least_squares
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask, RidgeProblem
from truetaste.regression._solvers.selection import WithoutCycles, clean_rows, smallest

_GROWTH = 1.3
_HALVINGS = 4


class HardThresholdingStep:
    """A gradient step, cut to its largest entries, then least squares on those (Foucart 2011).

    The support grows a little each round, so that the strong columns are found, and the rows
    chosen by them, before the weak ones are looked for.
    """

    def __init__(self, problem: RidgeProblem, n_nonzero: int) -> None:
        self._problem, self._n_nonzero = problem, n_nonzero
        self._size = 0
        features = problem.design[:, : problem.n_features]
        self._mean_squares = np.einsum("ij,ij->j", features, features) / problem.n_rows

    def __call__(self, kept: Mask, previous: ActiveSetFit) -> ActiveSetFit:
        problem, n_features = self._problem, self._problem.n_features
        self._size = min(self._n_nonzero, int(self._size * _GROWTH) + 1)
        before = previous.coef[:n_features] != 0
        standing = self._fit_on(before, kept)
        # In units where each column has length 1 on the kept rows, the natural step is 1.
        lengths = np.sqrt(self._mean_squares * np.count_nonzero(kept))
        descent = ((standing.residuals * kept) @ problem.design)[:n_features]
        descent = np.divide(descent, lengths, out=np.zeros(n_features), where=lengths > 0)
        to_beat = (1 - 1e-9) * problem.objective(standing, kept) - problem.resolution**2
        for step in 4 * 0.5 ** np.arange(_HALVINGS):
            sizes = np.abs(standing.coef[:n_features] * lengths + step * descent)
            support = smallest(-sizes, self._size)
            if np.array_equal(support, before):
                break
            fit = self._fit_on(support, kept)
            if problem.objective(fit, kept) < to_beat:
                return fit._replace(converged=False)
        return standing._replace(converged=self._size == self._n_nonzero)

    def _fit_on(self, support: Mask, kept: Mask) -> ActiveSetFit:
        problem = self._problem
        columns = np.append(np.flatnonzero(support), np.arange(problem.n_features, problem.n_coef))
        coef = np.zeros(problem.n_coef)
        if not columns.size:
            return ActiveSetFit(coef, problem.response, kept)
        narrow = ActiveSetSolver(problem.on_columns(columns))(kept)
        coef[columns] = narrow.coef
        return narrow._replace(coef=coef)


class SparseAMRRRegressor(RobustRegressor):
    """AM-RR with iterative hard thresholding as its fit (TORRENT-HD).

    Parameters
    ----------
    n_corrupted : "auto", int or float
    n_nonzero : int or None
        The most columns to use; by default a tenth of the columns or of the rows, whichever is
        less. Too many is much safer than too few.
    fit_intercept : bool
    max_iter : int
    """

    def __init__(
        self,
        n_corrupted: Corrupted = "auto",
        *,
        n_nonzero: int | None = None,
        fit_intercept: bool = True,
        max_iter: int = 200,
    ) -> None:
        self.n_corrupted = n_corrupted
        self.n_nonzero = n_nonzero
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter

    @on_one_thread
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        sample = self._sample(X, y, sample_weight)
        problem = sample.problem(self.fit_intercept)
        n_nonzero = support_size(self.n_nonzero, problem.n_rows, problem.n_features)
        n_fitted = n_nonzero + bool(self.fit_intercept)
        if n_fitted > problem.n_rows:
            raise ValueError(f"n_nonzero={n_nonzero} is too large for {problem.n_rows} rows.")
        n_kept = rows_to_keep(self.n_corrupted, problem.n_rows, n_fitted)

        def choose(fit: ActiveSetFit) -> Mask:
            if n_kept is None:
                return clean_rows(_as_if_unseen(fit), n_fitted, problem.resolution)
            return smallest(np.abs(fit.residuals), n_kept)

        start = problem.fit_at(np.zeros(problem.n_coef))
        result = alternate(
            HardThresholdingStep(problem, n_nonzero),
            WithoutCycles(choose),
            choose(start),
            start,
            max_rounds=self.max_iter,
            settled=lambda fit: fit.converged,
        )
        coef, kept = result.model.coef, result.weights
        is_intercept = np.arange(problem.n_coef) >= problem.n_features
        if sample.is_weighted and (used := np.flatnonzero((coef != 0) | is_intercept)).size:
            narrow = problem.on_columns(used)
            coef[used] = weighted_least_squares(narrow, kept * sample.weights, narrow.ridge)
        return self._record(X, sample, problem, coef, kept, result)


def _as_if_unseen(fit: ActiveSetFit) -> Floats:
    """Residuals with those of the fitted rows blown up by what fitting took off them."""
    slack = max(1 - np.count_nonzero(fit.coef) / np.count_nonzero(fit.kept), 0.1)
    return np.where(fit.kept, fit.residuals / slack, fit.residuals)
