"""Least squares on a changing set of rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack, lstsq

from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask, RidgeProblem

_JITTER = 1e-13
_MOST_CANCELLATION = 1e3
_SMALLEST_PIVOT = 1e-4


class Cholesky:
    """The factor of `gram + diag(ridge)`, with just enough added to survive a singular design."""

    def __init__(self, gram: Floats, ridge: Floats) -> None:
        diagonal = gram.diagonal() + ridge
        diagonal = np.where(diagonal > 0, diagonal, 1.0)
        matrix = gram.copy()
        for jitter in (_JITTER, 1e3 * _JITTER, 1e6 * _JITTER):
            np.fill_diagonal(matrix, diagonal * (1 + jitter))
            self.lower, failed = lapack.dpotrf(matrix, lower=True)
            if not failed:
                break
        if failed or not np.isfinite(diagonal).all():
            raise ValueError("The squares of X overflow: rescale its columns.")
        self.pivots: Floats = self.lower.diagonal() / np.sqrt(diagonal)
        """For each column, the share of its length that earlier columns do not explain."""

    def solve(self, right: Floats) -> Floats:
        return lapack.dpotrs(self.lower, right, lower=True)[0]

    def whitener(self) -> Floats:
        """The matrix W with `W @ W.T` the inverse: `design @ W` has orthonormal columns."""
        return lapack.dtrtri(self.lower, lower=True)[0].T


def gram_of(problem: RidgeProblem, rows: NDArray[np.intp], weights: Floats | None = None) -> Floats:
    """`table.T @ diag(weights) @ table` over some rows, without a copy of them all."""
    gram = np.zeros((problem.n_coef + 1, problem.n_coef + 1))
    for some, block in problem.blocks(rows):
        if weights is not None:
            block *= np.sqrt(weights[some, None])
        gram += block.T @ block
    return gram


def weighted_least_squares(problem: RidgeProblem, weights: Floats, ridge: Floats) -> Floats:
    gram = gram_of(problem, np.flatnonzero(weights), weights)
    return Cholesky(gram[:-1, :-1], ridge).solve(gram[:-1, -1])


class ActiveSetSolver:
    """The exact fit step. It pays only for the rows that entered or left since the last call."""

    def __init__(self, problem: RidgeProblem) -> None:
        self.problem = problem
        self.n_solves = 0
        self._kept = np.zeros(problem.n_rows, bool)
        self._gram = np.zeros((problem.n_coef + 1, problem.n_coef + 1))
        self._peak = np.zeros(problem.n_coef + 1)
        self._factor: Cholesky | None = None

    def __call__(self, kept: Mask, previous: ActiveSetFit | None = None) -> ActiveSetFit:
        self.n_solves += 1
        return self.problem.fit_at(self.factor(kept).solve(self._gram[:-1, -1]), kept)

    def factor(self, kept: Mask) -> Cholesky:
        if self._factor is None or not np.array_equal(kept, self._kept):
            self._move_to(kept)
            self._factor = Cholesky(self._gram[:-1, :-1], self.problem.ridge)
        return self._factor

    def polish(self, fit: ActiveSetFit, kept: Mask) -> Floats:
        """The solution to full precision; for a singular design, the one of least norm."""
        problem = self.problem
        factor = self.factor(kept)
        if factor.pivots.min() > _SMALLEST_PIVOT:
            descent = problem.moments(fit.residuals * kept) - problem.ridge * fit.coef
            return fit.coef + factor.solve(descent)
        design = np.vstack([problem.design[kept], np.diag(np.sqrt(problem.ridge))])
        response = np.append(problem.response[kept], np.zeros(problem.n_coef))
        lengths = np.linalg.norm(design, axis=0)
        lengths[lengths == 0] = 1.0
        return lstsq(design / lengths, response, cond=1e-12)[0] / lengths

    def _move_to(self, kept: Mask) -> None:
        entering, leaving = np.flatnonzero(kept & ~self._kept), np.flatnonzero(self._kept & ~kept)
        self._kept = kept
        if len(entering) + len(leaving) < np.count_nonzero(kept):
            self._gram += gram_of(self.problem, entering)
            self._peak = np.maximum(self._peak, self._gram.diagonal())
            self._gram -= gram_of(self.problem, leaving)
            # Taking a huge row out again leaves its rounding error behind.
            if (self._peak <= _MOST_CANCELLATION * self._gram.diagonal()).all():
                return
        self._gram = gram_of(self.problem, np.flatnonzero(kept))
        self._peak = self._gram.diagonal().copy()
