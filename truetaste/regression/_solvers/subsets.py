"""Searches over subsets of the rows, which find the least-trimmed-squares fit of small problems."""

import numpy as np

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask, RidgeProblem
from truetaste.regression._solvers.selection import smallest

FEW_COEFFICIENTS = 12
"""With more, a random subset of rows is hardly ever free of outliers."""

_NEAR_THE_CUT = 40


def random_starts(
    problem: RidgeProblem, n_kept: int, n_trials: int, n_best: int, rng: np.random.RandomState
) -> list[Mask]:
    """The best distinct sets reached in three rounds from fits through a few random rows.

    This is the first stage of FAST-LTS (Rousseeuw and Van Driessen 2006), all trials at once.
    """
    table, n_coef = problem.augmented_rows(slice(None)), problem.n_coef
    products = np.einsum("ni,nj->nij", problem.design, table).reshape(problem.n_rows, -1)

    def squared_residuals(kept: Mask, _: Floats) -> Floats:
        sums = (kept.astype(float) @ products).reshape(n_trials, n_coef, n_coef + 1)
        diagonal = np.einsum("tii->ti", sums[..., :-1])
        diagonal += problem.ridge + 1e-10 * diagonal + (diagonal == 0)
        coefs = np.linalg.solve(sums[..., :-1], sums[..., -1:])[..., 0]
        return (problem.response - coefs @ problem.design.T) ** 2

    draws = rng.random_sample((n_trials, problem.n_rows))
    squares, kept, *_ = alternate(
        squared_residuals,
        lambda squares: smallest(squares, n_kept),
        smallest(draws, min(n_coef, n_kept)),
        draws,
        max_rounds=3,
    )
    _, ranking = np.unique(np.sum(squares, axis=1, where=kept), return_index=True)
    return list(kept[ranking[:n_best]])


def best_exchange(solver: ActiveSetSolver, fit: ActiveSetFit) -> Mask:
    """The fit's rows after the swap of one for an outsider that helps most, if any does.

    A set that AM-RR leaves standing can often still be bettered so (Hawkins 1994).
    """
    problem, kept = solver.problem, fit.kept.copy()
    order = np.argsort(np.abs(fit.residuals))
    inside, outside = order[kept[order]][-_NEAR_THE_CUT:], order[~kept[order]][:_NEAR_THE_CUT]
    if not outside.size:
        return kept
    whitener = solver.factor(fit.kept).whitener()
    white_in, white_out = problem.design[inside] @ whitener, problem.design[outside] @ whitener
    slack_in = 1 - np.sum(white_in**2, axis=1)[:, None]
    slack_out = 1 + np.sum(white_out**2, axis=1)
    cross = white_in @ white_out.T
    leaving, entering = fit.residuals[inside, None], fit.residuals[outside]
    change = entering**2 * slack_in - leaving**2 * slack_out + 2 * leaving * entering * cross
    change /= np.maximum(slack_in * slack_out + cross**2, 1e-6)
    row_in, row_out = np.unravel_index(change.argmin(), change.shape)
    if -change[row_in, row_out] > 1e-9 * problem.objective(fit, kept) + problem.resolution**2:
        kept[inside[row_in]], kept[outside[row_out]] = False, True
    return kept
