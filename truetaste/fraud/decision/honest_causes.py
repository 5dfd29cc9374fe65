"""Honest explanations of a group: its members' taste for ratings, and fashion for clicks."""

from functools import cached_property

import numpy as np
from scipy import sparse

from truetaste.feedback import UNTIMED
from truetaste.fraud.detectors.group import Group
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.features.runs import SIGNS

MOST_SAMPLED = 48
"""How many voters are sampled on each side, which bounds the cost for a group."""

MOST_EXPLAINED = 18.0
"""Tuned. An attacker can copy a fan's profile, so taste explains only so much evidence."""

NEARLY_ALL = 0.9
"""By judgement. What this share of the accounts click leaves nobody to compare them with."""

FEWEST_CONTROLS = 8
"""By judgement. Fewer voters teach a regression nothing."""

CHANCE, CONVINCING = 0.1, 0.3
"""Tuned. The shares of a group's departure that taste explains by chance, and that clear it
wholly."""


class TasteControl:
    """A group's ratings are no surprise if its members' other ratings predict them.

    Without this, a recommender would flag the very fans that it sends to an item.
    """

    def __init__(self, history: History) -> None:
        self._history = history

    def adjusted(self, group: Group) -> Group:
        """The group with the excess that taste leaves unexplained."""
        asked = self._history.solicited[group.rows].mean() * (group.direction > 0)
        explained = self._strength(group) * min(group.excess, MOST_EXPLAINED + asked * group.excess)
        return group._replace(excess=group.excess - explained)

    def _strength(self, group: Group) -> float:
        """From 0 to 1. A ridge regression learnt on the item's other voters predicts the group."""
        history = self._history
        votes = history.rows_about(np.array([group.item]))
        others = _sample(np.setdiff1d(votes[history.rated[votes]], group.rows))
        if not group.graded or len(others) < FEWEST_CONTROLS:
            return 0.0
        members = _sample(group.rows)
        tastes = self._tastes[history.account[np.r_[others, members]]]
        tastes.data[tastes.indices == group.item] = 0
        likeness = (tastes @ tastes[: len(others)].T).toarray()
        among_others, to_members = likeness[: len(others)], likeness[len(others) :]

        usual = history.level[others].mean()
        ridge = 0.5 * among_others.diagonal().mean() + 1e-9
        weights = np.linalg.solve(
            among_others + ridge * np.eye(len(others)), history.level[others] - usual
        )
        predicted = group.direction * (to_members @ weights).mean()
        departure = max(group.direction * (history.level[members].mean() - usual), 1e-9)
        return float(np.clip((predicted / departure - CHANCE) / (CONVINCING - CHANCE), 0, 1))

    @cached_property
    def _tastes(self) -> sparse.csr_array:
        """Ratings less the item's mean and the account's: praising everything is not a taste."""
        history = self._history
        residual = history.deviations
        ratings = np.maximum(np.bincount(history.account, history.rated), 1)
        residual = residual - (np.bincount(history.account, residual) / ratings)[history.account]
        return sparse.csr_array(
            (residual * history.rated, history.item, history.first_row), copy=True
        )


def is_ordinary_burst(history: History, group: Group) -> bool:
    """Whether a group of clicks looks like a hit, a launch or a corner of a bestseller's public."""
    if group.graded:
        return False
    votes = history.rows_about(np.array([group.item]))
    votes = votes[history.rated[votes] == history.rated[group.rows[0]]]
    audience = len(np.unique(history.account[votes]))
    if audience > NEARLY_ALL * len(history.users):
        return True
    if group.sign in SIGNS:
        return False
    times = history.time[votes]
    start, end = history.time[group.rows].min(), history.time[group.rows].max()
    minor = len(group.rows) < audience / 3
    if start == UNTIMED or group.sign == "block":
        return minor
    launch = group.sign in ("time", "first_seen") and (times < start).sum() < 5
    if end - start > history.brief and (minor or (launch and end - start < history.span / 2)):
        return True
    # Older accounts flock to a hit too, and not only the look-alikes.
    earlier = start - (end - start)
    regulars = (
        (times >= start) & (times <= end) & (history.first_seen[history.account[votes]] < earlier)
    )
    usual = (times >= earlier) & (times < start)
    return group.excess > 0 and regulars.sum() - usual.sum() >= len(group.rows) / 3


def _sample(rows: Rows) -> Rows:
    return rows[:: 1 + len(rows) // MOST_SAMPLED]
