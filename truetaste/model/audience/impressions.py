"""Impressions: each item of each served list, and whether its viewer then took it up."""

from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, run_starts
from truetaste.model.scale import Scale

PLACES = 12
"""Only the head of a list can be taken to have been seen."""

NO_USER = -1

SHOWN_LIST = np.dtype(
    [
        ("viewer", np.int64),  # from `viewer_of`, so that it covers guests too
        ("user", np.int64),  # the viewer's key, or NO_USER
        ("revision", np.int64),  # of the user, when the list was made
        ("time", np.float64),
        ("context", np.int64),  # alike for lists that the site shows in the same spot
        ("items", np.int32, PLACES),  # -1 past the end
        ("promoted", np.bool_, PLACES),  # the caller chose the place, by a pin or a boost
    ]
)

ShownLists = NDArray[np.void]
"""Oldest first."""

NO_LISTS: ShownLists = np.empty(0, SHOWN_LIST)


def viewer_of(user_id: str) -> int:
    """A hash that nobody can steer by their choice of id."""
    return int.from_bytes(blake2b(user_id.encode(), digest_size=7).digest())


class Impressions(NamedTuple):
    """By viewer, item and time. Those after the viewer's vote on the item are left out."""

    lists: NDArray[np.intp]
    places: NDArray[np.intp]
    items: NDArray[np.int32]
    repeats: NDArray[np.int64]
    """How often the viewer had been shown the item before."""
    is_last: NDArray[np.bool_]
    taken: NDArray[np.bool_]
    """Whether it is the last, and a favourable row followed."""

    @classmethod
    def of(
        cls, shown: ShownLists, history: Feedback, scale: Scale
    ) -> tuple[Self, NDArray[np.intp]]:
        """Also returns, for each row of the history, the impression that it followed, or -1.

        Revisions tell what came after a list, so no clock or recommendation id is needed.
        """
        lists, places = np.nonzero(shown["items"] >= 0)
        viewers = np.unique(shown["viewer"], return_inverse=True)[1]
        keys = viewers[lists] << 32 | shown["items"][lists, places]
        order = np.argsort(keys, kind="stable")
        lists, places, starts = lists[order], places[order], run_starts(keys[order])
        items, pairs = shown["items"][lists, places], len(starts) - 1
        pair = np.repeat(np.arange(pairs), np.diff(starts))

        rows, of_row = _rows_of_pairs(
            history, shown["user"][lists[starts[:-1]]], items[starts[:-1]]
        )
        voted_at = np.full(pairs, np.iinfo(np.int64).max)
        np.minimum.at(voted_at, of_row, history["revision"][rows])
        is_liked = np.bincount(of_row, is_favourable(history[rows], scale), pairs) > 0
        before = np.flatnonzero(shown["revision"][lists] < voted_at[pair])
        pair, starts = pair[before], run_starts(pair[before])
        lasts, last_of_pair = starts[1:] - 1, np.full(pairs, -1)
        last_of_pair[pair[lasts]] = lasts
        is_last, followed = np.zeros(len(pair), bool), np.full(len(history), -1)
        is_last[lasts], followed[rows] = True, last_of_pair[of_row]
        repeats = np.arange(len(pair)) - np.repeat(starts[:-1], np.diff(starts))
        taken = is_last & is_liked[pair]
        return cls(lists[before], places[before], items[before], repeats, is_last, taken), followed

    def take(self, index: NDArray) -> Self:
        columns: list[NDArray] = list(self)
        return type(self)(*(column[index] for column in columns))


def is_favourable(rows: Feedback, scale: Scale) -> NDArray[np.bool_]:
    return rows["value"] > np.where(rows["kind"] == RATING, (scale.low + scale.high) / 2, 0)


def _rows_of_pairs(
    history: Feedback, users: NDArray[np.int64], items: NDArray[np.int32]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows that are about one of these pairs, and which pair each is about."""
    rows = np.flatnonzero(np.isin(history["user"], users))
    keys, wanted = users << 32 | items, history["user"][rows] << 32 | history["item"][rows]
    order = np.argsort(keys)
    pair = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    found = keys[pair] == wanted
    return rows[found], pair[found]
