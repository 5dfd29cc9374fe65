"""What the answers to earlier lists do to each item's place, for one viewer."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, step

WITHHELD = -30.0
"""Puts an item on trial last for those who were not drawn. It still fills a short list."""


class Placement(NamedTuple):
    """Lifts are in log odds, and none is above 0: what a gang's answers could raise, they would."""

    lifts: NDArray[np.float32]
    """From each item's take-up. Newer items have no entry."""
    trial_items: NDArray[np.int32]
    """Sorted."""
    trial_chances: NDArray[np.float64]
    trial_seeds: NDArray[np.int64]
    ignoring_viewers: NDArray[np.int64]
    """Sorted; an entry for each item that a viewer keeps ignoring."""
    ignored_items: NDArray[np.int32]
    ignored_lifts: NDArray[np.float32]

    @classmethod
    def none(cls) -> Self:
        lifts, items, keys = np.empty(0, np.float32), np.empty(0, np.int32), np.empty(0, np.int64)
        return cls(lifts, items, np.empty(0), keys, keys, items, lifts)


NO_PLACEMENT = Placement.none()


@step
def add_lifts(placement: Placement, viewer: int, lifts: NDArray[np.float32]) -> None:
    for item in range(len(placement.lifts)):
        lifts[item] += placement.lifts[item]
    for trial in range(len(placement.trial_items)):
        if not _is_drawn(placement, trial, viewer):
            lifts[placement.trial_items[trial]] += WITHHELD
    viewers = placement.ignoring_viewers
    entry = np.searchsorted(viewers, viewer)
    while entry < len(viewers) and viewers[entry] == viewer:
        lifts[placement.ignored_items[entry]] += placement.ignored_lifts[entry]
        entry += 1


@kernel
def find_trials(
    placement: Placement, viewers: NDArray[np.int64], pages: NDArray[np.int32]
) -> NDArray[np.float64]:
    """For each place of each page, the chance of the draw that put its item there, or 0."""
    chances, items = np.zeros(pages.shape), placement.trial_items
    for row, viewer in enumerate(viewers):
        for place, item in enumerate(pages[row]):
            trial = np.searchsorted(items, item)
            if trial < len(items) and items[trial] == item and _is_drawn(placement, trial, viewer):
                chances[row, place] = placement.trial_chances[trial]
    return chances


@step
def _is_drawn(placement: Placement, trial: int, viewer: int) -> bool:
    """By the finaliser of SplitMix64."""
    seed = np.uint64(placement.trial_seeds[trial])
    bits = np.uint64(viewer) * np.uint64(0x9E3779B97F4A7C15) + seed
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(bits >> np.uint64(11)) < 2.0**53 * placement.trial_chances[trial]
