"""A basket, or the page in view, is feedback of the present visit."""

from collections.abc import Sequence

import numpy as np

from truetaste.feedback import DEFAULT_EVENT_WEIGHTS, RATING, Feedback, make_feedback
from truetaste.model.interest.parameters import Recents, encode
from truetaste.model.ranking.query import Keys

NO_ROWS = make_feedback([], [], [])


def as_feedback(basket: Keys, after: Feedback = NO_ROWS) -> Feedback:
    """Clicks that follow one user's history."""
    user, time, revision = (after[field].max(initial=0) for field in ("user", "time", "revision"))
    rows = make_feedback(user, basket, DEFAULT_EVENT_WEIGHTS["click"], time + 1, kind=RATING + 1)
    rows["revision"] += revision
    return rows


def with_baskets(recents: Recents, baskets: Sequence[Keys]) -> Recents:
    """Each user's rows, followed by their basket's."""
    sizes, rows = [len(basket) for basket in baskets], as_feedback(np.concatenate(baskets))
    ends = np.repeat(recents.starts[1:], sizes)
    return Recents(
        recents.starts + np.cumsum([0, *sizes]),
        np.insert(recents.items, ends, rows["item"]),
        np.insert(recents.codes, ends, encode(rows["kind"], rows["value"], 0, 1)),
        np.insert(recents.beliefs, ends, 1),
        np.insert(recents.seen, ends, True),
    )
