"""Judging all of a user's held ratings again, in the light of the later ones."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED, Reason
from truetaste.fraud.standing import GENUINE
from truetaste.model.taste.alternation import Reading, Window, pose, reset_estimates, settle
from truetaste.model.taste.prior import choose_prior
from truetaste.model.taste.restarts import SHORTEST_RUN, challenge, open_run, restart
from truetaste.model.taste.state import AMRR, MINIMAX, Ledger, Record, Terms
from truetaste.model.taste.weights import label_of
from truetaste.regression.streaming import Fit, kernel, solve

RESTART_GROWTH = 0.25
RESTART_DOUBT = 0.15
"""Restarts are tried as the window grows, if this share of its weight is missing."""


@kernel
def review(ledger: Ledger, slot: int, terms: Terms) -> None:
    """Settle the active set, look for a better one on evidence, and solve exactly."""
    account, taste = ledger.accounts[slot], ledger.tastes[slot]
    places, window, reading = gather(ledger, slot, terms)
    usual_noise, base = taste.usual_noise, taste.base
    choose_prior(taste, terms, window.values)
    if abs(taste.usual_noise / usual_noise - 1) > 0.5 or abs(taste.base - base) > 0:
        reset_estimates(taste)
        for row in range(len(places)):
            reading.precisions[row] = 0.5 / (taste.noise * window.looseness[row])
        solve(reading.fit, pose(reading, window, terms))
    score = settle(reading, window, terms)

    best, length = reading, open_run(reading.runs)
    if length >= SHORTEST_RUN:
        began, latest = ledger.rows[places[-length]].time, ledger.rows[places[-1]].time
        best = challenge(reading, window, terms, 0.0 if began == UNTIMED else latest - began)
    elif terms.method in (AMRR, MINIMAX) and _in_doubt(reading, taste):
        best = restart(reading, score, window, terms)
        taste.since_restart = best.tastes[0].since_restart = 0
    _keep(best, ledger, slot, places)
    account.unreported = min(account.unreported, account.oldest)


@kernel
def _in_doubt(reading: Reading, taste: Record) -> bool:
    """Whether enough scattered ratings are rejected to suspect the taste instead."""
    missing = in_runs = 0.0
    for row in range(len(reading.runs)):
        missing += 1 - reading.weights[row]
        in_runs += reading.runs[row]
    return (
        taste.since_restart >= RESTART_GROWTH * taste.held
        and missing >= max(RESTART_DOUBT * taste.held, 1.0)
        and in_runs < 2 * SHORTEST_RUN
    )


@kernel
def gather(ledger: Ledger, slot: int, terms: Terms) -> tuple[NDArray[np.int64], Window, Reading]:
    account, count = ledger.accounts[slot], ledger.tastes[slot].held
    places = np.empty(count, np.int64)
    window = Window(
        np.empty((terms.vectors.shape[1], count)),
        np.empty(count),
        np.empty(count),
        np.empty(count),
        np.empty(count, np.int64),
        np.empty(count, np.bool_),
    )
    fit = Fit(ledger.coefs[slot], ledger.covariances[slot])
    tastes = ledger.tastes[slot : slot + 1]
    reading = Reading(tastes, fit, np.empty(count), np.empty(count), np.empty(count))
    at = 0
    for place in range(account.start + account.oldest, account.start + account.count):
        row, item = ledger.rows[place], ledger.items[place]
        if row.held:
            places[at] = place
            for i in range(terms.vectors.shape[1]):
                window.columns[i, at] = terms.vectors[item, i]
            window.targets[at], window.values[at] = row.value - terms.offsets[item], row.value
            window.looseness[at] = 1 + terms.variances[item] / terms.noise
            window.settings[at], window.genuine[at] = row.served, row.ruling == GENUINE
            reading.weights[at], reading.precisions[at] = row.weight, row.precision
            at += 1
    return places, window, reading


@kernel
def _keep(reading: Reading, ledger: Ledger, slot: int, places: NDArray[np.int64]) -> None:
    ledger.tastes[slot] = reading.tastes[0]
    coef, covariance = reading.fit
    for i in range(len(coef)):
        ledger.coefs[slot, i] = coef[i]
        for j in range(len(coef)):
            ledger.covariances[slot, i, j] = covariance[i, j]
    taste, before_owner = ledger.tastes[slot], True
    for at, place in enumerate(places):
        row, run = ledger.rows[place], reading.runs[at]
        row.weight, row.precision = reading.weights[at], reading.precisions[at]
        before_owner = before_owner and run > 0.5
        row.label = (
            Reason.OUTGROWN if before_owner and row.weight == 0 else label_of(row.weight, run)
        )
        taste.run = run
    taste.run_length, taste.changes = open_run(reading.runs), 0.0
