"""The steps that the batch and the streaming solvers share.

They are plain NumPy, and the streaming solver has Numba compile them, so they keep to what
both can run. The batch estimators thus load without Numba.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def descend(
    design: Any,
    weights: NDArray,
    ridge: Floats,
    prior_mean: Floats,
    preconditioner: Any,
    coef: Floats,
    residuals: Floats,
    n_steps: int,
    least_slope: float,
) -> tuple[Floats, Floats]:
    """Conjugate-gradient steps on `Σ weights · residuals² + Σ ridge · (coef - prior_mean)²`.

    The first is a plain gradient step, and each has its exact length. `design` and
    `preconditioner` are matrices or linear operators. Returns the new `coef` and `residuals`.
    """
    direction, last_slope = np.zeros(len(coef)), 1.0
    for _ in range(n_steps):
        descent = design.T @ (weights * residuals) + ridge * (prior_mean - coef)
        scaled = preconditioner @ descent
        slope = descent @ scaled
        if slope <= least_slope:
            break
        direction, last_slope = scaled + slope / last_slope * direction, slope
        change = design @ direction
        curvature = change @ (weights * change) + direction @ (ridge * direction)
        length = descent @ direction / curvature
        coef, residuals = coef + length * direction, residuals - length * change
    return coef, residuals


def irls_weight(size: Any, cap: float) -> Any:
    """`min(1/|r|, cap)` as a share of the cap, for residuals of this `size`."""
    return 1 / np.maximum(size * cap, 1.0)


def bound_worst_case(
    residual: Any, feature_error: Any, response_error: Any, norm: float, floor: float
) -> tuple[Any, Any]:
    """A row's weight and ridge in a quadratic that lies above `(|r| + η‖w‖ + γ)²`.

    It touches at this `residual` and `norm`, so minimising it lowers the worst case. By Cauchy
    and Schwarz, `(a + b + c)² ≤ (a₀ + b₀ + c₀)(a²/a₀ + b²/b₀ + c²/c₀)`. A residual counts as at
    least `floor` times the other two terms, which keeps the weight of an exact fit finite.
    """
    slack = feature_error * norm + response_error
    size = np.maximum(np.abs(residual), floor * slack)
    return (size + slack) / size, feature_error * (size + slack) / norm
