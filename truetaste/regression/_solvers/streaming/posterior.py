"""Weighted ridge regression that follows a changing active set.

With prior `w ~ N(m, diag(s))` and rows of precision `p`, the fit is

    covariance = (diag(1/s) + Σ p x xᵀ)⁻¹        coef = covariance (m/s + Σ p y x)

A row entering the set, leaving it or changing weight is one `reweigh_row`, in O(d²).
`solve` is the exact answer. Many rows are passed as `columns`, of shape (d, n), so that the
inner loops are long.

>>> fit, gain = Posterior(np.zeros(1), np.eye(1)), np.empty(1)
>>> reweigh_row(fit, gain, 4.0, *predict(fit, np.ones(1, np.float32), gain), 1.0)
>>> fit.coef
array([2.])
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import routine, step
from truetaste.regression._solvers.formulas import Floats


class Posterior(NamedTuple):
    coef: Floats
    covariance: Floats


class WeightedRows(NamedTuple):
    columns: Floats
    targets: Floats
    precisions: Floats
    prior_mean: Floats
    prior_variance: Floats


@step
def predict(fit: Posterior, vector: NDArray[np.floating], gain: Floats) -> tuple[float, float]:
    """The mean and variance of `<w, vector>`. Leaves `covariance @ vector` in `gain`."""
    coef, covariance = fit
    mean = variance = 0.0
    for i in range(len(coef)):
        gain[i] = 0.0
    for i in range(len(coef)):
        entry = np.float64(vector[i])
        for j in range(len(coef)):
            gain[j] += covariance[i, j] * entry
    for i in range(len(coef)):
        mean += coef[i] * vector[i]
        variance += gain[i] * vector[i]
    return mean, variance


@step
def reweigh_row(
    fit: Posterior, gain: Floats, target: float, mean: float, variance: float, change: float
) -> None:
    """Add `change` to the precision of the row just given to `predict` (Sherman-Morrison)."""
    coef, covariance = fit
    step = change / (1.0 + change * variance)
    for i in range(len(coef)):
        pull = step * gain[i]
        coef[i] += pull * (target - mean)
        for j in range(len(coef)):
            covariance[i, j] -= pull * gain[j]


@routine
def solve(fit: Posterior, problem: WeightedRows) -> None:
    """Fit from scratch, which also clears the rounding that updates have gathered."""
    coef, covariance = fit
    columns, targets, precisions, prior_mean, prior_variance = problem
    width, count = columns.shape
    weighted, moments = np.empty(count), np.empty(width)
    for i in range(width):
        moment = prior_mean[i] / prior_variance[i]
        for row in range(count):
            weighted[row] = columns[i, row] * precisions[row]
            moment += weighted[row] * targets[row]
        moments[i] = moment
        for j in range(i + 1):
            product = 0.0
            for row in range(count):
                product += weighted[row] * columns[j, row]
            covariance[i, j] = covariance[j, i] = product
        covariance[i, i] += 1.0 / prior_variance[i]
    _invert(covariance)
    _multiply(covariance, moments, coef)


@step
def evaluate(columns: Floats, coef: Floats, fitted: Floats) -> None:
    """`fitted = coef @ columns`."""
    for row in range(len(fitted)):
        fitted[row] = 0.0
    for i in range(len(coef)):
        entry = coef[i]
        for row in range(len(fitted)):
            fitted[row] += entry * columns[i, row]


@step
def fitted_variances(columns: Floats, covariance: Floats, variances: Floats) -> None:
    """`xᵀ covariance x` for each row."""
    width, count = columns.shape
    for row in range(count):
        variances[row] = 0.0
    for i in range(width):
        for j in range(i + 1):
            entry = covariance[i, j] * (1.0 if i == j else 2.0)
            for row in range(count):
                variances[row] += entry * columns[i, row] * columns[j, row]


@step
def _multiply(matrix: Floats, vector: Floats, product: Floats) -> None:
    for i in range(len(product)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total


@routine
def _invert(matrix: Floats) -> None:
    """Gauss-Jordan in place; a positive definite matrix needs no pivoting."""
    size = len(matrix)
    pivot_row = np.empty(size)
    for pivot in range(size):
        inverse = 1.0 / matrix[pivot, pivot]
        matrix[pivot, pivot] = 1.0
        for j in range(size):
            pivot_row[j] = matrix[pivot, j] * inverse
        for i in range(size):
            factor = matrix[i, pivot]
            matrix[i, pivot] = 0.0
            for j in range(size):
                matrix[i, j] -= factor * pivot_row[j]
        for j in range(size):
            matrix[pivot, j] = pivot_row[j]
