"""AM-RR on one user's window: weigh the ratings, fit them, and repeat until the set stands."""

from typing import NamedTuple

import numpy as np

from truetaste.compiled import kernel, routine, step
from truetaste.model.taste.prior import prior_of
from truetaste.model.taste.state import LEAST_SQUARES, SOURCES, Record, Records, Terms
from truetaste.model.taste.weights import (
    RUN_ENDS,
    assess,
    clear_counts,
    count_sources,
    densities,
    estimate_shares,
    follow_run,
    membership,
    precision,
    run_ahead,
    takes_on_trust,
)
from truetaste.regression._solvers.recursive import (
    Floats,
    Posterior,
    WeightedRows,
    descend,
    evaluate,
    fitted_variances,
    solve,
)

MOST_ROUNDS = 8
SETTLED = 0.02
"""The set stands once its weights move by less than this on average."""

DESCENT_FROM = 4
"""With this many ratings a dimension, rounds take gradient steps in place of exact solves."""

AMPLITUDE_STRENGTH, BIAS_STRENGTH = 30.0, 2.0
"""How many coefficients the usual value of each prior variance counts for."""

CASE = np.dtype(
    [
        ("value", np.float64),
        ("looseness", np.float64),  # its noise, as a multiple of the user's
        ("setting", np.int64),
        ("genuine", np.bool_),
        # Worked out anew in each round, from the fit without this rating.
        ("residual", np.float64),
        ("honest", np.float64),
        ("density", np.float64, (SOURCES,)),
    ],
    align=True,
)


class Window(NamedTuple):
    """One user's held ratings, oldest first."""

    columns: Floats
    targets: Floats
    """The ratings less their items' offsets."""
    cases: Records


class Reading(NamedTuple):
    """One account of a window: a taste, and which of the ratings are its owner's."""

    tastes: Records
    """Holds one record."""
    fit: Posterior
    weights: Floats
    runs: Floats
    precisions: Floats


@routine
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
            if terms.method != LEAST_SQUARES and not terms.has_population:
                _estimate_spread(taste, fit, terms)
        score = _assess_all(reading, window, terms.method, fitted, uncertainties)
        movement = _weigh_all(reading, window.cases, terms.method, uncertainties)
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
def pose(reading: Reading, window: Window, terms: Terms) -> WeightedRows:
    """The weighted ridge regression that a reading stands for."""
    mean, variance = np.empty(len(terms.prior_mean)), np.empty(len(terms.prior_mean))
    for i in range(len(mean)):
        mean[i], variance[i] = prior_of(reading.tastes[0], terms, i)
    return WeightedRows(window.columns, window.targets, reading.precisions, mean, variance)


@routine
def start_afresh(reading: Reading, window: Window, terms: Terms) -> None:
    """Solve for the reading's weights, as a start for `settle`."""
    for row in range(len(window.cases)):
        noise = reading.tastes[0].noise * window.cases[row].looseness
        reading.precisions[row] = precision(reading.weights[row], noise, noise)
    solve(reading.fit, pose(reading, window, terms))


@step
def _estimate_spread(taste: Record, fit: Posterior, terms: Terms) -> None:
    """Fit a guessed prior's variances to this user, by MacKay's rule."""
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


@step
def _assess_all(
    reading: Reading, window: Window, method: int, fitted: Floats, uncertainties: Floats
) -> float:
    """Judge each rating by the fit without it, and find runs by the forward-backward rule."""
    taste, runs = reading.tastes[0], reading.runs
    run, likelihood, score = RUN_ENDS, 1.0, 0.0
    for row in range(len(runs)):
        case, stiffness = window.cases[row], 1 + reading.precisions[row] * uncertainties[row]
        case.residual = (window.targets[row] - fitted[row]) * stiffness
        mean = case.value - case.residual
        density = densities(taste, case.value, mean, case.looseness, uncertainties[row])
        for source in range(SOURCES):
            case.density[source] = density[source]
        believed = takes_on_trust(method, case.genuine)
        owners, case.honest, odds = assess(taste, case.setting, density, believed)
        if row < taste.barred:
            case.honest, odds = 0.0, 1e6
        run, gain = follow_run(run, odds)
        runs[row], likelihood = run, likelihood * owners * gain
        if not 1e-100 < likelihood < 1e100:  # a logarithm a row would be the dearest step
            score, likelihood = score + np.log(likelihood), 1.0
    for row in range(len(runs) - 2, -1, -1):
        before, after = run_ahead(runs[row]), runs[row + 1]
        runs[row] *= (1 - RUN_ENDS) * after / before + RUN_ENDS * (1 - after) / (1 - before)
    return score + np.log(likelihood)


@step
def _weigh_all(reading: Reading, cases: Records, method: int, uncertainties: Floats) -> float:
    """Set the weights, then the sources' shares and the noise. Returns how far all that moved."""
    taste, movement = reading.tastes[0], 0.0
    squares, freedom = taste.noise_strength * taste.usual_noise, taste.noise_strength
    clear_counts(taste)
    for row in range(len(cases)):
        case, run = cases[row], reading.runs[row]
        count_sources(taste, case.setting, case.density, run)
        variance = taste.noise * case.looseness + uncertainties[row]
        surprise = case.residual**2 / variance
        weight = membership(taste, method, case.genuine, case.honest * (1 - run), surprise)
        movement += abs(weight - reading.weights[row]) / len(cases)
        reading.weights[row] = weight
        unexplained = weight * taste.noise * case.looseness / variance
        squares += unexplained * surprise * taste.noise
        freedom += unexplained
    estimate_shares(taste)
    if method != LEAST_SQUARES:
        movement += 0.1 * abs(np.log(squares / freedom / taste.noise))
        taste.noise = squares / freedom
    age = 0.0  # in trusted ratings, so that a hijack cannot age its victim's record
    for row in range(len(cases) - 1, -1, -1):
        noise = taste.noise * cases[row].looseness * (1 + taste.drift * age)
        reading.precisions[row] = precision(reading.weights[row], noise, uncertainties[row])
        age += reading.weights[row]
    return movement
