"""Sparse regression when the features are corrupted too."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from truetaste.regression._solvers.base import RobustRegressor, rows_to_keep, support_size
from truetaste.regression._solvers.problem import Floats, spread
from truetaste.regression._solvers.selection import smallest
from truetaste.regression.amrr import AMRRRegressor

_BLOCK_CELLS = 250_000


def trimmed_inner_products(columns: Floats, other: Floats, n_kept: int) -> Floats:
    """Each column's inner product with `other`, from its `n_kept` terms of smallest size."""
    width = max(1, _BLOCK_CELLS // len(other))
    products = []
    for start in range(0, columns.shape[1], width):
        terms = np.multiply(columns[:, start : start + width].T, other, order="C")
        products.append(np.sum(terms * smallest(np.abs(terms), n_kept), axis=1))
    return np.concatenate(products)


class TrimmedCorrelationRegressor(RobustRegressor):
    """Robust thresholding regression (Chen, Caramanis and Mannor 2013).

    It keeps the columns that correlate most with y, by inner products that drop their largest
    terms, then fits those columns with `AMRRRegressor`. It judges each column alone, so it
    **fails on strongly correlated columns**. `correlations_` holds each column's score.

    Parameters
    ----------
    n_corrupted : int or float
        The count or share of terms to drop: the corrupted rows or, where cells are corrupted one
        by one, the corrupted cells of a column and of y.
    n_nonzero : int or None
        The columns to keep; by default a tenth of the columns or of the rows, whichever is less.
    fit_intercept : bool
    random_state : int, RandomState or None
    """

    def __init__(
        self,
        n_corrupted: int | float = 0.1,
        *,
        n_nonzero: int | None = None,
        fit_intercept: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_corrupted = n_corrupted
        self.n_nonzero = n_nonzero
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features, response, weights, _ = sample = self._sample(X, y, sample_weight)
        n_rows, n_features = features.shape
        n_nonzero = support_size(self.n_nonzero, n_rows, n_features)
        n_kept = rows_to_keep(self.n_corrupted, n_rows, 0)
        if n_kept is None:
            raise ValueError('n_corrupted must be a count or a share here, not "auto".')
        problem = sample.problem(self.fit_intercept)
        products = trimmed_inner_products(problem.design[:, :n_features], problem.response, n_kept)
        self.correlations_ = products / (
            n_kept * problem.column_scales[:n_features] * spread(problem.response)
        )
        support = smallest(-np.abs(self.correlations_), n_nonzero)
        narrow = AMRRRegressor(fit_intercept=self.fit_intercept, random_state=self.random_state)
        narrow.fit(features[:, support], response, weights)
        self.coef_ = np.zeros(n_features)
        self.coef_[support] = narrow.coef_
        self._adopt(X, sample, narrow)
        return self
