"""Bringing users' folded histories up to date with rows from the log."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import FEEDBACK, NO_ITEM, Feedback, run_starts, unpack

KEPT = np.dtype([("first_revision", np.int64), *FEEDBACK.descr[1:]])
"""A row of a history. In place of its user it has the revision at which the pair first had a
value: lists served since then have left its item out."""

Keys = NDArray[np.int64]


class Histories(NamedTuple):
    """One row for each item and kind, in that order. Deletions stay, to outlast late retries."""

    users: Keys
    """Sorted."""
    starts: Keys
    """User `u` has the rows from `starts[u]` to `starts[u + 1]`."""
    rows: NDArray[np.void]

    def feedback(self) -> Feedback:
        rows = unpack([self.rows.data])
        rows["user"] = np.repeat(self.users, np.diff(self.starts))
        return rows


def merge(histories: Histories, logged: Feedback) -> Histories:
    """`logged` are rows of these users, in the log's order. Merging some twice does no harm."""
    users, starts, old = histories
    logged = logged.compress(logged["item"] != NO_ITEM)
    if not len(logged):
        return histories
    rows, places = unpack([old.data, logged.data], KEPT), np.arange(len(users))
    rows["first_revision"][len(old) :] = logged["revision"]
    owners = np.append(np.repeat(places, np.diff(starts)), np.searchsorted(users, logged["user"]))
    items, kinds = rows["item"].astype(np.int64), rows["kind"].copy()
    pairs = (owners * (items.max() + 1) + items) * (int(kinds.max()) + 1) + kinds
    order = np.argsort(pairs, kind="stable")

    # A row counts unless an earlier one of its pair has a later revision.
    is_first, revisions = np.diff(pairs[order], prepend=-1) != 0, rows["revision"][order]
    ranks = is_first.cumsum() * (revisions.max() + 1) + revisions
    counts = ranks == np.maximum.accumulate(ranks)
    order, is_first = order[counts], is_first[counts]

    # The last one stands, and dates from the first since the pair was new or deleted.
    lasts = run_starts(is_first.cumsum())[1:] - 1
    is_first[1:] |= np.isnan(rows["value"][order[:-1]])
    since = np.maximum.accumulate(is_first * np.arange(len(order)))
    merged = rows.take(order[lasts])
    merged["first_revision"] = rows["first_revision"][order[since[lasts]]]
    return Histories(users, np.searchsorted(owners[order[lasts]], np.arange(len(starts))), merged)


def latest_revisions(users: Keys, folded: Keys, logged: Feedback) -> Keys:
    revisions = folded.copy()
    np.maximum.at(revisions, np.searchsorted(users, logged["user"]), logged["revision"])
    return revisions
