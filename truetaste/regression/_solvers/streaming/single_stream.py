"""One stream that keeps its own window, and standardises it so that one prior suits any units."""

import numpy as np

from truetaste.compiled import kernel
from truetaste.regression._solvers.problem import LARGEST_DEVIATION, column_spreads
from truetaste.regression._solvers.streaming.posterior import Floats, Posterior
from truetaste.regression._solvers.streaming.review import review
from truetaste.regression._solvers.streaming.state import (
    ESTIMATES,
    OBSERVATION,
    Config,
    Hypothesis,
    Records,
    Window,
)
from truetaste.regression._solvers.streaming.updates import admit, begin, review_is_due, withdraw

STANDARD_PRIOR = {
    "low": -3.0,
    "high": 3.0,
    "unit": 1.0,
    "usual_bias": 1.0,
    "usual_noise": 0.1,
    "noise_strength": 1.0,
}
"""For a standardised response. The fields are those of `ESTIMATES`."""

_CHUNK = 512
_review = kernel(review)


class SingleStream:
    """Rows are x followed by y. Row `i` of the stream is held at `i % window`."""

    def __init__(
        self, n_features: int, method: int, window: int, drift: float, fit_intercept: bool
    ) -> None:
        width = n_features + 1
        self.n_seen, self._fit_intercept = 0, fit_intercept
        self._rows, self._standardised = np.zeros((2, window, width))
        self._weights, self._precisions, self._noise_ratios = np.zeros((3, window))
        self._centre, self._spread = np.zeros(width), np.ones(width)
        self._config = Config(np.zeros(width), np.ones(width), False, method)
        self._fit = Posterior(np.empty(width), np.empty((width, width)))
        self._estimates = np.zeros(1, ESTIMATES)
        for name, value in (STANDARD_PRIOR | {"drift": drift}).items():
            self._estimates[name] = value

    def learn(self, rows: Floats, noise_ratios: Floats) -> None:
        while len(rows):
            count, due = _take_in(
                self._estimates,
                self._fit,
                self._config,
                (self._standardised, self._weights, self._precisions),
                self.n_seen,
                self._standardise(rows[:_CHUNK]),
                noise_ratios,
                float(self._fit_intercept),
            )
            kept = min(count, len(self._rows))
            self.n_seen += count
            self._rows[self._places()[-kept:]] = rows[count - kept : count]
            self._noise_ratios[self._places()[-kept:]] = noise_ratios[count - kept : count]
            rows, noise_ratios = rows[count:], noise_ratios[count:]
            if due:
                self._review()

    def weights(self) -> Floats:
        return self._weights[self._places()]

    def in_callers_units(self) -> tuple[Floats, float, float]:
        """The slopes, the intercept, and the standard deviation of the noise."""
        centre, spread, coef = self._centre, self._spread, self._fit.coef
        slopes = coef[1:] * spread[-1] / spread[:-1]
        intercept = centre[-1] + coef[0] * spread[-1] - centre[:-1] @ slopes
        return slopes, float(intercept), float(np.sqrt(self._estimates["noise"][0]) * spread[-1])

    def _places(self) -> np.ndarray:
        return np.arange(max(self.n_seen - len(self._rows), 0), self.n_seen) % len(self._rows)

    def _standardise(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            standardised = np.ascontiguousarray((rows - self._centre) / self._spread)
        return standardised.clip(-LARGEST_DEVIATION, LARGEST_DEVIATION)

    def _review(self) -> None:
        places = self._places()
        rescaled = self._rescale(self._rows[places])
        rows = self._standardised[places]
        columns = np.vstack([np.full(len(rows), float(self._fit_intercept)), rows.T[:-1]])
        observed = np.zeros(len(rows), OBSERVATION)
        observed["value"], observed["noise_ratio"] = rows[:, -1], self._noise_ratios[places]
        window = Window(np.ascontiguousarray(columns), rows[:, -1].copy(), observed)
        weights, precisions = self._weights[places], self._precisions[places]
        current = Hypothesis(self._estimates, self._fit, weights, np.empty(len(rows)), precisions)
        _review(current, window, self._config, rescaled)
        self._weights[places], self._precisions[places] = weights, precisions

    def _rescale(self, rows: Floats) -> bool:
        """Take new units from the window's medians, if the present ones no longer suit it."""
        centre = np.median(rows, axis=0) * self._fit_intercept
        spread = column_spreads(rows - centre)
        ratio = spread / self._spread
        if ((ratio > 0.5) & (ratio < 2) & (np.abs(centre - self._centre) < spread)).all():
            return False
        self._centre, self._spread = centre, spread
        self._standardised = self._standardise(self._rows)
        return True


@kernel
def _take_in(
    records: Records,
    fit: Posterior,
    config: Config,
    window: tuple[Floats, Floats, Floats],
    n_seen: int,
    rows: Floats,
    noise_ratios: Floats,
    constant: float,
) -> tuple[int, bool]:
    """Learn rows until a review is due. Returns how many that was, and whether one is."""
    estimates = records[0]
    held, weights, precisions = window
    if n_seen == 0:
        begin(estimates, fit, config)
    vector, gain = np.full(rows.shape[1], constant), np.empty(rows.shape[1])
    for at in range(len(rows)):
        place, sound = (n_seen + at) % len(held), True
        if estimates.held == len(held):
            for i in range(1, len(vector)):
                vector[i] = held[place, i - 1]
            sound = withdraw(estimates, fit, vector, held[place, -1], precisions[place], gain)
        for i in range(1, len(vector)):
            vector[i] = held[place, i - 1] = rows[at, i - 1]
        value = held[place, -1] = rows[at, -1]
        weights[place], precisions[place] = admit(
            estimates, fit, config.method, vector, value, 0.0, noise_ratios[at], 0, False, gain
        )
        if not sound or review_is_due(estimates, config):
            return at + 1, True
    return len(rows), False
