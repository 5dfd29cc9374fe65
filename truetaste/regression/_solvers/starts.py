"""Sets of rows to start AM-RR from, each of which defeats another kind of corruption."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.annealing import anneal
from truetaste.regression._solvers.choosers import trimming
from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask, RidgeProblem, spread
from truetaste.regression._solvers.selection import majority, smallest
from truetaste.regression._solvers.subsets import FEW_COEFFICIENTS, random_starts

_SCARCE_ROWS = 4  # a coefficient: below it, annealing is worth repeating with a shake
_SHAKES = 10
_RULED_OUT = -30.0  # log odds


def outlyingness(problem: RidgeProblem) -> list[Floats]:
    """How far out each row lies in X: in all, and along the direction in which rows bunch most."""
    standardised = problem.design / problem.column_scales
    lengths = np.linalg.norm(standardised, axis=1)
    directions = standardised / np.maximum(lengths, 1e-12)[:, None]
    directions -= directions.mean(axis=0)
    along = standardised @ _leading_direction(directions.T @ directions)
    return [lengths, np.abs(along - np.median(along))]


def quick_starts(
    solver: ActiveSetSolver,
    distances: list[Floats],
    compromise: ActiveSetFit,
    rng: np.random.RandomState,
) -> Iterator[Mask]:
    """The halves of the data that fit best after a few rounds of trimming.

    Halves that are central in X or y escape leverage. The others pull apart a `compromise`
    between two models, which differ by a shift or along the direction in which its squared
    residuals grow (Yi, Caramanis and Sanghavi 2014).
    """
    problem, residuals = solver.problem, compromise.residuals
    half = majority(problem.n_rows, problem.n_coef)
    white = problem.design @ solver.factor(compromise.kept).whitener()
    sizes = np.minimum(np.abs(residuals), 2 * spread(residuals)) * compromise.kept
    weighted = white * sizes[:, None]
    leaning = residuals * (white @ _leading_direction(weighted.T @ weighted))
    families = (
        [*distances, np.abs(residuals)],
        [np.abs(problem.response)],  # it starts flat, so it would lose a race of three rounds
        [leaning, -leaning, residuals, -residuals],
    )
    trim = trimming(problem, half)
    for family in families:
        halves = (smallest(score, half) for score in family)
        trials = [alternate(solver, trim, kept, compromise, max_rounds=3) for kept in halves]
        yield min(trials, key=lambda trial: problem.objective(trial.model, trial.weights)).weights
    if problem.n_coef <= FEW_COEFFICIENTS:
        yield from random_starts(problem, half, min(200, 8 * 2**problem.n_coef), 2, rng)


def annealed_starts(
    problem: RidgeProblem, distances: list[Floats], rng: np.random.RandomState
) -> Iterator[Mask]:
    """Slower starts, which still work with few clean rows for each coefficient."""
    n_rows, n_coef = problem.n_rows, problem.n_coef
    yield anneal(problem, np.zeros(n_rows))
    half = majority(n_rows, n_coef)
    if half < n_rows:
        for distance in distances:
            yield anneal(problem, np.where(smallest(distance, half), 0.0, _RULED_OUT))
    if n_coef > FEW_COEFFICIENTS and n_rows < _SCARCE_ROWS * problem.n_free:
        for _ in range(_SHAKES):
            yield anneal(problem, rng.standard_normal(n_rows))


def _leading_direction(scatter: Floats) -> Floats:
    last = len(scatter) - 1
    return eigh(scatter, subset_by_index=[last, last], check_finite=False)[1][:, 0]
