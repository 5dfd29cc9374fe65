"""The minimax fit of the active set, for item vectors that are themselves noisy.

If each vector may be off by `η = RADIUS ‖x‖`, the worst squared error is `(|r| + η‖w‖)²`.
That is at most `r²/t + η²‖w‖²/(1 - t)`, with equality at `t = |r| / (|r| + η‖w‖)`, so each
round is a weighted ridge regression and lowers the objective.
"""

import numpy as np

from truetaste.compiled import routine
from truetaste.model.taste.alternation import Reading, Window, pose
from truetaste.model.taste.state import Terms
from truetaste.regression._solvers.recursive import evaluate, solve

RADIUS = 0.05
ROUNDS = 6
SMALLEST_RESIDUAL = 0.1
"""As a share of `η‖w‖`. It keeps the weight of a row that is fitted exactly finite."""


@routine
def fit_worst_case(reading: Reading, window: Window, terms: Terms) -> None:
    taste, coef = reading.tastes[0], reading.fit.coef
    width, count = window.columns.shape
    plain, radii, fitted = np.empty(count), np.empty(count), np.empty(count)
    for row in range(count):
        length = 1e-100
        for i in range(1, width):  # the bias's constant is exact
            length += window.columns[i, row] ** 2
        plain[row], radii[row] = reading.precisions[row], RADIUS * np.sqrt(length)
    for _ in range(ROUNDS):
        size, taste.ridge = 1e-100, 0.0
        for i in range(1, width):
            size += coef[i] ** 2
        evaluate(window.columns, coef, fitted)
        for row in range(count):
            slack = radii[row] * np.sqrt(size)
            residual = max(abs(window.targets[row] - fitted[row]), SMALLEST_RESIDUAL * slack)
            reading.precisions[row] = plain[row] * (residual + slack) / residual
            taste.ridge += plain[row] * radii[row] ** 2 * (residual + slack) / slack
        solve(reading.fit, pose(reading, window, terms))
