"""The convex relaxation of robust regression."""

from numbers import Real
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.base import RobustRegressor, on_one_thread
from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.losses import huber, minimise_loss, weighted
from truetaste.regression._solvers.problem import MAD_TO_SIGMA, ActiveSetFit, Floats, spread
from truetaste.regression._solvers.selection import clean_rows

_HUBER_THRESHOLD = 0.7  # standard deviations; any more, and the threshold feeds on its own bias
_TOLERANCE = 1e-3
_FASTEST_FALL = 0.1  # tied responses give a median residual of 0 long before the fit is right
_REACH = 1e3


class L1RelaxationRegressor(RobustRegressor):
    """Minimise `‖y - b - Xw‖² + penalty · ‖b‖₁`: the convex baseline.

    Solving for b leaves Huber's loss with threshold `penalty / 2`, which SciPy's L-BFGS
    minimises. `corruption_` is b, `penalty_` the penalty used, and `inlier_mask_` marks the
    residuals that look like noise (b is also non-zero, but small, on many of those).

    Parameters
    ----------
    penalty : "auto" or float
        "auto" ties it to the median residual, and solves again until that stands.
    fit_intercept : bool
    max_iter : int
        The most times to run the solver.
    """

    def __init__(
        self,
        penalty: float | Literal["auto"] = "auto",
        *,
        fit_intercept: bool = True,
        max_iter: int = 200,
    ) -> None:
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter

    @on_one_thread
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        if self.penalty != "auto":
            check_scalar(self.penalty, "penalty", Real, min_val=0, include_boundaries="neither")
        sample = self._sample(X, y, sample_weight)
        problem = self._tall_problem(sample)
        factor = ActiveSetSolver(problem).factor(problem.all_rows)

        automatic = spread(problem.response)

        def threshold_of(fit: ActiveSetFit) -> Floats:
            nonlocal automatic
            sizes, weights = np.abs(fit.residuals), sample.weights if sample.is_weighted else None
            middle = np.quantile(sizes, 0.5, method="inverted_cdf", weights=weights)
            noise = MAD_TO_SIGMA * float(middle)
            automatic = max(_HUBER_THRESHOLD * noise, _FASTEST_FALL * automatic, problem.resolution)
            return np.array([automatic if self.penalty == "auto" else self.penalty / 2])

        def solve(threshold: Floats, fit: ActiveSetFit) -> ActiveSetFit:
            # A row far beyond the threshold pulls just as hard from nearer, where it does not
            # swamp the objective's last digits.
            reach = _REACH * max(threshold[0], np.median(np.abs(fit.residuals)))
            response = problem.response - fit.residuals + np.clip(fit.residuals, -reach, reach)
            loss = weighted(huber(threshold[0]), sample.weights / sample.weights.mean())
            coef, finished = minimise_loss(
                loss, problem.design, response, problem.ridge, fit.coef, factor
            )
            moved = problem.step_to(coef, fit.kept, fit, _TOLERANCE)
            return moved._replace(converged=moved.converged and finished)

        start = problem.fit_at(np.zeros(problem.n_coef))
        result = alternate(
            solve,
            threshold_of,
            threshold_of(start),
            start,
            max_rounds=self.max_iter,
            tolerance=np.inf,
            settled=lambda fit: fit.converged,
        )
        fit, threshold = result.model, float(result.weights[0])
        self.penalty_ = 2 * threshold
        corruption = fit.residuals - np.clip(fit.residuals, -threshold, threshold)
        self.corruption_ = sample.for_every_row(corruption)
        kept = clean_rows(fit.residuals, problem.n_coef, 100 * problem.resolution)
        return self._record(X, sample, problem, fit.coef, kept, result)
