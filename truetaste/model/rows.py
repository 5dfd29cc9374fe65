"""Two quick ways to cut up a history."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback


def run_starts(users: NDArray) -> NDArray[np.int64]:
    """Where each run of equal keys starts, and where the last one ends."""
    edges = np.ones(len(users) + 1, bool)
    edges[1:-1] = users[1:] != users[:-1]
    return np.flatnonzero(edges)


def select(rows: Feedback, wanted: NDArray[np.bool_]) -> Feedback:
    """`rows[wanted]`, which is slow for records, and with no copy if that is all of them."""
    return rows if wanted.all() else rows.compress(wanted)
