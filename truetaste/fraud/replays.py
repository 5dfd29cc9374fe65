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

AFFINITY = 2.0
"""Honest people with one taste share an item this many times as often as strangers do."""

BUDGET = 50
"""The accounts asked for each click of a run, which keeps the cost linear."""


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
    sources, asked = np.zeros(len(starts), np.intp), np.full(len(sizes), -1)
    for run in range(len(starts)):
        items = item[starts[run] : stops[run]]
        audiences = first_click[items + 1] - first_click[items]
        rarest = np.argsort(audiences, kind="mergesort")[:RAREST]
        items, audiences = items[rarest], audiences[rarest]
        strays = max(int(STRAYS * len(items)), 1)
        # A source lacks no more than `strays` items, so it has one of the first `strays + 1`.
        if audiences[: strays + 1].sum() > BUDGET * (stops[run] - starts[run]):
            continue
        asked[account[starts[run]]] = run
        for clue in items[: strays + 1]:
            for other in clickers[first_click[clue] : first_click[clue + 1]]:
                if asked[other] != run and _holds(other, items, strays, first_click, clickers):
                    log_chance, activity = 0.0, AFFINITY * sizes[other] / len(item)
                    for audience in audiences[strays:]:
                        log_chance += math.log(-math.expm1(-audience * activity))
                    sources[run] += log_chance < -math.log(len(sizes))
                asked[other] = run
    return sources


@njit(cache=True, nogil=True)
def _holds(
    account: int,
    items: NDArray[np.intp],
    strays: int,
    first_click: NDArray[np.intp],
    clickers: NDArray[np.intp],
) -> bool:
    for item in items:
        audience = clickers[first_click[item] : first_click[item + 1]]
        place = np.searchsorted(audience, account)
        strays -= place == len(audience) or audience[place] != account
        if strays < 0:
            return False
    return True
