"""Honest explanations of a crowd: its members' taste for ratings, and fashion for clicks."""

from functools import cached_property

import numpy as np
from scipy import sparse

from truetaste.feedback import UNTIMED
from truetaste.fraud.detectors.crowds import BRIEF, Crowd
from truetaste.fraud.features.runs import SIGNS
from truetaste.fraud.features.votes import Ledger, Rows

MOST_WITNESSES = 48
"""How many voters are sampled on each side, which bounds the cost for a crowd."""

MOST_EXPLAINED = 18.0
"""An attacker can copy a fan's profile, so an alibi is worth only so much evidence."""

FEWEST_WITNESSES = 8
CHANCE, CONVINCING = 0.1, 0.3
"""The shares of a crowd's departure that taste explains by chance, and that clear it wholly."""


class Alibis:
    """A crowd's ratings are no surprise if its members' other ratings predict them.

    Without this, a recommender would convict the very fans that it sends to an item.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def heard(self, crowd: Crowd) -> Crowd:
        """The crowd with the excess that taste leaves unexplained."""
        explained = self._strength(crowd) * min(crowd.excess, MOST_EXPLAINED)
        return crowd._replace(excess=crowd.excess - explained)

    def _strength(self, crowd: Crowd) -> float:
        """From 0 to 1. A ridge regression learnt on the item's other voters predicts the crowd."""
        ledger = self._ledger
        votes = ledger.rows_about(np.array([crowd.item]))
        others = _sample(np.setdiff1d(votes[ledger.rated[votes]], crowd.rows))
        if not ledger.rated[crowd.rows[0]] or len(others) < FEWEST_WITNESSES:
            return 0.0
        members = _sample(crowd.rows)
        tastes = self._tastes[ledger.account[np.r_[others, members]]]
        tastes.data[tastes.indices == crowd.item] = 0
        likeness = (tastes @ tastes[: len(others)].T).toarray()
        among_others, to_members = likeness[: len(others)], likeness[len(others) :]

        usual = ledger.mark[others].mean()
        ridge = 0.5 * among_others.diagonal().mean() + 1e-9
        weights = np.linalg.solve(
            among_others + ridge * np.eye(len(others)), ledger.mark[others] - usual
        )
        predicted = crowd.direction * (to_members @ weights).mean()
        departure = max(crowd.direction * (ledger.mark[members].mean() - usual), 1e-9)
        return float(np.clip((predicted / departure - CHANCE) / (CONVINCING - CHANCE), 0, 1))

    @cached_property
    def _tastes(self) -> sparse.csr_array:
        """Ratings less the item's mean and the account's: praising everything is not a taste."""
        ledger = self._ledger
        residual = ledger.deviations
        ratings = np.maximum(np.bincount(ledger.account, ledger.rated), 1)
        residual = residual - (np.bincount(ledger.account, residual) / ratings)[ledger.account]
        return sparse.csr_array((residual * ledger.rated, ledger.item, ledger.first_row), copy=True)


def is_ordinary_rush(ledger: Ledger, crowd: Crowd) -> bool:
    """Whether a crowd of clicks looks like a hit, a launch or a corner of a bestseller's public."""
    if ledger.rated[crowd.rows[0]] or crowd.axis in SIGNS:
        return False
    votes = ledger.rows_about(np.array([crowd.item]))
    votes = votes[~ledger.rated[votes]]
    times = ledger.time[votes]
    start, end = ledger.time[crowd.rows].min(), ledger.time[crowd.rows].max()
    minor = len(crowd.rows) < len(np.unique(ledger.account[votes])) / 3
    if start == UNTIMED or crowd.axis == "bundle":
        return minor
    launch = crowd.axis in ("time", "birth", "lockstep") and (times < start).sum() < 5
    if end - start > BRIEF * ledger.span and (minor or (launch and end - start < ledger.span / 2)):
        return True
    # Older accounts rush to a hit too, and not only the look-alikes.
    earlier = start - (end - start)
    regulars = (times >= start) & (times <= end) & (ledger.births[ledger.account[votes]] < earlier)
    usual = (times >= earlier) & (times < start)
    return crowd.excess > 0 and regulars.sum() - usual.sum() >= len(crowd.rows) / 3


def _sample(rows: Rows) -> Rows:
    return rows[:: 1 + len(rows) // MOST_WITNESSES]
