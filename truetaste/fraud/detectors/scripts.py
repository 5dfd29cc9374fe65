"""Click farms that are given away by what else their accounts click.

A click cannot be extreme, but the run of clicks around it can be scripted. Some honest runs look
so too, and a crowd's excess is that it has far more of them than the site leads one to expect.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.detectors.crowds import BRIEF, CONVICTION, UNSEARCHED, Crowd
from truetaste.fraud.detectors.windows import DRIFT, PLAIN_EXCESS
from truetaste.fraud.features.expectation import Belief, loosest, surprise
from truetaste.fraud.features.runs import (
    CHARTS,
    DRAWN,
    REPLAYED,
    SHORTEST_RUN,
    SIGNS,
    Clicks,
    Flags,
    Runs,
)
from truetaste.fraud.features.votes import Ledger, Rows

SMALLEST_FARM = 10
"""Fewer accounts with one sign meet on obscure items by chance."""

CONCENTRATIONS = 5.0 * 2.0 ** np.arange(6)

SURGE = 2.0
"""The tightness in time from which a crowd's runs are read."""

BESTSELLERS = 50

MOSTLY_IDLE = 2 / 3
"""A hit brings newcomers who do nothing else too, but fewer than this share of its clicks."""


def find_scripts(
    ledger: Ledger, rows: Rows, coherence: NDArray[np.float32], crowds: Sequence[Crowd]
) -> list[Crowd]:
    """The scripted crowds among the events in `rows`, whose other crowds are `crowds`."""
    runs = Runs(ledger, rows, coherence)
    if not runs.telling.any():
        return []
    direction = 1 if ledger.mark[rows[0]] else -1
    return [
        *_scripted_items(runs, runs.first_click, SIGNS, direction),
        # Two people who are shown one list can make the same clicks in a sitting.
        *_scripted_items(runs, runs.sittings(), (DRAWN, CHARTS), direction),
        *_idle_accounts(ledger, runs, direction),
        *_scripted_surges(ledger, runs, crowds),
    ]


def _scripted_items(
    runs: Runs, edges: Clicks, signs: Sequence[str], direction: int
) -> Iterator[Crowd]:
    """Items with too many clicks, at any pace, in scripted ones of the runs between `edges`."""
    sizes = np.diff(edges)
    lengths = np.repeat(sizes, sizes)
    telling = lengths >= SHORTEST_RUN
    judged, telling_share = np.bincount(runs.item, telling), telling.mean()
    for sign in signs:
        shown = np.repeat(runs.showing(sign, edges[:-1], edges[1:]), sizes)
        flagged = np.bincount(runs.item, shown)
        others = judged - flagged
        answerable = (sign != CHARTS) | (others < _bestseller_bar(others))
        belief = _site_belief(flagged[answerable], judged[answerable])
        excess = surprise(belief, flagged, judged) * (answerable & (flagged >= SMALLEST_FARM))
        for item in np.flatnonzero(excess > PLAIN_EXCESS).tolist():
            clicks = runs.clicks_on(item)
            honest = others[item] / (1 - belief.share) / telling_share
            most = max(round(len(clicks) - honest), SMALLEST_FARM)
            members = clicks[_suspects(runs, shown[clicks], lengths[clicks])[:most]]
            rows = runs.rows[np.sort(members)]
            yield Crowd(item, direction, sign, rows, 0, float(excess[item]), UNSEARCHED)


def _idle_accounts(ledger: Ledger, runs: Runs, direction: int) -> Iterator[Crowd]:
    """Items clicked mostly by accounts that did nothing else, even where such are common."""
    lone = ledger.sizes[ledger.account[runs.rows]] == 1
    idle = np.bincount(runs.item, lone)
    belief = _site_belief(idle, runs.audiences)
    mostly = idle >= np.maximum(MOSTLY_IDLE * runs.audiences, SMALLEST_FARM)
    excess = surprise(belief, idle, runs.audiences) * mostly
    honest = (runs.audiences - idle) * belief.extreme / belief.moderate
    for item in np.flatnonzero(excess > PLAIN_EXCESS).tolist():
        clicks = runs.clicks_on(item)
        rows = runs.rows[clicks[lone[clicks]]]
        yield Crowd(item, direction, "size", rows, honest[item], float(excess[item]), UNSEARCHED)


def _scripted_surges(ledger: Ledger, runs: Runs, crowds: Sequence[Crowd]) -> Iterator[Crowd]:
    """Surges whose accounts did scripted things meanwhile, however honest their past."""
    surges = [crowd for crowd in crowds if crowd.axis == "time" and crowd.tightness > SURGE]
    bestseller = _bestseller_bar(runs.audiences)
    convicted = np.zeros(len(ledger.users), bool)
    # The largest first, since a farm's filler makes lesser surges of the same accounts.
    for surge in sorted(surges, key=lambda crowd: -len(crowd.rows)):
        accounts, times = ledger.account[surge.rows], ledger.time[surge.rows]
        if convicted[accounts].mean() > 0.5:
            continue
        margin = min(np.ptp(times), BRIEF * ledger.span)
        starts, stops = runs.between(accounts, times.min() - margin, times.max() + margin)
        lengths = stops - starts
        telling = lengths[lengths >= SHORTEST_RUN]
        popular = runs.audiences[surge.item] - len(accounts) >= bestseller
        for sign in (DRAWN, REPLAYED) if popular else SIGNS:
            shown = runs.showing(sign, starts, stops)
            if shown.sum() < max(len(telling) / 3, SMALLEST_FARM):
                continue
            usual = np.array(runs.usual_share(sign, telling))
            belief = Belief(usual * DRIFT, (1 - usual) * DRIFT)
            excess = float(surprise(belief, shown.sum(), np.array(len(telling))))
            if excess > PLAIN_EXCESS:
                rows = np.sort(surge.rows[_suspects(runs, shown, lengths)])
                convicted[ledger.account[rows]] |= excess + surge.tightness >= CONVICTION
                yield surge._replace(axis=sign, rows=rows, excess=excess)


def _bestseller_bar(clicks: NDArray) -> float:
    """People who keep to the charts say nothing against an item with this many other clicks."""
    return float(np.sort(clicks)[-1 - min(BESTSELLERS, int(np.count_nonzero(clicks)) // 10)])


def _site_belief(flagged: NDArray, judged: NDArray) -> Belief:
    """The share of an honest item's clicks that are flagged, from each item's counts."""
    share = (flagged.sum() + 1) / (judged.sum() + 2)
    beliefs = Belief(share * CONCENTRATIONS[:, None], (1 - share) * CONCENTRATIONS[:, None])
    chosen = loosest(beliefs, flagged[judged >= 10], judged[judged >= 10])
    return Belief(*(side[chosen, 0] for side in beliefs))


def _suspects(runs: Runs, flagged: Flags, lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those of a crowd that may be scripted: the flagged, and then those with the shortest runs.

    A farm's short runs show nothing. Only so many are taken, or a few scripted accounts could
    join an honest hit to have it convicted.
    """
    most = int(1.25 * flagged.sum() / runs.telling.mean())
    return np.lexsort((lengths, ~flagged))[:most]
