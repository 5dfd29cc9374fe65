"""A regression problem in the form that the batch solvers work on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

from truetaste.regression._solvers.formulas import Floats

Mask = NDArray[np.bool_]

MAD_TO_SIGMA = 1.4826
LARGEST_DEVIATION = 1e30
"""In spreads: a value beyond it is no more wrong, and its square might overflow."""

_ENOUGH_FOR_A_MEDIAN = 500
_PRECISION = 1e-9  # of the response's spread: what the normal equations can be relied on for
_BLOCK_ROWS = 1024
_SMALL = 1_000_000  # cells


class ActiveSetFit(NamedTuple):
    """Coefficients, with their residual on every row."""

    coef: Floats
    residuals: Floats
    kept: Mask
    """The rows that it was fitted on."""
    converged: bool = True
    """False when a further step on the same rows would still move it."""


@dataclass(frozen=True)
class RidgeProblem:
    """Minimise `‖response - design @ coef‖² + Σ ridge · coef²` over the clean rows.

    With an intercept, the design ends in a column of ones and the other columns and the
    response are centred on medians, which corrupted rows cannot drag away.
    """

    features: Floats
    """X as it was given. A large one is not copied unless a method asks for the whole `design`."""
    response: Floats
    ridge: Floats
    centre: Floats | None
    """What is taken off the columns and the response; None without an intercept."""
    resolution: float
    """Residuals below this are rounding error."""
    basis: Floats | None = None
    """A ridge fit lies in the span of the rows, so a wide X is replaced by `X @ basis`."""

    @classmethod
    def of(cls, X: Floats, y: Floats, fit_intercept: bool, alpha: float = 0.0) -> "RidgeProblem":
        basis = None
        if alpha > 0 and X.shape[1] > len(X):
            basis, triangle = qr(X.T, mode="economic", check_finite=False)
            X = np.ascontiguousarray(triangle.T)
        middle = float(np.median(y)) if fit_intercept else 0.0
        centre = np.append(np.median(X[spaced_rows(len(X))], axis=0), middle)
        width = spread(y - middle)
        return cls(
            features=X,
            response=np.clip(y - middle, -LARGEST_DEVIATION * width, LARGEST_DEVIATION * width),
            ridge=np.append(np.full(X.shape[1], float(alpha)), np.zeros(int(fit_intercept))),
            centre=centre if fit_intercept else None,
            resolution=_PRECISION * width + 4 * float(np.spacing(abs(middle))),
            basis=basis,
        )

    def augmented_rows(self, rows: NDArray[np.intp] | slice) -> Floats:
        """Rows of the design, then the response: one product gives both Gram matrix and moment."""
        return self._augmented[rows] if self._is_small else self._augment(rows)

    def blocks(self, rows: NDArray[np.intp]) -> Iterator[tuple[NDArray[np.intp], Floats]]:
        """The rows with their table, so few at a time that they stay in cache."""
        for start in range(0, len(rows), _BLOCK_ROWS):
            some = rows[start : start + _BLOCK_ROWS]
            yield some, self.augmented_rows(some)

    def _augment(self, rows: NDArray[np.intp] | slice) -> Floats:
        features = self.features[rows]
        table = np.empty((len(features), self.n_coef + 1))
        np.subtract(features, self.feature_centre, out=table[:, : self.n_features])
        table[:, self.n_features : -1] = 1.0
        table[:, -1] = self.response[rows]
        return table

    @cached_property
    def _augmented(self) -> Floats:
        return self._augment(slice(None))

    @property
    def _is_small(self) -> bool:
        return self.features.size <= _SMALL

    @property
    def feature_centre(self) -> Floats:
        return np.zeros(self.n_features) if self.centre is None else self.centre[:-1]

    @property
    def design(self) -> Floats:
        return self._augmented[:, :-1]

    @property
    def n_rows(self) -> int:
        return len(self.response)

    @property
    def n_coef(self) -> int:
        return len(self.ridge)

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    @property
    def n_free(self) -> int:
        """The number of coefficients that no ridge holds."""
        return int(np.count_nonzero(self.ridge == 0))

    @property
    def all_rows(self) -> Mask:
        return np.ones(self.n_rows, bool)

    @cached_property
    def column_scales(self) -> Floats:
        """The `spread` of each column; under a ridge, the caller's units are already comparable."""
        if self.ridge.any():
            return np.ones(self.n_coef)
        return column_spreads(self.augmented_rows(spaced_rows(self.n_rows))[:, :-1])

    def on_rows(self, rows: NDArray[np.intp]) -> "RidgeProblem":
        """The problem on a sample of the rows, with the ridge in proportion."""
        ridge = self.ridge * len(rows) / self.n_rows
        return replace(
            self, features=self.features[rows], response=self.response[rows], ridge=ridge
        )

    def on_columns(self, columns: NDArray[np.intp]) -> "RidgeProblem":
        """The problem on some columns of the design."""
        features = self.design[:, columns]
        return RidgeProblem(features, self.response, self.ridge[columns], None, self.resolution)

    def scores(self, coef: Floats) -> Floats:
        """`design @ coef`"""
        if self._is_small:
            return self.design @ coef
        slopes, intercept = coef[: self.n_features], coef[self.n_features :].sum()
        return self.features @ slopes + (intercept - self.feature_centre @ slopes)

    def moments(self, values: Floats) -> Floats:
        """`values @ design`"""
        if self._is_small:
            return values @ self.design
        total = values.sum()
        return np.append(values @ self.features - total * self.feature_centre, total)[: self.n_coef]

    def with_response_as_given(self) -> tuple["RidgeProblem", Floats]:
        """The uncentred response, for a loss that is not of `y - score`; and a problem to match."""
        if self.centre is None:
            return self, self.response
        uncentred = replace(self, centre=np.append(self.centre[:-1], 0.0))
        return uncentred, self.response + self.centre[-1]

    def fit_at(self, coef: Floats, kept: Mask | None = None) -> ActiveSetFit:
        return ActiveSetFit(
            coef, self.response - self.scores(coef), self.all_rows if kept is None else kept
        )

    def step_to(
        self, coef: Floats, kept: Mask, previous: ActiveSetFit, tolerance: float
    ) -> ActiveSetFit:
        """The fit at `coef`, converged if the step there was small beside the noise."""
        fit = self.fit_at(coef, kept)
        step = np.abs(fit.residuals - previous.residuals)[kept].mean()
        noise = np.median(np.abs(fit.residuals[kept]))
        return fit._replace(converged=bool(step <= tolerance * max(noise, self.resolution * 100)))

    def objective(self, fit: ActiveSetFit, kept: Mask) -> float:
        residuals = fit.residuals[kept]
        return float(residuals @ residuals + self.ridge @ fit.coef**2)

    def in_callers_units(self, coef: Floats) -> tuple[Floats, float]:
        """The slopes and the intercept on the columns as they were given."""
        slopes = coef[: self.n_features]
        intercept = 0.0
        if self.centre is not None:
            intercept = float(coef[-1] + self.centre[-1] - self.centre[:-1] @ slopes)
        return slopes if self.basis is None else self.basis @ slopes, intercept

    def from_callers_units(self, slopes: Floats) -> Floats:
        """Coefficients with these slopes, and the intercept that leaves a median residual of 0."""
        n_columns = self.n_features if self.basis is None else len(self.basis)
        if slopes.shape != (n_columns,):
            raise ValueError(f"init has shape {slopes.shape}, but X has {n_columns} columns.")
        if self.basis is not None:
            slopes = slopes @ self.basis
        if self.centre is None:
            return slopes
        return np.append(slopes, np.median(self.response - self.scores(np.append(slopes, 0.0))))


def spread(deviations: Floats) -> float:
    """A robust standard deviation about zero, which ignores exact zeros and so is never 0."""
    sizes = np.abs(deviations[deviations != 0])
    return MAD_TO_SIGMA * float(np.median(sizes)) if sizes.size else 1.0


def column_spreads(columns: Floats) -> Floats:
    sizes = np.sort(np.abs(columns), axis=0)
    middle = (np.count_nonzero(sizes == 0, axis=0) + len(sizes) - 1) // 2
    medians = sizes[middle, np.arange(columns.shape[1])]
    return np.where(medians > 0, MAD_TO_SIGMA * medians, 1.0)


def spaced_rows(n_rows: int) -> slice:
    """Evenly spaced rows, enough for a median."""
    return slice(None, None, max(1, n_rows // _ENOUGH_FOR_A_MEDIAN))
