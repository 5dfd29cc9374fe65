"""A review of one user: their held ratings go to the regression, and come back labelled."""

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, routine, step
from truetaste.feedback import UNTIMED, Reason
from truetaste.fraud.decision.reputation import GENUINE
from truetaste.model.taste.prior import choose_prior
from truetaste.model.taste.state import Terms, UserStates
from truetaste.regression._solvers.streaming.posterior import Posterior
from truetaste.regression._solvers.streaming.review import review
from truetaste.regression._solvers.streaming.state import OBSERVATION, Hypothesis, Record, Window
from truetaste.regression._solvers.streaming.weights import SHORTEST_RUN

Places = NDArray[np.int64]


@routine
def review_user(states: UserStates, slot: int, terms: Terms) -> None:
    places, window, current = gather(states, slot, terms)
    review(current, window, terms.regression, _revise_prior(states.tastes[slot], terms, window))
    _relabel(states, slot, places, current)


@kernel
def gather(states: UserStates, slot: int, terms: Terms) -> tuple[Places, Window, Hypothesis]:
    """A user's held rows: their places in `states.rows`, their window, and what is made of it."""
    count, width = states.tastes[slot].held, terms.vectors.shape[1]
    places = np.empty(count, np.int64)
    window = Window(np.empty((width, count)), np.empty(count), np.empty(count, OBSERVATION))
    fit = Posterior(states.coefs[slot], states.covariances[slot])
    taste = states.tastes[slot : slot + 1]
    current = Hypothesis(taste, fit, np.empty(count), np.empty(count), np.empty(count))
    account, at = states.accounts[slot], 0
    for place in range(account.start + account.oldest, account.start + account.count):
        row, item = states.rows[place], states.items[place]
        if row.held:
            places[at], observed = place, window.rows[at]
            for i in range(width):
                window.columns[i, at] = terms.vectors[item, i]
            window.targets[at] = row.value - terms.offsets[item]
            observed.value, observed.time = row.value, np.nan if row.time == UNTIMED else row.time
            observed.noise_ratio = 1 + terms.variances[item] / terms.noise
            # Ratings that answer our lists are corrupted in other ways than unasked ones.
            observed.channel, observed.genuine = row.served, row.ruling == GENUINE
            current.weights[at], current.precisions[at] = row.weight, row.precision
            at += 1
    return places, window, current


@step
def label_of(weight: float, run_length: int) -> Reason:
    if weight > 0:
        return Reason.TRUSTED
    return Reason.HIJACK if run_length >= SHORTEST_RUN else Reason.OUTLIER


@routine
def _revise_prior(taste: Record, terms: Terms, window: Window) -> bool:
    """Guess the user's scale again, and say whether it turns out to be another."""
    usual_noise, base = taste.usual_noise, taste.base
    choose_prior(taste, terms, window.rows["value"])
    moved = (taste.base - base) ** 2 > 0.01 * usual_noise
    return moved or not 0.5 < taste.usual_noise / usual_noise < 2


@step
def _relabel(states: UserStates, slot: int, places: Places, reviewed: Hypothesis) -> None:
    account = states.accounts[slot]
    # A run that opens the window came before the present taste, unless the window slid up to it.
    outgrown = account.oldest == 0 or states.rows[places[0]].label != Reason.HIJACK
    run_start = run_end = 0
    for at in range(len(places)):
        if at >= run_end:
            run_start = run_end = at
            while run_end < len(places) and reviewed.runs[run_end] > 0.5:
                run_end += 1
        row = states.rows[places[at]]
        row.weight, row.precision = reviewed.weights[at], reviewed.precisions[at]
        row.label = label_of(reviewed.weights[at], run_end - run_start)
        if outgrown and run_start == 0 and row.label == Reason.HIJACK:
            row.label = Reason.OUTGROWN
    account.unreported = min(account.unreported, account.oldest)
