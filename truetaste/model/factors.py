"""Learn the item side of liking by robust alternating least squares.

Nothing here is tuned to a site: the ridges, the noise and the share of corrupted ratings are
estimated along with the factors. Each item's prior mean is a regression on what else is known
of it, so an item with few ratings borrows from its kind.

Inside, ratings are standardised and a rating is the inner product of

    user: [bias, taste for the features, taste for the factors, 1     ]
    item: [1,    features,               factors,               offset]
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.feedback import Feedback
from truetaste.model.content import Description
from truetaste.model.liking import Liking
from truetaste.model.scale import Scale
from truetaste.model.spectral import Matrix, leading_directions
from truetaste.model.taste.prior import POPULATION, default_prior
from truetaste.regression.alternation import alternate
from truetaste.regression.factorization import Factors, Grouping, half_step, predict_cells

FACTORS = 12
ROUNDS = 10

PSEUDO_COUNT = 5.0
"""How many users or items the guess at a prior variance is worth."""


class Ratings(NamedTuple):
    """Standardised ratings, with the users numbered densely."""

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    values: NDArray[np.float32]
    by_user: Grouping
    by_item: Grouping

    @classmethod
    def of(cls, rows: Feedback, n_items: int, centre: float, spread: float) -> "Ratings":
        users = np.cumsum(np.diff(rows["user"], prepend=-1) != 0, dtype=np.int32) - 1
        items = rows["item"].copy()
        values = ((rows["value"] - centre) / spread).astype(np.float32)
        by_user = Grouping.of(users, items, users[-1] + 1)
        return cls(users, items, values, by_user, Grouping.of(items, users, n_items))


class Side(NamedTuple):
    """Users or items: their posterior, and a prior whose mean is `features @ coefficients`."""

    posterior: Factors
    features: Matrix
    coefficients: Matrix
    variances: Matrix

    def solve(self, groups: Grouping, values: Matrix, weights: Matrix, other: "Side") -> "Side":
        means = self.features @ self.coefficients
        posterior = half_step(groups, values, weights, other.posterior, means, self.variances)
        return self._replace(posterior=posterior)

    def certainty(self) -> Matrix:
        """For each free coordinate, the share of the prior's variance that the ratings removed."""
        free = self.variances > 0
        return np.maximum(1 - self.posterior.variances[:, free] / self.variances[free], 0)

    def learn_prior(self, guess: Matrix, witnesses: NDArray[np.bool_]) -> "Side":
        """Raise the evidence: a Newton step for the coefficients, MacKay's for the variances."""
        free, features = self.variances > 0, self.features[witnesses]
        certainty = self.certainty()[witnesses]
        deviations = (self.posterior.means[witnesses] - features @ self.coefficients)[:, free]
        variances, coefficients = self.variances.copy(), self.coefficients.copy()
        variances[free] = ((deviations**2).sum(axis=0) + PSEUDO_COUNT * guess[free]) / (
            certainty.sum(axis=0) + PSEUDO_COUNT
        )
        # One curvature serves all coordinates: the largest, so that no step overshoots.
        ridge = np.diag(
            RIDGE * (self.features**2).mean(axis=0).clip(1e-3).sum() * np.ones(features.shape[1])
        )
        curvature = (features.T * certainty.max(axis=1)) @ features + ridge
        gradient = features.T @ deviations - ridge @ coefficients[:, free]
        coefficients[:, free] += np.linalg.solve(curvature, gradient)
        return self._replace(coefficients=coefficients, variances=variances)


RIDGE = 1.0


class Fit(NamedTuple):
    users: Side
    items: Side
    noise: float
    squared_residuals: Matrix
    corrupted_share: float


def fit_liking(
    rows: Feedback,
    influence: Matrix,
    description: Description,
    columns: int,
    audience: Matrix,
    scale: Scale,
    robust: bool,
) -> tuple[Liking, Liking]:
    """Fit on the trusted ratings of a history; return that, and the undefended shadow of it.

    Vectors start with the first `columns` features.
    `audience` holds further features of each item, which are zero for one without feedback.
    """
    known = description.features()
    trusted, influence = rows[influence > 0], influence[influence > 0]
    people = len(np.unique(trusted["user"]))
    if people < POPULATION or np.ptp(trusted["value"]) == 0:
        liking = _unfitted(known, columns, scale)
        return liking, liking
    centre = float(np.average(trusted["value"], weights=influence))
    spread = float(np.average((trusted["value"] - centre) ** 2, weights=influence) ** 0.5)
    ratings = Ratings.of(trusted, len(known), centre, spread)
    start = _start(ratings, influence, np.hstack([known, audience]), columns)
    doubt = 0.1 if description.vectors.size else 1.0
    span = (scale.high - scale.low) / spread if robust else np.inf
    fit = _alternate(ratings, influence, start, span, doubt)

    if len(trusted) < len(rows):
        ratings = Ratings.of(rows, len(known), centre, spread)
    shadow = fit._replace(items=_solve_undefended(ratings, fit))
    learnt = fit.items.posterior.means[:, columns:-1].var(axis=0) * fit.users.variances[columns:-1]
    kept = np.flatnonzero(np.r_[np.ones(columns), learnt > 1e-3 * fit.noise])

    def in_own_units(fit: Fit) -> Liking:
        items, users = fit.items, fit.users
        mean, variance = users.coefficients[0].astype(float), users.variances.astype(float)
        from_facts = items.coefficients[: known.shape[1], [*kept, -1]].copy()
        from_facts[:, -1] *= spread
        from_facts[0, -1] += centre
        exposure = (mean**2 + variance) * spread**2
        return Liking(
            vectors=np.ascontiguousarray(items.posterior.means[:, kept]),
            offsets=items.posterior.means[:, -1] * spread + centre,
            variances=(items.posterior.variances @ exposure).astype(np.float32),
            prior_mean=mean[kept] * spread,
            prior_variance=variance[kept] * spread**2,
            noise=fit.noise * spread**2,
            people=people,
            from_facts=from_facts,
            newcomer_variance=float(items.variances @ exposure),
        )

    return in_own_units(fit), in_own_units(shadow)


