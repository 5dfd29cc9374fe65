"""Search for campaigns, set aside what they touched, and search the rest afresh.

A large attack bends the site's norms, and its filler makes groups of its own with honest people
in them. Once it is set aside, everybody else is judged as if it had never come.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.decision.campaigns import Campaign, find_campaigns
from truetaste.fraud.decision.trust import account_trust, attack_rows
from truetaste.fraud.detectors.group import THRESHOLD, Detector, Group
from truetaste.fraud.features.axes import Axes
from truetaste.fraud.features.channel import channels
from truetaste.fraud.features.history import History

MOST_ROUNDS = 3
"""Bounds the cost."""

NEGLIGIBLE = 0.01
"""By judgement. Setting aside less than this share of the rows does not call for another round."""


class Search(NamedTuple):
    campaigns: list[Campaign]
    doubt: NDArray[np.float64]  # for each row, from 0 to 1
    trust: NDArray[np.float64]  # for each account, apart from the campaigns
    axes: Axes


def search(history: History, reported: NDArray[np.bool_], detectors: Sequence[Detector]) -> Search:
    """`reported` marks the rows of open incidents."""
    latest = result = _round(history, reported, detectors)
    waves: list[Campaign] = []
    remaining = np.ones(len(history.item), bool)
    rest = np.flatnonzero(remaining)
    for round_ in range(1, MOST_ROUNDS + 1):
        found = [campaign._replace(rows=rest[campaign.rows]) for campaign in latest.campaigns]
        postponed, set_aside = False, 0.0
        targets: set[int] = set()
        for campaign in found:
            items = set(history.item[campaign.rows].tolist())
            entangled = remaining[campaign.rows].mean() < 0.8 or items & targets
            unsafe = set_aside > NEGLIGIBLE and campaign.evidence < 2 * THRESHOLD
            if (entangled or unsafe) and round_ < MOST_ROUNDS:
                postponed = True
            else:
                targets |= items
                touched = attack_rows(history, campaign.rows)
                set_aside += remaining[touched].sum() / len(rest)
                remaining[touched] = False
                waves.append(campaign)
        settled = not postponed and set_aside <= NEGLIGIBLE
        if settled or round_ == MOST_ROUNDS or not remaining.any():
            break
        rest = np.flatnonzero(remaining)
        part = history.part(rest)
        latest = _round(part, reported[rest], detectors)
        result.doubt[:] = 0
        result.doubt[rest] = latest.doubt
        result.trust[np.searchsorted(history.users, part.users)] = latest.trust
    return result._replace(campaigns=_joined(history, waves))


def find_groups(axes: Axes, detectors: Sequence[Detector]) -> list[Group]:
    groups = []
    for channel in channels(axes.history, axes):
        found: list[Group] = []
        for detector in detectors:
            found += list(detector(channel, found))
        groups += found
    return groups


def _round(history: History, reported: NDArray[np.bool_], detectors: Sequence[Detector]) -> Search:
    axes = Axes(history)
    campaigns, doubt, _ = find_campaigns(history, find_groups(axes, detectors), reported)
    return Search(campaigns, doubt, account_trust(history), axes)


def _joined(history: History, waves: list[Campaign]) -> list[Campaign]:
    """Votes of one channel on the same target are one campaign, however many rounds found them."""
    campaigns: list[Campaign] = []
    holder: dict[int, int] = {}
    for wave in waves:
        choices = np.unique(2 * history.choices(wave.rows) + history.rated[wave.rows]).tolist()
        index = min(holder.get(choice, len(campaigns)) for choice in choices)
        if index == len(campaigns):
            campaigns.append(wave)
        else:
            rows, evidence, remarks = campaigns[index]
            campaigns[index] = Campaign(
                np.union1d(rows, wave.rows), max(evidence, wave.evidence), remarks | wave.remarks
            )
        for choice in choices:
            holder.setdefault(choice, index)
    return campaigns
