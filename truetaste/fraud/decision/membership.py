"""Which of a detected gang's votes make up its campaign, and which are bystanders'."""

from collections.abc import Sequence

import numpy as np

from truetaste.fraud.detectors.group import THRESHOLD, Group
from truetaste.fraud.features.history import History, Rows


def choose_targets(history: History, groups: Sequence[Group]) -> list[Group]:
    """A gang's groups, which come strongest first, less those that its filler made in passing.

    The strong groups say who is in the gang. A weak one counts only if much of the gang is in it.
    """
    bar = min(groups[0].excess / 2, groups[0].excess, 2 * THRESHOLD)
    targets = [group for group in groups if group.excess >= bar]
    gang = np.unique(history.account[np.concatenate([group.rows for group in targets])])
    for group in groups:
        if group.excess < bar:
            rows = group.rows[np.isin(history.account[group.rows], gang)]
            if len(rows) >= len(groups[0].rows) / 2:
                targets.append(group._replace(rows=rows, honest=0.0))
    return targets


def choose_members(history: History, groups: Sequence[Group]) -> Rows:
    """The groups' rows, less the honest votes that they are expected to hold.

    Taking those too would let an attacker lower an item by pushing it.
    """
    rows = np.unique(np.concatenate([group.rows for group in groups]))
    accounts, votes = np.unique(history.account[rows], return_counts=True)
    members = []
    for group in groups:
        account, times = history.account[group.rows], history.time[group.rows]
        targets_voted = votes[np.searchsorted(accounts, account)]
        older = history.first_seen[account] < times.min() - np.ptp(times)
        # Where the gang has a mark that bystanders lack, spare only those who lack it.
        if (typical := np.median(targets_voted)) >= 3:
            spared = min((targets_voted <= max(1, typical / 4)).sum(), round(3 * group.honest))
        elif group.sign in ("time", "first_seen") and older.mean() < 1 / 3:
            spared = min(older.sum(), round(3 * group.honest))
        else:
            spared = int(group.honest)
        likeliest_honest = np.lexsort((-history.sizes[account], ~older, targets_voted))
        members.append(group.rows[likeliest_honest[min(spared, len(account) // 2) :]])
    return np.unique(np.concatenate(members))
