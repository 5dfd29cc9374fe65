"""Influence that accounts have to earn, which bounds a gang's effect whether or not it is detected.

An account earns by its age, and by a record that others later bore out, both relative to what is
usual on the site (after the influence limiter of Resnick and Sami, RecSys 2007). What it has not
earned it may borrow, item by item, from established accounts that did the same at the time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED, Accounts, Feedback, Reason, Status, run_starts

Weights = NDArray[np.float64]

USUAL = 0.75
"""The quantile taken for usual. It stands until three accounts in four are the attacker's."""

LONGEST_PROBATION = 14 * 86_400.0
PROBATION_SHARE = 0.2
"""On a young site, probation is this share of the usual age."""

FULL_RECORD = 3.0
"""Rows borne out that earn in full; a third of the usual number where that is less."""

STARTING_CREDIT = 0.05
"""What a new account has, so that a site of passing guests still follows the day's news."""

USUAL_ARRIVALS = 2.0
"""Newcomers beyond this multiple of the usual number share the same starting credit."""

LONE_ROWS = 20
"""The weight that one account has in all on items that nobody else has touched."""

LOUDEST = 3.0
"""The most rows that count, as a multiple of the fewest in the busiest twentieth of accounts."""

UNVERIFIED_DISCOUNT = 0.75
"""What an unverified row loses on a site that verifies nearly all rows of its kind."""

FEWEST_ACCOUNTS = 10
"""Fewer than these have no usual, and no crowd to protect."""


class Credit(NamedTuple):
    """What each account of a history has earned."""

    users: NDArray[np.int64]
    """Sorted."""
    earned: Weights
    """From 0 to 1."""
    probation: float
    """The age, in seconds, at which an account can have earned in full."""
    vouched_for: NDArray[np.bool_]
    """The operator has called the account trusted."""

    def of(self, users: NDArray[np.int64]) -> Weights:
        """0 for a user who has no rows."""
        place = np.searchsorted(self.users, users)
        return np.append(self.earned, 0)[place] * (np.append(self.users, -1)[place] == users)


def account_credit(feedback: Feedback, accounts: Accounts | None = None) -> Credit:
    """An account dates from its first row, unless the site has said when it was opened."""
    starts, account = _accounts(feedback)
    users, births = feedback["user"][starts[:-1]], feedback["time"][starts[:-1]]
    vouched_for = np.zeros(len(users), bool)
    if accounts is not None:
        _, ours, theirs = np.intersect1d(users, accounts.keys, True, return_indices=True)
        given = accounts.created_at[theirs]
        births[ours] = np.where(np.isnan(given), births[ours], given)
        vouched_for[ours] = accounts.status[theirs] == Status.TRUSTED
    if len(users) < FEWEST_ACCOUNTS:
        return Credit(users, np.ones(len(users)), LONGEST_PROBATION, vouched_for)
    items, times = feedback["item"].astype(np.int64), feedback["time"].copy()
    ages = np.where(births == UNTIMED, np.inf, np.maximum(times.max() - births, 0))
    probation = _probation(ages)
    record = np.bincount(account, _is_borne_out(items, times) & ~_is_lone(account, items))
    earned = np.minimum(ages / probation, 1) ** 2 * _share_of_usual(record)
    earned += (1 - earned) * _starting_credit(ages, probation) * (ages < probation)
    return Credit(users, np.maximum(earned, vouched_for), probation, vouched_for)


def earned_influence(feedback: Feedback, credit: Credit, influence: NDArray) -> Weights:
    """Lower the scan's `influence` of each row of a history to what has been earned."""
    if len(credit.users) < FEWEST_ACCOUNTS:
        return influence
    starts, account = _accounts(feedback)
    items, times = feedback["item"].astype(np.int64), feedback["time"]
    weights, is_lone = influence * _quieted(starts, account), _is_lone(account, items)
    weights[is_lone] *= np.minimum(LONE_ROWS / np.bincount(account[is_lone])[account[is_lone]], 1)
    periods = ((times.max() - times) / credit.probation).astype(np.int64)
    earned = np.maximum(credit.earned[account], feedback["verified"])
    weights *= _less_if_unverified(feedback, weights * earned)
    weights = _with_loans(weights * earned, weights, items, periods)
    return np.where(credit.vouched_for[account], feedback["reason"] != Reason.HIJACK, weights)


def _accounts(feedback: Feedback) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each account's rows start, and the number of each row's account."""
    starts = run_starts(feedback["user"])
    return starts, np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _probation(ages: Weights) -> float:
    usual = np.quantile(ages, USUAL, method="lower")
    return float(np.clip(PROBATION_SHARE * usual, 1e-3, LONGEST_PROBATION))


def _starting_credit(ages: Weights, probation: float) -> float:
    dated = ages[np.isfinite(ages) & (ages >= probation)]
    if not len(dated):
        return STARTING_CREDIT
    usual = len(dated) * probation / (2 * float(np.median(dated)))
    return STARTING_CREDIT * min(USUAL_ARRIVALS * usual / max(int(np.sum(ages < probation)), 1), 1)


def _quieted(starts: NDArray[np.int64], account: NDArray[np.int64]) -> Weights:
    """Past the most rows, only the newest count: the more an account says, the less it weighs."""
    sizes = np.diff(starts)
    most = LOUDEST * np.quantile(sizes, 0.95, method="lower")
    is_newest = starts[1:][account] - np.arange(len(account)) <= most
    return np.minimum(most / sizes, 1)[account] ** 2 * is_newest


def _less_if_unverified(feedback: Feedback, weights: Weights) -> Weights | float:
    if not (verified := feedback["verified"]).any():
        return 1.0
    kinds = feedback["kind"] - feedback["kind"].min()
    usual = np.bincount(kinds, weights * verified) / (np.bincount(kinds, weights) + 1)
    return 1 - UNVERIFIED_DISCOUNT * usual[kinds] * ~verified


def _is_lone(account: NDArray[np.int64], items: NDArray[np.int64]) -> NDArray[np.bool_]:
    somebody = np.zeros(items.max() + 1, np.int64)
    somebody[items] = account
    return (np.bincount(items, account != somebody[items]) == 0)[items]


def _is_borne_out(items: NDArray[np.int64], times: Weights) -> NDArray[np.bool_]:
    """Whether the item was taken up again later. A row without a time may have come first."""
    latest = np.full(items.max() + 1, UNTIMED)
    np.maximum.at(latest, items, times)
    return (times < latest[items]) | (times == UNTIMED)


def _share_of_usual(record: NDArray) -> Weights:
    # One row is no record: it may be the very vote in question.
    others = np.maximum(record - 1, 0)
    usual = min(np.quantile(others, USUAL) / 3, FULL_RECORD)
    return np.minimum(others / usual, 1) ** 2 if usual else np.ones(len(record))


def _with_loans(
    earned: Weights, full: Weights, items: NDArray[np.int64], periods: NDArray[np.int64]
) -> Weights:
    """Unearned weight counts as far as earned weight on that item, in that period, matches it."""
    short = np.flatnonzero(earned < full)
    if not len(short):
        return earned
    keys = periods * (items.max() + 1) + items
    cells, cell = np.unique(keys[short], return_inverse=True)
    place = np.searchsorted(cells, keys).clip(max=len(cells) - 1)
    # Squared, so that a crowd of barely established accounts cannot lend to itself.
    backing = np.bincount(place, earned**2 * (cells[place] == keys), len(cells))
    wanted = (full - earned)[short]
    granted = earned.copy()
    granted[short] += wanted * np.minimum(backing / np.bincount(cell, wanted), 1)[cell]
    return granted
