"""A matrix as a low-rank part plus a sparse one, by the item trainer's alternating solver."""

from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.base import RobustEstimator, on_one_thread
from truetaste.regression._solvers.factorization import Factors, Grouping, half_step, predict_cells
from truetaste.regression._solvers.problem import LARGEST_DEVIATION, MAD_TO_SIGMA, Floats, spread
from truetaste.regression._solvers.selection import clean_rows

_COOLING = 0.7
_WIDTH = 2.4  # standard deviations at which a cell's weight halves: 95% efficient on normal noise
_PRECISION = 1e-8
_LOOSE_PRIOR = 1e9  # a variance about the last factors: it only holds what no cell determines
_FIRST_WIDTH = 3.0
_ROUNDS_A_STAGE = 8
_SETTLING_ROUNDS = 10


class _Parts(NamedTuple):
    left: Floats
    right: Floats
    residuals: Floats
    width: float
    converged: bool = False


class _Cells:
    """The observed cells of a matrix, divided by `unit`."""

    def __init__(self, matrix: Floats, unit: float) -> None:
        self.rows, self.columns = np.nonzero(~np.isnan(matrix))
        self.values = np.clip(
            matrix[self.rows, self.columns] / unit, -LARGEST_DEVIATION, LARGEST_DEVIATION
        )
        self._by_row = Grouping.of(self.rows, self.columns, matrix.shape[0])
        self._by_column = Grouping.of(self.columns, self.rows, matrix.shape[1])

    def residuals(self, left: Floats, right: Floats) -> Floats:
        return self.values - predict_cells(self.rows, self.columns, left, right)

    def solve_left(self, weights: Floats, left: Floats, right: Floats) -> Floats:
        return self._solve(self._by_row, weights, left, right)

    def solve_right(self, weights: Floats, left: Floats, right: Floats) -> Floats:
        return self._solve(self._by_column, weights, right, left)

    def _solve(self, grouping: Grouping, weights: Floats, own: Floats, other: Floats) -> Floats:
        prior = np.full(own.shape[1], _LOOSE_PRIOR)
        solved = half_step(grouping, self.values, weights, Factors.exact(other), own, prior)
        return np.asarray(solved.means, np.float64)


def _cauchy_weights(parts: _Parts) -> Floats:
    return 1 / (1 + (parts.residuals / parts.width) ** 2)


class LowRankPlusSparse(OneToOneFeatureMixin, TransformerMixin, RobustEstimator):
    """Robust PCA and matrix completion: `X = low_rank_ + sparse_ + noise`. NaN is a missing cell.

    It alternates least squares over rows and columns, with cell weights that sharpen as the fit
    improves. `transform` gives the low-rank part of any rows.

    Parameters
    ----------
    rank : int
        Too high a rank starts to fit the sparse part.
    max_iter : int
    tol : float
        It stops when a round moves the cells by this share of the noise.
    random_state : int, RandomState or None

    Attributes
    ----------
    low_rank_, sparse_ : arrays shaped like X
        `low_rank_` fills the missing cells; `sparse_` is 0 except on the rejected ones.
    inlier_mask_ : array shaped like X
        False on the rejected cells.
    components_ : array of shape (rank, n_features)
    n_iter_, converged_
    """

    def __init__(
        self,
        rank: int = 1,
        *,
        max_iter: int = 500,
        tol: float = 1e-2,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rank = rank
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @on_one_thread
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._check_limits()
        matrix = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        check_scalar(self.rank, "rank", Integral, min_val=1, max_val=min(matrix.shape))
        observed = ~np.isnan(matrix)
        if not observed.any():
            raise ValueError("X has no observed cell: all are NaN.")
        self._unit = spread(matrix[observed])
        cells = _Cells(matrix, self._unit)

        def sweep(weights: Floats, parts: _Parts) -> _Parts:
            right = cells.solve_right(weights, parts.left, parts.right)
            left = cells.solve_left(weights, parts.left, right)
            residuals = cells.residuals(left, right)
            noise = max(MAD_TO_SIGMA * float(np.median(np.abs(residuals))), _PRECISION)
            width = max(_COOLING * parts.width, _WIDTH * noise)
            step = np.average(np.abs(residuals - parts.residuals), weights=weights)
            converged = step <= self.tol * noise and width == _WIDTH * noise
            return _Parts(left, right, residuals, width, bool(converged))

        # The rank doubles in stages. All at once, a weak factor could settle on the sparse part.
        parts = _Parts(
            np.zeros((len(matrix), 0)), np.zeros((matrix.shape[1], 0)), cells.values, _FIRST_WIDTH
        )
        for rank in sorted({-(-self.rank // 2**halvings) for halvings in range(32)}):
            parts = self._widen(parts, rank, cells)
            result = alternate(
                sweep,
                _cauchy_weights,
                _cauchy_weights(parts),
                parts,
                max_rounds=self.max_iter if rank == self.rank else _ROUNDS_A_STAGE,
                tolerance=np.inf,
                settled=lambda parts: parts.converged,
            )
            parts = result.model
        left, right, residuals, self._width, _ = result.model
        self.components_ = right.T
        self.low_rank_ = self._unit * left @ right.T
        self.inlier_mask_ = np.ones(matrix.shape, bool)
        self.inlier_mask_[observed] = clean_rows(residuals, 0, 100 * _PRECISION)
        self.sparse_ = np.where(self.inlier_mask_, 0.0, matrix - self.low_rank_)
        self._record_rounds(result)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        matrix = validate_data(
            self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False
        )
        cells, right = _Cells(matrix, self._unit), np.ascontiguousarray(self.components_.T)

        def place_rows(weights: Floats, parts: _Parts) -> _Parts:
            left = cells.solve_left(weights, parts.left, right)
            width = max(_COOLING * parts.width, self._width)
            return _Parts(left, right, cells.residuals(left, right), width)

        # The schedule is fixed, so that a row's result does not depend on the rows beside it.
        start = _Parts(np.zeros((len(matrix), right.shape[1])), right, cells.values, _FIRST_WIDTH)
        cooling_rounds = max(0, int(np.log(self._width / _FIRST_WIDTH) / np.log(_COOLING)))
        placed = alternate(
            place_rows,
            _cauchy_weights,
            _cauchy_weights(start),
            start,
            max_rounds=cooling_rounds + _SETTLING_ROUNDS,
            settled=lambda _: False,
        )
        return self._unit * placed.model.left @ right.T

    def _widen(self, parts: _Parts, rank: int, cells: _Cells) -> _Parts:
        """Add the leading singular vectors of what is left, with its wild cells damped."""
        damped = np.zeros((len(parts.left), len(parts.right)))
        damped[cells.rows, cells.columns] = parts.residuals * _cauchy_weights(parts)
        n_new = rank - parts.left.shape[1]
        new_left, sizes, new_right = randomized_svd(damped, n_new, random_state=self.random_state)
        roots = np.sqrt(sizes * damped.size / len(cells.values))
        left = np.ascontiguousarray(np.hstack([parts.left, new_left * roots]))
        right = np.ascontiguousarray(np.hstack([parts.right, new_right.T * roots]))
        return _Parts(left, right, cells.residuals(left, right), parts.width)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
