"""Lockstep: how closely each account's extreme votes follow those of a few other accounts."""

import math

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.fraud.features.clustering import group_by_item
from truetaste.fraud.features.history import History, Rows

NEIGHBOURS = 20
"""An account meets this many voters on each side of it in an item's list, which bounds the cost.

Every list is in the same order, so members of a gang that are near in one are near in all.
"""

AFFINITY = 4.0
"""Tuned. Honest people with one taste meet this many times as often as strangers do."""

PARTNERS = 3
"""By judgement. An account's lockstep is its tie to its third closest partner: a pair is only a
couple."""


def measure_lockstep(history: History, rows: Rows) -> NDArray[np.float64]:
    """For each account, the evidence in nats that it shares more of `rows` than chance allows."""
    accounts = len(history.users)
    if not len(rows):
        return np.zeros(accounts)
    choice = history.choices(rows)
    first_voter = np.r_[0, np.cumsum(np.bincount(choice))]
    by_choice = group_by_item(np.arange(len(rows)), choice, first_voter)
    position = np.empty(len(rows), np.intp)
    position[by_choice] = np.arange(len(rows))
    account = history.account[rows]
    ties = _closest_ties(
        np.searchsorted(account, np.arange(accounts + 1)),
        choice,
        position,
        first_voter,
        account[by_choice],
    )
    return np.maximum(ties - np.log(accounts), 0)


@compiled()
def _closest_ties(
    first_vote: NDArray[np.intp],
    choice: NDArray[np.intp],
    position: NDArray[np.intp],
    first_voter: NDArray[np.intp],
    voters: NDArray[np.intp],
) -> NDArray[np.float64]:
    """Each account's PARTNERS-th strongest tie.

    Two accounts with a and b votes that share s choices have the tie
    Σ log(all votes / votes for the choice) − s log(AFFINITY a b / s): rare choices count
    most, and busy accounts meet by chance.
    """
    accounts = len(first_vote) - 1
    ties, rarity, best = np.zeros(accounts), np.zeros(accounts), np.zeros(PARTNERS)
    shared, met = np.zeros(accounts, np.intp), np.zeros(accounts, np.intp)
    for account in range(accounts):
        meetings = 0
        for vote in range(first_vote[account], first_vote[account + 1]):
            low, high = first_voter[choice[vote]], first_voter[choice[vote] + 1]
            weight = math.log(len(choice) / (high - low))
            here = position[vote]
            for near in range(max(low, here - NEIGHBOURS), min(high, here + NEIGHBOURS + 1)):
                other = voters[near]
                if shared[other] == 0:
                    met[meetings] = other
                    meetings += 1
                shared[other] += 1
                rarity[other] += weight

        votes = first_vote[account + 1] - first_vote[account]
        for rank in range(PARTNERS):
            best[rank] = 0.0
        for meeting in range(meetings):
            other = met[meeting]
            if other != account and shared[other] > 1 and rarity[other] > best[-1]:
                pairings = votes * (first_vote[other + 1] - first_vote[other])
                tie = rarity[other] - shared[other] * math.log(AFFINITY * pairings / shared[other])
                for rank in range(PARTNERS):
                    if tie > best[rank]:
                        best[rank], tie = tie, best[rank]
            shared[other], rarity[other] = 0, 0.0
        ties[account] = best[-1]
    return ties
