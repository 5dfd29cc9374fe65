"""Cheaper fit steps for AM-RR, which move toward the least-squares fit rather than solve for it."""

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import LinearOperator

from truetaste.regression._solvers.choosers import NEARLY_STABLE
from truetaste.regression._solvers.formulas import descend
from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.problem import (
    ActiveSetFit,
    Floats,
    Mask,
    RidgeProblem,
    column_spreads,
    spaced_rows,
)

_CONJUGATE_STEPS = 4
_FIRST_BATCH = 256
_BATCH_GROWTH = 1.3


def _descend(
    problem: RidgeProblem, kept: Mask, fit: ActiveSetFit, n_steps: int, curvature: Floats
) -> Floats:
    shape = problem.n_rows, problem.n_coef
    design = LinearOperator(shape, problem.scores, problem.moments, dtype=np.float64)
    zero, scaling = np.zeros(problem.n_coef), diags_array(1 / curvature)
    least_slope = (1e-6 * problem.resolution) ** 2
    return descend(
        design, kept, problem.ridge, zero, scaling, fit.coef, fit.residuals, n_steps, least_slope
    )[0]


def _curvature(problem: RidgeProblem) -> Floats:
    """Roughly the diagonal of the clean rows' Gram matrix, whichever they are."""
    some = problem.augmented_rows(spaced_rows(problem.n_rows))[:, :-1]
    spreads = column_spreads(some)
    squares = np.mean(np.minimum(np.abs(some), 10 * spreads) ** 2, axis=0)
    return problem.n_rows * np.maximum(squares, spreads**2 / len(some)) + problem.ridge


class DescentStep:
    """A gradient step, a stochastic one, or a few conjugate ones, as `kind` says."""

    def __init__(
        self, problem: RidgeProblem, kind: str, tolerance: float, rng: np.random.RandomState
    ) -> None:
        self._problem, self._tolerance, self._rng = problem, tolerance, rng
        self._curvature = _curvature(problem)
        self._n_steps = _CONJUGATE_STEPS if kind == "conjugate" else 1
        # Growing the batch quiets the gradient's noise, and keeps convergence geometric.
        self._batch = max(_FIRST_BATCH, 4.0 * problem.n_coef) if kind == "stochastic" else np.inf

    def __call__(self, kept: Mask, fit: ActiveSetFit) -> ActiveSetFit:
        problem = self._problem
        if self._batch >= problem.n_rows:
            coef = _descend(problem, kept, fit, self._n_steps, self._curvature)
            return problem.step_to(coef, kept, fit, self._tolerance)
        rows = self._rng.randint(problem.n_rows, size=int(self._batch))
        self._batch *= _BATCH_GROWTH
        on_batch = ActiveSetFit(fit.coef, fit.residuals[rows], kept[rows])
        coef = _descend(
            problem.on_rows(rows), on_batch.kept, on_batch, self._n_steps, self._curvature
        )
        return problem.fit_at(coef, kept)._replace(converged=False)


class HybridStep:
    """Conjugate-gradient steps while the set is changing, and exact solves once it is not."""

    def __init__(self, solver: ActiveSetSolver) -> None:
        self._solver, self._curvature = solver, _curvature(solver.problem)

    def __call__(self, kept: Mask, fit: ActiveSetFit) -> ActiveSetFit:
        problem = self._solver.problem
        if self._solver.n_solves or np.mean(kept != fit.kept) <= NEARLY_STABLE:
            return self._solver(kept)
        coef = _descend(problem, kept, fit, _CONJUGATE_STEPS, self._curvature)
        return problem.fit_at(coef, kept)._replace(converged=False)
