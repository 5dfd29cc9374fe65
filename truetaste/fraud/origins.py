"""Many accounts from one origin count as few voices."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import NO_ORIGIN, Feedback

FREE_VOICES = 3.0
"""What any origin may have on any item: a household."""

LEANING = 3.0
"""An origin may favour an item this many times as much as everybody else does. So an office or a
mobile carrier, whose people choose much as others do, loses nothing however large it is."""


def voices_by_origin(feedback: Feedback) -> NDArray[np.float64]:
    """Each row's weight, from 0 to 1."""
    voices, rows = np.ones(len(feedback)), np.flatnonzero(feedback["origin"] != NO_ORIGIN)
    if not len(rows):
        return voices
    _, origin, sizes = np.unique(feedback["origin"][rows], return_inverse=True, return_counts=True)
    # Each kind of feedback is a vote of its own, so that viewing before buying costs no voice.
    choices = feedback["item"].astype(np.int64) << 16 | feedback["kind"].astype(np.uint16)
    _, choice, totals = np.unique(choices, return_inverse=True, return_counts=True)
    _, cell, votes = np.unique(origin << 32 | choice[rows], return_inverse=True, return_counts=True)
    own, elsewhere = votes[cell], len(feedback) - sizes[origin]
    # With the extra vote, an origin that is nearly the whole site, such as a proxy, is no gang.
    expected = (totals[choice[rows]] - own + 1) * sizes[origin] / (elsewhere + 1)
    voices[rows] = np.minimum((FREE_VOICES + LEANING * expected) / own, 1)
    return voices
