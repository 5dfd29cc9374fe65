"""Alternating minimisation for robust regression."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.base import (
    Corrupted,
    RobustRegressor,
    on_one_thread,
    rows_to_keep,
    starting_coef,
)
from truetaste.regression._solvers.choosers import (
    Chooser,
    cautious_thresholding,
    thresholding,
    trimming,
    vetted_thresholding,
)
from truetaste.regression._solvers.least_squares import ActiveSetSolver, weighted_least_squares
from truetaste.regression._solvers.problem import ActiveSetFit, Mask, RidgeProblem
from truetaste.regression._solvers.search import search
from truetaste.regression._solvers.selection import WithoutCycles, majority
from truetaste.regression._solvers.steps import DescentStep, HybridStep
from truetaste.regression._solvers.ties import refit_beyond_ties

Solver = Literal["exact", "hybrid", "gradient", "stochastic", "conjugate"]

_MANY_ROWS = 10_000
_EDGE_ROWS = 0.002  # with many rows, this share sits on the edge of the cut, as good in as out


class AMRRRegressor(RobustRegressor):
    """Least squares on the clean rows, found by AM-RR (TORRENT; Bhatia, Jain and Kar 2015).

    It alternates: fit on the active rows, then make those of smallest residual active.

    >>> X = np.arange(20.0)[:, None]
    >>> y = 2 * X[:, 0] + 1
    >>> y[[3, 17]] = 100
    >>> fit = AMRRRegressor().fit(X, y)
    >>> fit.coef_.round(6), round(fit.intercept_, 6), fit.rejected_rows_
    (array([2.]), 1.0, array([ 3, 17]))

    Parameters
    ----------
    n_corrupted : "auto", int or float
        With a count or a share, the result is the least-trimmed-squares fit without that many
        rows. With "auto" it is the fit on every row found clean.
    fit_intercept : bool
    alpha : float
        A ridge penalty `alpha · ‖coef‖²`.
    solver : {"exact", "hybrid", "gradient", "stochastic", "conjugate"}
        The fit step. "hybrid" takes conjugate-gradient steps until the set is nearly stable,
        then solves; the last three never solve.
    init : "search" or array of shape (n_features,)
        "search" tries many starts, on a sample of the rows if there are many. An array gives
        the slopes to start from, and skips the search.
    max_iter : int
    tol : float
        A solver that takes steps stops when one moves predictions by this share of the noise.
    random_state : int, RandomState or None

    Attributes
    ----------
    coef_, intercept_, inlier_mask_, rejected_rows_, n_iter_, converged_
        As for every `RobustRegressor`.
    scale_ : float
        The root mean square residual of the rows kept.
    objective_path_ : array of shape (n_iter_,)
        The trimmed sum of squares after each round that followed the start.
    n_solves_ : int
        The exact solves that those rounds took.
    """

    def __init__(
        self,
        n_corrupted: Corrupted = "auto",
        *,
        fit_intercept: bool = True,
        alpha: float = 0.0,
        solver: Solver = "exact",
        init: Literal["search"] | ArrayLike = "search",
        max_iter: int = 500,
        tol: float = 1e-5,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_corrupted = n_corrupted
        self.fit_intercept = fit_intercept
        self.alpha = alpha
        self.solver = solver
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @on_one_thread
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        sample = self._sample(X, y, sample_weight)
        problem = self._tall_problem(sample, self.alpha)
        n_kept = rows_to_keep(self.n_corrupted, problem.n_rows, problem.n_free)
        rng = check_random_state(self.random_state)
        exact = ActiveSetSolver(problem)
        step = self._fit_step(exact, rng)
        start = self._start(problem, n_kept, rng)
        choose = WithoutCycles(self._chooser(exact, n_kept))
        objectives = []

        def choose_and_log(fit: ActiveSetFit) -> Mask:
            kept = choose(fit)
            objectives.append(problem.objective(fit, kept))
            return kept

        result = alternate(
            step,
            choose_and_log,
            start.kept,
            start._replace(kept=problem.all_rows),
            max_rounds=self.max_iter,
            tolerance=_EDGE_ROWS if n_kept is None and problem.n_rows > _MANY_ROWS else 0.0,
            settled=lambda fit: fit.converged,
        )
        if n_kept is None and isinstance(self.init, str):
            result = refit_beyond_ties(exact, result.weights, rng) or result
        fit, kept = result.model, result.weights
        self.n_solves_, self.objective_path_ = exact.n_solves, np.array(objectives)
        self.scale_ = float(np.sqrt(np.mean(fit.residuals[kept] ** 2)))
        coef = exact.polish(fit, kept) if exact.n_solves else fit.coef
        if sample.is_weighted:
            coef = weighted_least_squares(problem, kept * sample.weights, problem.ridge)
        return self._record(X, sample, problem, coef, kept, result)

    def _fit_step(
        self, exact: ActiveSetSolver, rng: np.random.RandomState
    ) -> Callable[[Mask, ActiveSetFit], ActiveSetFit]:
        match self.solver:
            case "exact":
                return exact
            case "hybrid":
                return HybridStep(exact)
            case "gradient" | "stochastic" | "conjugate":
                return DescentStep(exact.problem, self.solver, self.tol, rng)
        raise ValueError(
            'solver must be "exact", "hybrid", "gradient", "stochastic" or "conjugate", '
            f"not {self.solver!r}."
        )

    def _chooser(self, exact: ActiveSetSolver, n_kept: int | None) -> Chooser:
        if n_kept is not None:
            return trimming(exact.problem, n_kept)
        if isinstance(self.init, str):
            return vetted_thresholding(exact)
        return cautious_thresholding(exact.problem, thresholding(exact))

    def _start(
        self, problem: RidgeProblem, n_kept: int | None, rng: np.random.RandomState
    ) -> ActiveSetFit:
        if isinstance(self.init, str):
            if self.init != "search":
                raise ValueError(f'init must be "search" or an array of slopes, not {self.init!r}.')
            return search(problem, n_kept, rng)
        count = n_kept or majority(problem.n_rows, problem.n_free)
        fit = problem.fit_at(starting_coef(problem, self.init))
        return fit._replace(kept=trimming(problem, count)(fit))
