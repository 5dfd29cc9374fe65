"""The records that the kernels share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

WINDOW = 1024
"""A taste rests on at most this many ratings, the newest."""

AMRR, MINIMAX, IRLS, LEAST_SQUARES = range(4)
METHODS = {"amrr": AMRR, "irls": IRLS, "minimax": MINIMAX}

SOURCES = 5
CLEAN, STRAY, MIRRORED, TOP, BOTTOM = range(SOURCES)
"""Where a rating comes from: the owner's taste, or one of four kinds of corruption."""

SETTINGS = 3
UNASKED, SERVED, IN_RUN = range(SETTINGS)
"""The settings in which a rating is given. Each has its own mix of sources."""

Record = Any
"""One element of a structured array. Kernels read its fields as attributes."""

Records = NDArray[np.void]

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

TASTE = np.dtype(
    [
        # The scale as this user sees it, and the prior that follows from it.
        ("low", np.float64),
        ("high", np.float64),
        ("step", np.float64),
        ("bounded", np.bool_),  # no rating can pass its ends
        ("base", np.float64),  # added to the prior mean of the user's bias
        ("unit", np.float64),  # multiplies all the prior's variances
        ("usual_noise", np.float64),
        ("usual_bias", np.float64),
        ("noise_strength", np.float64),
        ("drift", np.float64),  # the noise that a rating gains with each later one, as a share
        ("tail", np.float64),
        ("least_noise", np.float64),  # ratings are judged as if at least this noisy
        # Estimated from the ratings.
        ("noise", np.float64),
        ("bias_variance", np.float64),
        ("amplitude", np.float64),  # multiplies the prior variance of the taste
        ("ridge", np.float64),  # added to its precision by the minimax fit
        ("counts", np.float64, (SETTINGS, SOURCES)),  # of ratings, expected
        ("shares", np.float64, (SETTINGS, SOURCES)),
        ("run", np.float64),  # the chance that the newest rating is part of a run
        ("barred", np.int64),  # this many of the oldest are kept out while a run is fitted
        ("run_length", np.int64),
        # What decides when to review.
        ("held", np.int64),
        ("changes", np.float64),
        ("since_restart", np.int64),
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
    prior_mean: NDArray[np.float64]
    prior_variance: NDArray[np.float64]
    noise: float
    low: float
    high: float
    step: float
    floor: float
    ceiling: float
    has_population: bool
    scale_given: bool
    method: int
