"""Judging all the rows of a window again, in the light of the later ones."""

from truetaste.compiled import routine, step
from truetaste.regression._solvers.streaming.alternation import settle, start_afresh
from truetaste.regression._solvers.streaming.minimax import fit_worst_case
from truetaste.regression._solvers.streaming.restarts import challenge, open_run, restart
from truetaste.regression._solvers.streaming.state import IRLS, MINIMAX, Config, Hypothesis, Window
from truetaste.regression._solvers.streaming.weights import SHORTEST_RUN, reset_estimates

RESTART_GROWTH = 0.25
RESTART_DOUBT = 0.15
"""Restarts are tried as the window grows, while this share of its rows is in doubt."""


@routine
def review(current: Hypothesis, window: Window, config: Config, rescaled: bool) -> None:
    """Settle the active set, look for a better one on evidence, and solve exactly, in place.

    If the caller has `rescaled` the stream since the last review, it starts from nothing.
    """
    if rescaled:
        reset_estimates(current.estimates[0])
        for row in range(len(current.weights)):
            current.weights[row] = 0.5
    if rescaled or config.method == MINIMAX:
        current.estimates[0].ridge = 0.0
        start_afresh(current, window, config)
    best, score = current, settle(current, window, config)
    length = open_run(current.runs)
    if length >= SHORTEST_RUN:
        best = challenge(current, window, config, window.rows[-1].time - window.rows[-length].time)
    elif config.method != IRLS and _in_doubt(current):
        current.estimates[0].since_restart = 0
        best = restart(current, score, window, config)
    if config.method == MINIMAX:
        fit_worst_case(best, window, config)
    _adopt(current, best)


@step
def _in_doubt(hypothesis: Hypothesis) -> bool:
    """Whether enough scattered rows are rejected to suspect the fit instead."""
    estimates, doubted, in_runs = hypothesis.estimates[0], 0, 0.0
    for row in range(len(hypothesis.runs)):
        doubted += hypothesis.weights[row] < 0.5
        in_runs += hypothesis.runs[row]
    return (
        estimates.since_restart >= RESTART_GROWTH * estimates.held
        and doubted >= max(RESTART_DOUBT * estimates.held, 2.0)
        and in_runs < 2 * SHORTEST_RUN
    )


@step
def _adopt(current: Hypothesis, best: Hypothesis) -> None:
    current.estimates[0] = best.estimates[0]
    coef, covariance = best.fit
    for i in range(len(coef)):
        current.fit.coef[i] = coef[i]
        for j in range(len(coef)):
            current.fit.covariance[i, j] = covariance[i, j]
    for row in range(len(best.runs)):
        current.weights[row], current.runs[row] = best.weights[row], best.runs[row]
        current.precisions[row] = best.precisions[row]
    estimates = current.estimates[0]
    estimates.run, estimates.run_length, estimates.changes = best.runs[-1], open_run(best.runs), 0.0
