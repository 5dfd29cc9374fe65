"""Taking feedback in a row at a time: a rank-one update, and now and then a review."""

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, step
from truetaste.feedback import RATING, Feedback, Reason
from truetaste.fraud.decision.rulings import CAMPAIGN, GENUINE, HIJACK
from truetaste.model.taste.prior import choose_prior
from truetaste.model.taste.review import label_of, review_user
from truetaste.model.taste.state import WINDOW, Terms, UserStates
from truetaste.regression._solvers.streaming.posterior import Floats, Posterior
from truetaste.regression._solvers.streaming.state import Record
from truetaste.regression._solvers.streaming.updates import admit, begin, review_is_due, withdraw


@kernel
def take_in(
    states: UserStates,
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
        place = _enter(states, slot, terms, feedback[at], may_repeat, gain)
        if place >= 0:
            states.rows[place].ruling, states.rows[place].code = rulings[at], codes[at]
            if _absorb(states, slot, terms, place, gain):
                review_user(states, slot, terms)
    # Replaying what is left unlearns a deleted row exactly, its effect on other rows included.
    for slot in slots:
        account = states.accounts[slot]
        if account.stale:
            count, account.count = account.count, 0
            _begin(states, slot, terms, gain[:0])
            for place in range(account.start, account.start + count):
                account.count += 1
                if _absorb(states, slot, terms, place, gain):
                    review_user(states, slot, terms)


@step
def _enter(
    states: UserStates, slot: int, terms: Terms, given: Record, may_repeat: bool, gain: Floats
) -> int:
    """Put a row in the user's history in place of the one it repeats. A deletion has no place."""
    account = states.accounts[slot]
    if account.count == 0:
        _begin(states, slot, terms, gain[:0])
    earlier = _find(states, account, given.item, given.kind) if may_repeat else -1
    if earlier >= 0:
        account.stale |= np.isnan(given.value) and given.kind == RATING
        _release(states, slot, terms, earlier, gain)
        _remove(states, account, earlier)
    return -1 if np.isnan(given.value) else _insert(states, account, given)


@step
def _begin(states: UserStates, slot: int, terms: Terms, no_values: Floats) -> None:
    account, taste = states.accounts[slot], states.tastes[slot]
    account.oldest, account.unreported, account.stale = 0, 0, False
    choose_prior(taste, terms, no_values)
    begin(taste, Posterior(states.coefs[slot], states.covariances[slot]), terms.regression)


@step
def _absorb(states: UserStates, slot: int, terms: Terms, place: int, gain: Floats) -> bool:
    """Label a row and, if it is a rating that may count, learn it. Says if a review is due."""
    account, taste = states.accounts[slot], states.tastes[slot]
    row, item = states.rows[place], states.items[place]
    row.label = _screen(row, terms)
    row.weight, row.precision = row.label == Reason.TRUSTED, 0.0
    row.held = row.weight > 0 and row.kind == RATING and item < len(terms.offsets)
    if not row.held:
        return False
    account.oldest = min(account.oldest, place - account.start)
    row.weight, row.precision = admit(
        taste,
        Posterior(states.coefs[slot], states.covariances[slot]),
        terms.regression.method,
        terms.vectors[item],
        row.value,
        offset=terms.offsets[item],
        noise_ratio=1 + terms.variances[item] / terms.noise,
        channel=np.int64(row.served),
        genuine=row.ruling == GENUINE,
        gain=gain,
    )
    row.label = label_of(row.weight, taste.run_length)
    while taste.held > WINDOW:
        _release(states, slot, terms, account.start + account.oldest, gain)
        account.oldest += 1
    return review_is_due(taste, terms.regression)


@step
def _screen(row: Record, terms: Terms) -> Reason:
    """The label that a row has whatever the user's taste."""
    if row.kind == RATING and not terms.floor <= row.value <= terms.ceiling:
        return Reason.OFF_SCALE
    if row.ruling == CAMPAIGN:
        return Reason.CAMPAIGN
    return Reason.HIJACK if row.ruling == HIJACK else Reason.TRUSTED


@step
def _release(states: UserStates, slot: int, terms: Terms, place: int, gain: Floats) -> None:
    """Take a row out of the window with a rank-one downdate."""
    row, item, taste = states.rows[place], states.items[place], states.tastes[slot]
    if row.held:
        row.held = False
        fit = Posterior(states.coefs[slot], states.covariances[slot])
        target = row.value - terms.offsets[item]
        if not withdraw(taste, fit, terms.vectors[item], target, row.precision, gain):
            states.accounts[slot].stale = True  # as when the item's vector has changed since


@step
def _find(states: UserStates, account: Record, item: int, kind: int) -> int:
    items, matches = states.items[account.start : account.start + account.count], 0
    for at in range(len(items)):  # counting vectorises, and most rows are new
        matches += items[at] == item
    for at in range(len(items) if matches else 0):
        # A rating is the same row, whether or not it is read as an event.
        same_kind = max(states.rows[account.start + at].kind, RATING) == max(kind, RATING)
        if items[at] == item and same_kind:
            return account.start + at
    return -1


@step
def _remove(states: UserStates, account: Record, place: int) -> None:
    account.count -= 1
    for at in range(place, account.start + account.count):
        states.items[at], states.rows[at] = states.items[at + 1], states.rows[at + 1]
    account.oldest -= place - account.start < account.oldest
    account.unreported = min(account.unreported, place - account.start)


@step
def _insert(states: UserStates, account: Record, given: Record) -> int:
    """Put a row in its place in event time, after any of the same time."""
    place = account.start + account.count
    while place > account.start and states.rows[place - 1].time > given.time:
        states.items[place], states.rows[place] = states.items[place - 1], states.rows[place - 1]
        place -= 1
    account.count += 1
    account.unreported = min(account.unreported, place - account.start)
    states.items[place], row = given.item, states.rows[place]
    row.time, row.value, row.kind = given.time, given.value, given.kind
    row.revision, row.served, row.reported = given.revision, given.served, given.reason
    return place
