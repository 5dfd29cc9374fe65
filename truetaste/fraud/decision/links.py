"""Groups that share their accounts, and what each then says of the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.fraud.detectors.group import (
    MOST_BURSTINESS,
    PLAIN_EXCESS,
    SHARP,
    THRESHOLD,
    Group,
)
from truetaste.fraud.detectors.window_evidence import COHORT_EXCESS
from truetaste.fraud.features.history import History, Rows

MOST_LINKED_GROUPS = 64
"""An account links its most suspect groups only, which keeps the cost of linking linear."""

VARIANT_OVERLAP, VARIANT_VOTERS = 0.9, 50
"""By judgement. Shops show one review under every variant of a product."""


def find_links(history: History, rows: Rows, owner: NDArray, sizes: NDArray) -> sparse.coo_array:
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


def between_unrelated_items(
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


def corroborated(groups: Sequence[Group], links: sparse.coo_array) -> NDArray:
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
