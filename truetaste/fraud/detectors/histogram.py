"""An attack that leaves no trace in time or among accounts still bends the item's histogram."""

from collections.abc import Iterator, Sequence

import numpy as np

from truetaste.feedback import UNTIMED
from truetaste.fraud.detectors.group import SINGLE_TEST, Group
from truetaste.fraud.features.channel import Channel
from truetaste.fraud.features.clustering import SMALLEST_GROUP
from truetaste.fraud.features.expectation import log_bayes_factor
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.features.tallies import Extreme, Tally

HISTOGRAM = "histogram"


def find_stuffed_items(channel: Channel, _: Sequence[Group]) -> Iterator[Group]:
    """Items with more extreme ratings than their other ratings predict."""
    for tally in channel.unasked_tallies:
        for test in tally.tests:
            if test.belief is None:
                continue
            excess = log_bayes_factor(test.belief, test.counts, tally.counts)
            for slot in np.flatnonzero((excess > 0) & (test.counts >= SMALLEST_GROUP)).tolist():
                if not _in_one_burst(channel.history, tally.votes_on(slot)):
                    yield whole_item(tally, test, slot, float(excess[slot]), SINGLE_TEST)


def whole_item(tally: Tally, test: Extreme, slot: int, excess: float, burstiness: float) -> Group:
    """The group of all an item's extreme ratings."""
    assert test.belief is not None
    votes = tally.votes_on(slot)
    rows = votes[test.grades[tally.grade[votes]]]
    honest = (len(votes) - len(rows)) * test.belief.extreme[slot] / test.belief.moderate[slot]
    item = int(tally.items[slot])
    return Group(item, test.direction, True, HISTOGRAM, rows, honest, excess, burstiness)


def _in_one_burst(history: History, votes: Rows) -> bool:
    """Whether three quarters of the votes came at once, which the time axis judges more kindly."""
    times, tail = np.sort(history.time[votes]), len(votes) // 8
    start, end = times[tail], times[-1 - tail]
    return start != UNTIMED and 0 < end - start < history.brief
