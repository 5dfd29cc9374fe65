"""Two quick ways to cut up a history."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback


def select(rows: Feedback, wanted: NDArray[np.bool_]) -> Feedback:
    """`rows[wanted]`, which is slow for records, and with no copy if that is all of them."""
    return rows if wanted.all() else rows.compress(wanted)
