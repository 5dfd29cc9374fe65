"""The loop behind every batch method: fit, then weigh the rows, until the weights stand."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Model = TypeVar("Model")

Weights = NDArray[Any]
"""One number a row (or cell): a boolean active set, or soft weights."""


class AlternationResult(NamedTuple, Generic[Model]):
    """The last model, and the weights that it gives the rows."""

    model: Model
    weights: Weights
    rounds: int
    converged: bool


def alternate(
    fit: Callable[[Weights, Model], Model],
    weigh: Callable[[Model], Weights],
    weights: Weights,
    model: Model,
    *,
    max_rounds: int = 100,
    tolerance: float = 0.0,
    settled: Callable[[Model], bool] = lambda model: True,
) -> AlternationResult[Model]:
    """Repeat `model = fit(weights, model)` and `weights = weigh(model)`.

    The loop has converged once the weights move by at most `tolerance` on average and
    `settled(model)` holds. A fit that only takes a step, or a weighting that is sharpened in
    stages, uses `settled` to ask for more rounds. `weigh` must return a new array.

    A trimmed mean, which drops the value farthest from it:

    >>> values = np.array([1.0, 2.0, 3.0, 90.0])
    >>> mean = lambda kept, _: values[kept].mean()
    >>> nearest = lambda centre: abs(values - centre) < abs(values - centre).max()
    >>> float(alternate(mean, nearest, np.ones(4, bool), 0.0).model)
    2.0
    """
    for rounds in range(1, max_rounds + 1):
        model = fit(weights, model)
        previous, weights = weights, weigh(model)
        if _movement(previous, weights) <= tolerance * weights.size and settled(model):
            return AlternationResult(model, weights, rounds, converged=True)
    return AlternationResult(model, weights, max_rounds, converged=False)


def _movement(before: Weights, after: Weights) -> float:
    if before.dtype == after.dtype == np.bool_:
        return float(np.count_nonzero(before != after))
    return float(np.abs(after - before).sum())
