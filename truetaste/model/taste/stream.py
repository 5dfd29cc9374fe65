"""Taking feedback in a row at a time: a rank-one update, and now and then a review."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, Reason
from truetaste.fraud.standing import CAMPAIGN, GENUINE, HIJACK
from truetaste.model.taste.alternation import prior_of, reset_estimates
from truetaste.model.taste.prior import choose_prior
from truetaste.model.taste.restarts import SHORTEST_RUN
from truetaste.model.taste.review import review
from truetaste.model.taste.state import (
    IN_RUN,
    IRLS,
    LEAST_SQUARES,
    WINDOW,
    Ledger,
    Record,
    Terms,
)
from truetaste.model.taste.weights import (
    RUN_ENDS,
    count_sources,
    densities,
    follow_run,
    label_of,
    likelihood,
    membership,
    precision,
)
from truetaste.regression.streaming import Fit, Floats, kernel, predict, reweigh_row

REVIEW_GROWTH = 0.25
"""A window is reviewed once this share of it has changed, so a row's average cost is constant."""

SURPRISE = 4.0
"""A rejected rating counts as this many more changes."""

RUN_GROWTH = 0.03
"""An open run is reviewed each time it has grown by this share."""


@kernel
def take_in(
    ledger: Ledger,
    terms: Terms,
    slots: NDArray[np.int64],
    feedback: Feedback,
    rulings: NDArray[np.int8],
    codes: NDArray[np.int8],
    may_repeat: bool,
) -> None:
    """Learn rows in order. Each user must have room for all of theirs."""
    gain = np.empty(terms.vectors.shape[1])
    for at, slot in enumerate(slots):
        given, account = feedback[at], ledger.accounts[slot]
        if account.count == 0:
            _begin(ledger, slot, terms)
        earlier = _find(ledger, account, given.item, given.kind) if may_repeat else -1
        if earlier >= 0:
            account.stale |= np.isnan(given.value)
            _release(ledger, slot, terms, earlier, gain)
            _remove(ledger, account, earlier)
        if not np.isnan(given.value):
            place = _insert(ledger, account, given)
            ledger.rows[place].ruling, ledger.rows[place].code = rulings[at], codes[at]
            _absorb(ledger, slot, terms, place, gain)
    # Replaying what is left unlearns a deleted row exactly, its effect on other rows included.
    for slot in slots:
        account = ledger.accounts[slot]
        if account.stale:
            count, account.count = account.count, 0
            _begin(ledger, slot, terms)
            for place in range(account.start, account.start + count):
                account.count += 1
                _absorb(ledger, slot, terms, place, gain)


@kernel
def _begin(ledger: Ledger, slot: int, terms: Terms) -> None:
    account, taste = ledger.accounts[slot], ledger.tastes[slot]
    account.oldest, account.unreported, account.stale = 0, 0, False
    taste.held = taste.since_restart = taste.run_length = 0
    taste.changes, taste.run = 0.0, RUN_ENDS
    choose_prior(taste, terms, np.empty(0))
    reset_estimates(taste)
    for i in range(terms.vectors.shape[1]):
        for j in range(terms.vectors.shape[1]):
            ledger.covariances[slot, i, j] = 0.0
        ledger.coefs[slot, i], ledger.covariances[slot, i, i] = prior_of(taste, terms, i)


@kernel
def _absorb(ledger: Ledger, slot: int, terms: Terms, place: int, gain: Floats) -> None:
    """Label the row at `place` and, if it is a rating that may count, learn it."""
    account, taste = ledger.accounts[slot], ledger.tastes[slot]
    row, item = ledger.rows[place], ledger.items[place]
    row.label = _screen(row, terms)
    row.weight, row.precision = row.label == Reason.TRUSTED, 0.0
    row.held = row.weight > 0 and row.kind == RATING and item < len(terms.offsets)
    if not row.held:
        return
    account.oldest = min(account.oldest, place - account.start)
    taste.held += 1

    fit = Fit(ledger.coefs[slot], ledger.covariances[slot])
    mean, uncertainty = predict(fit, terms.vectors[item], gain)
    noise = taste.noise * (1 + terms.variances[item] / terms.noise)
    _weigh(taste, row, terms.method, terms.offsets[item] + mean, noise + uncertainty)
    row.precision = precision(np.float64(row.weight), noise, uncertainty)
    if row.precision > 0:
        target = row.value - terms.offsets[item]
        reweigh_row(fit, gain, target, mean, uncertainty, np.float64(row.precision))
    while taste.held > WINDOW:
        _release(ledger, slot, terms, account.start + account.oldest, gain)
        account.oldest += 1
    if _review_is_due(taste):
        review(ledger, slot, terms)


