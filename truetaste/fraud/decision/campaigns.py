"""From suspect groups to campaigns: groups that share their accounts stand or fall together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from truetaste.feedback import run_starts
from truetaste.fraud.decision.honest_causes import TasteControl, is_ordinary_burst
from truetaste.fraud.decision.membership import choose_members, choose_targets
from truetaste.fraud.detectors.groups import THRESHOLD, Group
from truetaste.fraud.detectors.windows import COHORT_EXCESS, MOST_BURSTINESS, PLAIN_EXCESS
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.features.runs import BANDWAGON, COPIED, RANDOM

MOST_LINKED_GROUPS = 64
"""An account links its most suspect groups only, which keeps the cost of linking linear."""

SERVED_CREDIT = 2.0
"""Evidence taken off a group that answers our own lists. An attacker can fetch lists too."""

DOUBT = 4.0
"""This far short of the threshold, the rows of a group begin to lose influence."""

PERSISTENCE = 2.0
"""Evidence added to a group already in an open incident, so that it does not flicker."""


FILLERS = {
    RANDOM: "also clicked a run of items that have nothing to do with each other",
    COPIED: "also repeated the clicks of some other account",
    BANDWAGON: "also clicked a run of nothing but the most popular items",
}


class Campaign(NamedTuple):
    """The votes of one gang, which may push some items and bury others."""

    rows: Rows
    evidence: float
    remarks: frozenset[str]


class Decision(NamedTuple):
    """The campaigns, strongest first, and from 0 to 1 how near each other row came to one."""

    campaigns: list[Campaign]
    doubt: NDArray[np.float64]


def find_campaigns(
    history: History, groups: Sequence[Group], reported: NDArray[np.bool_]
) -> Decision:
    """Flag groups and link them. `reported` marks the rows that earlier incidents hold."""
    doubts = np.zeros(len(history.item))
    groups = [
        group for group in _one_direction_each(groups) if not is_ordinary_burst(history, group)
    ]
    if not groups:
        return Decision([], doubts)
    sizes = np.array([len(group.rows) for group in groups])
    rows, owner = np.concatenate([c.rows for c in groups]), np.repeat(np.arange(len(groups)), sizes)
    links = _links(history, rows, owner, sizes)

    context = PERSISTENCE * np.bincount(owner, reported[rows]) / sizes
    context -= SERVED_CREDIT * np.bincount(owner, history.served[rows]) / sizes
    taste_control = TasteControl(history)
    # Controlling for taste is costly, so it is done only where it can matter.
    for index in np.flatnonzero(_evidence(history, groups, links) + context > THRESHOLD - DOUBT):
        if groups[index].excess > PLAIN_EXCESS:
            groups[index] = taste_control.adjusted(groups[index])
    evidence = _evidence(history, groups, links) + context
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
        remarks = frozenset(
            f"Far more of them than usual {FILLERS[group.axis]}."
            for group in targets
            if group.axis in FILLERS
        )
        campaigns.append(
            Campaign(choose_members(history, targets), evidence[members].max(), remarks)
        )
    return Decision(campaigns, doubts)


def _one_direction_each(groups: Sequence[Group]) -> list[Group]:
    """Strongest first. Once an item is buried its honest fans look like a push: drop those."""
    leaning: dict[int, int] = {}
    return [
        group
        for group in sorted(groups, key=lambda group: -group.evidence)
        if leaning.setdefault(group.item, group.direction) == group.direction
        or (group.axis == "time" and group.burstiness > MOST_BURSTINESS / 2)
    ]


def _links(history: History, rows: Rows, owner: NDArray, sizes: NDArray) -> sparse.coo_array:
    """The evidence that two groups share more accounts than their accounts' activity explains."""
    account = history.account[rows]
    order = np.argsort(account, kind="stable")
    rank = np.arange(len(rows)) - np.searchsorted(account[order], account[order])
    kept = order[rank < MOST_LINKED_GROUPS]
    shape = (len(sizes), len(history.users))
    members = sparse.csr_array((np.ones(len(kept)), (owner[kept], account[kept])), shape)
    overlap = (members @ members.T).tocoo()
    one, other, shared = overlap.row, overlap.col, overlap.data

    # The share of the site's rows that a group's accounts hold is their chance to be in another.
    presence = members @ history.sizes / len(history.item)
    chance = np.sqrt(presence[one] * sizes[other] * presence[other] * sizes[one])
    strength = shared * np.log(shared / chance) - shared + chance - np.log(len(sizes))
    linked = (one != other) & (shared >= 3) & (shared > chance) & (strength > 0)
    linked &= shared >= np.minimum(sizes[one], sizes[other]) / 5
    # Only groups that are mostly the same accounts say much about each other.
    likeness = shared / np.maximum(sizes[one], sizes[other])
    weight = np.minimum(strength, MOST_BURSTINESS) * likeness**2
    return sparse.coo_array((weight[linked], (one[linked], other[linked])), overlap.shape)


def _evidence(history: History, groups: Sequence[Group], links: sparse.coo_array) -> NDArray:
    """Each group's own, and what it gains from the same accounts being suspect elsewhere."""

    def corroboration(group: Group) -> float:
        if history.rated[group.rows[0]]:
            return max(group.excess - PLAIN_EXCESS, 0)
        # Fans click the same items, but not in the same minutes.
        bursty = group.axis == "time" and group.burstiness > MOST_BURSTINESS - 2
        telling = len(group.rows) >= 10 and (bursty or group.excess > COHORT_EXCESS)
        return group.evidence if telling else 0

    own = np.array([corroboration(group) for group in groups])
    items = np.array([group.item for group in groups])
    support = links.data / MOST_BURSTINESS * np.minimum(own[links.col], THRESHOLD)
    support *= items[links.row] != items[links.col]
    gained = np.minimum(np.bincount(links.row, support, len(groups)), 3 * own)
    return np.array([group.evidence for group in groups]) + np.minimum(gained, THRESHOLD)
