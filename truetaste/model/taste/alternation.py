"""AM-RR on one user's window: weigh the ratings, fit them, and repeat until the set stands."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.model.taste.state import IN_RUN, IRLS, LEAST_SQUARES, Record, Records, Terms
from truetaste.model.taste.weights import (
    RUN_ENDS,
    USUAL_SOURCES,
    count_sources,
    densities,
    follow_run,
    likelihood,
    membership,
    precision,
)
from truetaste.regression.streaming import (
    Fit,
    Floats,
    Problem,
    descend,
    evaluate,
    fitted_variances,
    kernel,
    solve,
)

MOST_ROUNDS = 8
SETTLED = 0.01
"""The set stands once its weights move by less than this on average."""

DESCENT_FROM = 8
"""With this many ratings a dimension, rounds take gradient steps in place of exact solves."""

NOISE_STRENGTH, AMPLITUDE_STRENGTH, BIAS_STRENGTH = 4.0, 6.0, 2.0
"""How many observations the usual value of each variance counts for."""


class Window(NamedTuple):
    """One user's held ratings, oldest first."""

    columns: Floats
    targets: Floats  # the ratings less their items' offsets
    values: Floats
    looseness: Floats  # the noise of each, as a multiple of the user's
    settings: NDArray[np.int64]
    genuine: NDArray[np.bool_]


class Reading(NamedTuple):
    """One reading of a window: a taste, and which ratings are its owner's."""

    tastes: Records  # of one record
    fit: Fit
    weights: Floats
    runs: Floats
    precisions: Floats


@kernel
def settle(reading: Reading, window: Window, terms: Terms) -> float:
    """Alternate from a solved fit. Returns how well each rating is predicted by the others."""
    taste, fit = reading.tastes[0], reading.fit
    width, count = window.columns.shape
    fitted, uncertainties = np.empty(count), np.empty(count)
    exact, score = True, 0.0
    for rounds in range(1, MOST_ROUNDS + 1):
        if exact:
            evaluate(window.columns, fit.coef, fitted)
            fitted_variances(window.columns, fit.covariance, uncertainties)
            for row in range(count):  # as if the row were left out
                uncertainties[row] /= max(1 - reading.precisions[row] * uncertainties[row], 1e-9)
            if terms.method != LEAST_SQUARES:
                _estimate_spread(taste, fit, terms)
        movement, score = _weigh(reading, window, terms.method, fitted, uncertainties)
        last = movement < SETTLED or rounds == MOST_ROUNDS
        exact = last or count < DESCENT_FROM * width
        if exact:
            solve(fit, pose(reading, window, terms))
        else:
            descend(fit, pose(reading, window, terms), fitted)
        if last:
            break
    return score


@kernel
def pose(reading: Reading, window: Window, terms: Terms) -> Problem:
    """The weighted ridge regression that a reading stands for."""
    mean, variance = np.empty(len(terms.prior_mean)), np.empty(len(terms.prior_mean))
    for i in range(len(mean)):
        mean[i], variance[i] = prior_of(reading.tastes[0], terms, i)
    return Problem(window.columns, window.targets, reading.precisions, mean, variance)


@kernel
def prior_of(taste: Record, terms: Terms, i: int) -> tuple[float, float]:
    """The prior mean and variance of one coefficient. The first is the user's bias."""
    if i == 0:
        return terms.prior_mean[0] + taste.base, taste.bias_variance
    return terms.prior_mean[i], terms.prior_variance[i] * taste.unit * taste.amplitude


@kernel
def reset_estimates(taste: Record) -> None:
    taste.noise, taste.bias_variance, taste.amplitude = taste.usual_noise, taste.usual_bias, 1.0
    _copy_counts(USUAL_SOURCES, taste.sources)


@kernel
def _copy_counts(counts: Floats, into: Floats) -> None:
    for setting in range(counts.shape[0]):
        for source in range(counts.shape[1]):
            into[setting, source] = counts[setting, source]


@kernel
def _estimate_spread(taste: Record, fit: Fit, terms: Terms) -> None:
    """Fit the prior's variances to this user, by MacKay's rule."""
    size = determined = AMPLITUDE_STRENGTH
    for i in range(1, len(fit.coef)):
        mean, variance = prior_of(taste, terms, i)
        size += (fit.coef[i] - mean) ** 2 * taste.amplitude / variance
        determined += max(1 - fit.covariance[i, i] / variance, 0.0)
    mean, variance = prior_of(taste, terms, 0)
    taste.amplitude = size / determined
    taste.bias_variance = (BIAS_STRENGTH * taste.usual_bias + (fit.coef[0] - mean) ** 2) / (
        BIAS_STRENGTH + max(1 - fit.covariance[0, 0] / variance, 0.0)
    )


@kernel
def _weigh(
    reading: Reading, window: Window, method: int, fitted: Floats, uncertainties: Floats
) -> tuple[float, float]:
    """Judge each rating by the fit without it, then re-estimate the noise and the sources."""
    taste, count = reading.tastes[0], len(fitted)
    residuals, honest, odds = np.empty(count), np.empty(count), np.empty(count)
    found, score = [], 0.0
    for row in range(count):
        stiffness = 1 + reading.precisions[row] * uncertainties[row]
        residuals[row] = (window.targets[row] - fitted[row]) * stiffness
        variance = taste.noise * window.looseness[row] + uncertainties[row]
        density = densities(
            taste, window.values[row], window.values[row] - residuals[row], variance
        )
        owners, honest[row] = likelihood(taste, window.settings[row], density)
        odds[row] = likelihood(taste, IN_RUN, density)[0] / owners
        if window.genuine[row] or method in (IRLS, LEAST_SQUARES):
            honest[row], odds[row] = 1.0, 0.0
        found.append(density)
        score += np.log(owners)
    score += _find_runs(odds, reading.runs)

    counts = np.empty(USUAL_SOURCES.shape)
    _copy_counts(USUAL_SOURCES, counts)
    movement, squares, freedom = 0.0, NOISE_STRENGTH * taste.usual_noise, NOISE_STRENGTH
    for row in range(count):
        count_sources(counts, taste, window.settings[row], found[row], reading.runs[row])
        noise = taste.noise * window.looseness[row]
        variance = noise + uncertainties[row]
        weight = membership(method, honest[row] * (1 - reading.runs[row]), residuals[row], variance)
        weight = 1.0 if window.genuine[row] else weight
        movement += abs(weight - reading.weights[row])
        reading.weights[row] = weight
        squares += weight * (residuals[row] * noise / variance) ** 2 / window.looseness[row]
        freedom += weight * noise / variance
    _copy_counts(counts, taste.sources)
    if method != LEAST_SQUARES:
        movement += 0.1 * count * abs(np.log(squares / freedom / taste.noise))
        taste.noise = squares / freedom
    for row in range(count):
        noise = taste.noise * window.looseness[row]
        reading.precisions[row] = np.float32(
            precision(reading.weights[row], noise, uncertainties[row])
        )
    return movement / max(count, 1), score


@kernel
def _find_runs(odds: Floats, runs: Floats) -> float:
    """Forward-backward over "owner" and "run". Returns the log likelihood that runs add."""
    run, gain = RUN_ENDS, 0.0
    for row in range(len(odds)):
        before = follow_run(run, 1.0)
        gain += np.log(before * odds[row] + 1 - before)
        run = runs[row] = follow_run(run, odds[row])
    for row in range(len(odds) - 2, -1, -1):
        before, after = follow_run(runs[row], 1.0), runs[row + 1]
        runs[row] *= (1 - RUN_ENDS) * after / before + RUN_ENDS * (1 - after) / (1 - before)
    return gain
