"""Click farms that are given away by what else their accounts click.

A click cannot be extreme, but the run of clicks around it can be scripted. Some honest runs look
so too, and a group's excess is that it has far more of them than the site leads one to expect.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.detectors.groups import BRIEF, SINGLE_TEST, THRESHOLD, Group
from truetaste.fraud.detectors.windows import DRIFT, PLAIN_EXCESS
from truetaste.fraud.features.expectation import Beta, log_bayes_factor, loosest
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.features.runs import (
    BANDWAGON,
    COPIED,
    RANDOM,
    SHORTEST_RUN,
    SIGNS,
    Clicks,
    Flags,
    Runs,
)

SMALLEST_FARM = 10
"""Fewer accounts with one sign meet on obscure items by chance."""

CONCENTRATIONS = 5.0 * 2.0 ** np.arange(6)

BURST = 2.0
"""The burstiness in time from which a group's runs are read."""

BESTSELLERS = 50

MOSTLY_IDLE = 2 / 3
"""A hit brings newcomers who do nothing else too, but fewer than this share of its clicks."""


def find_filler(
    history: History, rows: Rows, coherence: NDArray[np.float32], groups: Sequence[Group]
) -> list[Group]:
    """The scripted groups among the events in `rows`, whose other groups are `groups`."""
    runs = Runs(history, rows, coherence)
    if not runs.telling.any():
        return []
    direction = 1 if history.level[rows[0]] else -1
    return [
        *_scripted_items(runs, runs.first_click, SIGNS, direction),
        # Two people who are shown one list can make the same clicks in a session.
        *_scripted_items(runs, runs.sessions(), (RANDOM, BANDWAGON), direction),
        *_idle_accounts(history, runs, direction),
        *_scripted_bursts(history, runs, groups),
    ]


def _scripted_items(
    runs: Runs, edges: Clicks, signs: Sequence[str], direction: int
) -> Iterator[Group]:
    """Items with too many clicks, at any pace, in scripted ones of the runs between `edges`."""
    sizes = np.diff(edges)
    lengths = np.repeat(sizes, sizes)
    telling = lengths >= SHORTEST_RUN
    judged, telling_share = np.bincount(runs.item, telling), telling.mean()
    for sign in signs:
        shown = np.repeat(runs.showing(sign, edges[:-1], edges[1:]), sizes)
        flagged = np.bincount(runs.item, shown)
        others = judged - flagged
        answerable = (sign != BANDWAGON) | (others < _bestseller_bar(others))
        belief = _site_belief(flagged[answerable], judged[answerable])
        excess = log_bayes_factor(belief, flagged, judged) * (
            answerable & (flagged >= SMALLEST_FARM)
        )
        for item in np.flatnonzero(excess > PLAIN_EXCESS).tolist():
            clicks = runs.clicks_on(item)
            honest = others[item] / (1 - belief.share) / telling_share
            most = max(round(len(clicks) - honest), SMALLEST_FARM)
            members = clicks[_suspects(runs, shown[clicks], lengths[clicks])[:most]]
            rows = runs.rows[np.sort(members)]
            yield Group(item, direction, sign, rows, 0, float(excess[item]), SINGLE_TEST)


def _idle_accounts(history: History, runs: Runs, direction: int) -> Iterator[Group]:
    """Items clicked mostly by accounts that did nothing else, even where such are common."""
    lone = history.sizes[history.account[runs.rows]] == 1
    idle = np.bincount(runs.item, lone)
    belief = _site_belief(idle, runs.audiences)
    mostly = idle >= np.maximum(MOSTLY_IDLE * runs.audiences, SMALLEST_FARM)
    excess = log_bayes_factor(belief, idle, runs.audiences) * mostly
    honest = (runs.audiences - idle) * belief.extreme / belief.moderate
    for item in np.flatnonzero(excess > PLAIN_EXCESS).tolist():
        clicks = runs.clicks_on(item)
        rows = runs.rows[clicks[lone[clicks]]]
        yield Group(item, direction, "size", rows, honest[item], float(excess[item]), SINGLE_TEST)


def _scripted_bursts(history: History, runs: Runs, groups: Sequence[Group]) -> Iterator[Group]:
    """Bursts whose accounts did scripted things meanwhile, however honest their past."""
    bursts = [group for group in groups if group.axis == "time" and group.burstiness > BURST]
    bestseller = _bestseller_bar(runs.audiences)
    detected = np.zeros(len(history.users), bool)
    # The largest first, since a farm's filler makes lesser bursts of the same accounts.
    for burst in sorted(bursts, key=lambda group: -len(group.rows)):
        accounts, times = history.account[burst.rows], history.time[burst.rows]
        if detected[accounts].mean() > 0.5:
            continue
        margin = min(np.ptp(times), BRIEF * history.span)
        starts, stops = runs.between(accounts, times.min() - margin, times.max() + margin)
        lengths = stops - starts
        telling = lengths[lengths >= SHORTEST_RUN]
        popular = runs.audiences[burst.item] - len(accounts) >= bestseller
        for sign in (RANDOM, COPIED) if popular else SIGNS:
            shown = runs.showing(sign, starts, stops)
            if shown.sum() < max(len(telling) / 3, SMALLEST_FARM):
                continue
            usual = np.array(runs.usual_share(sign, telling))
            belief = Beta(usual * DRIFT, (1 - usual) * DRIFT)
            excess = float(log_bayes_factor(belief, shown.sum(), np.array(len(telling))))
            if excess > PLAIN_EXCESS:
                rows = np.sort(burst.rows[_suspects(runs, shown, lengths)])
                detected[history.account[rows]] |= excess + burst.burstiness >= THRESHOLD
                yield burst._replace(axis=sign, rows=rows, excess=excess)


def _bestseller_bar(clicks: NDArray) -> float:
    """People who keep to the charts say nothing against an item with this many other clicks."""
    return float(np.sort(clicks)[-1 - min(BESTSELLERS, int(np.count_nonzero(clicks)) // 10)])


def _site_belief(flagged: NDArray, judged: NDArray) -> Beta:
    """The share of an honest item's clicks that are flagged, from each item's counts."""
    share = (flagged.sum() + 1) / (judged.sum() + 2)
    beliefs = Beta(share * CONCENTRATIONS[:, None], (1 - share) * CONCENTRATIONS[:, None])
    chosen = loosest(beliefs, flagged[judged >= 10], judged[judged >= 10])
    return Beta(*(side[chosen, 0] for side in beliefs))


def _suspects(runs: Runs, flagged: Flags, lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those of a group that may be scripted: the flagged, and then those with the shortest runs.

    A farm's short runs show nothing. Only so many are taken, or a few scripted accounts could
    join an honest hit to have it detected.
    """
    most = int(1.25 * flagged.sum() / runs.telling.mean())
    return np.lexsort((lengths, ~flagged))[:most]
