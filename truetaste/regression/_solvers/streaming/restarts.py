"""Ways out of a wrong hypothesis: restarts, and the rule for a change of model."""

import numpy as np

from truetaste.compiled import routine, step
from truetaste.regression._solvers.streaming.alternation import settle, start_afresh
from truetaste.regression._solvers.streaming.posterior import Floats, Posterior
from truetaste.regression._solvers.streaming.state import Config, Hypothesis, Window
from truetaste.regression._solvers.streaming.weights import SHORTEST_RUN, reset_estimates

PATIENCE, PATIENCE_IF_OPPOSITE = 1.5, 0.9
"""A run wins once it has this many times the rows of the record that it contradicts."""

LONGEST_RUN = 400
LONGEST_RUN_SECONDS = 30 * 86400.0
OPPOSITE = -0.75
"""The cosine below which two fits are opposites: one is the other, flipped."""

COHERENT = 4.0
"""A run has a model of its own if its noise variance is at most this many times the record's."""

RESTART_MARGIN = 1.0
"""The log likelihood by which a restart must beat the current hypothesis."""

ALL_ROWS, REJECTED_ROWS, NEWER_HALF, OPEN_RUN = range(4)


@routine
def restart(hypothesis: Hypothesis, score: float, window: Window, config: Config) -> Hypothesis:
    """The best of the current hypothesis and those from all, the rejected and the newer rows."""
    best, score = hypothesis, score - _excess(hypothesis) + RESTART_MARGIN
    for start in (ALL_ROWS, REJECTED_ROWS, NEWER_HALF):
        rival = _start_from(start, hypothesis, window, config)
        rival_score = settle(rival, window, config) - _excess(rival)
        if rival_score > score:
            best, score = rival, rival_score
    return best


@routine
def challenge(hypothesis: Hypothesis, window: Window, config: Config, seconds: float) -> Hypothesis:
    """Decide between the standing fit and that of the open run, which has lasted `seconds`."""
    rival = _start_from(np.int64(OPEN_RUN), hypothesis, window, config)
    # Left among the older rows from the first, the rival would drift to their fit.
    for barred in (len(hypothesis.runs) - open_run(hypothesis.runs), 0):
        rival.estimates[0].barred = barred
        settle(rival, window, config)
    record = support = outgrown = 0.0
    for row in range(len(hypothesis.runs)):
        if hypothesis.runs[row] <= 0.5:
            record += 1
        elif rival.runs[row] <= 0.5:
            support += 1
            outgrown += record == 0

    opposite = _cosine(hypothesis.fit.coef, rival.fit.coef, config.prior_mean) < OPPOSITE
    outnumbers = support >= record * (PATIENCE_IF_OPPOSITE if opposite else PATIENCE)
    outlasts = open_run(hypothesis.runs) >= LONGEST_RUN or seconds > LONGEST_RUN_SECONDS
    returns = outgrown >= record / 2
    coherent = rival.estimates[0].noise <= COHERENT * hypothesis.estimates[0].noise
    if record < SHORTEST_RUN or (coherent and (outnumbers or outlasts or returns)):
        return rival
    return hypothesis


@step
def open_run(runs: Floats) -> int:
    """How many of the newest rows are one run."""
    length = 0
    while length < len(runs) and runs[len(runs) - 1 - length] > 0.5:
        length += 1
    return length


@step
def _excess(hypothesis: Hypothesis) -> int:
    """By how many the doubted rows outnumber the rest.

    A fit and its mirror image explain flipped rows equally well. The majority is clean.
    """
    lead = 0
    for weight in hypothesis.weights:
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
def _start_from(start: int, hypothesis: Hypothesis, window: Window, config: Config) -> Hypothesis:
    width, count = window.columns.shape
    fit = Posterior(np.empty(width), np.empty((width, width)))
    rival = Hypothesis(
        hypothesis.estimates.copy(), fit, np.empty(count), np.empty(count), np.empty(count)
    )
    first = count - open_run(hypothesis.runs) if start == OPEN_RUN else count // 2
    for row in range(count):
        if start == ALL_ROWS:
            rival.weights[row] = 0.5
        elif start == REJECTED_ROWS:
            rival.weights[row] = 1 - hypothesis.weights[row]
        else:
            rival.weights[row] = row >= first
    reset_estimates(rival.estimates[0])
    start_afresh(rival, window, config)
    return rival
