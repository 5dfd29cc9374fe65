"""An estimate of regret: served lists, judged in hindsight by the user's robust taste.

A judge who trusts its own predictions sees no loss in a list that follows them. So regret is
averaged over the posterior of the taste and the items (Bayesian regret; Russo and Van Roy 2014).
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, routine
from truetaste.feedback import RATING, Feedback
from truetaste.model.model import Model
from truetaste.model.ranking.ranker import Query, rank
from truetaste.model.ranking.top_k import clear, insert
from truetaste.model.spectral import Matrix
from truetaste.model.taste.learner import Learner
from truetaste.regression._solvers.formulas import Floats

CONTENDERS = 64
"""How many items past a list's length might really be among the best."""

DRAWS = 16

SHARED_ERROR = 0.3
"""The share of a list's deviation that other lists have in common with it, and never averages out.

They rest on the same tastes and items. The figure is a judgement, which docs/regret.md checks.
"""

DEVIATIONS = 1.645
"""On each side of the estimate: 90% of a normal distribution."""


class ServedList(NamedTuple):
    user: int
    revision: int
    """The user's rows up to this revision had been learnt when it was served."""
    query: Query
    items: list[int]
    greedy: list[int]
    shadow: list[int] | None
    """The undefended model's list at that time; None until the list is first judged."""


class Judgement(NamedTuple):
    """Mean rating lost a slot, on the users' own scale."""

    regret: float
    undefended_regret: float
    exploration_cost: float
    """The part of `regret` that the greedy list would not have had; negative if it paid."""
    shadow: list[int]
    regret_deviation: float
    """The posterior standard deviation of `regret`."""


def interval(regret: float, deviation: float, lists: float) -> tuple[float, float]:
    """Where the true regret of some lists probably lies, given the sums of their judgements."""
    share = (SHARED_ERROR**2 + (1 - SHARED_ERROR**2) / max(lists, 1)) ** 0.5
    margin = DEVIATIONS * share * max(deviation, 0.0)
    return max(regret - margin, 0.0), max(regret + margin, 0.0)


def judge(
    model: Model, histories: Feedback, lists: Sequence[ServedList], available: NDArray[np.bool_]
) -> list[Judgement]:
    """Judge each list against the best that its query allowed, whatever its objective, by rating.

    Liking and the labels are today's, and what the user had rated is as it was then. Where nobody
    rates, a default list is judged by its own scores, of which no uncertainty is known.
    """
    if not lists:
        return []
    learner = Learner(model)
    learner.load(histories)
    hindsight = learner.profiles([s.user for s in lists], [s.revision for s in lists])
    shadows = _shadows(model.undefended, histories, lists, available)
    raters = set(histories["user"][model.scale.interpret(histories)["kind"] == RATING].tolist())
    is_rated = model.scale.known and model.scale.meaning == "scores"
    queries = [
        s.query._replace(
            explore=False, objective="rating" if is_rated or s.user in raters else s.query.objective
        )
        for s in lists
    ]
    wider = [query._replace(n=query.n + CONTENDERS, diversity=0.0) for query in queries]
    shown = [
        _scoring_query([*served.items, *served.greedy, *shadow], query, model.n_items)
        for served, shadow, query in zip(lists, shadows, queries, strict=True)
    ]
    best, pools = (rank(model, hindsight, each, available) for each in (queries, wider))
    scored = rank(model, hindsight, shown, np.ones_like(available))
    roots = _roots(learner, [served.user for served in lists])
    judgements = []
    for at, (served, shadow) in enumerate(zip(lists, shadows, strict=True)):
        scores = dict(zip(scored[at].items, scored[at].scores, strict=True))
        kept, undefended_kept, greedy_kept = (
            {item: scores[item] for item in items if item in scores}
            for items in (served.items, shadow, served.greedy)
        )
        regret, undefended, greedy = (
            _loss(best[at].scores, list(each.values()))
            for each in (kept, undefended_kept, greedy_kept)
        )
        unseen = deviation = 0.0
        if kept and pools[at].items and queries[at].objective == "rating":
            pool = dict(zip(pools[at].items, pools[at].scores, strict=True))
            unseen, deviation = _doubt(model, roots[at], served, kept, pool)
        judgements.append(
            Judgement(regret + unseen, undefended + unseen, regret - greedy, shadow, deviation)
        )
    return judgements


