"""Click farms that are given away by their filler.

A click cannot be extreme, but the run of clicks around it can be scripted: drawn by lot, or
replayed from another account. Some honest runs look so too, and the site says how many.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import run_starts
from truetaste.fraud.clustering import SMALLEST_CROWD
from truetaste.fraud.crowds import BRIEF, CONVICTION, UNSEARCHED, Crowd
from truetaste.fraud.expectation import STUFFED_SHARE, Belief, surprise
from truetaste.fraud.ledger import Ledger, Rows
from truetaste.fraud.replays import Replays
from truetaste.fraud.stretches import PLAIN_EXCESS

SCRIPT = "script"
"""In place of an axis, for the crowds found here."""

SHORTEST_RUN = 5

DRAWN = 0.3
"""A run with less than this share of the site's usual coherence looks drawn by lot."""

FAINTEST_COHERENCE = 0.1
"""Where the usual coherence is lower, honest people cannot be told from lots."""

CONCENTRATIONS = 5.0 * 2.0 ** np.arange(6)

RUSH_DRIFT = 25.0
"""The most runs that the site's own are worth in predicting those of an honest rush."""

SURGE = 2.0
CONTROLS = 400
"""How many of the site's own runs a surge's are compared with."""

Flags = NDArray[np.bool_]


class Runs:
    """One channel's clicks. A run is a range of them, within one account."""

    def __init__(self, ledger: Ledger, rows: Rows, coherence: NDArray[np.float32]) -> None:
        self.rows, self.account, self.item = rows, ledger.account[rows], ledger.item[rows]
        self.first_click = run_starts(self.account)
        self.sizes = np.diff(self.first_click)
        self.owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self._sums = np.r_[0, np.cumsum(coherence[rows], dtype=np.float64)]
        self._replays = Replays(self.account, self.item)
        self.telling = self.sizes >= SHORTEST_RUN
        means = np.diff(self._sums[self.first_click]) / self.sizes
        usual = np.median(means[self.telling]) if self.telling.any() else 0.0
        self._drawn_below = DRAWN * usual if usual > FAINTEST_COHERENCE else -np.inf

    def signs(self, starts: Rows, stops: Rows) -> Flags:
        """Two rows: which runs look drawn, and which replayed. A short run shows neither."""
        signs = np.zeros((2, len(starts)), bool)
        telling = stops - starts >= SHORTEST_RUN
        starts, stops = starts[telling], stops[telling]
        means = (self._sums[stops] - self._sums[starts]) / (stops - starts)
        signs[:, telling] = means < self._drawn_below, self._replays.among(starts, stops)
        return signs


def find_scripts(
    ledger: Ledger, rows: Rows, coherence: NDArray[np.float32], crowds: Sequence[Crowd]
) -> list[Crowd]:
    """The scripted crowds among the events in `rows`, whose other crowds are `crowds`."""
    runs = Runs(ledger, rows, coherence)
    if not runs.telling.any():
        return []
    direction = 1 if ledger.mark[rows[0]] else -1
    return [*_of_whole_accounts(runs, direction), *_in_surges(ledger, runs, crowds)]


def _of_whole_accounts(runs: Runs, direction: int) -> Iterator[Crowd]:
    """Items with too many clicks from accounts that are scripted throughout, at any pace."""
    telling = runs.telling[runs.owner]
    judged = np.bincount(runs.item, telling)
    by_item = np.argsort(runs.item, kind="stable")
    first = np.r_[0, np.cumsum(np.bincount(runs.item))]
    for sign in runs.signs(runs.first_click[:-1], runs.first_click[1:]):
        flagged = sign[runs.owner]
        counts = np.bincount(runs.item, flagged)
        belief = _site_belief(counts, judged)
        excess = surprise(belief, counts, judged)
        for item in np.flatnonzero((excess > PLAIN_EXCESS) & (counts >= SMALLEST_CROWD)).tolist():
            clicks = by_item[first[item] : first[item + 1]]
            honest = (judged[item] - counts[item]) / (1 - belief.share) / telling.mean()
            members = _likeliest(runs, flagged[clicks], runs.sizes[runs.owner[clicks]])
            members = members[: max(round(len(clicks) - honest), SMALLEST_CROWD)]
            rows = np.sort(runs.rows[clicks[members]])
            yield Crowd(item, direction, SCRIPT, rows, 0, float(excess[item]), UNSEARCHED)


