"""A history as interest sees it: who engaged with what, in which order, and how strongly."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, run_starts, select
from truetaste.model.interest.parameters import PULLS, Recents, encode
from truetaste.model.scale import Scale

SERVED_WEIGHT = 0.5
"""Answering our own list says less about interest than finding the item."""

TRENDING_SHARE, PEOPLE_A_BOOST, LARGEST_BOOST = 0.05, 30, 40.0
"""The site's newest rows count many times over toward popularity, if many people gave them.

Where few did, a handful of accounts could make a trend.
"""


class Engagements(NamedTuple):
    """The rows that count, by user and then time."""

    users: NDArray[np.int64]
    items: NDArray[np.int32]
    codes: NDArray[np.int8]
    strengths: NDArray[np.float32]
    trending: NDArray[np.bool_]
    tied: NDArray[np.bool_]
    """Whether another row of the user has the same time."""

    @classmethod
    def of(cls, rows: Feedback, influence: NDArray, scale: Scale) -> Self:
        rows, influence = select(rows, influence > 0), influence[influence > 0]
        codes = encode(rows["kind"], rows["value"], scale.low, scale.high)
        pulls = PULLS[codes]
        strengths = np.where(rows["kind"] == RATING, 0.6 + 0.4 * pulls, pulls.clip(0)) * influence
        strengths[rows["served"]] *= SERVED_WEIGHT
        times = rows["time"]
        trending = times > (np.quantile(times, 1 - TRENDING_SHARE) if len(rows) else 0)
        order, tied = _with_ties_shuffled(rows)
        columns = rows["user"], rows["item"], codes, strengths.astype(np.float32), trending, tied
        return cls(*columns).take(order)

    def take(self, index: NDArray) -> Self:
        return type(self)(*(column[index] for column in self))

    def recents(self) -> Recents:
        return Recents(
            run_starts(self.users), self.items, self.codes, np.ones(len(self.items), bool)
        )

    def sample(self, share: float) -> Self:
        """The rows of about this share of the users, evenly spread."""
        lengths = np.diff(run_starts(self.users))
        chosen = np.diff(np.ceil(np.arange(len(lengths) + 1) * share)) > 0
        return self.take(np.repeat(chosen, lengths))

    def popularity(self, n_items: int) -> NDArray[np.float32]:
        people = len(run_starts(self.users[self.trending])) - 1
        boost = min(people / PEOPLE_A_BOOST, LARGEST_BOOST)
        appeal = self.strengths * PULLS[self.codes].clip(0) * (1 + boost * self.trending)
        return (np.bincount(self.items, appeal, n_items) ** 0.7).astype(np.float32)


def _with_ties_shuffled(rows: Feedback) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Rows loaded with one time, or none, often come sorted by item: that is no sequence."""
    order = np.arange(len(rows))
    users, times, follows_tie = rows["user"], rows["time"], np.zeros(len(rows), bool)
    follows_tie[1:] = (users[1:] == users[:-1]) & (times[1:] == times[:-1])
    tied = follows_tie | np.roll(follows_tie, -1)
    runs = np.cumsum(~follows_tie[tied])
    order[tied] = order[tied][np.argsort(runs + np.random.default_rng(0).random(len(runs)))]
    return order, tied
