"""Ways out of a wrong reading of a window: restarts, and the rule for a change of taste."""

import numpy as np

from truetaste.compiled import routine, step
from truetaste.model.taste.alternation import Reading, Window, settle, start_afresh
from truetaste.model.taste.prior import reset_estimates
from truetaste.model.taste.state import Terms
from truetaste.model.taste.weights import SHORTEST_RUN
from truetaste.regression._solvers.recursive import Floats, Posterior

PATIENCE, PATIENCE_IF_OPPOSITE = 1.5, 0.9
"""A run wins once it has this many times the ratings of the record that it contradicts."""

LONGEST_HIJACK = 400
LONGEST_HIJACK_SECONDS = 30 * 86400.0
OPPOSITE = -0.75
"""The cosine below which two tastes are opposites: one is the other, flipped."""

COHERENT = 4.0
"""A run is a taste if its noise variance is at most this many times the owner's."""

RESTART_MARGIN = 1.0
"""The log likelihood by which a restart must beat the current reading."""

ALL_ROWS, REJECTED_ROWS, NEWER_HALF, OPEN_RUN = range(4)


@routine
def restart(reading: Reading, score: float, window: Window, terms: Terms) -> Reading:
    """The best of the current reading and those from all, the rejected and the newer rows."""
    best, score = reading, score - _excess(reading) + RESTART_MARGIN
    for start in (ALL_ROWS, REJECTED_ROWS, NEWER_HALF):
        rival = _start_from(start, reading, window, terms)
        rival_score = settle(rival, window, terms) - _excess(rival)
        if rival_score > score:
            best, score = rival, rival_score
    return best


@routine
def challenge(reading: Reading, window: Window, terms: Terms, seconds: float) -> Reading:
    """Decide between the owner's taste and that of the open run, which has lasted `seconds`."""
    rival = _start_from(np.int64(OPEN_RUN), reading, window, terms)
    # Left among the older ratings from the first, the rival would drift to their taste.
    for barred in (len(reading.runs) - open_run(reading.runs), 0):
        rival.tastes[0].barred = barred
        settle(rival, window, terms)
    record = support = outgrown = 0.0
    for row in range(len(reading.runs)):
        if reading.runs[row] <= 0.5:
            record += 1
        elif rival.runs[row] <= 0.5:
            support += 1
            outgrown += record == 0

    opposite = _cosine(reading.fit.coef, rival.fit.coef, terms.prior_mean) < OPPOSITE
    outnumbers = support >= record * (PATIENCE_IF_OPPOSITE if opposite else PATIENCE)
    outlasts = open_run(reading.runs) >= LONGEST_HIJACK or seconds > LONGEST_HIJACK_SECONDS
    returns = outgrown >= record / 2
    coherent = rival.tastes[0].noise <= COHERENT * reading.tastes[0].noise
    if record < SHORTEST_RUN or (coherent and (outnumbers or outlasts or returns)):
        return rival
    return reading


@step
def open_run(runs: Floats) -> int:
    """How many of the newest ratings are one run."""
    length = 0
    while length < len(runs) and runs[len(runs) - 1 - length] > 0.5:
        length += 1
    return length


@step
def _excess(reading: Reading) -> int:
    """By how many the doubted ratings outnumber the rest.

    A taste and its mirror image explain flipped ratings equally well. Honesty is the majority.
    """
    lead = 0
    for weight in reading.weights:
        lead += 1 if weight < 0.5 else -1
    return max(lead, 0)


@step
def _cosine(first: Floats, second: Floats, centre: Floats) -> float:
    product = first_size = second_size = 1e-100
    for i in range(1, len(centre)):
        product += (first[i] - centre[i]) * (second[i] - centre[i])
        first_size += (first[i] - centre[i]) ** 2
        second_size += (second[i] - centre[i]) ** 2
    return product / np.sqrt(first_size * second_size)


@routine
def _start_from(start: int, reading: Reading, window: Window, terms: Terms) -> Reading:
    width, count = window.columns.shape
    fit = Posterior(np.empty(width), np.empty((width, width)))
    rival = Reading(reading.tastes.copy(), fit, np.empty(count), np.empty(count), np.empty(count))
    first = count - open_run(reading.runs) if start == OPEN_RUN else count // 2
    for row in range(count):
        if start == ALL_ROWS:
            rival.weights[row] = 0.5
        elif start == REJECTED_ROWS:
            rival.weights[row] = 1 - reading.weights[row]
        else:
            rival.weights[row] = row >= first
    reset_estimates(rival.tastes[0])
    start_afresh(rival, window, terms)
    return rival
