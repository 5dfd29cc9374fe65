"""Which of a convicted gang's votes make up its campaign, and which are bystanders'."""

from collections.abc import Sequence

import numpy as np

from truetaste.fraud.detectors.crowds import CONVICTION, Crowd
from truetaste.fraud.features.votes import Ledger, Rows


def choose_targets(ledger: Ledger, crowds: Sequence[Crowd]) -> list[Crowd]:
    """A gang's crowds, which come strongest first, less those that its filler made in passing.

    The strong crowds say who is in the gang. A weak one counts only if much of the gang is in it.
    """
    bar = min(crowds[0].excess / 2, crowds[0].excess, 2 * CONVICTION)
    targets = [crowd for crowd in crowds if crowd.excess >= bar]
    gang = np.unique(ledger.account[np.concatenate([crowd.rows for crowd in targets])])
    for crowd in crowds:
        if crowd.excess < bar:
            rows = crowd.rows[np.isin(ledger.account[crowd.rows], gang)]
            if len(rows) >= len(crowds[0].rows) / 2:
                targets.append(crowd._replace(rows=rows, honest=0.0))
    return targets


def choose_members(ledger: Ledger, crowds: Sequence[Crowd]) -> Rows:
    """The crowds' rows, less the honest votes that they are expected to hold.

    Taking those too would let an attacker lower an item by pushing it.
    """
    rows = np.unique(np.concatenate([crowd.rows for crowd in crowds]))
    accounts, votes = np.unique(ledger.account[rows], return_counts=True)
    members = []
    for crowd in crowds:
        account, times = ledger.account[crowd.rows], ledger.time[crowd.rows]
        targets_voted = votes[np.searchsorted(accounts, account)]
        older = ledger.births[account] < times.min() - np.ptp(times)
        # Where the gang has a mark that bystanders lack, spare only those who lack it.
        if (typical := np.median(targets_voted)) >= 3:
            spared = min((targets_voted <= max(1, typical / 4)).sum(), round(3 * crowd.honest))
        elif crowd.axis in ("time", "birth") and older.mean() < 1 / 3:
            spared = min(older.sum(), round(3 * crowd.honest))
        else:
            spared = int(crowd.honest)
        likeliest_honest = np.lexsort((-ledger.sizes[account], ~older, targets_voted))
        members.append(crowd.rows[likeliest_honest[min(spared, len(account) // 2) :]])
    return np.unique(np.concatenate(members))
