"""Which of a user's ratings and events most explain an item's place in their list."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, Reason
from truetaste.model.interest.parameters import RECENT, encode
from truetaste.model.model import Model
from truetaste.model.ranking.scorer import contributions
from truetaste.model.taste.learner import Learner


def explain(
    model: Model, history: Feedback, items: Sequence[int], n: int = 3, objective: str = "blend"
) -> list[list[tuple[int, float]]]:
    """For each item, up to `n` (place in `history`, contribution), the largest lift first.

    A contribution is what the row adds to the item's liking and, under the objective "blend",
    its interest, in rating units.
    Distrusted rows add nothing, so they never appear.
    """
    if not len(history) or not len(items):
        return [[] for _ in items]
    learner, user = Learner(model), int(history["user"][0])
    learner.load(history)
    lifts = np.zeros((len(items), len(history)))

    # The taste is its prior mean plus one term a rating. The user's bias lifts all items alike.
    fit, problem, places = learner.fit(user)
    surprises = problem.precisions * (problem.targets - problem.prior_mean @ problem.columns)
    pulls = (fit.covariance @ problem.columns * surprises)[1:]
    lifts[:, places] = model.liking.vectors[list(items), 1:] @ pulls

    if objective == "rating":
        return [_largest(lift, n) for lift in lifts]
    places = np.flatnonzero(learner.labels(user) == Reason.TRUSTED)[-RECENT:]
    recent = model.scale.interpret(history[places])
    codes = encode(recent["kind"], recent["value"], model.scale.low, model.scale.high)
    lifts[:, places] += contributions(
        model.table, model.interest, recent["item"].copy(), codes, items
    )
    return [_largest(lift, n) for lift in lifts]


def _largest(lifts: NDArray[np.float64], n: int) -> list[tuple[int, float]]:
    return [(int(at), float(lifts[at])) for at in np.argsort(-lifts)[:n] if lifts[at] > 0]
