"""Dense blocks: items that one set of accounts clicks all of, and that nobody else connects.

This finds a click farm with several targets however slowly it works and whoever's accounts it
uses. A series shares an audience too, but many people stop part of the way through a series.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from truetaste.fraud.detectors.group import MOST_BURSTINESS, Group
from truetaste.fraud.features.channel import Channel
from truetaste.fraud.features.expectation import Beta, log_bayes_factor

FEWEST_ITEMS, FEWEST_ACCOUNTS = 3, 20
"""Tuned. Two items with one audience are a film and its sequel."""

SAMPLE, BUSIEST = 24, 200
"""Bounds the cost: an audience is judged by a sample, without accounts that have more clicks."""

SERIES = Beta(*np.array([18.0, 12.0]))
"""Tuned. Of the people who leave a series unfinished, the share who barely start it."""


def find_dense_blocks(channel: Channel, _: Sequence[Group]) -> list[Group]:
    """A group for each item of each block."""
    if channel.graded:
        return []
    history, rows = channel.history, channel.rows
    clicks = sparse.csr_array((np.ones(len(rows)), (history.item[rows], history.account[rows])))
    blocks = _shared_audiences(clicks)
    groups = []
    for block in np.flatnonzero(np.bincount(blocks) >= FEWEST_ITEMS):
        items = np.flatnonzero(blocks == block)
        votes = np.intersect1d(history.rows_about(items), rows)
        voter, clicked = np.unique(history.account[votes], return_inverse=True, return_counts=True)[
            1:
        ]
        finished, barely = clicked >= 0.8 * len(items), clicked <= len(items) / 2
        # Those who barely start a series start at its beginning; targets each have a public.
        publics = np.unique(history.item[votes[barely[voter]]], return_counts=True)[1]
        if finished.sum() < FEWEST_ACCOUNTS or (publics >= 5).sum() < 2 * len(items) / 3:
            continue
        excess = float(log_bayes_factor(SERIES, barely.sum(), (~finished).sum()))
        for item in items.tolist():
            members = votes[finished[voter] & (history.item[votes] == item)]
            if len(members):
                groups.append(
                    Group(
                        item, channel.direction, False, "block", members, 0, excess, MOST_BURSTINESS
                    )
                )
    return groups


def _shared_audiences(clicks: sparse.csr_array) -> NDArray[np.int32]:
    """Label the items so that two share a label if most of each one's audience clicks the other."""
    clicks = clicks[:, clicks.sum(axis=0) <= BUSIEST]
    audience = np.diff(clicks.indptr)
    items = np.flatnonzero(audience >= FEWEST_ACCOUNTS)
    picks = clicks.indptr[items, None] + np.arange(SAMPLE) * audience[items, None] // SAMPLE
    cells = (np.repeat(items, SAMPLE), clicks.indices[picks.ravel()])
    follows = sparse.csr_array((np.ones(picks.size), cells), clicks.shape) @ clicks.T >= SAMPLE / 2
    return connected_components(follows.multiply(follows.T), directed=False)[1]
