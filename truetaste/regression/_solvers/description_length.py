"""Which of several fits, each with the rows that it finds clean, the data supports."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, gammaln

from truetaste.regression._solvers.least_squares import ActiveSetSolver
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask

CONVINCING = 8.0
"""A log likelihood ratio that chance does not reach."""

_CORE = 0.8


class _Description(NamedTuple):
    """A fit as a way of stating the response. Lengths are in nats: shorter is likelier."""

    fit: ActiveSetFit
    share: float
    noise: float
    freedom: int
    length: float


def likeliest(
    solver: ActiveSetSolver,
    fits: Sequence[ActiveSetFit],
    shares: Sequence[float],
    outlyingness: list[Floats],
) -> ActiveSetFit:
    """Go from the loosest fit to the tightest, and take each that is tighter beyond chance.

    `shares` says how much of the data each fit keeps.
    A minority of the rows wins only as the core of the best majority, with most rows scattered
    around it. A rival model is no such core, however exactly it fits; nor are tied responses.
    """
    if len(fits) == 1:
        return fits[0]
    orders = [np.argsort(distances) for distances in outlyingness]
    descriptions = [_describe(solver, *pair, orders) for pair in zip(fits, shares, strict=True)]
    best, *others = sorted(descriptions, key=lambda each: (each.share <= 0.5, -each.noise))
    for other in others:
        kept = other.fit.kept
        if other.share > 0.5 and _are_rivals(other, best):
            wins = other.share > best.share
        elif other.share > 0.5:
            wins = other.length < best.length or _is_tighter(other, best, orders)
        else:
            varied = len(np.unique(solver.problem.response[kept])) > kept.sum() / 2
            is_core = varied and best.fit.kept[kept].mean() >= _CORE
            wins = is_core and other.length < best.length - CONVINCING
        if wins:
            best = other
    return best.fit


def _describe(
    solver: ActiveSetSolver, fit: ActiveSetFit, share: float, orders: list[np.ndarray]
) -> _Description:
    """Pay for naming the rejected rows, for their residuals, and for the rest as normal noise.

    The coefficients and the noise level are integrated out. A subset that fits tightly only by
    chance then costs as much to name as it saves.
    """
    problem = solver.problem
    factor = solver.factor(fit.kept)
    informed = factor.pivots > 1e-5
    n_fitted = np.count_nonzero(informed & (problem.ridge == 0))
    freedom = max(int(np.count_nonzero(fit.kept) - n_fitted), 1)
    squares = max(problem.objective(fit, fit.kept), freedom * problem.resolution**2)
    length = freedom / 2 * np.log(np.pi * squares) - gammaln(freedom / 2)
    length += np.log(factor.lower.diagonal()[informed]).sum()
    length += _naming_length(fit.kept, problem.all_rows, orders)
    length += _outliers_length(fit.residuals[~fit.kept], problem.resolution)
    return _Description(fit, share, float(np.sqrt(squares / freedom)), freedom, float(length))


def _are_rivals(tight: _Description, loose: _Description) -> bool:
    """Whether they fit mostly different rows about equally well. Then only numbers can decide."""
    return bool(loose.fit.kept[tight.fit.kept].mean() < 0.5 and loose.noise < 1.5 * tight.noise)


def _is_tighter(tight: _Description, loose: _Description, orders: list[np.ndarray]) -> bool:
    """Whether the rows of `tight` alone fit better than a choice among those of `loose` could.

    Unlike the whole length, this ignores the size of the outliers, which an adversary can raise
    until the fit that passes through them looks cheaper.
    """
    kept, among = tight.fit.kept, loose.fit.kept
    naming = _naming_length(kept, among, orders) + _naming_length(kept, ~among, orders)
    fitted_share = 1 - tight.freedom / np.count_nonzero(kept)  # it makes chance fits tighter
    return bool(tight.freedom * (np.log(loose.noise / tight.noise) - fitted_share**2) > naming)


def _naming_length(kept: Mask, among: Mask, orders: list[np.ndarray]) -> float:
    """The cost of saying which rows are kept. It is less if the others lie far out in X."""
    n_rows, n_kept = np.count_nonzero(among), np.count_nonzero(kept & among)
    length = _coin_length(n_kept, n_rows)
    inner = np.arange(1, n_rows)
    for order in orders if n_rows > 1 else ():
        kept_inside = np.cumsum(kept[order[among[order]]])[:-1]
        split = _coin_length(kept_inside, inner)
        split += _coin_length(n_kept - kept_inside, n_rows - inner)
        length = min(length, split.min() + np.log(n_rows) / 2)
    return float(length)


def _outliers_length(residuals: Floats, resolution: float) -> float:
    """Each as a sign and a log-normal size, which suits both a bunch and a wide scatter."""
    count = len(residuals)
    if not count:
        return 0.0
    logs = np.log(np.abs(residuals) + resolution)
    sizes = logs.sum() + count / 2 * np.log(2 * np.pi * np.e * (logs.var() + 1 / count))
    return float(sizes + np.log(count) + 1 + _coin_length(np.count_nonzero(residuals > 0), count))


def _coin_length(
    heads: np.ndarray | np.integer | int, tosses: np.ndarray | np.integer | int
) -> Floats:
    return -betaln(heads + 1, tosses - heads + 1)
