"""Ways out of a wrong reading of a window: restarts, and the rule for a change of taste."""

import numpy as np

from truetaste.model.taste.alternation import Reading, Window, pose, reset_estimates, settle
from truetaste.model.taste.state import Terms
from truetaste.model.taste.weights import precision
from truetaste.regression.streaming import Fit, Floats, kernel, solve

SHORTEST_RUN = 8
PATIENCE, PATIENCE_IF_OPPOSITE = 1.5, 0.9
"""A run wins once it is this many times as long as the record that it contradicts."""

LONGEST_HIJACK = 400
LONGEST_HIJACK_SECONDS = 30 * 86400.0
OPPOSITE = -0.5
"""The cosine below which two tastes are opposites."""

COHERENT = 4.0
"""A run is a taste if its noise variance is at most this many times the owner's."""

RESTART_MARGIN = 1.0
"""The log likelihood by which a restart must beat the standing reading."""


@kernel
def restart(reading: Reading, score: float, window: Window, terms: Terms) -> Reading:
    """The best of the standing reading and those from all, the rejected and the newer rows."""
    count, best = len(reading.weights), reading
    score += RESTART_MARGIN
    start = np.empty(count)
    for attempt in range(3):
        for row in range(count):
            if attempt == 0:
                start[row] = 0.5
            elif attempt == 1:
                start[row] = 1 - reading.weights[row]
            else:
                start[row] = 2 * row >= count
        rival = _start_from(start, reading, window, terms)
        rival_score = settle(rival, window, terms)
        if rival_score > score:
            best, score = rival, rival_score
    return best


@kernel
def open_run(runs: Floats) -> int:
    """How many of the newest ratings are one run."""
    length = 0
    while length < len(runs) and runs[len(runs) - 1 - length] > 0.5:
        length += 1
    return length


@kernel
def challenge(reading: Reading, window: Window, terms: Terms, seconds: float) -> Reading:
    """Decide between the owner's taste and that of the open run, which has lasted `seconds`."""
    count, length = len(reading.runs), open_run(reading.runs)
    start, record = np.zeros(count), 0
    for row in range(count):
        start[row] = row >= count - length
        record += reading.runs[row] <= 0.5
    rival = _start_from(start, reading, window, terms)
    settle(rival, window, terms)

    patience = PATIENCE
    if _cosine(reading.fit.coef, rival.fit.coef, terms.prior_mean) < OPPOSITE:
        patience = PATIENCE_IF_OPPOSITE
    outlasts = length >= min(patience * record, LONGEST_HIJACK) or seconds > LONGEST_HIJACK_SECONDS
    coherent = rival.tastes[0].noise <= COHERENT * reading.tastes[0].noise
    if record < SHORTEST_RUN or (coherent and (outlasts or _returns(reading, rival))):
        return rival
    return reading


@kernel
def _returns(reading: Reading, rival: Reading) -> bool:
    """Whether the rival is the taste that the standing one displaced."""
    outgrown, claimed = 0, 0.0
    while outgrown < len(reading.runs) and reading.runs[outgrown] > 0.5:
        claimed += rival.weights[outgrown]
        outgrown += 1
    return outgrown >= SHORTEST_RUN and claimed > outgrown / 2


@kernel
def _cosine(first: Floats, second: Floats, centre: Floats) -> float:
    product = first_size = second_size = 1e-300
    for i in range(1, len(centre)):
        product += (first[i] - centre[i]) * (second[i] - centre[i])
        first_size += (first[i] - centre[i]) ** 2
        second_size += (second[i] - centre[i]) ** 2
    return product / np.sqrt(first_size) / np.sqrt(second_size)


@kernel
def _start_from(weights: Floats, reading: Reading, window: Window, terms: Terms) -> Reading:
    count, width = len(weights), len(reading.fit.coef)
    fit = Fit(np.empty(width), np.empty((width, width)))
    rival = Reading(reading.tastes.copy(), fit, weights.copy(), np.empty(count), np.empty(count))
    taste = rival.tastes[0]
    reset_estimates(taste)
    for row in range(count):
        noise = taste.noise * window.looseness[row]
        rival.precisions[row] = precision(weights[row], noise, noise)
    solve(fit, pose(rival, window, terms))
    return rival
