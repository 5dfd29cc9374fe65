"""Convex per-row losses, and their minimisation on a set of rows."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import xlogy

from truetaste.regression._solvers.least_squares import Cholesky
from truetaste.regression._solvers.problem import Floats

Loss = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""`loss(scores, y)` gives each row's loss, 0 at best, and its derivative in the score `<x, w>`."""

_LARGEST_EXPONENT = 100.0
_STEPS_A_ROUND = 25  # more would be wasted while the rows are still changing


def squared(scores: Floats, y: Floats) -> tuple[Floats, Floats]:
    errors = scores - y
    return errors**2 / 2, errors


def logistic(scores: Floats, y: Floats) -> tuple[Floats, Floats]:
    """For labels 0 and 1."""
    against = scores * (1 - 2 * y)
    # The same as logaddexp and expit, which NumPy and SciPy do not vectorise.
    values = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
    return values, -np.expm1(-values) * (1 - 2 * y)


def poisson(scores: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Half the deviance. It goes on as a straight line where the mean would overflow."""
    capped = np.minimum(scores, _LARGEST_EXPONENT)
    means = np.exp(capped)
    return means * (1 + scores - capped) - y * scores + xlogy(y, y) - y, means - y


def huber(threshold: float) -> Loss:
    def loss(scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        errors = scores - y
        slopes = np.clip(errors, -threshold, threshold)
        return slopes * (errors - slopes / 2), slopes

    return loss


def weighted(loss: Loss, weights: Floats) -> Loss:
    def weighted_loss(scores: Floats, y: Floats) -> tuple[Floats, Floats]:
        values, slopes = loss(scores, y)
        return weights * values, weights * slopes

    return weighted_loss


def minimise_loss(
    loss: Loss, design: Floats, y: Floats, ridge: Floats, start: Floats, factor: Cholesky
) -> tuple[Floats, bool]:
    """Take L-BFGS steps on `Σ loss + Σ ridge · coef² / 2`; also say whether they reached rest.

    It works in the coordinates that `factor` whitens, and in units of the start's typical slope,
    so that neither the columns' scales and correlations nor the response's scale slow it.
    """
    scores = design @ start
    unit = float(np.mean(np.abs(loss(scores, y)[1]))) or 1.0
    basis = factor.whitener() * unit

    def objective(move: Floats) -> tuple[float, Floats]:
        step = basis @ move
        values, slopes = loss(scores + design @ step, y)
        coef = start + step
        gradient = (slopes @ design + ridge * coef) @ basis
        return float(values.sum() + ridge @ coef**2 / 2) / unit**2, gradient / unit**2

    options = {"ftol": 1e-13, "gtol": 1e-5, "maxiter": _STEPS_A_ROUND}
    found = minimize(objective, np.zeros_like(start), jac=True, method="L-BFGS-B", options=options)
    return start + basis @ found.x, found.status != 1
