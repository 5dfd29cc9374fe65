"""A history as interest sees it: who engaged with what, in which order, and how strongly."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, run_starts, select
from truetaste.model.interest.parameters import PULLS, Recents, encode
from truetaste.model.scale import Scale
from truetaste.model.taste.prior import POPULATION

SERVED_WEIGHT = 0.5
"""Answering our own list says less about interest than finding the item."""

LEAST_CHOSEN = 0.25
"""Where less of people's feedback than this is their own choice, they rate what they are given."""

TRENDING_SHARE, PEOPLE_A_BOOST, LARGEST_BOOST = 0.05, 30, 40.0
"""The site's newest rows count many times over toward popularity, if many people gave them.

Where few did, a handful of accounts could make a trend.
"""


def people_choose(rows: Feedback, influence: NDArray) -> bool:
    """Whether what people rate here shows their interest, or only what we showed them."""
    chosen = ~rows["served"] | (rows["kind"] != RATING)
    return _share_of_accounts(rows["user"], influence, chosen) >= LEAST_CHOSEN


def _share_of_accounts(users: NDArray, influence: NDArray, marked: NDArray[np.bool_]) -> float:
    """The share of an account's rows that are marked, averaged over accounts by influence."""
    lengths = np.diff(run_starts(users))
    weights = influence / np.repeat(lengths, lengths)
    return float(weights @ marked / max(weights.sum(), 1e-30))


class Engagements(NamedTuple):
    """The rows that count, by user and then time. A user has one row for an item."""

    users: NDArray[np.int64]
    items: NDArray[np.int32]
    codes: NDArray[np.int8]
    influence: NDArray[np.float32]
    strengths: NDArray[np.float32]
    trending: NDArray[np.bool_]
    tied: NDArray[np.bool_]
    """Whether another row of the user has the same time."""

    @classmethod
    def of(cls, rows: Feedback, influence: NDArray, scale: Scale, heeds_answers: bool) -> Self:
        counted = (influence > 0) & (heeds_answers | ~rows["served"] | (rows["kind"] != RATING))
        rows, influence = select(rows, counted), influence[counted].astype(np.float32)
        codes = encode(rows["kind"], rows["value"], scale.low, scale.high)
        pulls = PULLS[codes]
        strengths = np.where(rows["kind"] == RATING, 0.6 + 0.4 * pulls, pulls.clip(0)) * influence
        strengths[rows["served"]] *= SERVED_WEIGHT
        trending = rows["time"] > _start_of_trends(rows["time"], influence)
        order, tied = _with_ties_shuffled(rows)
        order = order[_is_strongest_of_pair(rows, strengths)[order]]
        return cls(rows["user"], rows["item"], codes, influence, strengths, trending, tied).take(
            order
        )

    def take(self, index: NDArray) -> Self:
        return type(self)(*(column[index] for column in self))

    def recents(self) -> Recents:
        ones = np.ones(len(self.items), np.float32)
        return Recents(run_starts(self.users), self.items, self.codes, ones, ones > 0)

    def sample(self, share: float) -> Self:
        """The rows of about this share of the users, each drawn with the chance of their influence.

        Whether a user is drawn does not depend on who else there is.
        """
        starts = run_starts(self.users)
        influence = np.add.reduceat(self.influence, starts[:-1]) / np.diff(starts)
        chosen = scrambled(self.users[starts[:-1]]) < min(share, 1) * influence
        return self.take(np.repeat(chosen, np.diff(starts)))

    @property
    def people(self) -> float:
        """The accounts, each counted by its influence."""
        return float(np.maximum.reduceat(self.influence, run_starts(self.users)[:-1]).sum())

    def are_ordered(self) -> bool:
        """Whether times tell the order of a tenth of the rows, in accounts that have several."""
        lengths = np.diff(run_starts(self.users))
        weights = self.influence * np.repeat(lengths > 1, lengths)
        return _share_of_accounts(self.users, weights, self.tied) < 0.9

    def seconded(self, n_items: int) -> NDArray[np.float32]:
        """Up to 1, the accounts behind each item besides its most influential one."""
        if self.people < POPULATION:
            return np.ones(n_items, np.float32)
        greatest = np.zeros(n_items, np.float32)
        np.maximum.at(greatest, self.items, self.influence)
        others = np.bincount(self.items, self.influence, n_items) - greatest
        return others.clip(0, 1).astype(np.float32)

    def popularity(self, n_items: int) -> NDArray[np.float32]:
        boost = min(self.take(self.trending).people / PEOPLE_A_BOOST, LARGEST_BOOST)
        appeal = self.strengths * PULLS[self.codes].clip(0) * (1 + boost * self.trending)
        return (np.bincount(self.items, appeal, n_items) ** 0.7).astype(np.float32)


def scrambled(keys: NDArray[np.int64]) -> NDArray[np.float64]:
    """A fixed, evenly spread draw from 0 to 1 for each key (the finaliser of SplitMix64)."""
    bits = keys.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> np.uint64(11)) / 2.0**53


def _start_of_trends(times: NDArray, influence: NDArray) -> float:
    if not len(times):
        return 0.0
    return float(np.quantile(times, 1 - TRENDING_SHARE, method="inverted_cdf", weights=influence))


def _is_strongest_of_pair(rows: Feedback, strengths: NDArray) -> NDArray[np.bool_]:
    """A view, a click, a purchase and a rating of one item are still one account."""
    strongest = np.ones(len(rows), bool)
    if (rows["kind"] != rows["kind"][:1]).any():
        owners = np.cumsum(np.diff(rows["user"], prepend=-1) != 0)
        pairs = owners << 32 | rows["item"]
        order = np.lexsort((strengths, pairs))
        strongest[order[:-1]] = np.diff(pairs[order]) != 0
    return strongest


def _with_ties_shuffled(rows: Feedback) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Rows loaded with one time, or none, often come sorted by item: that is no sequence."""
    order = np.arange(len(rows))
    users, times, follows_tie = rows["user"], rows["time"], np.zeros(len(rows), bool)
    follows_tie[1:] = (users[1:] == users[:-1]) & (times[1:] == times[:-1])
    tied = follows_tie | np.roll(follows_tie, -1)
    runs = np.cumsum(~follows_tie[tied])
    draws = scrambled(users[tied] << 32 ^ rows["item"][tied])
    order[tied] = order[tied][np.argsort(runs + draws)]
    return order, tied
