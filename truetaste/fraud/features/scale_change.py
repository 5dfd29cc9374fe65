"""A change of the site's rating scale, which would otherwise look like an attack on every item."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import run_starts

NARROWER = 0.6
"""A narrower scale ends within this share of the wider one: 5 is 0.44 of the way from 1 to 10."""

STRAYS = 2
"""By judgement. Accounts that may stray above the narrower scale while it holds."""

FEWEST = 20
"""By judgement: the accounts, and the items, that it takes to show a scale."""


def narrower_scale(
    user: NDArray, item: NDArray, time: NDArray, value: NDArray, low: float
) -> tuple[NDArray[np.bool_], float, float] | None:
    """If all the first or all the last ratings keep to a narrower scale: those, and both tops."""
    starts = run_starts(user)[:-1]
    if len(starts) < FEWEST:
        return None
    top = float(np.sort(np.maximum.reduceat(value, starts))[-1 - STRAYS])
    is_high = value > low + NARROWER * (top - low)
    for clock in (time, -time):
        first_high = np.minimum.reduceat(np.where(is_high, clock, np.inf), starts)
        narrow = clock < np.sort(first_high)[STRAYS]
        sides = (column[side] for side in (narrow, ~narrow) for column in (user, item))
        if all(len(np.unique(keys)) >= FEWEST for keys in sides):
            middle, end = np.quantile(value[narrow & ~is_high], [0.5, 0.99], method="lower")
            # People mostly rate in the upper half of a scale, and a wave of one-stars does not.
            if middle >= (low + end) / 2 > low:
                return narrow, float(end), top
    return None
