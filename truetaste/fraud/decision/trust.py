"""How far each account is believed, and how much each row may move other people's lists."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from truetaste.feedback import UNTIMED, run_starts
from truetaste.fraud.features.expectation import Beta
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.features.lockstep import measure_lockstep

PRIOR_SUSPICION = -3.0
"""By judgement. The log odds that an account of which nothing is known is fake."""

FULL_TRUST = 0.5
"""By judgement. Below this trust, an account's influence on other people falls in proportion."""

FLAGGED_TRUST = 0.02
"""By judgement: the trust shown for an account in an incident."""

EXTREME_REACH = 0.15
"""By judgement. A rating is extreme this near an end of the scale: 4.5 of 5, or 9 of 10."""

PAID_HABIT = (5.0, 0.8)
"""Tuned. The beta distribution of the share of a paid account's ratings that are extreme."""


def account_trust(history: History) -> NDArray[np.float64]:
    """Trust from an account's record and its company, apart from any incident.

    Three signs add to the log odds of being fake: lockstep, giving only extreme ratings, and
    voting for what accounts with those signs vote for. None alone takes trust below a half.
    Their weights are tuned.
    """
    votes = np.sort(np.concatenate(history.by_kind), kind="stable")
    extreme = votes[abs(history.level[votes] - 0.5) >= 0.5 - EXTREME_REACH]
    lockstep = measure_lockstep(history, extreme)
    # Where most people follow the same lists, lockstep says less.
    lockstep = lockstep / (lockstep + 3 + 4 * np.median(lockstep))
    own = 3.0 * lockstep + _habit(history, extreme)
    account, choice = history.account[extreme], history.choices(extreme)
    suspicion = (lockstep * expit(2 * own - 2))[account]
    company = (np.bincount(choice, suspicion)[choice] - suspicion) / (
        np.bincount(choice)[choice] + 1
    )
    kept = np.bincount(account, company, len(own)) / (np.bincount(account, None, len(own)) + 0.5)
    return expit(-(PRIOR_SUSPICION + own + 2.5 * np.sqrt(kept)))


def _habit(history: History, extreme: Rows) -> NDArray[np.float64]:
    """The log-likelihood ratio of each account's share of extreme ratings, paid against usual."""
    accounts = len(history.users)
    ratings = np.bincount(history.account, history.rated, accounts)
    extremes = np.bincount(history.account[extreme], history.rated[extreme], accounts)
    # A lone rating is often extreme, since a strong feeling is what brings a person to rate.
    alone = ratings == 1
    shares = np.where(
        alone,
        (extremes[alone].sum() + 1) / (alone.sum() + 2),
        (np.sum(extremes[~alone] / np.maximum(ratings[~alone], 1)) + 1) / ((ratings > 1).sum() + 2),
    )
    paid = Beta(*np.array(PAID_HABIT)).log_likelihood(extremes, ratings)
    ratio = paid - Beta(4 * shares, 4 * (1 - shares)).log_likelihood(extremes, ratings)
    ratio[ratings == 0] = -np.inf  # clicks are all alike, so they show no such habit
    return np.where(ratio > 0, 2 * np.tanh(ratio / 2), 1.5 * np.tanh(ratio / 3))


def attack_rows(history: History, members: Rows) -> Rows:
    """A campaign's votes and their filler, but not the honest life of an account taken over."""
    if history.time[members].min() == UNTIMED:
        return history.rows_of(np.unique(history.account[members]))
    takeover = _takeover(history, members)
    votes = members if takeover is None else takeover
    edges = run_starts(history.account[votes])
    accounts = history.account[votes[edges[:-1]]]
    rows, times = history.rows_of(accounts), history.time[votes]
    margin = np.clip(np.ptp(times), history.span / 200, history.span / 50)
    first, last = times[edges[:-1]] - margin, times[edges[1:] - 1] + margin
    last[history.first_seen[accounts] >= first] = np.inf
    first, last = (np.repeat(bound, history.sizes[accounts]) for bound in (first, last))
    return rows[(history.time[rows] >= first) & (history.time[rows] <= last)]


def _takeover(history: History, members: Rows) -> Rows | None:
    """If older accounts cast most of the votes in one burst, the votes that date each one's part.

    Their filler can be enough to make stolen accounts look alike, and their owners may have voted
    for the same items long before. Neither makes the rest of their lives fake.
    """
    account, times = history.account[members], history.time[members]
    middle, reach = np.median(times), history.brief
    inside = abs(times - middle) <= reach
    if np.mean(inside & (history.first_seen[account] < middle - reach)) < 0.6:
        return None
    return members[inside | ~np.isin(account, account[inside])]
