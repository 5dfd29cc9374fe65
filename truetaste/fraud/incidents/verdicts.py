"""What verdicts have settled. A verdict binds the votes that it was given on, and no others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.decision.trust import attack_rows
from truetaste.fraud.features.history import History
from truetaste.fraud.incidents.incident import Incident


class Settled(NamedTuple):
    rows: NDArray[np.bool_]
    """The votes ruled on, and their filler. The search leaves them out, so that a later wave
    stands on its own evidence and cannot pass as more of the same."""
    silenced: NDArray[np.bool_]
    """Every row that a verdict of fraud leaves without influence."""
    frauds: NDArray[np.bool_]
    """For each account, whether it voted in a campaign ruled fraud,"""
    taken_over: NDArray[np.bool_]
    """and whether it had a life before that."""


def settle(history: History, ruled: Sequence[Incident]) -> Settled:
    rows, silenced = np.zeros((2, len(history.item)), bool)
    frauds, taken_over = np.zeros((2, len(history.users)), bool)
    for incident in ruled:
        votes = history.rows_of_pairs(incident.members)
        votes = votes[history.time[votes] <= incident.binds_until]
        rows[votes] = True
        if incident.kind == "hijack" or not len(votes):
            continue
        touched = attack_rows(history, votes)
        last = history.time[votes].max() + history.session_gap
        rows[touched[history.time[touched] <= last]] = True
        if incident.verdict == "fraud":
            silenced[touched] = frauds[history.account[votes]] = True
            accounts = np.unique(history.account[votes])
            taken_over[accounts] |= ~np.isin(history.first_row[accounts], touched)
    return Settled(rows, silenced, frauds, taken_over)
