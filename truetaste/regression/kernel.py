"""Robust curves and surfaces: AM-RR on the empirical kernel map."""

from collections.abc import Callable
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import check_scalar

from truetaste.regression._solvers.base import Corrupted, RobustRegressor
from truetaste.regression._solvers.problem import Floats
from truetaste.regression.amrr import AMRRRegressor

_CANDIDATES_A_LANDMARK = 10


class KernelAMRRRegressor(RobustRegressor):
    """Regularised AM-RR on `z = [K(x, l_1), …, K(x, l_m)]`, for landmarks `l` among the rows.

    Parameters
    ----------
    n_corrupted : "auto", int or float
    kernel : str or callable
        Any that `sklearn.metrics.pairwise_kernels` takes.
    gamma : float or None
        The kernel's inverse squared width; by default one over the summed variance of X.
    alpha : float
        The ridge penalty on `coef_`, which has one entry a landmark.
    n_landmarks : int
        With no more rows than this, every row is a landmark. Time grows with its square.
    max_iter : int
    random_state : int, RandomState or None
    """

    def __init__(
        self,
        n_corrupted: Corrupted = "auto",
        *,
        kernel: str | Callable[[Floats, Floats], float] = "rbf",
        gamma: float | None = None,
        alpha: float = 1e-3,
        n_landmarks: int = 100,
        max_iter: int = 500,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_corrupted = n_corrupted
        self.kernel = kernel
        self.gamma = gamma
        self.alpha = alpha
        self.n_landmarks = n_landmarks
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, response, weights, _ = sample = self._sample(X, y, sample_weight)
        check_scalar(self.n_landmarks, "n_landmarks", Integral, min_val=1)
        self.gamma_ = 1 / (features.var(axis=0).sum() or 1.0) if self.gamma is None else self.gamma
        self.landmarks_ = self._landmarks(features)
        linear = AMRRRegressor(
            self.n_corrupted,
            alpha=self.alpha,
            max_iter=self.max_iter,
            random_state=self.random_state,
        ).fit(self._map(features), response, weights)
        self.coef_ = linear.coef_
        self._adopt(X, sample, linear)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return self._map(self._new_rows(X)) @ self.coef_ + self.intercept_

    def _landmarks(self, features: Floats) -> Floats:
        if len(features) <= self.n_landmarks:
            return features.copy()
        stride = max(1, len(features) // (_CANDIDATES_A_LANDMARK * self.n_landmarks))
        spread_out, _ = kmeans_plusplus(
            features[::stride], self.n_landmarks, random_state=self.random_state, n_local_trials=1
        )
        return spread_out

    def _map(self, features: Floats) -> Floats:
        options = {} if callable(self.kernel) else {"gamma": self.gamma_, "filter_params": True}
        return pairwise_kernels(features, self.landmarks_, metric=self.kernel, **options)
