"""The usual robust regressions, each with a small grid of settings to take its best from."""

import numpy as np
from sklearn.linear_model import HuberRegressor, RANSACRegressor
from statsmodels.robust.norms import TukeyBiweight
from statsmodels.robust.robust_linear_model import RLM


class TukeyRLM:
    def __init__(self, c: float = 4.685) -> None:
        self.c = c

    def fit(self, X, y):
        params = RLM(y, np.c_[X, np.ones(len(y))], M=TukeyBiweight(self.c)).fit().params
        self.coef_, self.intercept_ = params[:-1], params[-1]
        return self


class Ransac:
    def __init__(self, residual_threshold: float | None = None) -> None:
        self.residual_threshold = residual_threshold

    def fit(self, X, y):
        found = RANSACRegressor(residual_threshold=self.residual_threshold, random_state=0).fit(
            X, y
        )
        self.coef_, self.intercept_ = found.estimator_.coef_, found.estimator_.intercept_
        return self


PEERS = {
    "Huber": [HuberRegressor(), HuberRegressor(epsilon=1.0, max_iter=1000)],
    "RANSAC": [Ransac(), Ransac(0.3)],
    "Tukey RLM": [TukeyRLM(), TukeyRLM(2.5)],
}
"""The first setting of each is its default."""