def _site_belief(flagged: NDArray, judged: NDArray) -> Belief:
    """The flagged share of an honest item's clicks: the loosest that the items do not rule out."""
    share = (flagged.sum() + 1) / (judged.sum() + 2)
    large = judged >= 10
    flagged, judged = flagged[large], judged[large]
    beliefs = Belief(share * CONCENTRATIONS[:, None], (1 - share) * CONCENTRATIONS[:, None])
    stuffed = np.log(STUFFED_SHARE) + Belief(*np.ones(2)).log_likelihood(flagged, judged)
    fit = np.logaddexp(beliefs.log_likelihood(flagged, judged), stuffed).sum(axis=1)
    return Belief(*(side[np.argmax(fit >= fit.max() - 1), 0] for side in beliefs))


def _in_surges(ledger: Ledger, runs: Runs, crowds: Sequence[Crowd]) -> Iterator[Crowd]:
    """Surges whose accounts did scripted things meanwhile, however honest their past."""
    surges = [crowd for crowd in crowds if crowd.axis == "time" and crowd.tightness > SURGE]
    explained = np.zeros(len(ledger.users), bool)
    # The largest first, since a farm's filler makes lesser surges of the same accounts.
    for surge in sorted(surges, key=lambda crowd: -len(crowd.rows)):
        accounts = ledger.account[surge.rows]
        if explained[accounts].mean() > 0.5:
            continue
        starts, stops = _runs_during(ledger, runs, surge.rows)
        lengths = stops - starts
        telling = lengths >= SHORTEST_RUN
        signs = runs.signs(starts, stops)
        if signs.sum(axis=1).max() < max(SMALLEST_CROWD, telling.sum() / 4):
            continue
        controls = _controls(runs, lengths[telling])
        share = (controls.sum(axis=1) + 1) / (controls.shape[1] + 2)
        belief = Belief(share * RUSH_DRIFT, (1 - share) * RUSH_DRIFT)
        excess = surprise(belief, signs.sum(axis=1), telling.sum())
        if excess.max() > PLAIN_EXCESS:
            rows = np.sort(surge.rows[_likeliest(runs, signs[excess.argmax()], lengths)])
            crowd = surge._replace(axis=SCRIPT, rows=rows, excess=float(excess.max()))
            explained[ledger.account[rows]] |= crowd.evidence >= CONVICTION
            yield crowd


def _runs_during(ledger: Ledger, runs: Runs, surge: Rows) -> tuple[Rows, Rows]:
    """What the account of each row of a surge clicked while it lasted, or nearly."""
    times = ledger.time[surge]
    margin = min(np.ptp(times), BRIEF * ledger.span)
    accounts = ledger.account[surge]
    rows = ledger.rows_of(accounts)
    owner = np.repeat(np.arange(len(surge)), ledger.sizes[accounts])
    before = np.bincount(owner, ledger.time[rows] < times.min() - margin).astype(np.intp)
    until = np.bincount(owner, ledger.time[rows] <= times.max() + margin).astype(np.intp)
    first = ledger.first_row[accounts]
    return np.searchsorted(runs.rows, first + before), np.searchsorted(runs.rows, first + until)


def _controls(runs: Runs, lengths: NDArray[np.intp]) -> Flags:
    """The signs of runs of about these lengths, cut from histories all over the site."""
    rng = np.random.default_rng(0)
    owners = rng.choice(np.flatnonzero(runs.telling), CONTROLS)
    lengths = np.minimum(rng.choice(lengths, CONTROLS), runs.sizes[owners])
    starts = runs.first_click[owners] + rng.integers(runs.sizes[owners] - lengths + 1)
    return runs.signs(starts, starts + lengths)


def _likeliest(runs: Runs, flagged: Flags, lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those of a crowd that may be scripted: the flagged, and then those with the shortest runs.

    A farm's short runs show nothing. Only so many are taken, or a few scripted accounts could
    join an honest hit to have it convicted.
    """
    most = int(flagged.sum() * 1.25 / runs.telling.mean())
    return np.lexsort((lengths, ~flagged))[:most]
