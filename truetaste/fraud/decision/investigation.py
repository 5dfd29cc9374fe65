"""Search for campaigns, set aside what they touched, and search the rest afresh.

A large attack bends the site's norms, and its filler makes crowds of its own with honest people
in them. Once it is set aside, everybody else is judged as if it had never come.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.decision.campaigns import Campaign, find_campaigns
from truetaste.fraud.decision.trust import account_trust, tainted_rows
from truetaste.fraud.detectors.co_clicks import find_bundles
from truetaste.fraud.detectors.crowds import CONVICTION, find_crowds
from truetaste.fraud.detectors.scripts import find_scripts
from truetaste.fraud.features.axes import Axis, find_axes
from truetaste.fraud.features.coherence import measure_coherence
from truetaste.fraud.features.lockstep import measure_lockstep
from truetaste.fraud.features.votes import Ledger, channels

MOST_ROUNDS = 3

NEGLIGIBLE = 0.01
"""Setting aside less than this share of the rows does not call for another round."""

EXTREME_REACH = 0.15
"""For lockstep and habit, a rating is extreme within this share of either end of the scale."""


class Investigation(NamedTuple):
    campaigns: list[Campaign]
    doubt: NDArray[np.float64]  # for each row, from 0 to 1
    trust: NDArray[np.float64]  # for each account, apart from the campaigns
    axes: list[Axis]


def investigate(
    ledger: Ledger, cleared: NDArray[np.bool_], charged: NDArray[np.bool_]
) -> Investigation:
    """`cleared` marks the rows ruled genuine, and `charged` those in other known incidents."""
    latest = result = _search(ledger, cleared, charged)
    waves: list[Campaign] = []
    remaining = np.ones(len(ledger.item), bool)
    rest = np.flatnonzero(remaining)
    for round_ in range(1, MOST_ROUNDS + 1):
        found = [campaign._replace(rows=rest[campaign.rows]) for campaign in latest.campaigns]
        postponed, set_aside = False, 0.0
        targets: set[int] = set()
        for campaign in found:
            items = set(ledger.item[campaign.rows].tolist())
            entangled = remaining[campaign.rows].mean() < 0.8 or items & targets
            unsafe = set_aside > NEGLIGIBLE and campaign.evidence < 2 * CONVICTION
            if (entangled or unsafe) and round_ < MOST_ROUNDS:
                postponed = True
            else:
                targets |= items
                tainted = tainted_rows(ledger, result.axes, campaign.rows)
                set_aside += remaining[tainted].sum() / len(rest)
                remaining[tainted] = False
                waves.append(campaign)
        settled = not postponed and set_aside <= NEGLIGIBLE
        if settled or round_ == MOST_ROUNDS or not remaining.any():
            break
        rest = np.flatnonzero(remaining)
        part = ledger.part(rest)
        latest = _search(part, cleared[rest], charged[rest])
        result.doubt[:] = 0
        result.doubt[rest] = latest.doubt
        result.trust[np.searchsorted(ledger.users, part.users)] = latest.trust
    return result._replace(campaigns=_joined(ledger, waves))


def _search(
    ledger: Ledger, cleared: NDArray[np.bool_], charged: NDArray[np.bool_]
) -> Investigation:
    polls = list(channels(ledger))
    votes = np.sort(np.concatenate(polls), kind="stable")
    extreme = votes[(abs(ledger.mark[votes] - 0.5) >= 0.5 - EXTREME_REACH) & ~cleared[votes]]
    lockstep = measure_lockstep(ledger, extreme)
    coherence = measure_coherence(ledger, polls)
    axes = find_axes(ledger, lockstep, coherence)
    crowds = []
    for rows in polls:
        found = find_crowds(ledger, axes, rows)
        if not ledger.rated[rows[0]]:
            found += find_bundles(ledger, rows) + find_scripts(ledger, rows, coherence, found)
        crowds += found
    campaigns, doubt = find_campaigns(ledger, crowds, charged)
    return Investigation(campaigns, doubt, account_trust(ledger, extreme, lockstep), axes)


def _joined(ledger: Ledger, waves: list[Campaign]) -> list[Campaign]:
    """Votes the same way on the same target are one campaign, however many rounds found them."""
    campaigns: list[Campaign] = []
    holder: dict[int, int] = {}
    for wave in waves:
        choices = np.unique(ledger.choices(wave.rows)).tolist()
        index = min(holder.get(choice, len(campaigns)) for choice in choices)
        if index == len(campaigns):
            campaigns.append(wave)
        else:
            rows, evidence, signs = campaigns[index]
            campaigns[index] = Campaign(
                np.union1d(rows, wave.rows), max(evidence, wave.evidence), signs | wave.signs
            )
        for choice in choices:
            holder.setdefault(choice, index)
    return campaigns
