"""AM-RR's choose step, for a known or an unknown number of corrupted rows."""

from collections.abc import Callable

import numpy as np

from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask, RidgeProblem
from truetaste.regression._solvers.selection import clean_rows, majority, smallest
from truetaste.regression._solvers.vetting import residual_limits

Chooser = Callable[[ActiveSetFit], Mask]

NEARLY_STABLE = 0.002
"""The share of rows that may change sides in a round."""

RETAINED_SHARE = 0.85
"""The share of its size that a set of clean rows keeps from one round to the next."""

_MANY_ROWS = 8  # a coefficient: from there on, the mean leverage will do for every row
_CHEAP_LEVERAGE = 2_000_000  # rows × coefficients²


def trimming(problem: RidgeProblem, n_kept: int) -> Chooser:
    """Keep the `n_kept` smallest residuals. Rounding errors tie, so that they cannot churn."""
    return lambda fit: smallest(np.maximum(np.abs(fit.residuals), problem.resolution / 100), n_kept)


def thresholding(solver: ActiveSetSolver) -> Chooser:
    """Keep the rows that look clean. The set shrinks only gradually, so it stays near its start."""
    problem = solver.problem

    def choose(fit: ActiveSetFit) -> Mask:
        residuals, n_fitted = _studentised(solver, fit)
        at_least = int(RETAINED_SHARE * np.count_nonzero(fit.kept))
        return clean_rows(residuals, n_fitted, problem.resolution, at_least)

    return choose


def vetted_thresholding(solver: ActiveSetSolver) -> Chooser:
    """`thresholding`, less the rows that pass it by luck. Its first fit must be nearly right."""
    problem, cut = solver.problem, thresholding(solver)
    limits: Floats | None = None

    def choose(fit: ActiveSetFit) -> Mask:
        nonlocal limits
        clean = cut(fit)
        if limits is None:
            limits = residual_limits(problem, fit, clean)
        return clean & (np.abs(fit.residuals) < limits)

    return choose


def cautious_thresholding(problem: RidgeProblem, cut: Chooser) -> Chooser:
    """Keep half of the rows until that set is nearly stable, and only then `cut`.

    Under a poor fit, outliers look like noise and would all be let in.
    """
    trim = trimming(problem, majority(problem.n_rows, problem.n_free))
    stable = False

    def choose(fit: ActiveSetFit) -> Mask:
        nonlocal stable
        if not stable:
            half = trim(fit)
            stable = bool(np.mean(half != fit.kept) <= NEARLY_STABLE)
        return cut(fit) if stable else half

    return choose


def _studentised(solver: ActiveSetSolver, fit: ActiveSetFit) -> tuple[Floats, float]:
    """Residuals that have one variance, fitted on or not; and the degrees of freedom used."""
    problem = solver.problem
    cheap = problem.n_rows * problem.n_coef**2 <= _CHEAP_LEVERAGE
    if cheap or problem.n_rows < _MANY_ROWS * problem.n_coef:
        white = problem.design @ solver.factor(fit.kept).whitener()
        leverage = np.einsum("ij,ij->i", white, white)
        n_fitted = float(leverage[fit.kept].sum())
    else:
        n_fitted = problem.n_coef
        leverage = n_fitted / max(float(fit.kept.sum()), n_fitted)
    variance = np.maximum(np.where(fit.kept, 1 - leverage, 1 + leverage), 1e-6)
    return fit.residuals / np.sqrt(variance), n_fitted
