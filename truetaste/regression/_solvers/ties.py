"""A majority of equal responses, which a flat line fits exactly whatever the truth is.

Whole stars, or many copies of one row, tie without being free of noise.
"""

import numpy as np

from truetaste.regression._solvers.alternation import AlternationResult, alternate
from truetaste.regression._solvers.description_length import CONVINCING
from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.problem import ActiveSetFit, Mask
from truetaste.regression._solvers.search import search
from truetaste.regression._solvers.selection import WithoutCycles

_CUT = 3.5  # standard deviations


def refit_beyond_ties(
    solver: ActiveSetSolver, kept: Mask, rng: np.random.RandomState
) -> AlternationResult[ActiveSetFit] | None:
    """If `kept` is mostly ties, a fit that takes its start and its noise from the other rows.

    None unless that fit also explains most of the ties, by slopes that are beyond chance.
    """
    problem, response = solver.problem, solver.problem.response
    gaps = np.abs(response - np.median(response[kept]))
    tied = gaps == 0
    others = np.flatnonzero(~tied)
    if tied[kept].mean() < 0.75 or len(others) <= problem.n_free + 2:
        return None
    rounding = 1.5 * gaps[others].min()

    def choose(fit: ActiveSetFit) -> Mask:
        untied = fit.residuals[fit.kept & ~tied]
        noise = np.sqrt(untied @ untied / max(len(untied), 1))
        return np.abs(fit.residuals) <= max(_CUT * noise, rounding)

    found, start = search(problem.on_rows(others), None, rng), np.zeros(problem.n_rows, bool)
    start[others] = found.kept
    first = problem.fit_at(found.coef, start)
    result = alternate(solver, WithoutCycles(choose), choose(first), first)
    rows = result.weights
    flat, sloped = (
        np.var(y[rows]) + problem.resolution**2 for y in (response, result.model.residuals)
    )
    evidence = rows.sum() / 2 * np.log(flat / sloped) - problem.n_features
    return result if rows[tied].mean() > 0.5 and evidence > CONVINCING else None
