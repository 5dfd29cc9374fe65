"""What every detector gives: suspect groups of votes on one item, with evidence in nats.

Evidence has two parts. The *excess* is the log Bayes factor that the votes are not what the item's
other votes predict. The *burstiness* says how rare so dense a group is among this site's items.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truetaste.fraud.features.channel import Channel
from truetaste.fraud.features.history import Rows

FALSE_ALARM_RATE = 1 / 1000
"""The most that untouched data may have flagged, of its items with enough votes to be tested."""

THRESHOLD = 11.0
"""The evidence for an incident: the lowest whole number that keeps to FALSE_ALARM_RATE on the
public data (`python -m benchmarks.detectors calibration`)."""

MOST_BURSTINESS = 7.0
"""One item in a thousand, the rarest that a site can show. It is below THRESHOLD, since every
hit is a dense group."""

SINGLE_TEST = MOST_BURSTINESS / 2
"""Tuned. The burstiness of a group that took one test to find, where an axis offers many."""

SHARP = MOST_BURSTINESS - 2
"""By judgement. A burst from here on is one that under 1% of items have had."""

PLAIN_EXCESS = 2.0
"""Tuned. Honest groups often reach this excess."""


class Group(NamedTuple):
    item: int
    direction: int  # 1 pushes, -1 buries
    graded: bool  # whether the votes could have been milder, as clicks cannot
    sign: str  # the axis along which the votes bunch up, or what else they have in common
    rows: Rows
    honest: float  # how many of the rows are expected to be honest
    excess: float
    burstiness: float
    density: float = 0.0  # the log-likelihood ratio behind the burstiness, with no cap
    remark: str = ""  # a sentence for the operator

    @property
    def evidence(self) -> float:
        return self.excess + self.burstiness


Detector = Callable[[Channel, Sequence[Group]], Iterable[Group]]
"""From a channel of votes, and the groups that earlier detectors found there, to more groups."""


def merit(excess: ArrayLike, burstiness: ArrayLike, density: ArrayLike) -> NDArray[np.float64]:
    """Which of several groups on one item marks out an attack best. The weights are tuned."""
    evidence = np.add(excess, burstiness)
    # Among groups that are flagged anyway, the cap on burstiness would only blur the edges.
    fit = np.add(excess, np.multiply(0.3, density)) + 2 * THRESHOLD
    return np.where(evidence >= THRESHOLD, fit, evidence + np.multiply(0.01, density))
