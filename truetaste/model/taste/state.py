"""Users' histories and tastes, as the records that the learner's kernels share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.regression._solvers.streaming.state import Config, Records

WINDOW = 1024
"""A taste rests on at most this many ratings, the newest."""

ROW = np.dtype(
    [
        ("time", np.float64),
        ("value", np.float64),
        ("revision", np.int64),
        ("precision", np.float64),  # what it counts for in the fit; 0 outside the active set
        ("weight", np.float32),  # the chance that it is the owner's honest opinion
        ("kind", np.int16),
        ("served", np.bool_),
        ("ruling", np.int8),  # the fraud scan's
        ("label", np.uint8),
        ("reported", np.uint8),  # the label that the store has
        ("code", np.int8),  # what it tells of interest
        ("held", np.bool_),  # a rating in the window that no ruling or fence shuts out
    ],
    align=True,
)

ACCOUNT = np.dtype(
    [
        ("user", np.int64),
        ("start", np.int64),  # of the user's stretch of `UserStates.rows`, in history order
        ("count", np.int64),
        ("capacity", np.int64),
        ("incoming", np.int64),
        ("wanted", np.int64),  # the capacity that the incoming rows call for
        ("oldest", np.int64),  # no row before this one is held
        ("unreported", np.int64),  # no row before this one has a new label
        ("stale", np.bool_),  # the history has to be replayed
    ],
    align=True,
)


class UserStates(NamedTuple):
    """Many users' state: the first four arrays by slot, the last two by row."""

    accounts: Records
    tastes: Records
    coefs: NDArray[np.float64]
    covariances: NDArray[np.float64]
    items: NDArray[np.int32]
    rows: Records


class Terms(NamedTuple):
    """What the kernels need of a model."""

    vectors: NDArray[np.float32]
    offsets: NDArray[np.float32]
    variances: NDArray[np.float32]
    regression: Config
    noise: float
    low: float
    high: float
    step: float
    floor: float
    ceiling: float
    scale_given: bool
