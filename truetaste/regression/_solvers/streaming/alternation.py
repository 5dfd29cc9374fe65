"""AM-RR on a window: weigh the rows, fit them, and repeat until the set stands."""

import numpy as np

from truetaste.compiled import kernel, routine, step
from truetaste.regression._solvers.formulas import descend
from truetaste.regression._solvers.streaming.posterior import (
    Floats,
    Posterior,
    WeightedRows,
    evaluate,
    fitted_variances,
    solve,
)
from truetaste.regression._solvers.streaming.state import (
    LEAST_SQUARES,
    SOURCES,
    Config,
    Hypothesis,
    Record,
    Records,
    Window,
    prior_of,
)
from truetaste.regression._solvers.streaming.weights import (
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

MOST_ROUNDS = 8
SETTLED = 0.02
"""The set stands once its weights move by less than this on average."""

DESCENT_FROM = 4
"""With this many rows a dimension, rounds take gradient steps in place of exact solves."""

AMPLITUDE_STRENGTH, BIAS_STRENGTH = 30.0, 2.0
"""How many coefficients the usual value of each prior variance counts for."""

routine(descend)  # so that kernels can call it


@routine
def settle(hypothesis: Hypothesis, window: Window, config: Config) -> float:
    """Alternate from a solved fit. Returns how well each row is predicted by the others."""
    estimates, fit = hypothesis.estimates[0], hypothesis.fit
    width, count = window.columns.shape
    fitted, uncertainties = np.empty(count), np.empty(count)
    exact, score = True, 0.0
    for rounds in range(1, MOST_ROUNDS + 1):
        if exact:
            evaluate(window.columns, fit.coef, fitted)
            fitted_variances(window.columns, fit.covariance, uncertainties)
            for row in range(count):  # as if the row were left out
                uncertainties[row] /= max(1 - hypothesis.precisions[row] * uncertainties[row], 1e-9)
            if config.method != LEAST_SQUARES and not config.prior_is_fitted:
                _estimate_spread(estimates, fit, config)
        score = _assess_all(hypothesis, window, config.method, fitted, uncertainties)
        movement = _weigh_all(hypothesis, window.rows, config.method, uncertainties)
        last = movement < SETTLED or rounds == MOST_ROUNDS
        exact = last or count < DESCENT_FROM * width
        if exact:
            solve(fit, weighted_rows(hypothesis, window, config))
        else:
            _take_step(fit, weighted_rows(hypothesis, window, config), fitted)
        if last:
            break
    return score


@kernel
def weighted_rows(hypothesis: Hypothesis, window: Window, config: Config) -> WeightedRows:
    """The weighted ridge regression that a hypothesis stands for."""
    mean, variance = np.empty(len(config.prior_mean)), np.empty(len(config.prior_mean))
    for i in range(len(mean)):
        mean[i], variance[i] = prior_of(hypothesis.estimates[0], config, i)
    return WeightedRows(window.columns, window.targets, hypothesis.precisions, mean, variance)


@routine
def start_afresh(hypothesis: Hypothesis, window: Window, config: Config) -> None:
    """Solve for the hypothesis's weights, as a start for `settle`."""
    for row in range(len(window.rows)):
        noise = hypothesis.estimates[0].noise * window.rows[row].noise_ratio
        hypothesis.precisions[row] = precision(hypothesis.weights[row], noise, noise)
    solve(hypothesis.fit, weighted_rows(hypothesis, window, config))


@routine
def _take_step(fit: Posterior, rows: WeightedRows, fitted: Floats) -> None:
    """One gradient step, preconditioned by the covariance of an earlier active set."""
    columns, targets, precisions, mean, variance = rows
    coef, residuals = descend(
        columns.T,
        precisions,
        1 / variance,
        mean,
        fit.covariance,
        fit.coef,
        targets - fitted,
        1,
        0.0,
    )
    for i in range(len(coef)):
        fit.coef[i] = coef[i]
    for row in range(len(fitted)):
        fitted[row] = targets[row] - residuals[row]


@step
def _estimate_spread(estimates: Record, fit: Posterior, config: Config) -> None:
    """Fit a guessed prior's variances to this stream, by MacKay's rule."""
    size = determined = AMPLITUDE_STRENGTH
    for i in range(1, len(fit.coef)):
        mean, variance = prior_of(estimates, config, i)
        size += (fit.coef[i] - mean) ** 2 * estimates.amplitude / variance
        determined += max(1 - fit.covariance[i, i] / variance, 0.0)
    mean, variance = prior_of(estimates, config, 0)
    estimates.amplitude = size / determined
    estimates.bias_variance = (BIAS_STRENGTH * estimates.usual_bias + (fit.coef[0] - mean) ** 2) / (
        BIAS_STRENGTH + max(1 - fit.covariance[0, 0] / variance, 0.0)
    )


@step
def _assess_all(
    hypothesis: Hypothesis, window: Window, method: int, fitted: Floats, uncertainties: Floats
) -> float:
    """Judge each row by the fit without it, and find runs by the forward-backward rule."""
    estimates, runs = hypothesis.estimates[0], hypothesis.runs
    run, likelihood, score = RUN_ENDS, 1.0, 0.0
    for row in range(len(runs)):
        observed, stiffness = window.rows[row], 1 + hypothesis.precisions[row] * uncertainties[row]
        observed.residual = (window.targets[row] - fitted[row]) * stiffness
        mean = observed.value - observed.residual
        density = densities(
            estimates, observed.value, mean, observed.noise_ratio, uncertainties[row]
        )
        for source in range(SOURCES):
            observed.density[source] = density[source]
        believed = takes_on_trust(method, observed.genuine)
        marginal, observed.honest, odds = assess(estimates, observed.channel, density, believed)
        if row < estimates.barred:
            observed.honest, odds = 0.0, 1e6
        run, gain = follow_run(run, odds)
        runs[row], likelihood = run, likelihood * marginal * gain
        if not 1e-100 < likelihood < 1e100:  # a logarithm a row would be the dearest step
            score, likelihood = score + np.log(likelihood), 1.0
    for row in range(len(runs) - 2, -1, -1):
        before, after = run_ahead(runs[row]), runs[row + 1]
        runs[row] *= (1 - RUN_ENDS) * after / before + RUN_ENDS * (1 - after) / (1 - before)
    return score + np.log(likelihood)


@step
def _weigh_all(hypothesis: Hypothesis, rows: Records, method: int, uncertainties: Floats) -> float:
    """Set the weights, then the sources' shares and the noise. Returns how far all that moved."""
    estimates, movement = hypothesis.estimates[0], 0.0
    squares, freedom = estimates.noise_strength * estimates.usual_noise, estimates.noise_strength
    clear_counts(estimates)
    for row in range(len(rows)):
        observed, run = rows[row], hypothesis.runs[row]
        count_sources(estimates, observed.channel, observed.density, run)
        variance = estimates.noise * observed.noise_ratio + uncertainties[row]
        surprise = observed.residual**2 / variance
        weight = membership(
            estimates, method, observed.genuine, observed.honest * (1 - run), surprise
        )
        movement += abs(weight - hypothesis.weights[row]) / len(rows)
        hypothesis.weights[row] = weight
        unexplained = weight * estimates.noise * observed.noise_ratio / variance
        squares += unexplained * surprise * estimates.noise
        freedom += unexplained
    estimate_shares(estimates)
    if method != LEAST_SQUARES:
        movement += 0.1 * abs(np.log(squares / freedom / estimates.noise))
        estimates.noise = squares / freedom
    age = 0.0  # in trusted rows, so that a run cannot age the rows before it
    for row in range(len(rows) - 1, -1, -1):
        noise = estimates.noise * rows[row].noise_ratio * (1 + estimates.drift * age)
        hypothesis.precisions[row] = precision(hypothesis.weights[row], noise, uncertainties[row])
        age += hypothesis.weights[row]
    return movement
