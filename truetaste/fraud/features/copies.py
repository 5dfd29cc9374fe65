"""Copies: runs of clicks that repeat what one other account clicked."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled

RAREST = 12
"""Tuned. A run is known by this many of its rarest items."""

STRAYS = 0.2
"""Tuned. The share of them that the other account may lack: a farm adds its targets."""

MOST_SOURCES = 3
"""Tuned. What more accounts than this hold whole is a series or a list, and nobody's own
profile."""

AFFINITY = 2.0
"""Tuned. Honest people with one taste share an item this many times as often as strangers do."""

BUDGET = 50
"""The accounts asked for each click of a run, which keeps the cost linear."""

SKETCH_BYTES = 32
"""Half a cache line for each account."""


class Index(NamedTuple):
    """Clicks sorted by account, each pair once, and the same clicks by item."""

    account: NDArray[np.intp]
    item: NDArray[np.intp]
    sizes: NDArray[np.intp]  # of each account
    sketches: NDArray[np.uint8]  # of each account
    first_clicker: NDArray[np.intp]  # of each item, and then the end
    clickers: NDArray[np.intp]  # sorted by item and account


@compiled()
def sketch(account: NDArray[np.intp], item: NDArray[np.intp]) -> NDArray[np.uint8]:
    """A Bloom filter of each account's items, which rules out most accounts in one read."""
    sketches = np.zeros((account[-1] + 1, SKETCH_BYTES), np.uint8)
    for click in range(len(item)):
        sketches[account[click], (item[click] >> 3) % SKETCH_BYTES] |= 1 << (item[click] & 7)
    return sketches


@compiled()
def are_copies(
    index: Index, starts: NDArray[np.intp], stops: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """For each run, whether a few other accounts hold its rarest items, and not by being busy."""
    first, sketches, accounts = index.first_clicker, index.sketches, len(index.sizes)
    sources, asked = np.zeros(len(starts), np.intp), np.full(accounts, -1)
    for run in range(len(starts)):
        items = index.item[starts[run] : stops[run]]
        audiences = first[items + 1] - first[items]
        rarest = np.argsort(audiences, kind="mergesort")[:RAREST]
        items, audiences = items[rarest], audiences[rarest]
        strays = max(int(STRAYS * len(items)), 1)
        # A source lacks no more than `strays` items, so it has one of the first `strays + 1`.
        if audiences[: strays + 1].sum() > BUDGET * (stops[run] - starts[run]):
            continue
        asked[index.account[starts[run]]] = run
        cells, bits = (items >> 3) % SKETCH_BYTES, items & 7
        for clue in items[: strays + 1]:
            for other in index.clickers[first[clue] : first[clue + 1]]:
                maybe = 0
                for place in range(len(items)):
                    maybe += sketches[other, cells[place]] >> bits[place] & 1
                if maybe < len(items) - strays or asked[other] == run:
                    continue
                asked[other] = run
                if _holds(index, other, items, strays):
                    log_chance, activity = 0.0, AFFINITY * index.sizes[other] / len(index.item)
                    for audience in audiences[strays:]:
                        log_chance += math.log(-math.expm1(-audience * activity))
                    sources[run] += log_chance < -math.log(accounts)
    return (sources > 0) & (sources <= MOST_SOURCES)


@compiled()
def _holds(index: Index, account: int, items: NDArray[np.intp], strays: int) -> bool:
    for item in items:
        audience = index.clickers[index.first_clicker[item] : index.first_clicker[item + 1]]
        place = np.searchsorted(audience, account)
        strays -= int(place == len(audience) or audience[place] != account)
        if strays < 0:
            return False
    return True
