"""Dense blocks: items that one set of accounts clicks all of, and that nobody else connects.

This finds a click farm with several targets however slowly it works and whoever's accounts it
uses. A series shares an audience too, but many people stop part of the way through a series.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from truetaste.fraud.detectors.groups import Group
from truetaste.fraud.detectors.windows import MOST_BURSTINESS
from truetaste.fraud.features.expectation import Beta, log_bayes_factor
from truetaste.fraud.features.history import History, Rows

FEWEST_ITEMS, FEWEST_ACCOUNTS = 3, 20
SAMPLE, BUSIEST = 24, 200
"""An item's audience is judged by a sample, which leaves out accounts with more clicks."""

SERIES = Beta(*np.array([18.0, 12.0]))
"""Of the people who leave a series unfinished, the share who barely start it."""


def find_dense_blocks(history: History, rows: Rows) -> list[Group]:
    """A group for each item of each block among the events in `rows`."""
    clicks = sparse.csr_array((np.ones(len(rows)), (history.item[rows], history.account[rows])))
    blocks = _shared_audiences(clicks)
    groups = []
    for block in np.flatnonzero(np.bincount(blocks) >= FEWEST_ITEMS):
        items = np.flatnonzero(blocks == block)
        votes = np.intersect1d(history.rows_about(items), rows)
        _, voter, clicked = np.unique(
            history.account[votes], return_inverse=True, return_counts=True
        )
        finished, barely = clicked >= 0.8 * len(items), clicked <= len(items) / 2
        # Those who barely start a series start at its beginning; targets each have a public.
        publics = np.unique(history.item[votes[barely[voter]]], return_counts=True)[1]
        if finished.sum() < FEWEST_ACCOUNTS or (publics >= 5).sum() < 2 * len(items) / 3:
            continue
        excess = float(log_bayes_factor(SERIES, barely.sum(), (~finished).sum()))
        direction = 1 if history.level[rows[0]] else -1
        for item in items.tolist():
            members = votes[finished[voter] & (history.item[votes] == item)]
            if len(members):
                groups.append(Group(item, direction, "block", members, 0, excess, MOST_BURSTINESS))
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
