"""How far each account is believed, and how much each row may move other people's lists."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from truetaste.feedback import UNTIMED, run_starts
from truetaste.fraud.detectors.crowds import BRIEF
from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.expectation import Belief
from truetaste.fraud.features.votes import Ledger, Rows
from truetaste.fraud.incidents.evidence import shared_traits

PRIOR_SUSPICION = -3.0
"""The log odds that an account of which nothing is known is fake."""

FULL_TRUST = 0.5
"""Below this trust, an account's influence on other people falls in proportion."""

CONVICTED_TRUST = 0.02

PAID_HABIT = (5.0, 0.8)
"""The beta distribution of the share of a paid account's ratings that are extreme."""


def account_trust(
    ledger: Ledger, extreme: Rows, lockstep: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Trust from an account's record and its company, apart from any incident.

    Three signs add to the log odds of being fake: lockstep, giving only extreme ratings, and
    voting for what accounts with those signs vote for. None alone takes trust below a half.
    """
    # Where most people follow the same lists, lockstep says less.
    lockstep = lockstep / (lockstep + 3 + 4 * np.median(lockstep))
    own = 3.0 * lockstep + _habit(ledger, extreme)
    account, choice = ledger.account[extreme], ledger.choices(extreme)
    guilt = (lockstep * expit(2 * own - 2))[account]
    company = (np.bincount(choice, guilt)[choice] - guilt) / (np.bincount(choice)[choice] + 1)
    kept = np.bincount(account, company, len(own)) / (np.bincount(account, None, len(own)) + 0.5)
    return expit(-(PRIOR_SUSPICION + own + 2.5 * np.sqrt(kept)))


def _habit(ledger: Ledger, extreme: Rows) -> NDArray[np.float64]:
    """The log-likelihood ratio of each account's share of extreme ratings, paid against usual."""
    accounts = len(ledger.users)
    ratings = np.bincount(ledger.account, ledger.rated, accounts)
    extremes = np.bincount(ledger.account[extreme], ledger.rated[extreme], accounts)
    # A lone rating is often extreme, since a strong feeling is what brings a person to rate.
    alone = ratings == 1
    shares = np.where(
        alone,
        (extremes[alone].sum() + 1) / (alone.sum() + 2),
        (np.sum(extremes[~alone] / np.maximum(ratings[~alone], 1)) + 1) / ((ratings > 1).sum() + 2),
    )
    paid = Belief(*np.array(PAID_HABIT)).log_likelihood(extremes, ratings)
    ratio = paid - Belief(4 * shares, 4 * (1 - shares)).log_likelihood(extremes, ratings)
    ratio[ratings == 0] = -np.inf  # clicks are all alike, so they show no such habit
    return np.where(ratio > 0, 2 * np.tanh(ratio / 2), 1.5 * np.tanh(ratio / 3))


def tainted_rows(ledger: Ledger, axes: Sequence[Axis], members: Rows) -> Rows:
    """A campaign's votes and their filler, but not the honest life of an account taken over."""
    if ledger.time[members].min() == UNTIMED:
        return ledger.rows_of(np.unique(ledger.account[members]))
    raid = _raid(ledger, members)
    votes = members if raid is None else raid
    edges = run_starts(ledger.account[votes])
    accounts = ledger.account[votes[edges[:-1]]]
    rows, times = ledger.rows_of(accounts), ledger.time[votes]
    margin = np.clip(np.ptp(times), ledger.span / 200, ledger.span / 50)
    if raid is None and set(shared_traits(ledger, axes, members)) - {"birth"}:
        # Made by one script, so nothing is honest but what came before the campaign.
        return rows[ledger.time[rows] >= times.min() - margin]
    first, last = times[edges[:-1]] - margin, times[edges[1:] - 1] + margin
    last[ledger.births[accounts] >= first] = np.inf
    first, last = (np.repeat(bound, ledger.sizes[accounts]) for bound in (first, last))
    return rows[(ledger.time[rows] >= first) & (ledger.time[rows] <= last)]


def _raid(ledger: Ledger, members: Rows) -> Rows | None:
    """If older accounts cast most of the votes in one rush, the votes that date each one's part.

    Their filler can be enough to make stolen accounts look alike, and their owners may have voted
    for the same items long before. Neither makes the rest of their lives fake.
    """
    account, times = ledger.account[members], ledger.time[members]
    middle, reach = np.median(times), BRIEF * ledger.span
    inside = abs(times - middle) <= reach
    if np.mean(inside & (ledger.births[account] < middle - reach)) < 0.6:
        return None
    return members[inside | ~np.isin(account, account[inside])]
