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
from truetaste.fraud.detectors.group import (
    MOST_BURSTINESS,
    PLAIN_EXCESS,
    SHARP,
    THRESHOLD,
    Group,
    merit,
)
from truetaste.fraud.detectors.histogram import HISTOGRAM
from truetaste.fraud.detectors.windows import COHORT_EXCESS
from truetaste.fraud.features.history import History, Rows

MOST_LINKED_GROUPS = 64
"""An account links its most suspect groups only, which keeps the cost of linking linear."""

VARIANT_OVERLAP, VARIANT_VOTERS = 0.9, 50
"""By judgement. Shops show one review under every variant of a product."""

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
    rows, owner = np.concatenate([c.rows for c in groups]), np.repeat(np.arange(len(groups)), sizes)
    links = _links(history, rows, owner, sizes)

    support = _between_unrelated_items(history, groups, links)

    context = PERSISTENCE * np.bincount(owner, reported[rows]) / sizes
    taste_control = TasteControl(history)
    # Controlling for taste is costly, so it is done only where it can matter.
    for index in np.flatnonzero(_evidence(groups, support) + context > THRESHOLD - DOUBT):
        if groups[index].excess > PLAIN_EXCESS:
            groups[index] = taste_control.adjusted(groups[index])
    evidence = _evidence(groups, support) + context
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
    """Of the ratings on an item, only the best account of an attack: the others add bystanders."""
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


def _between_unrelated_items(
    history: History, groups: Sequence[Group], links: sparse.coo_array
) -> sparse.coo_array:
    """Less the links within an item, and between its variants, which share their other voters."""
    items = np.array([group.item for group in groups])
    apart = items[links.row] != items[links.col]
    one, other, weight = links.row[apart], links.col[apart], links.data[apart]
    if len(weight):
        linked, place = np.unique(np.r_[one, other], return_inverse=True)
        publics = [
            np.setdiff1d(
                history.account[history.rows_about(items[[index]])],
                history.account[groups[index].rows],
            )
            for index in linked
        ]
        sizes = np.array([len(public) for public in publics])
        voters = sparse.csr_array(
            (np.ones(sizes.sum()), np.concatenate(publics), np.r_[0, sizes.cumsum()]),
            (len(linked), len(history.users)),
        )
        first, second = place.reshape(2, -1)
        shared = (voters @ voters.T)[first, second]
        weight = weight * (
            shared
            < np.maximum(VARIANT_OVERLAP * np.minimum(sizes[first], sizes[second]), VARIANT_VOTERS)
        )
    return sparse.coo_array((weight, (one, other)), links.shape)


def _evidence(groups: Sequence[Group], links: sparse.coo_array) -> NDArray:
    """Each group's own, and what it gains from the same accounts being suspect elsewhere."""

    def corroboration(group: Group) -> float:
        if group.graded:
            return max(group.excess - PLAIN_EXCESS, 0)
        # Fans click the same items, but not in the same minutes.
        bursty = group.sign == "time" and group.burstiness > SHARP
        telling = len(group.rows) >= 10 and (bursty or group.excess > COHORT_EXCESS)
        return group.evidence if telling else 0

    own = np.array([corroboration(group) for group in groups])
    support = links.data / MOST_BURSTINESS * np.minimum(own[links.col], THRESHOLD)
    gained = np.minimum(np.bincount(links.row, support, len(groups)), 3 * own)
    return np.array([group.evidence for group in groups]) + np.minimum(gained, THRESHOLD)
