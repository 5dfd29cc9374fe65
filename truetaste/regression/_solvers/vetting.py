"""Corrupted rows that land near the fit by luck, given away by the company that they keep.

A cut on residuals lets them in. They are few, but those at high leverage, on one side or from one
rival model pull together, and can add half to the error of a fit on the clean rows.
"""

import numpy as np
from numpy.typing import NDArray

from truetaste.regression._solvers.description_length import CONVINCING
from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask, RidgeProblem, spread

_BANDS = 8
_ENOUGH_ROWS = 4000


def residual_limits(problem: RidgeProblem, fit: ActiveSetFit, clean: Mask) -> Floats:
    """For each row, the residual from which it is likelier an outlier than one of `clean`."""
    limits = _limits_beside_rival(problem, fit, clean)
    limits = np.minimum(limits, _one_sided_limits(fit, clean))
    limits[_overrun_high_leverage_rows(problem, fit, clean)] = 0.0
    return limits


def _limits_beside_rival(problem: RidgeProblem, fit: ActiveSetFit, clean: Mask) -> Floats:
    """Fit the rejected rows too. If that explains them, a row goes to the likelier model."""
    unlimited = np.full(problem.n_rows, np.inf)
    n_rejected = np.count_nonzero(~clean)
    if n_rejected < 3 * problem.n_coef + 10:
        return unlimited
    sample = problem.on_rows(np.flatnonzero(~clean)[:: max(1, n_rejected // (20 * problem.n_coef))])
    rival = ActiveSetSolver(sample)(sample.all_rows)
    rival_noise = max(spread(rival.residuals), problem.resolution)
    if rival_noise > spread(fit.residuals[~clean]) / 2:
        return unlimited
    misses = problem.fit_at(rival.coef).residuals
    noise = max(float(np.sqrt(np.mean(fit.residuals[clean] ** 2))), problem.resolution)
    log_odds = np.log((problem.n_rows / n_rejected - 1) * rival_noise / noise)
    return noise * np.sqrt(np.maximum(2 * log_odds + (misses / rival_noise) ** 2, 0))


def _one_sided_limits(fit: ActiveSetFit, clean: Mask) -> Floats:
    """Outliers that lie evenly on one side of the cut go on inside it: cut closer on that side.

    Just enough of that side's largest residuals go to cancel their pull on the intercept.
    """
    limits = np.full(len(clean), np.inf)
    cut = np.abs(fit.residuals[clean]).max()
    beyond = fit.residuals[~clean]
    # The emptiest band measures the even floor, and not a bunch that stops short of the cut.
    bands = cut * np.linspace(1, 5, _BANDS + 1)
    above, below = (np.histogram(side * beyond, bands)[0].min() for side in (1, -1))
    if abs(above - below) > 3 * np.sqrt(above + below):
        leaning = np.sign(above - below) * fit.residuals
        pull = abs(above - below) / (bands[1] - bands[0]) * cut**2 / 2
        largest = np.sort(leaning[clean & (leaning > cut / 2)])[::-1]
        limits[leaning > 0] = largest[np.cumsum(largest) <= pull].min(initial=np.inf)
    return limits


def _overrun_high_leverage_rows(problem: RidgeProblem, fit: ActiveSetFit, clean: Mask) -> Mask:
    """The outermost rows, if among them residuals are no denser inside the cut than just beyond."""
    sizes = np.abs(fit.residuals)
    beyond = ~clean & (sizes < 2 * sizes[clean].max())
    usual = (np.count_nonzero(beyond) + 1) / (np.count_nonzero(beyond | clean) + 2)
    near = np.flatnonzero(beyond | clean)
    near = near[:: max(1, len(near) // _ENOUGH_ROWS)]
    distances = _distances(problem, near)
    outermost = np.argsort(-distances)[: len(near) // 4 + 1]
    evidence = np.cumsum(np.log(0.5 / np.where(beyond[near[outermost]], usual, 1 - usual)))
    if evidence.max() < CONVINCING:
        return np.zeros(len(sizes), bool)
    rim = distances[outermost[evidence.argmax()]]
    outskirts = beyond | clean
    outskirts[outskirts] = _distances(problem, np.flatnonzero(outskirts)) > rim
    return outskirts


def _distances(problem: RidgeProblem, rows: NDArray[np.intp]) -> Floats:
    weights = problem.column_scales**-2
    return np.concatenate([np.square(table[:, :-1]) @ weights for _, table in problem.blocks(rows)])
