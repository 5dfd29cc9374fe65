"""The choose step: which rows to keep, given their residuals."""

from collections import Counter
from collections.abc import Callable
from typing import Generic

import numpy as np
from scipy.special import ndtri

from truetaste.regression._solvers.alternation import Model
from truetaste.regression._solvers.problem import Floats, Mask

FALSE_REJECTIONS = 0.02
"""Under normal noise, the expected share of the rejected rows that are in fact clean."""

_FIRST_SUSPECTS = 2000
_MOST_VISITS = 3


def smallest(losses: Floats, count: int) -> Mask:
    """Mark the `count` smallest along the last axis."""
    kept = np.zeros(losses.shape, bool)
    np.put_along_axis(kept, np.argpartition(losses, count - 1)[..., :count], True, axis=-1)
    return kept


def clean_rows(
    residuals: Floats, n_fitted: float, resolution: float, at_least: int | None = None
) -> Mask:
    """Admit rows from the smallest residual up, until one is too large for the noise so far.

    Too large is a t test against the rows already admitted, at Benjamini and Hochberg's level
    for the number still outside: clean data keeps every row, and the cut tightens to about three
    standard deviations as outliers grow common. The first `at_least` rows (by default a
    majority) are admitted untested. `n_fitted` is the degrees of freedom that the fit used.
    """
    n_rows = len(residuals)
    sizes = np.abs(residuals)
    ordered = np.sort(sizes)
    if at_least is None:
        at_least = majority(n_rows, n_fitted)
    admitted = np.arange(max(at_least, int(n_fitted) + 2), n_rows)
    variance = np.cumsum(ordered**2)[admitted - 1] / admitted
    squared_t = ordered[admitted] ** 2 / np.maximum(variance, resolution**2)
    # Only a row beyond the lowest cut can stop the run, and the first few of them usually do.
    suspects = np.flatnonzero(squared_t > ndtri(FALSE_REJECTIONS / 2) ** 2)
    for some in (suspects[:_FIRST_SUSPECTS], suspects[_FIRST_SUSPECTS:]):
        normal_cut = ndtri(FALSE_REJECTIONS / 2 * (n_rows - admitted[some]) / n_rows)
        freedom = admitted[some] - n_fitted
        # Student's quantile from the normal one (Wallace 1959); the exact one is much slower.
        stops = some[squared_t[some] > freedom * np.expm1(normal_cut**2 / (freedom - 0.5))]
        if stops.size:
            return sizes < ordered[admitted[stops[0]]]
    return np.ones(n_rows, bool)


def majority(n_rows: int, n_fitted: float) -> int:
    """The number of rows to keep for the highest breakdown point."""
    return min(n_rows, int(n_rows + n_fitted + 1) // 2)


class WithoutCycles(Generic[Model]):
    """A choice of rows that stands still rather than keep going back to a set that it left.

    Rows on the edge of a cut, or tied at rounding error, would go in and out for ever.
    """

    def __init__(self, choose: Callable[[Model], Mask]) -> None:
        self._choose = choose
        self._visits: Counter[int] = Counter()
        self._current = np.zeros(0, bool)

    def __call__(self, model: Model) -> Mask:
        kept = self._choose(model)
        if not np.array_equal(kept, self._current):
            key = hash(np.packbits(kept).tobytes())
            self._visits[key] += 1
            if self._visits[key] <= _MOST_VISITS:
                self._current = kept
        return self._current.copy()
