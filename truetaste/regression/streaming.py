"""Streaming AM-RR as an estimator. The service's learner runs the same kernels for each user."""

from numbers import Integral, Real
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from truetaste.regression._solvers.base import RobustEstimator, Sample
from truetaste.regression._solvers.formulas import Floats
from truetaste.regression._solvers.streaming.single_stream import SingleStream
from truetaste.regression._solvers.streaming.state import METHODS


class StreamingAMRRRegressor(RegressorMixin, RobustEstimator):
    """Robust regression on the newest rows of a stream, at a constant average cost a row.

    A row enters by a rank-one update, weighted by its chance of being clean. As the window
    changes, AM-RR weighs all of it again. The order of the rows matters: a run of them from
    another model is rejected until it outlasts the old one. How they are batched does not.

    >>> X = np.random.default_rng(0).normal(size=(200, 1))
    >>> y = 2 * X[:, 0] + 1
    >>> y[[3, 170]] = 100
    >>> fit = StreamingAMRRRegressor()
    >>> for rows in np.split(np.arange(200), 10):
    ...     fit = fit.partial_fit(X[rows], y[rows])
    >>> fit.coef_.round(2), round(fit.intercept_, 2), fit.rejected_rows_
    (array([2.]), 1.0, array([  3, 170]))

    Parameters
    ----------
    method : {"amrr", "irls", "minimax"}
        "irls" has weights `min(1/|r|, M)` and rejects nothing. "minimax" fits AM-RR's active
        set for the worst case, when each standardised x may be off by 5% of its length.
    window : int
        How many of the newest rows the fit rests on, and so all that is remembered.
    drift : float
        A row's noise variance grows by this share with each later clean row.
    fit_intercept : bool

    Attributes
    ----------
    coef_, intercept_
    scale_ : float
        The standard deviation of the noise.
    weights_, inlier_mask_ : arrays of shape (min(n_samples_seen_, window),)
        The weight of each row in the window, oldest first, and whether it is above zero.
    rejected_rows_ : array
        The window's other rows, as positions in the whole stream.
    n_samples_seen_ : int
    """

    def __init__(
        self,
        method: Literal["amrr", "irls", "minimax"] = "amrr",
        *,
        window: int = 1024,
        drift: float = 0.0,
        fit_intercept: bool = True,
    ) -> None:
        self.method = method
        self.window = window
        self.drift = drift
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Forget all earlier rows, and learn these in order."""
        return self._learn(X, y, sample_weight, first=True)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn these rows in order, after the earlier ones.

        A `sample_weight` divides its row's noise variance. A row of weight 0 is not in the stream.
        """
        return self._learn(X, y, sample_weight, first=not hasattr(self, "_stream"))

    def predict(self, X: ArrayLike) -> Floats:
        return self._new_rows(X) @ self.coef_ + self.intercept_

    def _learn(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, first: bool
    ) -> Self:
        features, response = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, reset=first
        )
        features, response, weights, _ = Sample.of(features, response, sample_weight)
        if first:
            self._stream = self._new_stream(features.shape[1])
        stream = self._stream
        stream.learn(
            np.column_stack([features, response]).astype(np.float64, copy=False), 1 / weights
        )
        self.coef_, self.intercept_, self.scale_ = stream.in_callers_units()
        self.weights_, self.n_samples_seen_ = stream.weights(), stream.n_seen
        self.inlier_mask_ = self.weights_ > 0
        oldest = stream.n_seen - len(self.weights_)
        self.rejected_rows_ = oldest + np.flatnonzero(~self.inlier_mask_)
        return self

    def _new_stream(self, n_features: int) -> SingleStream:
        if self.method not in METHODS:
            raise ValueError(f'method must be "amrr", "irls" or "minimax", not {self.method!r}.')
        check_scalar(self.window, "window", Integral, min_val=2)
        if not 0 <= check_scalar(self.drift, "drift", Real) <= 1:
            raise ValueError(f"drift must be from 0 to 1, not {self.drift}.")
        method, intercept = METHODS[self.method], bool(self.fit_intercept)
        return SingleStream(n_features, method, int(self.window), self.drift, intercept)
