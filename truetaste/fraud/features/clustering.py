"""Compiled passes that find where an item's extreme votes bunch up along an axis."""

import math

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled

SMALLEST_GROUP = 4
"""By judgement. Three people agree by chance all the time."""

FEWEST_NEIGHBOURS = 8
"""Tuned. The votes on each side of a window that show the rate there."""


WINDOW = np.dtype(
    [
        ("item", np.int64),
        ("start", np.int64),  # the window is votes[start:stop], extreme or not
        ("stop", np.int64),
        ("extreme", np.int64),  # how many of them are extreme
        ("density", np.float64),  # log-likelihood ratio of its being denser than both sides
    ]
)


@compiled()
def group_by_item(
    order: NDArray[np.integer], item: NDArray[np.integer], first_vote: NDArray[np.intp]
) -> NDArray[np.integer]:
    """Stable counting sort of the rows in `order` by item, leaving out those with item -1."""
    grouped = np.empty(first_vote[-1], np.int32)
    cursor = first_vote.copy()
    for row in order:
        if item[row] >= 0:
            grouped[cursor[item[row]]] = row
            cursor[item[row]] += 1
    return grouped


@compiled()
def cluster_votes(
    first_vote: NDArray[np.intp],
    left: NDArray[np.float64],
    right: NDArray[np.float64],
    extreme: NDArray[np.bool_],
    found: NDArray[np.void],
) -> int:
    """Fill `found` with the single-linkage clusters of each item's extreme votes; count them.

    Votes are sorted by item and place, and each covers `left` to `right` of the axis. A cluster
    is a run whose inner gaps are all smaller than the gaps around it. There are fewer clusters
    than votes, and they come at every length, so no window size has to be chosen. Clusters
    that are neither dense nor rich in extreme votes are left out.
    """
    count, most = 0, 0
    for item in range(len(first_vote) - 1):
        most = max(most, first_vote[item + 1] - first_vote[item])
    # One entry for each place that holds an extreme vote of the item at hand.
    starts, stops = np.empty(most, np.intp), np.empty(most, np.intp)
    extreme_before = np.zeros(most + 1, np.intp)
    open_firsts, open_gaps = np.empty(most, np.intp), np.empty(most)
    for item in range(len(first_vote) - 1):
        low, high = first_vote[item], first_vote[item + 1]
        places, tie_start, tied = 0, low, 0
        for vote in range(low, high):
            tied += extreme[vote]
            if vote + 1 == high or left[vote + 1] != left[vote]:
                if tied:
                    starts[places], stops[places] = tie_start, vote + 1
                    extreme_before[places + 1] = extreme_before[places] + tied
                    places += 1
                tie_start, tied = vote + 1, 0
        if extreme_before[places] < SMALLEST_GROUP:
            continue
        usual = extreme_before[places] / (high - low)

        depth = 0
        for last in range(places):
            stop, first, gap = stops[last], last, np.inf
            if last + 1 < places:
                gap = left[starts[last + 1]] - left[stop - 1]
            while True:
                start, inside = starts[first], extreme_before[last + 1] - extreme_before[first]
                if inside >= SMALLEST_GROUP:
                    density = _density(left, right, low, start, stop, high)
                    expected = usual * (stop - start)
                    if density > 4 or inside > expected + 2 * math.sqrt(expected):
                        window = found[count]
                        window.item, window.start, window.stop = item, start, stop
                        window.extreme, window.density = inside, density
                        count += 1
                if depth == 0 or open_gaps[depth - 1] > gap:
                    break
                depth -= 1
                first = open_firsts[depth]
            open_firsts[depth], open_gaps[depth] = first, gap
            depth += 1
    return count


@compiled()
def _density(
    left: NDArray[np.float64],
    right: NDArray[np.float64],
    low: int,
    start: int,
    stop: int,
    high: int,
) -> float:
    """Compare a window with the denser of its two sides, so that part of a burst is not one."""
    inside, width = stop - start, right[stop - 1] - left[start]
    reach = max(inside, FEWEST_NEIGHBOURS)
    before, after = min(reach, start - low), min(reach, high - stop)
    room_before = left[start] - (left[start - reach] if before == reach else 0.0)
    room_after = (right[stop + reach - 1] if after == reach else 1.0) - right[stop - 1]
    # A side that runs into the end of the axis may be too short to show any rate.
    neighbours, room = before + after, room_before + room_after
    if before == reach and before * room > neighbours * room_before:
        neighbours, room = before, room_before
    if after == reach and after * room > neighbours * room_after:
        neighbours, room = after, room_after
    if inside * room <= neighbours * width:
        return 0.0
    rate = (inside + neighbours) / (width + room)
    density = inside * math.log(inside / (width * rate))
    return density + neighbours * math.log(neighbours / (room * rate)) if neighbours else density
