"""Which of a user's ratings and events most explain an item's place in their list."""

from collections.abc import Sequence

import numpy as np

from truetaste.feedback import Feedback
from truetaste.model.learner import Learner
from truetaste.model.model import Model


def explain(
    model: Model, history: Feedback, items: Sequence[int], n: int = 3
) -> list[list[tuple[int, float]]]:
    """For each item, up to `n` (place in `history`, contribution), the largest lift first.

    A contribution is in rating units. Distrusted rows contribute nothing, so never appear.
    """
    if not len(history):
        return [[] for _ in items]
    learner = Learner(model)
    learner.load(history)
    fit, problem, places = learner.fit(int(history["user"][0]))
    # The taste is its prior mean plus one term a rating. The user's bias lifts all items alike.
    surprises = problem.precisions * (problem.targets - problem.prior_mean @ problem.columns)
    pulls = (fit.covariance @ problem.columns * surprises)[1:]
    lifts = np.zeros((len(items), len(history)))
    lifts[:, places] = model.liking.vectors[list(items), 1:] @ pulls
    return [
        [(int(place), float(lift[place])) for place in np.argsort(-lift)[:n] if lift[place] > 0]
        for lift in lifts
    ]
