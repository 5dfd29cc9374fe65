"""The records that the streaming kernels share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import step
from truetaste.regression._solvers.streaming.posterior import Floats, Posterior

AMRR, MINIMAX, IRLS, LEAST_SQUARES = range(4)
METHODS = {"amrr": AMRR, "irls": IRLS, "minimax": MINIMAX}

SOURCES = 5
CLEAN, STRAY, MIRRORED, TOP, BOTTOM = range(SOURCES)
"""Where a response comes from: the true model, or one of four kinds of corruption."""

CHANNELS, IN_RUN = 3, 2
"""A row arrives by channel 0 or 1, or is in a run. Each of these has its own mix of sources."""

Record = Any
"""One element of a structured array. Kernels read its fields as attributes."""

Records = NDArray[np.void]

ESTIMATES = np.dtype(
    [
        # Set by the caller: the scale of the responses, and the prior that follows from it.
        ("low", np.float64),
        ("high", np.float64),
        ("step", np.float64),  # between grades; 0 on a continuous scale
        ("bounded", np.bool_),  # no response can pass the ends
        ("base", np.float64),  # added to the prior mean of the bias
        ("unit", np.float64),  # multiplies the prior variances of the slopes
        ("usual_noise", np.float64),
        ("usual_bias", np.float64),
        ("noise_strength", np.float64),  # how many rows the usual noise counts for
        ("drift", np.float64),  # the noise that a row gains with each later one, as a share
        ("tail", np.float64),  # the share of clean rows with twice the noise
        ("least_noise", np.float64),  # rows are judged as if at least this noisy
        # Estimated from the rows.
        ("noise", np.float64),
        ("bias_variance", np.float64),
        ("amplitude", np.float64),  # multiplies the prior variances of the slopes
        ("ridge", np.float64),  # added to their precision by the minimax fit
        ("counts", np.float64, (CHANNELS, SOURCES)),  # of rows, expected
        ("shares", np.float64, (CHANNELS, SOURCES)),
        ("run", np.float64),  # the chance that the newest row is part of a run
        ("barred", np.int64),  # this many of the oldest are kept out while a run is fitted
        ("run_length", np.int64),
        # What decides when to review.
        ("held", np.int64),  # rows in the window
        ("changes", np.float64),
        ("since_restart", np.int64),
    ],
    align=True,
)
"""All that is known of a stream besides its coefficients. Noise is a variance."""

OBSERVATION = np.dtype(
    [
        ("value", np.float64),  # the response
        ("noise_ratio", np.float64),  # its noise, as a multiple of the stream's
        ("time", np.float64),  # in seconds, or NaN
        ("channel", np.int64),
        ("genuine", np.bool_),  # known to be clean
        # Worked out anew in each round, from the fit without this row.
        ("residual", np.float64),
        ("honest", np.float64),
        ("density", np.float64, (SOURCES,)),
    ],
    align=True,
)


class Config(NamedTuple):
    """What streams may share. The first coefficient is the bias."""

    prior_mean: Floats
    prior_variance: Floats
    prior_is_fitted: bool
    """If it is only a guess, its variances are fitted to each stream."""
    method: int


class Window(NamedTuple):
    """The rows that a fit rests on, oldest first."""

    columns: Floats
    targets: Floats
    """The responses, less any offsets that are known."""
    rows: Records


class Hypothesis(NamedTuple):
    """One explanation of a window: a fit, and which of the rows are clean."""

    estimates: Records
    """Holds one record."""
    fit: Posterior
    weights: Floats
    """Each row's chance of being clean; 0 outside the active set."""
    runs: Floats
    """Each row's chance of being in a run."""
    precisions: Floats
    """What each row counts for in the fit."""


@step
def prior_of(estimates: Record, config: Config, i: int) -> tuple[float, float]:
    """The prior mean and variance of one coefficient."""
    if i == 0:
        return config.prior_mean[0] + estimates.base, estimates.bias_variance
    variance = config.prior_variance[i] * estimates.unit * estimates.amplitude
    shrinkage = 1 + variance * estimates.ridge
    return config.prior_mean[i] / shrinkage, variance / shrinkage
