"""A row enters or leaves by a rank-one update, and now and then a review falls due."""

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import step
from truetaste.regression._solvers.streaming.posterior import (
    Floats,
    Posterior,
    predict,
    reweigh_row,
)
from truetaste.regression._solvers.streaming.state import Config, Record, prior_of
from truetaste.regression._solvers.streaming.weights import (
    RUN_ENDS,
    SHORTEST_RUN,
    assess,
    count_sources,
    densities,
    estimate_shares,
    follow_run,
    membership,
    precision,
    reset_estimates,
    takes_on_trust,
)

REVIEW_GROWTH = 0.25
"""A window is reviewed once this share of it has changed, so a row's average cost is constant."""

FITTED_SLACK = 4
"""Under a fitted prior, first judgements are better and can stand for this many more changes."""

SURPRISE = 4.0
"""A rejected row counts as this many more changes."""

RUN_GROWTH = 0.03
"""An open run is reviewed each time it has grown by this share."""


@step
def begin(estimates: Record, fit: Posterior, config: Config) -> None:
    """Start a stream with no rows, at its prior."""
    estimates.held = estimates.since_restart = estimates.run_length = 0
    estimates.changes, estimates.run = 0.0, RUN_ENDS
    reset_estimates(estimates)
    for i in range(len(fit.coef)):
        for j in range(len(fit.coef)):
            fit.covariance[i, j] = 0.0
        fit.coef[i], fit.covariance[i, i] = prior_of(estimates, config, i)


@step
def admit(
    estimates: Record,
    fit: Posterior,
    method: int,
    vector: NDArray[np.floating],
    value: float,
    offset: float,
    noise_ratio: float,
    channel: int,
    genuine: bool,
    gain: Floats,
) -> tuple[float, float]:
    """Weigh a new row by the fit so far, and learn it. Returns its weight and its precision.

    The row says `value = offset + <coef, vector> + noise`. `gain` is scratch space.
    """
    estimates.held += 1
    fitted, uncertainty = predict(fit, vector, gain)
    mean, noise = offset + fitted, estimates.noise * noise_ratio
    density = densities(estimates, value, mean, noise_ratio, uncertainty)
    _, honest, odds = assess(estimates, channel, density, takes_on_trust(method, genuine))
    estimates.run, _ = follow_run(estimates.run, odds)
    surprise = (value - mean) ** 2 / (noise + uncertainty)
    weight = membership(estimates, method, genuine, honest * (1 - estimates.run), surprise)
    row_precision = precision(weight, noise, uncertainty)
    if row_precision > 0:
        reweigh_row(fit, gain, value - offset, fitted, uncertainty, row_precision)
    count_sources(estimates, channel, density, estimates.run)
    estimate_shares(estimates)
    estimates.since_restart += 1
    estimates.run_length = estimates.run_length + 1 if estimates.run > 0.5 else 0
    estimates.changes += 1 if estimates.run_length else 1 + SURPRISE * (1 - honest) ** 2
    return weight, row_precision


@step
def withdraw(
    estimates: Record,
    fit: Posterior,
    vector: NDArray[np.floating],
    target: float,
    row_precision: float,
    gain: Floats,
) -> bool:
    """Take a row out of the fit. False if that is too near singular: the caller must refit."""
    estimates.held -= 1
    fitted, uncertainty = predict(fit, vector, gain)
    if not row_precision * uncertainty < 0.999:
        return False
    reweigh_row(fit, gain, target, fitted, uncertainty, -row_precision)
    return True


@step
def review_is_due(estimates: Record, config: Config) -> bool:
    if estimates.run_length >= SHORTEST_RUN:
        return estimates.changes >= RUN_GROWTH * estimates.run_length
    slack = FITTED_SLACK * config.prior_is_fitted
    return estimates.changes >= REVIEW_GROWTH * estimates.held + slack