@kernel
def _screen(row: Record, terms: Terms) -> Reason:
    """The label that a row has whatever the user's taste."""
    if row.kind == RATING and not terms.floor <= row.value <= terms.ceiling:
        return Reason.OFF_SCALE
    if row.ruling == CAMPAIGN:
        return Reason.CAMPAIGN
    return Reason.HIJACK if row.ruling == HIJACK else Reason.TRUSTED


@kernel
def _weigh(taste: Record, row: Record, method: int, mean: float, variance: float) -> None:
    density, setting = densities(taste, row.value, mean, variance), np.int64(row.served)
    owners, honest = likelihood(taste, setting, density)
    odds = likelihood(taste, IN_RUN, density)[0] / owners
    if row.ruling == GENUINE or method in (IRLS, LEAST_SQUARES):
        honest, odds = 1.0, 0.0
    taste.run = follow_run(taste.run, odds)
    count_sources(taste.sources, taste, setting, density, taste.run)
    weight = membership(method, honest * (1 - taste.run), row.value - mean, variance)
    row.weight = 1.0 if row.ruling == GENUINE else weight
    row.label = label_of(np.float64(row.weight), taste.run)
    taste.since_restart += 1
    taste.run_length = taste.run_length + 1 if taste.run > 0.5 else 0
    taste.changes += 1 if taste.run_length else 1 + SURPRISE * (1 - honest)


@kernel
def _review_is_due(taste: Record) -> bool:
    if taste.run_length >= SHORTEST_RUN:
        return taste.changes >= RUN_GROWTH * taste.run_length
    return taste.changes >= REVIEW_GROWTH * taste.held


@kernel
def _release(ledger: Ledger, slot: int, terms: Terms, place: int, gain: Floats) -> None:
    """Take a row out of the window with a rank-one downdate."""
    row, item, taste = ledger.rows[place], ledger.items[place], ledger.tastes[slot]
    if row.held:
        row.held = False
        taste.held -= 1
        fit = Fit(ledger.coefs[slot], ledger.covariances[slot])
        mean, uncertainty = predict(fit, terms.vectors[item], gain)
        if row.precision * uncertainty < 0.999:
            target = row.value - terms.offsets[item]
            reweigh_row(fit, gain, target, mean, uncertainty, -np.float64(row.precision))
        else:  # too near singular, or the item's vector has changed since
            ledger.accounts[slot].stale = True


@kernel
def _find(ledger: Ledger, account: Record, item: int, kind: int) -> int:
    items, matches = ledger.items[account.start : account.start + account.count], 0
    for at in range(len(items)):  # counting vectorises, and most rows are new
        matches += items[at] == item
    for at in range(len(items) if matches else 0):
        if items[at] == item and ledger.rows[account.start + at].kind == kind:
            return account.start + at
    return -1


@kernel
def _remove(ledger: Ledger, account: Record, place: int) -> None:
    account.count -= 1
    for at in range(place, account.start + account.count):
        ledger.items[at], ledger.rows[at] = ledger.items[at + 1], ledger.rows[at + 1]
    account.oldest -= place - account.start < account.oldest
    account.unreported = min(account.unreported, place - account.start)


@kernel
def _insert(ledger: Ledger, account: Record, given: Record) -> int:
    """Put a row in its place in event time, after any of the same time."""
    place = account.start + account.count
    while place > account.start and ledger.rows[place - 1].time > given.time:
        ledger.items[place], ledger.rows[place] = ledger.items[place - 1], ledger.rows[place - 1]
        place -= 1
    account.count += 1
    account.unreported = min(account.unreported, place - account.start)
    ledger.items[place], row = given.item, ledger.rows[place]
    row.time, row.value, row.kind = given.time, given.value, given.kind
    row.revision, row.served, row.reported = given.revision, given.served, given.reason
    return place
