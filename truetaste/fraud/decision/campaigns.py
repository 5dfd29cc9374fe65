"""From suspect crowds to campaigns: crowds that share their accounts stand or fall together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from truetaste.feedback import run_starts
from truetaste.fraud.decision.honest_causes import Alibis, is_ordinary_rush
from truetaste.fraud.decision.membership import choose_members, choose_targets
from truetaste.fraud.detectors.crowds import CONVICTION, Crowd
from truetaste.fraud.detectors.windows import COHORT_EXCESS, MOST_TIGHTNESS, PLAIN_EXCESS
from truetaste.fraud.features.runs import SIGNS
from truetaste.fraud.features.votes import Ledger, Rows

MOST_LINKED_CROWDS = 64
"""An account links its most suspect crowds only, which keeps the cost of linking linear."""

SERVED_CREDIT = 2.0
"""Evidence taken off a crowd that answers our own lists. An attacker can fetch lists too."""

DOUBT = 4.0
"""This far short of conviction, the rows of a crowd begin to lose influence."""

PERSISTENCE = 2.0
"""Evidence added to a crowd already in an open incident, so that it does not flicker."""


class Campaign(NamedTuple):
    """The votes of one gang, which may push some items and bury others."""

    rows: Rows
    evidence: float
    signs: frozenset[str]  # of scripted filler


class Charges(NamedTuple):
    """The campaigns, strongest first, and from 0 to 1 how near each other row came to one."""

    campaigns: list[Campaign]
    doubt: NDArray[np.float64]


def find_campaigns(ledger: Ledger, crowds: Sequence[Crowd], charged: NDArray[np.bool_]) -> Charges:
    """Convict crowds and group them. `charged` marks the rows that earlier incidents hold."""
    doubts = np.zeros(len(ledger.item))
    crowds = [crowd for crowd in _without_echoes(crowds) if not is_ordinary_rush(ledger, crowd)]
    if not crowds:
        return Charges([], doubts)
    sizes = np.array([len(crowd.rows) for crowd in crowds])
    rows, owner = np.concatenate([c.rows for c in crowds]), np.repeat(np.arange(len(crowds)), sizes)
    links = _links(ledger, rows, owner, sizes)

    context = PERSISTENCE * np.bincount(owner, charged[rows]) / sizes
    context -= SERVED_CREDIT * np.bincount(owner, ledger.served[rows]) / sizes
    alibis = Alibis(ledger)
    # An alibi is costly to check, so only the crowds that need one are asked for it.
    for index in np.flatnonzero(_evidence(ledger, crowds, links) + context > CONVICTION - DOUBT):
        if crowds[index].excess > PLAIN_EXCESS:
            crowds[index] = alibis.heard(crowds[index])
    evidence = _evidence(ledger, crowds, links) + context
    guilty = evidence >= CONVICTION
    # Tightness alone is no ground for doubt: it is what a hit looks like.
    unusual = np.array([crowd.excess for crowd in crowds]) - PLAIN_EXCESS - 1
    doubt = np.clip(np.minimum(evidence - CONVICTION + DOUBT, unusual) / DOUBT, 0, 1)
    np.maximum.at(doubts, rows, (doubt * ~guilty)[owner])

    convicted = np.flatnonzero(guilty)
    gang = connected_components(links.tocsr()[convicted][:, convicted], directed=False)[1]
    order = np.argsort(gang, kind="stable")
    campaigns = []
    for group in np.split(convicted[order], run_starts(gang[order])[1:])[:-1]:
        targets = choose_targets(ledger, [crowds[index] for index in group])
        signs = frozenset(SIGNS).intersection(crowd.axis for crowd in targets)
        campaigns.append(Campaign(choose_members(ledger, targets), evidence[group].max(), signs))
    return Charges(campaigns, doubts)


def _without_echoes(crowds: Sequence[Crowd]) -> list[Crowd]:
    """Strongest first. Once an item is buried its honest fans look like a push: drop those."""
    leaning: dict[int, int] = {}
    return [
        crowd
        for crowd in sorted(crowds, key=lambda crowd: -crowd.evidence)
        if leaning.setdefault(crowd.item, crowd.direction) == crowd.direction
        or (crowd.axis == "time" and crowd.tightness > MOST_TIGHTNESS / 2)
    ]


def _links(ledger: Ledger, rows: Rows, owner: NDArray, sizes: NDArray) -> sparse.coo_array:
    """The evidence that two crowds share more accounts than their accounts' activity explains."""
    account = ledger.account[rows]
    order = np.argsort(account, kind="stable")
    rank = np.arange(len(rows)) - np.searchsorted(account[order], account[order])
    kept = order[rank < MOST_LINKED_CROWDS]
    shape = (len(sizes), len(ledger.users))
    members = sparse.csr_array((np.ones(len(kept)), (owner[kept], account[kept])), shape)
    overlap = (members @ members.T).tocoo()
    one, other, shared = overlap.row, overlap.col, overlap.data

    # The share of the site's rows that a crowd's accounts hold is their chance to fill a seat.
    presence = members @ ledger.sizes / len(ledger.item)
    chance = np.sqrt(presence[one] * sizes[other] * presence[other] * sizes[one])
    strength = shared * np.log(shared / chance) - shared + chance - np.log(len(sizes))
    linked = (one != other) & (shared >= 3) & (shared > chance) & (strength > 0)
    linked &= shared >= np.minimum(sizes[one], sizes[other]) / 5
    # Only crowds that are mostly the same accounts say much about each other.
    likeness = shared / np.maximum(sizes[one], sizes[other])
    weight = np.minimum(strength, MOST_TIGHTNESS) * likeness**2
    return sparse.coo_array((weight[linked], (one[linked], other[linked])), overlap.shape)


def _evidence(ledger: Ledger, crowds: Sequence[Crowd], links: sparse.coo_array) -> NDArray:
    """Each crowd's own, and what it gains from the same accounts being suspect elsewhere."""

    def testimony(crowd: Crowd) -> float:
        if ledger.rated[crowd.rows[0]]:
            return max(crowd.excess - PLAIN_EXCESS, 0)
        # Fans click the same items, but not in the same minutes.
        surged = crowd.axis == "time" and crowd.tightness > MOST_TIGHTNESS - 2
        telling = len(crowd.rows) >= 10 and (surged or crowd.excess > COHORT_EXCESS)
        return crowd.evidence if telling else 0

    own = np.array([testimony(crowd) for crowd in crowds])
    items = np.array([crowd.item for crowd in crowds])
    support = links.data / MOST_TIGHTNESS * np.minimum(own[links.col], CONVICTION)
    support *= items[links.row] != items[links.col]
    gained = np.minimum(np.bincount(links.row, support, len(crowds)), 3 * own)
    return np.array([crowd.evidence for crowd in crowds]) + np.minimum(gained, CONVICTION)
