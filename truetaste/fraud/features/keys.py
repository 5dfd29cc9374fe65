"""Sorted keys, and searches among them."""

import numpy as np
from numpy.typing import NDArray


def pair_keys(account: NDArray, item: NDArray) -> NDArray[np.int64]:
    """One sortable number for each pair of an account's position and an item."""
    return account.astype(np.int64) << 32 | item


def find(ordered: NDArray, wanted: NDArray) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each wanted value is in a sorted array, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(np.shape(wanted), np.intp), np.zeros(np.shape(wanted), bool)
    position = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return position, ordered[position] == wanted
