"""Votes on one item that bunch up along an axis: in time, or among look-alike accounts.

This is a scan statistic (Kulldorff 1997), over the windows that single linkage offers.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.fraud.detectors.group import (
    SHARP,
    THRESHOLD,
    Group,
    merit,
)
from truetaste.fraud.detectors.histogram import whole_item
from truetaste.fraud.detectors.window_evidence import Candidates, weigh_windows
from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.channel import Channel
from truetaste.fraud.features.clustering import group_by_item
from truetaste.fraud.features.expectation import Beta, log_bayes_factor
from truetaste.fraud.features.tallies import Tally

MEASURES = "honest", "excess", "burstiness", "density"

REMAINDER = 1.5
"""Tuned. The excess left beside a flagged window from which the whole item is taken."""

MOST_WAVES = 8
"""The most windows taken for one item in one round, which bounds the cost."""


def find_windows(name: str, channel: Channel, _: Sequence[Group]) -> Iterator[Group]:
    """The most suspect window of each item and direction along an axis, and its further waves."""
    # Clicking through a series makes an account coherent, so its public gathers at one end.
    axis = None if name == "incoherence" and not channel.graded else channel.axes.get(name)
    if axis is None:
        return
    for tally in channel.unasked_tallies:
        yield from _groups(channel, tally, axis)
    if name == "time" and len(channel.unasked_tallies) > 1:
        # An attacker can fetch lists too, so answers to them count in a sharp burst.
        for group in _groups(channel, channel.tally.only(1), axis):
            if group.sign == name and group.burstiness > SHARP:
                yield group


def _groups(channel: Channel, tally: Tally, axis: Axis) -> Iterator[Group]:
    if not tally.tests:
        return
    order = group_by_item(axis.order, tally.slot, tally.first_vote)
    chosen = _best(weigh_windows(tally, axis, order))
    for window, is_part in zip(chosen, _is_part_of_more(tally, chosen), strict=True):
        slot, test = window["item"], tally.tests[window["test"]]
        honest, excess, burstiness, density = (window[name] for name in MEASURES)
        if is_part:
            yield whole_item(tally, test, slot, excess, burstiness)._replace(density=density)
        else:
            votes = order[window["start"] : window["stop"]]
            subject = int(tally.items[slot]), test.direction, channel.graded, axis.name
            rows = votes[test.grades[tally.grade[votes]]]
            yield Group(*subject, rows, honest, excess, burstiness, density)


def _best(candidates: Candidates) -> Candidates:
    """Each item and direction's best window, and flagged ones apart from it."""
    merits = merit(candidates["excess"], candidates["burstiness"], candidates["density"])
    left = candidates[np.argsort(-merits, kind="stable")]
    chosen = [left[:0]]
    while len(left) and len(chosen) <= MOST_WAVES:
        keys = 2 * left["item"] + (left["direction"] > 0)
        _, first, key_of = np.unique(keys, return_index=True, return_inverse=True)
        chosen.append(left[first])
        best = chosen[-1][key_of]
        apart = (left["stop"] <= best["start"]) | (left["start"] >= best["stop"])
        left = left[apart & (left["excess"] + left["burstiness"] >= THRESHOLD)]
    return np.concatenate(chosen)


def _is_part_of_more(tally: Tally, windows: Candidates) -> NDArray[np.bool_]:
    """Flagged windows beside which their item still has too many extreme ratings."""
    is_part = np.zeros(len(windows), bool)
    is_flagged = windows["excess"] + windows["burstiness"] >= THRESHOLD
    for number, test in enumerate(tally.tests):
        flagged = np.flatnonzero(is_flagged & (windows["test"] == number))
        if test.belief is not None and len(flagged):
            items = windows["item"][flagged]
            taken = np.bincount(items, windows["extreme"][flagged])[items]
            belief = Beta(test.belief.extreme[items], test.belief.moderate[items])
            left = test.counts[items] - taken, tally.counts[items] - taken
            is_part[flagged] = log_bayes_factor(belief, *left) > REMAINDER
    return is_part
