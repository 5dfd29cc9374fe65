"""The usual recommenders, each over a small grid of settings, to set beside the product."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from truetaste.feedback import Feedback
from truetaste.regression._solvers.factorization import Factors, Grouping, half_step, predict_cells

Scorer = Callable[[NDArray[np.int64]], NDArray[np.floating]]
"""From users' rows in the matrix of interactions to their scores for every item."""

Peer = Callable[[sparse.csr_array], Iterator[tuple[str, Scorer]]]
"""From a matrix of interactions, users by items, to a scorer for each setting."""

EASE_SIZE = 6000
"""EASE inverts a dense matrix. With more users and items than this, it keeps the most popular."""


def most_popular(interactions: sparse.csr_array) -> Iterator[tuple[str, Scorer]]:
    counts = interactions.sum(axis=0)
    yield "by count", lambda users: np.tile(counts, (len(users), 1))


def ease(
    interactions: sparse.csr_array,
    ridges: Sequence[float] = (30, 120, 500, 2000, 8000),
    largest: int = EASE_SIZE,
) -> Iterator[tuple[str, Scorer]]:
    """Ridge regression of each item on all the others (Steck 2019).

    With `P` the inverse of `XᵀX + ridge`, the scores are `X - X P / diag(P)`. Where users are
    fewer than items, Woodbury's identity gives `P` from the inverse of `X Xᵀ + ridge`.
    """
    counts = interactions.sum(axis=0)
    by_users = interactions.shape[0] < min(largest, len(counts))
    kept = np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts), 1)]
    kept = kept if by_users else kept[:largest]
    matrix = interactions[:, kept]
    gram = matrix @ matrix.T if by_users else matrix.T @ matrix
    for ridge in ridges:
        ridged = (gram + ridge * sparse.eye_array(gram.shape[0], dtype=gram.dtype)).toarray()
        inverse = np.ascontiguousarray(linalg.inv(ridged.T, overwrite_a=True, assume_a="pos").T)
        if by_users:
            products = inverse @ matrix
            diagonal = (1 - matrix.multiply(products).sum(axis=0)) / ridge
        else:
            products, diagonal = inverse, np.diag(inverse)

        def score(
            users: NDArray[np.int64], products: NDArray = products, diagonal: NDArray = diagonal
        ) -> NDArray:
            scores = np.zeros((len(users), len(counts)), np.float32)
            solved = products[users] if by_users else matrix[users] @ products
            scores[:, kept] = matrix[users] - solved / diagonal
            return scores

        yield f"ridge {ridge}", score


def implicit_als(interactions: sparse.csr_array) -> Iterator[tuple[str, Scorer]]:
    """The `implicit` package's alternating least squares (Hu, Koren and Volinsky 2008)."""
    from implicit.cpu.als import AlternatingLeastSquares

    alphas_and_ridges = (1, 3), (1, 30), (3, 30), (10, 100), (30, 300)
    for factors, (alpha, ridge) in product((4, 16, 64), alphas_and_ridges):
        peer = AlternatingLeastSquares(factors, ridge, alpha, random_state=0)
        peer.fit(sparse.csr_matrix(interactions), show_progress=False)

        def score(users: NDArray[np.int64], peer: AlternatingLeastSquares = peer) -> NDArray:
            return peer.user_factors[users] @ peer.item_factors.T

        yield f"{factors} factors, alpha {alpha}, ridge {ridge}", score


def biased_factorization(
    past: Feedback, future: Feedback, shape: tuple[int, int]
) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Predict `future` by mean + biases + factors, fitted by plain ALS. User keys are dense."""
    mean, spread = past["value"].mean(), past["value"].std() or 1.0
    values, weights = (past["value"] - mean) / spread, np.ones(len(past))
    by_user = Grouping.of(past["user"], past["item"], shape[0])
    by_item = Grouping.of(past["item"], past["user"], shape[1])
    for rank, ridge, bias_ridge in product((8, 32), (3, 6, 10, 15, 25), (2, 5)):
        # A user is [bias, factors, 1] and an item [1, factors, bias].
        variances = np.r_[1 / bias_ridge, np.full(rank, 1 / ridge), 0]
        user_prior = np.tile(np.eye(rank + 2, dtype=np.float32)[-1], (shape[0], 1))
        item_prior = np.tile(np.eye(rank + 2, dtype=np.float32)[0], (shape[1], 1))
        items = item_prior.copy()
        items[:, 1:-1] = np.random.default_rng(0).normal(0, 0.1, (shape[1], rank))
        for _ in range(12):
            other = Factors.exact(items)
            users = half_step(by_user, values, weights, other, user_prior, variances).means
            other = Factors.exact(users)
            items = half_step(by_item, values, weights, other, item_prior, variances[::-1]).means
        predicted = mean + spread * predict_cells(future["user"], future["item"], users, items)
        setting = f"{rank} factors, ridge {ridge}, {bias_ridge} on biases"
        yield setting, predicted.clip(past["value"].min(), past["value"].max())
