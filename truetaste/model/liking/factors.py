"""Robust alternating least squares for users and items, with priors that learn themselves.

The ridges, the noise and the share of corrupted ratings are estimated along with the factors.
Each item's prior mean is a regression on what else is known of it, so an item with few ratings
borrows from its kind. Ratings are standardised, and each is the inner product of

    user: [bias, taste for the facts, taste for the factors, 1     ]
    item: [1,    facts,               factors,               offset]
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.feedback import Feedback, run_starts
from truetaste.model.spectral import Matrix, leading_directions
from truetaste.regression._solvers.alternation import alternate
from truetaste.regression._solvers.factorization import Factors, Grouping, half_step, predict_cells

FEWEST_FACTORS, MOST_FACTORS = 12, 22
RATINGS_A_PARAMETER = 4
"""Past the fewest, factors are added only while each parameter has this many ratings."""

ROUNDS, ROUNDS_WHEN_LARGE, LARGE = 8, 5, 3_000_000
"""With this many ratings the spectral start is already close."""

DOUBT = 0.8
"""The share of the other side's variance allowed for. All of it would prune weak, real factors."""

FEATURE_RIDGE = 0.5
PSEUDO_COUNT = 5.0
"""How many users or items the first guess at a prior variance is worth."""

NOISE_PSEUDO_COUNT = 10.0
"""How many of a user's own ratings the population's noise is worth."""

LEAST_NOISE = 0.7
"""As a share of the population's: a bot cannot buy much weight by being consistent."""


class Ratings(NamedTuple):
    """Standardised ratings, with the users numbered densely."""

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    values: NDArray[np.float32]
    by_user: Grouping
    by_item: Grouping

    @classmethod
    def of(cls, rows: Feedback, n_items: int, centre: float, spread: float) -> Self:
        starts, items = run_starts(rows["user"]), rows["item"].copy()
        users = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
        values = ((rows["value"] - centre) / spread).astype(np.float32)
        by_user = Grouping(starts, items, np.arange(len(rows)))
        return cls(users, items, values, by_user, Grouping.of(items, users, n_items))

    @property
    def n_users(self) -> int:
        return len(self.by_user.starts) - 1

    def presence(self, influence: Matrix) -> NDArray[np.float64]:
        """Up to 1, how far each item counts among items. Any account can invent thousands."""
        return np.bincount(self.items, influence, len(self.by_item.starts) - 1).clip(max=1)

    def sum_by_user(self, numbers: Matrix) -> Matrix:
        return np.add.reduceat(numbers, self.by_user.starts[:-1])


class Side(NamedTuple):
    """Users or items: their posterior, and a prior whose mean is `features @ coefficients`."""

    posterior: Factors
    features: Matrix
    coefficients: Matrix
    variances: Matrix
    """Of the prior; 0 for the coordinates that are given."""

    def solve(self, groups: Grouping, values: Matrix, weights: Matrix, other: "Side") -> Self:
        given = Factors(other.posterior.means, other.posterior.variances * DOUBT)
        means = self.features @ self.coefficients
        return self._replace(
            posterior=half_step(groups, values, weights, given, means, self.variances)
        )

    def certainty(self) -> Matrix:
        """For each free coordinate, the share of the prior's variance that the ratings removed."""
        free = self.variances > 0
        return np.maximum(1 - self.posterior.variances[:, free] / self.variances[free], 0)

    def learn_prior(self, guess: Matrix, witnesses: NDArray[np.bool_]) -> Self:
        """Raise the evidence: a Newton step for the coefficients, MacKay's for the variances."""
        free, features = self.variances > 0, self.features[witnesses]
        certainty = self.certainty()[witnesses]
        deviations = (self.posterior.means[witnesses] - features @ self.coefficients)[:, free]
        variances, coefficients = self.variances.copy(), self.coefficients.copy()
        variances[free] = ((deviations**2).sum(axis=0) + PSEUDO_COUNT * guess[free]) / (
            certainty.sum(axis=0) + PSEUDO_COUNT
        )
        # One curvature serves all coordinates: the largest, so that no step overshoots.
        weights = certainty.max(axis=1)
        curvature = (features.T * weights) @ features
        squares = curvature.diagonal() / (weights.sum() + 1e-6) + 1e-6
        ridge = np.diag(FEATURE_RIDGE * len(squares) * squares)
        gradient = features.T @ deviations - ridge @ coefficients[:, free]
        coefficients[:, free] += np.linalg.solve(curvature + ridge, gradient)
        return self._replace(coefficients=coefficients, variances=variances)


class Factorisation(NamedTuple):
    users: Side
    items: Side
    noise: float
    user_noise: Matrix
    squared_residuals: Matrix
    corrupted_share: float