def _roots(learner: Learner, users: list[int]) -> NDArray[np.float64]:
    """A square root of the covariance of each user's taste."""
    variances, axes = np.linalg.eigh(learner.covariances(users))
    return axes * np.sqrt(variances.clip(0))[:, None]


def _doubt(
    model: Model, root: NDArray, served: ServedList, kept: dict[int, float], pool: dict[int, float]
) -> tuple[float, float]:
    """How much better the best of `pool` are than they seem; and the deviation of the regret."""
    scores = pool | kept
    items, means = np.array(list(scores)), np.array(list(scores.values()))
    rng = np.random.default_rng([served.user, *served.items])
    noise = rng.standard_normal((len(root) + len(items), DRAWS // 2))
    taste, is_kept = root @ noise[: len(root)], np.array([item in kept for item in scores])
    vectors, variances = model.liking.vectors, model.liking.variances
    return _draw(vectors, variances, taste, noise[len(root) :], items, means, is_kept, len(pool))


@kernel
def _draw(
    vectors: Matrix,
    variances: Matrix,
    taste_errors: Floats,
    item_noise: Floats,
    items: NDArray[np.int64],
    means: Floats,
    is_kept: NDArray[np.bool_],
    pooled: int,
) -> tuple[float, float]:
    """`_doubt`, from a column of noise for each pair of draws. The pool's items come first."""
    losses, gains, scores = np.empty(DRAWS), np.empty(DRAWS), np.empty(len(items))
    length = min(is_kept.sum(), pooled)
    for draw in range(DRAWS):
        column, sign = draw // 2, 1 - 2 * (draw % 2)  # antithetic, so their mean is exact
        for at, item in enumerate(items):
            error = np.sqrt(variances[item]) * item_noise[at, column]
            for axis in range(len(taste_errors)):
                error += vectors[item, axis] * taste_errors[axis, column]
            scores[at] = means[at] + sign * error
        best = _mean_of_best(scores[:pooled], length)
        gains[draw], losses[draw] = best - means[:length].mean(), best - scores[is_kept].mean()
    has_choice = pooled > length
    return max(gains.mean(), 0.0) if has_choice else 0.0, losses.std()


@routine
def _mean_of_best(scores: Floats, count: int) -> float:
    places, best = np.empty(count, np.int32), np.empty(count)
    clear(places, best)
    for place, score in enumerate(scores):
        insert(places, best, place, score)
    return best.mean()


def _scoring_query(items: list[int], query: Query, n_items: int) -> Query:
    candidates = np.array(sorted({item for item in items if item < n_items}), np.int32)
    n, basket, boosts = max(len(candidates), 1), query.basket, query.boosts
    return Query(n, query.objective, False, candidates, basket=basket, boosts=boosts)


def _loss(ideal: list[float], scores: list[float]) -> float:
    pairs = list(zip(sorted(ideal, reverse=True), sorted(scores, reverse=True), strict=False))
    return sum([best - score for best, score in pairs if best > score]) / max(len(pairs), 1)


def _shadows(
    undefended: Model,
    histories: Feedback,
    lists: Sequence[ServedList],
    available: NDArray[np.bool_],
) -> list[list[int]]:
    """The undefended lists. Those not yet known come from one replay of each user's rows."""
    missing = [at for at, served in enumerate(lists) if served.shadow is None]
    by_user = defaultdict(list)
    for at in sorted(missing, key=lambda at: lists[at].revision):
        by_user[lists[at].user].append(at)
    arrivals = histories[np.lexsort((histories["revision"], histories["user"]))]
    users, revisions = arrivals["user"].copy(), arrivals["revision"].copy()
    learnt = {user: int(users.searchsorted(user)) for user in by_user}

    learner = Learner(undefended)
    profiles: dict[int, bytes] = {}
    for turn in zip_longest(*by_user.values()):
        due, places = [at for at in turn if at is not None], []
        for served in (lists[at] for at in due):
            first, end = learnt[served.user], users.searchsorted(served.user, "right")
            learnt[served.user] += int(revisions[first:end].searchsorted(served.revision, "right"))
            places.append(np.arange(first, learnt[served.user]))
        learner.learn(arrivals[np.concatenate(places)])
        profiles.update(zip(due, learner.profiles([lists[at].user for at in due]), strict=True))

    shadows = [served.shadow or [] for served in lists]
    if profiles:
        queries = [lists[at].query for at in profiles]
        pages = rank(undefended, list(profiles.values()), queries, available)
        for at, page in zip(profiles, pages, strict=True):
            shadows[at] = page.items
    return shadows
