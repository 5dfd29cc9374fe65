"""Learn the item side of liking, and state it in the users' own units."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, run_starts, select
from truetaste.model.content import Description
from truetaste.model.liking.factors import Factorisation, Ratings, believing_all, factorise
from truetaste.model.liking.parameters import Liking
from truetaste.model.scale import Scale
from truetaste.model.spectral import Matrix
from truetaste.model.taste.prior import POPULATION, default_prior

WEAKEST_FACTOR = 2e-3
"""A factor that explains less than this share of the noise is dropped."""

NOVELTY_WITH_VECTORS = 0.1
"""A caller's vectors are expected to say most of what there is to say about an item."""

FEW_RATERS = 15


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

    Vectors start with the first `columns` features. `audience` holds further features for the
    items' prior, which are zero for an item without feedback.
    """
    known = description.features()
    trusted, influence = select(rows, influence > 0), influence[influence > 0]
    people = len(run_starts(trusted["user"])) - 1
    if people < POPULATION or np.ptp(trusted["value"]) < 1e-6 * (scale.high - scale.low):
        liking = _unfitted(known, columns, scale)
        return liking, liking
    centre = float(np.average(trusted["value"], weights=influence))
    spread = float(np.average((trusted["value"] - centre) ** 2, weights=influence) ** 0.5)
    ratings = Ratings.of(trusted, len(known), centre, spread)
    span = (scale.high - scale.low) / spread if robust else np.inf
    novelty = NOVELTY_WITH_VECTORS if description.vectors.size else 1.0
    fit = factorise(ratings, influence, np.hstack([known, audience]), columns, span, novelty)
    basis, taste_mean, taste_variance = _independent_basis(
        fit, columns, ratings.presence(influence)
    )

    def in_own_units(fit: Factorisation) -> Liking:
        items, users = fit.items, fit.users
        exposure = (users.coefficients[0] ** 2 + users.variances).astype(float) * spread**2
        from_facts = items.coefficients[: known.shape[1]]
        from_facts = np.column_stack([from_facts[:, :-1] @ basis, from_facts[:, -1]])
        from_facts[:, -1] *= spread
        from_facts[0, -1] += centre
        return Liking(
            vectors=np.matmul(items.posterior.means[:, :-1], basis),
            offsets=items.posterior.means[:, -1] * spread + centre,
            variances=(items.posterior.variances @ exposure).astype(np.float32),
            prior_mean=taste_mean * spread,
            prior_variance=taste_variance * spread**2,
            noise=fit.noise * spread**2,
            people=people,
            from_facts=from_facts,
            newcomer_variance=float(items.variances @ exposure),
        )

    liking = in_own_units(fit)
    # With few raters an item, factors that seem to explain more are fitting the corruption.
    raters = np.bincount(trusted["item"])[trusted["item"]].mean()
    negligible = max(0.1 * spread**2, 0.3 * liking.noise)
    explained = raters < FEW_RATERS or liking.newcomer_variance < negligible
    if description.vectors.size and not scale.step and explained:
        liking = _of_measured_rewards(liking, known, columns, scale)
        return liking, liking
    if len(trusted) < len(rows):
        ratings = Ratings.of(rows, len(known), centre, spread)
    return liking, in_own_units(believing_all(ratings, fit))


def _independent_basis(
    fit: Factorisation, columns: int, presence: NDArray
) -> tuple[Matrix, NDArray, NDArray]:
    """Turn the factors so that a diagonal prior fits the users, and drop the weak ones.

    Returns the map of item vectors, which keeps the facts as they are, and the prior in it.
    """
    tastes, doubts = (part[:, :-1] for part in fit.users.posterior)
    covariance = np.cov(tastes.T, bias=True) + np.diag(doubts.mean(axis=0))
    facts, factors = slice(columns), slice(columns, None)
    # With factor tastes = root @ white, the tastes for facts are slopes @ white + a remainder.
    root = np.linalg.cholesky(covariance[factors, factors])
    slopes = np.linalg.solve(root, covariance[factors, facts]).T
    whitening = np.vstack([slopes, root])
    explained, rotation = np.linalg.eigh(
        np.cov((fit.items.posterior.means[:, :-1] @ whitening).T, bias=True, aweights=presence)
    )
    strong = np.flatnonzero(explained > WEAKEST_FACTOR * fit.noise)[::-1]
    learnt = whitening @ rotation[:, strong]
    mean = fit.users.coefficients[0, :-1]
    white_mean = rotation[:, strong].T @ np.linalg.solve(root, mean[factors])
    remainder = fit.users.variances[facts] * (
        1 - (learnt[facts] ** 2).sum(axis=1) / covariance.diagonal()[facts]
    )
    return (
        np.hstack([np.eye(len(mean), columns), learnt]).astype(np.float32),
        np.r_[mean[facts] - learnt[facts] @ white_mean, white_mean],
        np.r_[remainder, np.ones(len(strong))],
    )


def _unfitted(known: Matrix, columns: int, scale: Scale) -> Liking:
    """Facts alone, for a site with too few raters: they would get their own ratings back."""
    vectors = np.ascontiguousarray(known[:, :columns])
    offset, mean, variance, noise = default_prior(vectors, scale)
    from_facts = np.pad(np.eye(known.shape[1], columns, dtype=np.float32), ((0, 0), (0, 1)))
    from_facts[0, -1] = offset
    offsets, variances = np.full(len(known), offset, np.float32), np.zeros(len(known), np.float32)
    return Liking(vectors, offsets, variances, mean, variance, noise, 0, from_facts, 0.0)


def _of_measured_rewards(fitted: Liking, known: Matrix, columns: int, scale: Scale) -> Liking:
    """For continuous rewards that the caller's vectors explain: keep only a clear common taste.

    There the noise is so small that corrupted rewards swamp its estimate, and each user's own
    learner judges it better.
    """
    liking = _unfitted(known, columns, scale)
    common = fitted.prior_mean[1:columns] + fitted.from_facts[1:columns, -1]
    if 3 * common @ common > fitted.prior_variance[1:columns].sum():
        liking.prior_mean[1:] = common
    return liking