def factorise(
    ratings: Ratings, influence: Matrix, features: Matrix, columns: int, span: float, novelty: float
) -> Factorisation:
    """Fit vectors that start with the first `columns` of the items' features.

    A corrupted rating is taken to fall anywhere in the scale's `span`; if that is infinite, all
    are believed. `novelty` is how far items are expected to differ beyond their features.
    """
    start = _start(ratings, influence, features, columns)
    compared = np.diff(ratings.by_item.starts) > 1  # one rating cannot tell quality from noise
    everyone = np.ones(ratings.n_users, bool)

    def fit(weights: Matrix, last: Factorisation) -> Factorisation:
        precision = weights / last.user_noise.take(ratings.users)
        users = last.users.solve(ratings.by_user, ratings.values, precision, last.items)
        items = last.items.solve(ratings.by_item, ratings.values, precision, users)
        means = users.posterior.means, items.posterior.means
        squared = (ratings.values - predict_cells(ratings.users, ratings.items, *means)) ** 2
        # What the fit absorbed is added back: about one noise for each parameter that it set.
        counts = ratings.sum_by_user(weights)
        absorbed = users.certainty().sum(axis=1) + items.certainty().sum() / counts.sum() * counts
        errors = ratings.sum_by_user(weights * squared) + absorbed * last.user_noise
        noise = min(max(float(errors.sum() / counts.sum()), 1e-4), 1.0)
        user_noise = (errors + NOISE_PSEUDO_COUNT * noise) / (counts + NOISE_PSEUDO_COUNT)
        return Factorisation(
            users.learn_prior(start.users.variances, everyone),
            items.learn_prior(start.items.variances * novelty * noise, compared),
            noise,
            np.maximum(user_noise, LEAST_NOISE * noise),
            squared,
            float(np.clip(1 - counts.sum() / influence.sum(), 0.01, 0.4)),
        )

    def weigh(last: Factorisation) -> Matrix:
        """The chance that a residual is its user's normal noise, and not a corruption."""
        odds = last.corrupted_share / (1 - last.corrupted_share)
        flat = (odds * np.sqrt(2 * np.pi * last.user_noise) / span).take(ratings.users)
        normal = np.exp(last.squared_residuals * (-0.5 / last.user_noise).take(ratings.users))
        return influence * (1 - flat / (normal + flat + 1e-30))

    rounds = ROUNDS if len(influence) < LARGE else ROUNDS_WHEN_LARGE
    return alternate(fit, weigh, influence, start, max_rounds=rounds, settled=lambda _: False).model


def believing_all(ratings: Ratings, fit: Factorisation) -> Factorisation:
    """The items as they would be, in the same basis, if all these ratings counted in full."""
    precision = np.full(len(ratings.values), 1 / fit.noise, np.float32)
    users = fit.users._replace(features=np.ones((ratings.n_users, 1), np.float32))
    users = users.solve(ratings.by_user, ratings.values, precision, fit.items)
    return fit._replace(items=fit.items.solve(ratings.by_item, ratings.values, precision, users))


def _start(ratings: Ratings, influence: Matrix, features: Matrix, columns: int) -> Factorisation:
    """Priors that share the variance out evenly, and items from a spectral guess."""
    presence = ratings.presence(influence)
    supported = influence.sum() / ((ratings.n_users + presence.sum()) * RATINGS_A_PARAMETER)
    rank = int(np.clip(supported, FEWEST_FACTORS, MOST_FACTORS))
    width, noise = columns + rank + 1, 0.6
    coefficients = np.zeros((features.shape[1], width), np.float32)
    coefficients[:columns, :columns] = np.eye(columns)
    means = features @ coefficients
    means[:, columns:-1], means[:, -1] = _guess_items(ratings, influence, rank)
    item_variances = np.r_[np.zeros(columns), np.full(rank, 0.01), 0.2].astype(np.float32)
    items = Side(Factors.exact(means), features, coefficients, item_variances)

    length = max(float(np.average((means[:, 1:columns] ** 2).sum(axis=1), weights=presence)), 1e-6)
    users = Side(
        Factors.exact(np.zeros((ratings.n_users, width), np.float32)),
        np.ones((ratings.n_users, 1), np.float32),
        np.eye(1, width, width - 1, dtype=np.float32),
        np.r_[0.2, np.full(columns - 1, 0.2 / length), np.ones(rank), 0].astype(np.float32),
    )
    return Factorisation(
        users, items, noise, np.full(ratings.n_users, noise, np.float32), ratings.values, 0
    )


def _guess_items(ratings: Ratings, influence: Matrix, rank: int) -> tuple[NDArray, NDArray]:
    """Factors from the leading directions of what plain biases leave, and those biases."""
    shape = ratings.n_users, len(ratings.by_item.starts) - 1
    residuals = ratings.values * influence
    totals = np.bincount(ratings.items, residuals, shape[1])
    offsets = totals / (np.bincount(ratings.items, influence, shape[1]) + 5)
    residuals -= offsets.astype(np.float32)[ratings.items] * influence
    counts = ratings.sum_by_user(influence)
    residuals -= (ratings.sum_by_user(residuals) / (counts + 5))[ratings.users] * influence
    residuals /= np.sqrt(counts + 20)[ratings.users]
    matrix = sparse.csr_array((residuals, ratings.items, ratings.by_user.starts), shape)
    _, directions = leading_directions(
        lambda basis: matrix.T @ (matrix @ basis), shape[1], rank, rounds=3
    )
    typical = np.sqrt(np.diff(ratings.by_item.starts) @ directions**2 / len(residuals))
    return 0.15 * np.tanh(directions / np.maximum(typical, 1e-9)), offsets
