"""A start for AM-RR: soft weights, sharpened step by step under a learnt ridge prior.

Hard choices made under a poor fit lock in. Here each row is clean with a probability, judged
by what the *other* rows predict for it (expectation propagation, Minka 2001), while the assumed
noise falls from the spread of the response toward zero.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.least_squares import Cholesky
from truetaste.regression._solvers.problem import Floats, Mask, RidgeProblem, spread

_COOLING = 0.65
_DAMPING = 0.7
_MAX_ROUNDS = 36
_FEWEST_CLEAN = 0.25  # colder than this, the assumed noise is below the real noise


class _Approximation(NamedTuple):
    sites: Floats  # each row's say in the fit: its precision, and precision times target
    errors: Floats  # of each row's prediction from the other rows
    uncertainties: Floats  # the variance of that prediction
    clean: Floats  # the probability that the row is clean
    noise: float  # variance
    prior: float  # variance of a standardised coefficient
    outlier_size: float


def anneal(problem: RidgeProblem, log_odds: Floats) -> Mask:
    """The rows that end up likely clean, given each one's prior `log_odds` of being so."""
    standardised, response = problem.design / problem.column_scales, problem.response
    n_rows, n_coef = standardised.shape
    coldest = (1e3 * problem.resolution) ** 2

    def fit(sites: Floats, state: _Approximation) -> _Approximation:
        precisions, moments = sites
        weighted = standardised * np.sqrt(precisions)[:, None]
        whitener = Cholesky(weighted.T @ weighted, np.full(n_coef, 1 / state.prior)).whitener()
        white = standardised @ whitener
        white_coef = moments @ white
        variances = np.einsum("ij,ij->i", white, white)
        without_own = np.maximum(1 - precisions * variances, 1e-9)
        errors = response - (white @ white_coef - variances * moments) / without_own
        uncertainties = variances / without_own + 1e-12 * state.noise

        total = uncertainties + state.noise
        log_normal = -0.5 * (errors**2 / total + np.log(2 * np.pi * total))
        log_cauchy = -np.log(np.pi * (state.outlier_size + errors**2 / state.outlier_size))
        clean = expit(log_odds + log_normal - log_cauchy)

        share = state.noise / total
        seen_noise = clean @ ((share * errors) ** 2 + share * uncertainties) / (clean.sum() + 1e-9)
        noise = max(_COOLING * min(state.noise, seen_noise), coldest)
        prior = (np.sum((whitener @ white_coef) ** 2) + np.sum(whitener**2)) / n_coef
        log_size = np.average(np.log(np.abs(errors) + problem.resolution), weights=1.001 - clean)
        outlier_size = max(np.exp(log_size), 2 * np.sqrt(np.median(total)))
        return _Approximation(sites, errors, uncertainties, clean, noise, prior, outlier_size)

    def weigh(state: _Approximation) -> Floats:
        """The Gaussian that moves each prediction as much as its row, clean or not, would."""
        sites, errors, uncertainties, clean = state[:4]
        gain = uncertainties / (uncertainties + state.noise)
        shift = clean * gain * errors
        variance = uncertainties * (1 - clean * gain) + clean * (1 - clean) * (gain * errors) ** 2
        precisions = np.maximum(
            1 / np.maximum(variance, 1e-12 * uncertainties) - 1 / uncertainties, 0
        )
        moments = precisions * (response - errors + shift) + shift / uncertainties
        return sites + _DAMPING * (np.array([precisions, moments]) - sites)

    def is_cold(state: _Approximation) -> bool:
        return state.noise <= coldest or state.clean.sum() < _FEWEST_CLEAN * eligible

    width = max(spread(response), problem.resolution)
    odds = expit(log_odds)
    eligible = 2 * odds.sum()
    precisions = odds / (width**2 + response**2)
    sites = np.array([precisions, precisions * response])
    start = _Approximation(
        sites, response, np.zeros(n_rows), odds, width**2, width**2 / n_coef, 2 * width
    )
    last = alternate(
        fit, weigh, sites, start, max_rounds=_MAX_ROUNDS, tolerance=np.inf, settled=is_cold
    ).model
    return last.clean > 0.5
