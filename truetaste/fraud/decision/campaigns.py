"""From suspect groups to campaigns: groups that share their accounts stand or fall together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from truetaste.feedback import run_starts
from truetaste.fraud.decision.honest_causes import TasteControl, is_ordinary_burst
from truetaste.fraud.decision.links import between_unrelated_items, corroborated, find_links
from truetaste.fraud.decision.membership import choose_members, choose_targets
from truetaste.fraud.detectors.group import (
    MOST_BURSTINESS,
    PLAIN_EXCESS,
    THRESHOLD,
    Group,
    merit,
)
from truetaste.fraud.detectors.histogram import HISTOGRAM
from truetaste.fraud.features.history import History, Rows

DOUBT = 4.0
"""By judgement. This far short of the threshold, the rows of a group begin to lose influence."""

PERSISTENCE = 2.0
"""By judgement. Evidence added to a group already in an open incident, so that it does not
flicker."""


class Campaign(NamedTuple):
    """The votes of one gang, which may push some items and bury others."""

    rows: Rows
    evidence: float
    remarks: frozenset[str]


class Decision(NamedTuple):
    """The campaigns, strongest first, and from 0 to 1 how near each other row came to one."""

    campaigns: list[Campaign]
    doubt: NDArray[np.float64]
    evidence: dict[int, float]  # the most against each item


def find_campaigns(
    history: History, groups: Sequence[Group], reported: NDArray[np.bool_]
) -> Decision:
    """Flag groups and link them. `reported` marks the rows that earlier incidents hold."""
    doubts = np.zeros(len(history.item))
    groups = [
        group
        for group in _one_direction_each(_one_sign_each(groups))
        if not is_ordinary_burst(history, group)
    ]
    if not groups:
        return Decision([], doubts, {})
    sizes = np.array([len(group.rows) for group in groups])
    rows, owner = np.concatenate([g.rows for g in groups]), np.repeat(np.arange(len(groups)), sizes)
    links = find_links(history, rows, owner, sizes)
    support = between_unrelated_items(history, groups, links)

    context = PERSISTENCE * np.bincount(owner, reported[rows]) / sizes
    taste_control = TasteControl(history)
    # Controlling for taste is costly, so it is done only where it can matter.
    for index in np.flatnonzero(corroborated(groups, support) + context > THRESHOLD - DOUBT):
        if groups[index].excess > PLAIN_EXCESS:
            groups[index] = taste_control.adjusted(groups[index])
    evidence = corroborated(groups, support) + context
    flagged = evidence >= THRESHOLD
    # Burstiness alone is no ground for doubt: it is what a hit looks like.
    unusual = np.array([group.excess for group in groups]) - PLAIN_EXCESS - 1
    doubt = np.clip(np.minimum(evidence - THRESHOLD + DOUBT, unusual) / DOUBT, 0, 1)
    np.maximum.at(doubts, rows, (doubt * ~flagged)[owner])

    detected = np.flatnonzero(flagged)
    gang = connected_components(links.tocsr()[detected][:, detected], directed=False)[1]
    order = np.argsort(gang, kind="stable")
    campaigns = []
    for members in np.split(detected[order], run_starts(gang[order])[1:])[:-1]:
        targets = choose_targets(history, [groups[index] for index in members])
        remarks = frozenset(group.remark for group in targets if group.remark)
        campaigns.append(
            Campaign(choose_members(history, targets), evidence[members].max(), remarks)
        )
    by_item = {groups[index].item: float(evidence[index]) for index in np.argsort(evidence)}
    return Decision(campaigns, doubts, by_item)


def _one_sign_each(groups: Sequence[Group]) -> list[Group]:
    """Of the ratings on an item, only those of the best sign: the others add bystanders."""
    merits = merit(*np.reshape([(g.excess, g.burstiness, g.density) for g in groups], (-1, 3)).T)
    best: dict[tuple[int, int], Group] = {}
    kept = []
    for group in (groups[index] for index in np.argsort(-merits, kind="stable")):
        first = best.setdefault((group.item, group.direction), group) if group.graded else group
        is_wave = first.sign == group.sign != HISTOGRAM and group.evidence >= THRESHOLD
        if first is group or is_wave:
            kept.append(group)
    return kept


def _one_direction_each(groups: Sequence[Group]) -> list[Group]:
    """Strongest first. Once an item is buried its honest fans look like a push: drop those."""
    leaning: dict[int, int] = {}
    return [
        group
        for group in sorted(groups, key=lambda group: -group.evidence)
        if leaning.setdefault(group.item, group.direction) == group.direction
        or (group.sign == "time" and group.burstiness > MOST_BURSTINESS / 2)
    ]
