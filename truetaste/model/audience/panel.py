"""The share of lists that a model would give each item, measured on a panel of recent viewers."""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, select
from truetaste.model.audience.impressions import NO_USER, ShownLists
from truetaste.model.audience.take_up import Floats
from truetaste.model.model import Model
from truetaste.model.ranking.query import Query, item_matrix
from truetaste.model.ranking.ranker import rank
from truetaste.model.taste.learner import Learner

PANEL = 1_000
"""A share of 2% is then known to within a quarter of itself."""

LIST_LENGTH = 10


def projected_shares(model: Model, history: Feedback, shown: ShownLists, credit: Floats) -> Floats:
    """Accounts count by their `credit`, and guests, who all get one list, by their number."""
    newest = len(shown) - 1 - np.unique(shown["viewer"][::-1], return_index=True)[1]
    guests = np.mean(shown["revision"][newest] == 0)
    panel = newest[credit[newest] > 0]
    panel = panel[:: 1 + len(panel) // (PANEL + 1)]
    weights = np.append(credit[panel] * (1 - guests) / max(credit[panel].sum(), 1e-9), guests)

    users, learner = shown["user"][panel], Learner(model)
    learner.load(select(history, np.isin(history["user"], users)))
    viewers = [*shown["viewer"][panel].tolist(), NO_USER]
    queries = [Query(LIST_LENGTH, explore=False, viewer=viewer) for viewer in viewers]
    pages = rank(model, [*learner.profiles(users), None], queries, np.ones(model.n_items, bool))
    return shares_of(item_matrix(pages, LIST_LENGTH), weights, model.n_items)


def shares_of(lists: NDArray, weights: Floats, n_items: int) -> Floats:
    """Of weighted lists, a row each and padded with -1."""
    owners, places = np.nonzero(lists[:, :LIST_LENGTH] >= 0)
    return np.bincount(lists[owners, places], weights[owners], n_items) / max(weights.sum(), 1e-9)
