"""Click farms that are given away by what else their accounts click.

A click cannot be extreme, but the run of clicks around it can be scripted. Some honest runs look
so too, and a group's excess is that it has far more of them than the site leads one to expect.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.detectors.group import PLAIN_EXCESS, SINGLE_TEST, THRESHOLD, Group
from truetaste.fraud.detectors.window_evidence import DRIFT
from truetaste.fraud.features.channel import Channel
from truetaste.fraud.features.expectation import Beta, log_bayes_factor, loosest
from truetaste.fraud.features.runs import (
    BANDWAGON,
    COPIED,
    RANDOM,
    SHORTEST_RUN,
    Clicks,
    Flags,
    Runs,
)

SMALLEST_FARM = 10
"""Tuned. Fewer accounts with one sign meet on obscure items by chance."""

CONCENTRATIONS = 5.0 * 2.0 ** np.arange(6)
"""A grid, from which the site's own items choose."""


BURST = 2.0
"""Tuned. The burstiness in time from which a group's runs are read."""

BESTSELLERS = 50
"""By judgement: the length of a chart."""


FILLERS = {
    RANDOM: "also clicked a run of items that have nothing to do with each other",
    COPIED: "also repeated the clicks of some other account",
    BANDWAGON: "also clicked a run of nothing but the most popular items",
}


def find_filler(sign: str, channel: Channel, earlier: Sequence[Group]) -> Iterator[Group]:
    """Groups whose accounts have one kind of filler: all along, in a session, or in a burst."""
    if channel.graded or not channel.runs.telling.any():
        return
    found = [
        *_in_runs(sign, channel, channel.runs.first_click),
        *_in_bursts(sign, channel, earlier),
    ]
    # Two people who are shown one list can make the same clicks in a session.
    if sign != COPIED:
        found += _in_runs(sign, channel, channel.runs.sessions)
    for group in found:
        yield group._replace(remark=f"Far more of them than usual {FILLERS[sign]}.")


def _in_runs(sign: str, channel: Channel, edges: Clicks) -> Iterator[Group]:
    """Items with too many clicks, at any pace, in scripted ones of the runs between `edges`."""
    runs, sizes = channel.runs, np.diff(edges)
    lengths = np.repeat(sizes, sizes)
    telling = lengths >= SHORTEST_RUN
    shown = np.repeat(runs.showing(sign, edges[:-1], edges[1:]), sizes)
    judged, flagged = np.bincount(runs.item, telling), np.bincount(runs.item, shown)
    others = judged - flagged
    answerable = (sign != BANDWAGON) | (others < _bestseller_bar(others))
    belief = _site_belief(flagged[answerable], judged[answerable])
    items = np.flatnonzero(answerable & (flagged >= SMALLEST_FARM))
    for item, excess in zip(
        items.tolist(), log_bayes_factor(belief, flagged[items], judged[items]), strict=True
    ):
        if excess > PLAIN_EXCESS:
            clicks = runs.clicks_on(item)
            honest = others[item] / (1 - belief.share) / telling.mean()
            most = max(round(len(clicks) - honest), SMALLEST_FARM)
            members = clicks[_suspects(runs, shown[clicks], lengths[clicks])[:most]]
            rows = runs.rows[np.sort(members)]
            yield Group(item, channel.direction, False, sign, rows, 0, excess, SINGLE_TEST)


def _in_bursts(sign: str, channel: Channel, groups: Sequence[Group]) -> Iterator[Group]:
    """Bursts whose accounts did scripted things meanwhile, however honest their past."""
    history, runs = channel.history, channel.runs
    bursts = [group for group in groups if group.sign == "time" and group.burstiness > BURST]
    bestseller = _bestseller_bar(runs.audiences) if sign == BANDWAGON else np.inf
    detected = np.zeros(len(history.users), bool)
    # The largest first, since a farm's filler makes lesser bursts of the same accounts.
    for burst in sorted(bursts, key=lambda group: -len(group.rows)):
        accounts, times = history.account[burst.rows], history.time[burst.rows]
        popular = runs.audiences[burst.item] - len(accounts) >= bestseller
        if popular or len(accounts) < SMALLEST_FARM or detected[accounts].mean() > 0.5:
            continue
        margin = min(np.ptp(times), history.brief)
        starts, stops = runs.between(accounts, times.min() - margin, times.max() + margin)
        lengths = stops - starts
        telling = lengths[lengths >= SHORTEST_RUN]
        shown = runs.showing(sign, starts, stops)
        if shown.sum() < max(len(telling) / 3, SMALLEST_FARM):
            continue
        usual = np.array(runs.usual_share(sign, telling))
        belief = Beta(usual * DRIFT, (1 - usual) * DRIFT)
        excess = float(log_bayes_factor(belief, shown.sum(), np.array(len(telling))))
        if excess > PLAIN_EXCESS:
            rows = np.sort(burst.rows[_suspects(runs, shown, lengths)])
            detected[history.account[rows]] |= excess + burst.burstiness >= THRESHOLD
            yield burst._replace(sign=sign, rows=rows, excess=excess)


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
    join an honest hit to have it flagged.
    """
    most = int(1.25 * flagged.sum() / runs.telling.mean())
    return np.lexsort((lengths, ~flagged))[:most]
