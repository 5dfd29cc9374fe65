"""Replays: runs of clicks that repeat what one other account clicked."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from truetaste.fraud.clustering import group_by_item

RAREST = 12
"""A run is known by this many of its rarest items."""

STRAYS = 0.2
"""The share of them that the other account may lack: a farm adds its targets."""

MOST_SOURCES = 3
"""What more accounts than this hold whole is a series or a list, and nobody's own profile."""

BUDGET = 200
"""The other clicks looked at for each click of a run, which keeps the cost linear."""


class Replays:
    """An index of clicks, which are sorted by account and hold each pair once."""

    def __init__(self, account: NDArray[np.intp], item: NDArray[np.intp]) -> None:
        self._account, self._item, self._sizes = account, item, np.bincount(account)
        self._first_click = np.r_[0, np.cumsum(np.bincount(item))]
        self._clickers = account[group_by_item(np.arange(len(item)), item, self._first_click)]

    def among(self, starts: NDArray[np.intp], stops: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each run, `starts` to `stops` of one account's clicks, is a replay."""
        sources = _count_sources(
            starts, stops, self._account, self._item, self._sizes, self._first_click, self._clickers
        )
        return (sources > 0) & (sources <= MOST_SOURCES)


@njit(cache=True, nogil=True)
def _count_sources(
    starts: NDArray[np.intp],
    stops: NDArray[np.intp],
    account: NDArray[np.intp],
    item: NDArray[np.intp],
    sizes: NDArray[np.intp],
    first_click: NDArray[np.intp],
    clickers: NDArray[np.intp],
) -> NDArray[np.intp]:
    """For each run, the other accounts that hold its rarest items, and not by being busy."""
    sources, held = np.zeros(len(starts), np.intp), np.zeros(len(sizes), np.int8)
    for run in range(len(starts)):
        items = item[starts[run] : stops[run]]
        audiences = first_click[items + 1] - first_click[items]
        rarest = np.argsort(audiences, kind="mergesort")[:RAREST]
        if audiences[rarest].sum() > BUDGET * len(items):
            continue
        strays = max(int(STRAYS * len(rarest)), 1)
        for known in items[rarest]:
            for other in clickers[first_click[known] : first_click[known + 1]]:
                held[other] += 1
        for known in items[rarest]:
            for other in clickers[first_click[known] : first_click[known + 1]]:
                if held[other] >= len(rarest) - strays and other != account[starts[run]]:
                    log_chance = 0.0
                    for audience in audiences[rarest[strays:]]:
                        log_chance += math.log(-math.expm1(-audience * sizes[other] / len(item)))
                    sources[run] += log_chance < -math.log(len(sizes))
                held[other] = 0
    return sources
