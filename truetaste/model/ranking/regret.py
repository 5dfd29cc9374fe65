"""An estimate of regret: served lists, judged in hindsight by the user's robust taste."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback
from truetaste.model.model import Model
from truetaste.model.ranking.ranker import Query, rank
from truetaste.model.taste.learner import Learner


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


def judge(
    model: Model, histories: Feedback, lists: Sequence[ServedList], available: NDArray[np.bool_]
) -> list[Judgement]:
    """Judge each list against the best that its query allowed, by its own objective.

    Liking and the labels are today's. What the user had rated, and so their interest, are as
    they were when the list was served.
    """
    if not lists:
        return []
    learner = Learner(model)
    learner.load(histories)
    hindsight = learner.profiles([s.user for s in lists], [s.revision for s in lists])
    shadows = _shadows(model.undefended, histories, lists, available)
    best = rank(model, hindsight, [s.query._replace(explore=False) for s in lists], available)
    shown = [
        _scoring_query([*served.items, *served.greedy, *shadow], served.query, model)
        for served, shadow in zip(lists, shadows, strict=True)
    ]
    scored = rank(model, hindsight, shown, np.ones_like(available))
    judgements = []
    for served, shadow, ideal, page in zip(lists, shadows, best, scored, strict=True):
        scores = dict(zip(page.items, page.scores, strict=True))
        regret, undefended, greedy = (
            _loss(ideal.scores, [scores[item] for item in items if item in scores])
            for items in (served.items, shadow, served.greedy)
        )
        judgements.append(Judgement(regret, undefended, regret - greedy, shadow))
    return judgements


def _scoring_query(items: list[int], query: Query, model: Model) -> Query:
    candidates = np.array(sorted({item for item in items if item < model.n_items}), np.int32)
    scoring = Query(max(len(candidates), 1), query.objective, explore=False, candidates=candidates)
    return scoring._replace(basket=query.basket, boosts=query.boosts)


def _loss(ideal: list[float], scores: list[float]) -> float:
    pairs = list(zip(sorted(ideal, reverse=True), sorted(scores, reverse=True), strict=False))
    return sum(max(best - score, 0.0) for best, score in pairs) / max(len(pairs), 1)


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
