"""Interest: whether a user would engage with an item, judged from their newest rows."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from truetaste.feedback import RATING
from truetaste.model.content import Description
from truetaste.model.spectral import Matrix, unit_rows

RECENT = 128
"""How many of a user's newest trusted rows their interest rests on."""

RATING_LEVELS = 20
EVENT_LEVELS = 8
"""Codes to one unit of an event's weight."""


def encode(kind: NDArray, value: NDArray, low: float, high: float) -> NDArray[np.int8]:
    """One byte a row, never 0: ratings are negative, from -1 (the lowest), and events positive."""
    rating = -1 - np.rint(np.clip((value - low) / (high - low), 0, 1) * RATING_LEVELS)
    event = 64 + np.rint(np.clip(value * EVENT_LEVELS, -63, 63))
    return np.where(kind == RATING, rating, event).astype(np.int8)


class Interest(NamedTuple):
    sources: Matrix
    targets: Matrix
    popularity: NDArray[np.float32]

    def of_newcomers(self, description: Description) -> tuple[Matrix, Matrix, Matrix]:
        topics = unit_rows(description.topics)
        return topics, topics, np.zeros(len(topics), np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def fold_in(interest: Interest, items: NDArray, codes: NDArray, vector: NDArray) -> None:
    """Add a user's rows to their interest `vector`."""
    weight = 0.2
    for row in range(len(items) - 1, -1, -1):
        if codes[row] != 0 and items[row] < len(interest.sources):
            pull = (-1 - codes[row]) / 10 - 1 if codes[row] < 0 else (codes[row] - 64) / 8
            for axis in range(len(vector)):
                vector[axis] += weight * pull * interest.sources[items[row], axis]
            weight *= 0.9
