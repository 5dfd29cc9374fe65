"""Runs of one account's clicks, and the signs that a script made them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import run_starts
from truetaste.fraud.features.clustering import group_by_item
from truetaste.fraud.features.copies import Index, are_copies, sketch
from truetaste.fraud.features.history import History, Rows

RANDOM, COPIED, BANDWAGON = SIGNS = ("random", "copied", "bandwagon")
"""Filler is drawn at random, copied from another account, or read off the top of the charts."""

SHORTEST_RUN = 5
"""Tuned. A shorter run tells nothing."""

RANDOM_COHERENCE = 0.3
"""Tuned. A run with less than this share of the site's usual coherence looks random."""

FAINTEST_COHERENCE = 0.1
"""Tuned. Where the usual coherence is lower, honest people cannot be told from random draws."""

CONTROLS = 400
"""How many of the site's own runs are sampled to learn how often a sign is innocent: the
error is then at most 2.5%."""

Flags = NDArray[np.bool_]
Clicks = NDArray[np.intp]
"""Positions among one channel's clicks."""


class Runs:
    """The clicks in `rows`. A run is a range of them, from a start to a stop, in one account."""

    def __init__(self, history: History, rows: Rows, coherence: NDArray[np.float32]) -> None:
        self._history, self.rows, self.item = history, rows, history.item[rows]
        self.first_click = run_starts(history.account[rows])
        self.sizes = np.diff(self.first_click)
        self.telling = self.sizes >= SHORTEST_RUN
        self.audiences = np.bincount(self.item)
        self._first_on = np.r_[0, np.cumsum(self.audiences)]
        self._by_item = group_by_item(np.arange(len(rows)), self.item, self._first_on)

        charts = np.argsort(-self.audiences, kind="stable")
        self._log_ranks = _running_sum(np.log1p(np.argsort(charts))[self.item])
        self._coherence = _running_sum(coherence[rows])
        means = _means(self._coherence, self.first_click[:-1], self.first_click[1:])
        usual = np.median(means[self.telling]) if self.telling.any() else 0.0
        self._random_below = RANDOM_COHERENCE * usual if usual > FAINTEST_COHERENCE else -np.inf
        owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        sketches = sketch(owner, self.item)
        clickers = owner[self._by_item]
        self._index = Index(owner, self.item, self.sizes, sketches, self._first_on, clickers)

    def clicks_on(self, item: int) -> Clicks:
        return self._by_item[self._first_on[item] : self._first_on[item + 1]].astype(np.intp)

    @cached_property
    def sessions(self) -> Clicks:
        """Where each session starts, and then the end."""
        pauses = np.diff(self._history.time[self.rows]) > self._history.session_gap
        opens = np.r_[True, pauses, True]
        opens[self.first_click] = True
        return np.flatnonzero(opens)

    def showing(self, sign: str, starts: Clicks, stops: Clicks) -> Flags:
        """Which of the runs show one of SIGNS."""
        shown = stops - starts >= SHORTEST_RUN
        telling = np.flatnonzero(shown)
        starts, stops = starts[telling], stops[telling]
        if sign == RANDOM:
            shown[telling] = _means(self._coherence, starts, stops) < self._random_below
        elif sign == COPIED:
            shown[telling] = are_copies(self._index, starts, stops)
        else:
            # The top n items have a mean log rank of about log(n) - 1.
            shown[telling] = _means(self._log_ranks, starts, stops) < np.log(stops - starts)
        return shown

    def usual_share(self, sign: str, lengths: NDArray[np.intp]) -> float:
        """How often a sign shows in runs of about these lengths, cut from all over the site."""
        rng = np.random.default_rng(0)
        owners = rng.choice(np.flatnonzero(self.telling), CONTROLS)
        lengths = np.minimum(rng.choice(lengths, CONTROLS), self.sizes[owners])
        starts = self.first_click[owners] + rng.integers(self.sizes[owners] - lengths + 1)
        return float(self.showing(sign, starts, starts + lengths).sum() + 1) / (CONTROLS + 2)

    def between(
        self, accounts: NDArray[np.intp], start: float, end: float
    ) -> tuple[Clicks, Clicks]:
        """The run of each of the history's `accounts` between two times."""
        history = self._history
        times, sizes = history.time[history.rows_of(accounts)], history.sizes[accounts]
        before, until = np.add.reduceat([times < start, times <= end], sizes.cumsum() - sizes, 1)
        first = history.first_row[accounts]
        return np.searchsorted(self.rows, first + before), np.searchsorted(self.rows, first + until)


def _running_sum(values: NDArray) -> NDArray[np.float64]:
    return np.r_[0, np.cumsum(values, dtype=np.float64)]


def _means(running_sum: NDArray[np.float64], starts: Clicks, stops: Clicks) -> NDArray[np.float64]:
    return (running_sum[stops] - running_sum[starts]) / (stops - starts)