def _unfitted(known: Matrix, columns: int, scale: Scale) -> Liking:
    vectors = np.ascontiguousarray(known[:, :columns])
    offset, prior_mean, prior_variance, noise = default_prior(vectors, scale)
    from_facts = np.eye(known.shape[1], columns + 1, dtype=np.float32)
    from_facts[:, -1] = 0
    from_facts[0, -1] = offset
    offsets, variances = np.full(len(known), offset, np.float32), np.zeros(len(known), np.float32)
    return Liking(
        vectors, offsets, variances, prior_mean, prior_variance, noise, 0, from_facts, 0.0
    )


def _start(ratings: Ratings, influence: Matrix, features: Matrix, columns: int) -> Fit:
    """Start the factors from the leading directions of what the biases leave unexplained."""
    residuals = ratings.values * influence
    n_users, n_items, width = ratings.users[-1] + 1, len(features), columns + FACTORS + 1
    biases = []
    for index, size in (ratings.items, n_items), (ratings.users, n_users):
        biases.append(
            np.bincount(index, residuals, size) / (np.bincount(index, influence, size) + 5)
        )
        residuals = residuals - (biases[-1][index] * influence).astype(np.float32)
    residuals /= np.sqrt(np.diff(ratings.by_user.starts) + 20, dtype=np.float32)[ratings.users]
    matrix = sparse.csr_array(
        (residuals, ratings.items, ratings.by_user.starts), (n_users, n_items)
    )
    _, directions = leading_directions(
        lambda basis: matrix.T @ (matrix @ basis), n_items, FACTORS, 3
    )
    typical = np.sqrt(np.diff(ratings.by_item.starts) @ directions**2 / len(residuals))

    coefficients = np.zeros((features.shape[1], width), np.float32)
    coefficients[:columns, :columns] = np.eye(columns)
    means = features @ coefficients
    means[:, columns:-1], means[:, -1] = 0.15 * directions / np.maximum(typical, 1e-9), biases[0]
    item_variances = np.r_[np.zeros(columns), np.full(FACTORS, 0.15**2), 0.2]
    items = Side(Factors.exact(means), features, coefficients, item_variances.astype(np.float32))

    length = max(float((means[:, 1:columns] ** 2).sum(axis=1).mean()), 1e-6)
    user_variances = np.r_[0.2, np.full(columns - 1, 0.2 / length), np.ones(FACTORS), 0]
    users = Side(
        Factors.exact(np.zeros((n_users, width), np.float32)),
        np.ones((n_users, 1), np.float32),
        np.eye(1, width, width - 1, dtype=np.float32),
        user_variances.astype(np.float32),
    )
    return Fit(users, items, 0.6, ratings.values**2, 0.01)


def _alternate(ratings: Ratings, influence: Matrix, start: Fit, span: float, doubt: float) -> Fit:
    """`span` is the width of the scale; `doubt` how much items are expected to differ unseen."""
    # One rating cannot tell an item's quality from noise.
    compared = np.diff(ratings.by_item.starts) > 1
    everyone = np.ones(len(start.users.features), bool)

    def fit(weights: Matrix, last: Fit) -> Fit:
        precision = weights / np.float32(last.noise)
        users = last.users.solve(ratings.by_user, ratings.values, precision, last.items)
        items = last.items.solve(ratings.by_item, ratings.values, precision, users)
        fitted = predict_cells(
            ratings.users, ratings.items, users.posterior.means, items.posterior.means
        )
        squared = (ratings.values - fitted) ** 2
        freedom = users.certainty().sum() + items.certainty().sum()
        noise = float((weights @ squared + last.noise * freedom) / weights.sum())
        noise = min(max(noise, 1e-4), 1.0)
        return Fit(
            users.learn_prior(start.users.variances, everyone),
            items.learn_prior(start.items.variances * doubt * noise, compared),
            noise,
            squared,
            float(np.clip(1 - weights.sum() / influence.sum(), 0.01, 0.4)),
        )

    def weigh(last: Fit) -> Matrix:
        """The chance that a residual is normal noise, and not drawn evenly from the scale."""
        normal = np.exp(-0.5 / last.noise * last.squared_residuals)
        odds = last.corrupted_share / (1 - last.corrupted_share)
        flat = odds * (2 * np.pi * last.noise) ** 0.5 / span
        return influence * (1 - flat / (normal + (flat + 1e-30)))

    return alternate(fit, weigh, influence, start, max_rounds=ROUNDS, tolerance=-1).model


def _solve_undefended(ratings: Ratings, fit: Fit) -> Side:
    """The items as they would be, in the same basis, if every rating were believed."""
    precision = np.full(len(ratings.values), 1 / fit.noise, np.float32)
    users = fit.users._replace(features=np.ones((ratings.users[-1] + 1, 1), np.float32))
    users = users.solve(ratings.by_user, ratings.values, precision, fit.items)
    return fit.items.solve(ratings.by_item, ratings.values, precision, users)
