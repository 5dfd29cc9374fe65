"""AM-RR for any convex loss: fit on the active rows, then keep the rows of least loss."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from truetaste.regression._solvers import losses
from truetaste.regression._solvers.alternation import AlternationResult, alternate
from truetaste.regression._solvers.base import (
    Corrupted,
    RobustEstimator,
    RobustRegressor,
    Sample,
    on_one_thread,
    rows_to_keep,
)
from truetaste.regression._solvers.least_squares import Cholesky, gram_of
from truetaste.regression._solvers.losses import Loss, minimise_loss
from truetaste.regression._solvers.problem import ActiveSetFit, Floats, Mask, RidgeProblem, spread
from truetaste.regression._solvers.selection import WithoutCycles, clean_rows, majority, smallest
from truetaste.regression._solvers.starts import outlyingness

_TRIAL_ROUNDS = 3
_SAMPLE_ROWS = 5000
_NAMED_LOSSES: dict[str, Loss] = {"squared": losses.squared, "poisson": losses.poisson}


def _better_halves(residuals: Floats, groups: list[NDArray[np.intp]]) -> Mask:
    """The rows that are spared, since a class or category that is rejected whole never returns."""
    spared = np.zeros(len(residuals), bool)
    for rows in groups:
        spared[rows[smallest(residuals[rows], (len(rows) + 1) // 2)]] = True
    return spared


def _categories(problem: RidgeProblem) -> list[NDArray[np.intp]]:
    """The rows that each indicator column marks."""
    features = problem.design[:, : problem.n_features]
    counts = np.count_nonzero(features, axis=0)
    columns = features[:, (counts > 0) & (counts < problem.n_rows / 2)].T
    return [np.flatnonzero(column) for column in columns if len(np.unique(column)) == 2]


def _curvatures(loss: Loss, scores: Floats, y: Floats, kept: Mask) -> Floats:
    """Rough second derivatives, never 0. They only precondition, so a loss need not supply them."""
    step = 0.1 * spread(scores)
    found = np.maximum(loss(scores + step, y)[1] - loss(scores - step, y)[1], 0) / (2 * step)
    return found + (1e-2 * found[kept].mean() or 1.0)


def _trim_loss(
    problem: RidgeProblem,
    y: Floats,
    loss: Loss,
    n_kept: int | None,
    groups: list[NDArray[np.intp]],
    max_rounds: int,
    weights: Floats,
) -> AlternationResult[ActiveSetFit]:
    """The loop, from the best of three starts: all rows, and the halves central in X and in y.

    With many rows it starts from the answer on a sample of them instead.
    A fit's residuals are `sqrt(2 · loss)`, so that they can be judged like ordinary ones.
    """

    @on_one_thread
    def fit(kept: Mask, previous: ActiveSetFit) -> ActiveSetFit:
        curvatures = weights * _curvatures(loss, problem.design @ previous.coef, y, kept)
        hessian = gram_of(problem, np.flatnonzero(kept), curvatures)[:-1, :-1]
        factor = Cholesky(hessian, problem.ridge)
        coef, finished = minimise_loss(
            losses.weighted(loss, weights[kept]),
            problem.design[kept],
            y[kept],
            problem.ridge,
            previous.coef,
            factor,
        )
        values, _ = loss(problem.design @ coef, y)
        if not np.isfinite(values).all():
            raise ValueError("The loss is not finite on every row.")
        return ActiveSetFit(coef, np.sqrt(2 * np.maximum(values, 0)), kept, finished)

    def run(
        count: int | None, start: Mask, coef: Floats, rounds: int
    ) -> AlternationResult[ActiveSetFit]:
        def choose(fit: ActiveSetFit) -> Mask:
            spared = _better_halves(fit.residuals, groups)
            if count is None:
                return spared | clean_rows(fit.residuals, problem.n_free, 100 * problem.resolution)
            return smallest(np.where(spared, -1.0, fit.residuals), count)

        return alternate(
            fit,
            WithoutCycles(choose),
            start,
            problem.fit_at(coef),
            max_rounds=rounds,
            settled=lambda fit: fit.converged,
        )

    half = majority(problem.n_rows, problem.n_free)
    if (stride := problem.n_rows // max(_SAMPLE_ROWS, 50 * problem.n_coef)) > 1:
        rows = np.sort(np.random.default_rng(0).permutation(problem.n_rows)[::stride])
        among = [np.flatnonzero(np.isin(rows, group)) for group in groups]
        count = n_kept and n_kept * len(rows) // problem.n_rows
        present = [group for group in among if group.size]
        coef = _trim_loss(
            problem.on_rows(rows), y[rows], loss, count, present, max_rounds, weights[rows]
        ).model.coef
        start = smallest(loss(problem.design @ coef, y)[0], n_kept or half)
        return run(n_kept, start, coef, max_rounds)
    starts = [problem.all_rows, smallest(outlyingness(problem)[0], half)]
    if len(np.unique(y)) > 2:
        starts.append(smallest(np.abs(y - np.median(y)), half))
    trials = [run(n_kept or half, kept, np.zeros(problem.n_coef), _TRIAL_ROUNDS) for kept in starts]
    best = min(trials, key=lambda trial: problem.objective(trial.model, trial.weights))
    return run(n_kept, best.weights, best.model.coef, max_rounds)


class AMRRLossRegressor(RobustRegressor):
    """A generalised linear model on the rows of least loss (AM-RR-gen).

    Parameters
    ----------
    n_corrupted : "auto", int or float
        "auto" takes `sqrt(2 · loss)` of a clean row to be roughly normal, as a deviance is.
    loss : "squared", "poisson" or callable
        Your own convex loss is `loss(scores, y) -> (losses, derivatives)`, row by row, with 0
        for a perfect score. `predict` gives the mean for "poisson", and otherwise the score.
    alpha : float
        A ridge penalty `alpha · ‖coef‖² / 2` on the summed loss.
    fit_intercept : bool
    max_iter : int
    """

    def __init__(
        self,
        n_corrupted: Corrupted = "auto",
        *,
        loss: Literal["squared", "poisson"] | Loss = "squared",
        alpha: float = 0.0,
        fit_intercept: bool = True,
        max_iter: int = 200,
    ) -> None:
        self.n_corrupted = n_corrupted
        self.loss = loss
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter

    @on_one_thread
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        loss = _NAMED_LOSSES.get(self.loss) if isinstance(self.loss, str) else self.loss
        if not callable(loss):
            raise ValueError(f'loss must be "squared", "poisson" or a function, not {self.loss!r}.')
        sample = self._sample(X, y, sample_weight)
        problem = self._tall_problem(sample, self.alpha)
        problem, response = problem.with_response_as_given()
        if self.loss == "poisson" and response.min() < 0:
            raise ValueError("The Poisson loss needs counts, but y has a negative value.")
        n_kept = rows_to_keep(self.n_corrupted, problem.n_rows, problem.n_free)
        result = _trim_loss(
            problem, response, loss, n_kept, _categories(problem), self.max_iter, sample.weights
        )
        return self._record(X, sample, problem, result.model.coef, result.weights, result)

    def predict(self, X: ArrayLike) -> Floats:
        scores = super().predict(X)
        return np.exp(scores) if self.loss == "poisson" else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


class AMRRClassifier(ClassifierMixin, RobustEstimator):
    """Two-class logistic regression without the rows of greatest loss, such as flipped labels.

    Trimming also drops honest surprises, so its probabilities are overconfident. It never
    rejects more than half of a class. It has the attributes of a `RobustRegressor`, with the
    shapes of scikit-learn's `LogisticRegression`.

    Parameters
    ----------
    n_corrupted : int or float
        A count or a share. Labels alone cannot tell a flip from bad luck, so there is no "auto".
    alpha : float
        A ridge penalty `alpha · ‖coef‖² / 2`; the rows that remain are often separable.
    fit_intercept : bool
    max_iter : int
    """

    def __init__(
        self,
        n_corrupted: int | float = 0.1,
        *,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        max_iter: int = 200,
    ) -> None:
        self.n_corrupted = n_corrupted
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter

    @on_one_thread
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._check_limits()
        features, names = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(names)
        sample = Sample.of(features, names, sample_weight)
        self.classes_, labels = np.unique(sample.response, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} classes."
            )
        problem = RidgeProblem.of(
            sample.features, labels.astype(float), bool(self.fit_intercept), self.alpha
        )
        problem, response = problem.with_response_as_given()
        n_kept = rows_to_keep(self.n_corrupted, problem.n_rows, problem.n_free)
        members = [np.flatnonzero(labels == label) for label in (0, 1)]
        if n_kept is None or n_kept < sum((len(rows) + 1) // 2 for rows in members):
            raise ValueError(
                f"n_corrupted must be a count or share under half, not {self.n_corrupted!r}."
            )
        result = _trim_loss(
            problem, response, losses.logistic, n_kept, members, self.max_iter, sample.weights
        )
        slopes, intercept = problem.in_callers_units(result.model.coef)
        self.coef_, self.intercept_ = slopes[None, :], np.array([intercept])
        self._record_rows(X, sample.for_every_row(result.weights))
        self._record_rounds(result)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        return self._new_rows(X) @ self.coef_[0] + self.intercept_[0]

    def predict_proba(self, X: ArrayLike) -> Floats:
        return expit(np.outer(self.decision_function(X), [-1.0, 1.0]))

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
