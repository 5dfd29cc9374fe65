"""The minimax fit of the active set, for rows whose x may each be off by `RADIUS ‖x‖`."""

import numpy as np

from truetaste.compiled import routine, step
from truetaste.regression._solvers.formulas import bound_worst_case
from truetaste.regression._solvers.streaming.alternation import weighted_rows
from truetaste.regression._solvers.streaming.posterior import evaluate, solve
from truetaste.regression._solvers.streaming.state import Config, Hypothesis, Window

RADIUS = 0.05
ROUNDS = 6
SMALLEST_RESIDUAL = 0.1

step(bound_worst_case)  # so that kernels can call it


@routine
def fit_worst_case(hypothesis: Hypothesis, window: Window, config: Config) -> None:
    estimates, coef = hypothesis.estimates[0], hypothesis.fit.coef
    width, count = window.columns.shape
    plain, radii, fitted = np.empty(count), np.empty(count), np.empty(count)
    for row in range(count):
        length = 1e-100
        for i in range(1, width):  # the bias's constant is exact
            length += window.columns[i, row] ** 2
        plain[row], radii[row] = hypothesis.precisions[row], RADIUS * np.sqrt(length)
    for _ in range(ROUNDS):
        size, estimates.ridge = 1e-100, 0.0
        for i in range(1, width):
            size += coef[i] ** 2
        evaluate(window.columns, coef, fitted)
        for row in range(count):
            residual = window.targets[row] - fitted[row]
            weight, ridge = bound_worst_case(
                residual, radii[row], 0.0, np.sqrt(size), SMALLEST_RESIDUAL
            )
            hypothesis.precisions[row] = plain[row] * weight
            estimates.ridge += plain[row] * ridge
        solve(hypothesis.fit, weighted_rows(hypothesis, window, config))
