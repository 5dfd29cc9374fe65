"""Coherence: whether a vote sits among items that other people also choose beside it.

People follow series, genres and the lists that they are shown. A script draws its filler item
by item, so its neighbouring items meet in other histories no more often than by chance.
"""

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.fraud.features.clustering import group_by_item
from truetaste.fraud.features.history import History, Rows

NEAR = 4
"""Tuned. How many votes on each side of a vote, in its account's history, are its neighbours."""


def measure_coherence(history: History, by_channel: list[Rows]) -> NDArray[np.float32]:
    """For each row, log((meetings + 1) / (meetings by chance + 1)); about 0 for a script.

    A meeting is the row's item beside one of the row's neighbours in another history.
    """
    coherence = np.zeros(len(history.item), np.float32)
    for rows in by_channel:
        # All histories in one line, kept out of each other's reach by blanks.
        positions = np.arange(NEAR, NEAR + len(rows), dtype=np.int32)
        positions += NEAR * history.account.astype(np.int32)[rows]
        line = np.full(positions[-1] + NEAR + 1, -1, np.int32)
        line[positions] = items = history.item[rows]
        first_vote = np.r_[0, np.cumsum(np.bincount(items))]
        by_item = group_by_item(positions, line, first_vote)
        met, chance = (
            _meetings(line, by_item, first_vote),
            _chance(line, positions, len(first_vote)),
        )
        coherence[rows] = np.log((met[positions] + 1) / (chance + 1))
    return coherence


@compiled()
def _meetings(
    line: NDArray[np.int32], by_item: NDArray[np.integer], first_vote: NDArray[np.intp]
) -> NDArray[np.float32]:
    """The meetings of the vote in each position."""
    met = np.zeros(len(line), np.float32)
    # The spare last entry takes the blanks, whose item is -1.
    beside = np.zeros(len(first_vote), np.int32)
    windows = np.empty((np.diff(first_vote).max(), 2 * NEAR + 1), np.int32)
    for item in range(len(first_vote) - 1):
        positions = by_item[first_vote[item] : first_vote[item + 1]]
        # The ends are fetched in a loop of their own, so that the cache misses overlap.
        for vote, position in enumerate(positions):
            windows[vote, 0], windows[vote, -1] = line[position - NEAR], line[position + NEAR]
        for vote, position in enumerate(positions):
            for place in range(2 * NEAR + 1):
                windows[vote, place] = line[position - NEAR + place]
        neighbours = windows[: len(positions)].ravel()
        for other in neighbours:
            beside[other] += 1
        beside[item] = beside[-1] = 1
        for vote, position in enumerate(positions):
            total = 0
            for place in range(2 * NEAR + 1):
                total += beside[windows[vote, place]] - 1
            met[position] = total
        for other in neighbours:
            beside[other] = 0
    return met


@compiled()
def _chance(
    line: NDArray[np.int32], positions: NDArray[np.int32], n_items: int
) -> NDArray[np.float32]:
    """The meetings if each item kept its number of neighbours, and they were dealt at random."""
    neighbours = np.zeros(len(line), np.int8)
    totals = np.zeros(n_items)
    for position in positions:
        for step in range(1, NEAR + 1):
            neighbours[position] += int(line[position - step] >= 0) + int(
                line[position + step] >= 0
            )
        totals[line[position]] += neighbours[position]
    pairs = max(totals.sum(), 1.0)
    chance = np.empty(len(positions), np.float32)
    for vote, position in enumerate(positions):
        own, around = totals[line[position]] - neighbours[position], 0.0
        for near in range(position - NEAR, position + NEAR + 1):
            around += totals[line[near]] - neighbours[near]
        chance[vote] = own * (around - own) / pairs
    return chance
