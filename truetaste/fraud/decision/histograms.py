"""Each item's ratings that a scan has passed, counted by value."""

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.features.keys import pair_keys


def count_ratings(
    items: NDArray, values: NDArray[np.float64], scale: tuple[float, float]
) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Sorted keys, each an item above the bits of a value, and how many ratings have each.

    Values are rounded to a hundredth of the scale or finer, which bounds a continuous one.
    """
    decimals = 2 - int(np.floor(np.log10(scale[1] - scale[0] or 1)))
    rounded = values.round(decimals).astype(np.float32) + np.float32(0)  # no negative zero
    return np.unique(pair_keys(items, rounded.view(np.uint32)), return_counts=True)


def histogram_of(keys: NDArray[np.int64], counts: NDArray, item: int) -> dict[float, int]:
    cells = slice(*np.searchsorted(keys, [item << 32, item + 1 << 32]))
    values = keys[cells].astype(np.uint32).view(np.float32)
    # By way of text, a single-precision 4.1 stays 4.1.
    return dict(sorted(zip(map(float, values.astype(str)), counts[cells].tolist(), strict=True)))
