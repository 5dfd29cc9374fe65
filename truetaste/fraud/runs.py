"""Runs of one account's clicks, and the signs that a script made them."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import run_starts
from truetaste.fraud.ledger import Ledger, Rows
from truetaste.fraud.replays import Replays

DRAWN, REPLAYED, CHARTS = SIGNS = ("drawn", "replayed", "charts")
"""Filler is drawn by lot, replayed from another account, or read off the top of the charts."""

SHORTEST_RUN = 5
"""A shorter run tells nothing."""

DRAWN_COHERENCE = 0.3
"""A run with less than this share of the site's usual coherence looks drawn."""

FAINTEST_COHERENCE = 0.1
"""Where the usual coherence is lower, honest people cannot be told from lots."""

CONTROLS = 400
"""How many of the site's own runs are sampled to learn how often a sign is innocent."""

Flags = NDArray[np.bool_]
Clicks = NDArray[np.intp]
"""Positions among one channel's clicks."""


class Runs:
    """The clicks in `rows`. A run is a range of them, from a start to a stop, in one account."""

    def __init__(self, ledger: Ledger, rows: Rows, coherence: NDArray[np.float32]) -> None:
        self._ledger, self.rows, self.item = ledger, rows, ledger.item[rows]
        self.first_click = run_starts(ledger.account[rows])
        self.sizes = np.diff(self.first_click)
        self.owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.telling = self.sizes >= SHORTEST_RUN
        self.audiences = np.bincount(self.item)

        charts = np.argsort(-self.audiences, kind="stable")
        self._log_ranks = _running_sum(np.log1p(np.argsort(charts))[self.item])
        self._coherence = _running_sum(coherence[rows])
        means = np.diff(self._coherence[self.first_click]) / self.sizes
        usual = np.median(means[self.telling]) if self.telling.any() else 0.0
        self._drawn_below = DRAWN_COHERENCE * usual if usual > FAINTEST_COHERENCE else -np.inf
        self._replays = Replays(self.owner, self.item)

    def signs(self, starts: Clicks, stops: Clicks) -> Flags:
        """For each of SIGNS, the runs that show it."""
        signs = np.zeros((len(SIGNS), len(starts)), bool)
        telling = stops - starts >= SHORTEST_RUN
        starts, stops = starts[telling], stops[telling]
        lengths = stops - starts
        signs[:, telling] = (
            (self._coherence[stops] - self._coherence[starts]) / lengths < self._drawn_below,
            self._replays.among(starts, stops),
            # The top n items have a mean log rank of about log(n) - 1.
            (self._log_ranks[stops] - self._log_ranks[starts]) / lengths < np.log(lengths),
        )
        return signs

    def usual_shares(self, lengths: NDArray[np.intp]) -> NDArray[np.float64]:
        """How often each sign shows in runs of about these lengths, cut from all over the site."""
        rng = np.random.default_rng(0)
        owners = rng.choice(np.flatnonzero(self.telling), CONTROLS)
        lengths = np.minimum(rng.choice(lengths, CONTROLS), self.sizes[owners])
        starts = self.first_click[owners] + rng.integers(self.sizes[owners] - lengths + 1)
        return (self.signs(starts, starts + lengths).sum(axis=1) + 1) / (CONTROLS + 2)

    def between(self, accounts: NDArray[np.intp], start: float, end: float) -> tuple[Clicks, Clicks]:
        """The run of each of the ledger's `accounts` between two times."""
        ledger = self._ledger
        times, sizes = ledger.time[ledger.rows_of(accounts)], ledger.sizes[accounts]
        before, until = np.add.reduceat([times < start, times <= end], sizes.cumsum() - sizes, 1)
        first = ledger.first_row[accounts]
        return np.searchsorted(self.rows, first + before), np.searchsorted(self.rows, first + until)


def _running_sum(values: NDArray) -> NDArray[np.float64]:
    return np.r_[0, np.cumsum(values, dtype=np.float64)]
