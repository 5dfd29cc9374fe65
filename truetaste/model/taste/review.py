"""Judging all of a user's held ratings again, in the light of the later ones."""

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, routine, step
from truetaste.feedback import UNTIMED, Reason
from truetaste.fraud.decision.rulings import GENUINE
from truetaste.model.taste.alternation import CASE, Reading, Window, settle, start_afresh
from truetaste.model.taste.minimax import fit_worst_case
from truetaste.model.taste.prior import choose_prior, reset_estimates
from truetaste.model.taste.restarts import challenge, open_run, restart
from truetaste.model.taste.state import IRLS, MINIMAX, Terms, UserStates
from truetaste.model.taste.weights import SHORTEST_RUN, label_of
from truetaste.regression._solvers.recursive import Posterior

Places = NDArray[np.int64]

RESTART_GROWTH = 0.25
RESTART_DOUBT = 0.15
"""Restarts are tried as the window grows, while this share of its ratings is in doubt."""


@routine
def review(states: UserStates, slot: int, terms: Terms) -> None:
    """Settle the active set, look for a better one on evidence, and solve exactly."""
    places, window, reading = gather(states, slot, terms)
    _revise_prior(reading, window, terms)
    score = settle(reading, window, terms)
    length = open_run(reading.runs)
    if length >= SHORTEST_RUN:
        began, latest = states.rows[places[-length]].time, states.rows[places[-1]].time
        reading = challenge(reading, window, terms, 0.0 if began == UNTIMED else latest - began)
    elif terms.method != IRLS and _in_doubt(reading):
        reading.tastes[0].since_restart = 0
        reading = restart(reading, score, window, terms)
    if terms.method == MINIMAX:
        fit_worst_case(reading, window, terms)
    _keep(reading, states, slot, places)


@kernel
def gather(states: UserStates, slot: int, terms: Terms) -> tuple[Places, Window, Reading]:
    """A user's held rows: their places in the states, their window, and its current reading."""
    count, width = states.tastes[slot].held, terms.vectors.shape[1]
    places = np.empty(count, np.int64)
    window = Window(np.empty((width, count)), np.empty(count), np.empty(count, CASE))
    fit, tastes = (
        Posterior(states.coefs[slot], states.covariances[slot]),
        states.tastes[slot : slot + 1],
    )
    reading = Reading(tastes, fit, np.empty(count), np.empty(count), np.empty(count))
    account, at = states.accounts[slot], 0
    for place in range(account.start + account.oldest, account.start + account.count):
        row, item = states.rows[place], states.items[place]
        if row.held:
            places[at], case = place, window.cases[at]
            for i in range(width):
                window.columns[i, at] = terms.vectors[item, i]
            window.targets[at] = row.value - terms.offsets[item]
            case.value, case.looseness = row.value, 1 + terms.variances[item] / terms.noise
            case.setting, case.genuine = row.served, row.ruling == GENUINE
            reading.weights[at], reading.precisions[at] = row.weight, row.precision
            at += 1
    return places, window, reading


@routine
def _revise_prior(reading: Reading, window: Window, terms: Terms) -> None:
    """Start again if the ratings turn out to be on another scale than was guessed."""
    taste = reading.tastes[0]
    usual_noise, base = taste.usual_noise, taste.base
    choose_prior(taste, terms, window.cases["value"])
    moved = (taste.base - base) ** 2 > 0.01 * usual_noise
    if moved or not 0.5 < taste.usual_noise / usual_noise < 2:
        reset_estimates(taste)
        for row in range(len(reading.weights)):
            reading.weights[row] = 0.5
    elif terms.method != MINIMAX:
        return
    taste.ridge = 0.0
    start_afresh(reading, window, terms)


@step
def _in_doubt(reading: Reading) -> bool:
    """Whether enough scattered ratings are rejected to suspect the taste instead."""
    taste, doubted, in_runs = reading.tastes[0], 0, 0.0
    for row in range(len(reading.runs)):
        doubted += reading.weights[row] < 0.5
        in_runs += reading.runs[row]
    return (
        taste.since_restart >= RESTART_GROWTH * taste.held
        and doubted >= max(RESTART_DOUBT * taste.held, 2.0)
        and in_runs < 2 * SHORTEST_RUN
    )


@step
def _keep(reading: Reading, states: UserStates, slot: int, places: Places) -> None:
    states.tastes[slot] = reading.tastes[0]
    coef, covariance = reading.fit
    for i in range(len(coef)):
        states.coefs[slot, i] = coef[i]
        for j in range(len(coef)):
            states.covariances[slot, i, j] = covariance[i, j]
    account, taste = states.accounts[slot], states.tastes[slot]
    # A run that opens the window came before the present taste, unless the window slid up to it.
    outgrown = account.oldest == 0 or states.rows[places[0]].label != Reason.HIJACK
    run_start = run_end = 0
    for at in range(len(places)):
        if at >= run_end:
            run_start = run_end = at
            while run_end < len(places) and reading.runs[run_end] > 0.5:
                run_end += 1
        row = states.rows[places[at]]
        row.weight, row.precision = reading.weights[at], reading.precisions[at]
        row.label = label_of(reading.weights[at], run_end - run_start)
        if outgrown and run_start == 0 and row.label == Reason.HIJACK:
            row.label = Reason.OUTGROWN
    taste.run, taste.run_length = reading.runs[-1], run_end - run_start
    taste.changes = 0.0
    account.unreported = min(account.unreported, account.oldest)
