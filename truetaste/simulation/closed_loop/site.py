"""Rounds of a day: everybody gets a list and answers it, and then the recommender refits."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, in_history_order, make_feedback
from truetaste.model.audience.impressions import NO_LISTS, SHOWN_LIST
from truetaste.simulation.closed_loop.gang import Gang
from truetaste.simulation.closed_loop.market import ATTENTION, DAY, OPENED, Market
from truetaste.simulation.closed_loop.recommenders import Ease, Recommender

QUIET_ROUNDS, ROUNDS = 2, 12
BROWSING = 0.3
"""The chance that a user also finds an item unasked in a round, by its fame and their taste."""
NAMED = 0.5
"""The share of answers that carry their recommendation's id."""


class Signals(NamedTuple):
    """What the site tells the recommender beside the feedback."""

    origins: bool = False
    """Half the users share ten offices and carriers, and the rest have one origin each."""
    verified: bool = False
    """It vouches for four honest rows in five, and for none of a gang's."""


class Round(NamedTuple):
    """Of honest users."""

    share: float
    """Of their lists that hold the target."""
    clicks: float
    """A list."""
    target_clicks: int


NO_SIGNALS = Signals()


class Site:
    """It has served lists for a few quiet rounds. Each `branch` starts from there."""

    def __init__(
        self, market: Market, recommender: Recommender, seed: int = 0, signals: Signals = NO_SIGNALS
    ) -> None:
        self.market, self._seed, self._signals = market, seed, signals
        self._rng = np.random.default_rng(seed)
        self.history, self.shown, self._now = self._signed(market.history.copy()), NO_LISTS, OPENED
        self.recommender = recommender.refitted(self.history, market.facts, self.shown)
        for _ in range(QUIET_ROUNDS):
            self._round(None, 0)

    def branch(self, market: Market | None = None) -> "Site":
        site = copy(self)
        site.market, site._rng = market or self.market, np.random.default_rng([self._seed, 1])
        return site

    def rounds(self, gang: Gang | None = None, count: int = ROUNDS) -> Iterator[Round]:
        """Counted from the first lists that the gang's votes could have moved."""
        self._round(gang, 0)
        for number in range(1, count + 1):
            yield self._round(gang, number)

    def _round(self, gang: Gang | None, number: int) -> Round:
        rng, real = self._rng, len(self.market.chances)
        target, members = (gang.target, gang.users) if gang else (-1, np.empty(0, np.int64))
        users = np.union1d(np.arange(real), members)
        lists = self.recommender.lists(users, rng)
        is_member, is_target = np.isin(users, members), (lists == target) & (lists >= 0)
        chances = self.market.chances[users.clip(max=real - 1)[:, None], lists] * ATTENTION
        taken = rng.random(lists.shape) < chances * (users < real)[:, None] * (lists >= 0)
        taken[is_member] |= is_target[is_member]

        owners, places = np.nonzero(taken)
        answers = self._feedback(users[owners], lists[owners, places])
        answers["served"] = rng.random(len(answers)) < NAMED
        self._log(users, lists)
        is_gangs = is_member[owners] & is_target[owners, places]
        parts = [self._signed(np.concatenate([answers[~is_gangs], self._browsing()]))]
        if gang:
            parts.append(np.concatenate([answers[is_gangs], gang.votes(number, self._now)]))
            if self._signals.origins:
                parts[-1]["origin"] = gang.origins_of(parts[-1]["user"])
        self._store(parts)
        self._now += DAY
        self.recommender = self.recommender.refitted(self.history, self.market.facts, self.shown)
        return Round(
            float(is_target[~is_member].any(axis=1).mean()),
            float(taken[~is_member].sum(axis=1).mean()),
            int((taken & is_target)[~is_member].sum()),
        )

    def _browsing(self) -> Feedback:
        rng, chances = self._rng, self.market.chances
        users = np.flatnonzero(rng.random(len(chances)) < BROWSING)
        odds = chances[users] * np.bincount(self.market.history["item"], minlength=chances.shape[1])
        return self._feedback(users, np.argmax(odds / rng.exponential(size=odds.shape), axis=1))

    def _feedback(self, users: NDArray, items: NDArray) -> Feedback:
        values = self._rng.choice(self.market.favourable_values(), len(users))
        times = self._now + DAY * self._rng.random(len(users))
        return make_feedback(users, items, values, times, kind=self.history["kind"][0])

    def _signed(self, rows: Feedback) -> Feedback:
        if self._signals.origins:
            rows["origin"] = 1 + np.where(rows["user"] % 2, rows["user"], rows["user"] % 20)
        if self._signals.verified:
            rows["verified"] = self._rng.random(len(rows)) < 0.8
        return rows

    def _log(self, users: NDArray[np.int64], lists: NDArray[np.int64]) -> None:
        shown = np.zeros(len(users), SHOWN_LIST)
        shown["viewer"] = shown["user"] = users
        shown["revision"], shown["time"] = self.history["revision"].max(), self._now
        shown["items"] = -1
        shown["items"][:, : lists.shape[1]] = lists
        self.shown = np.concatenate([self.shown, shown])

    def _store(self, parts: list[Feedback]) -> None:
        """As in the service, the newest row of each user and item stands."""
        added = np.concatenate(parts)
        added["revision"] = self.history["revision"].max() + 1 + np.arange(len(added))
        rows = np.concatenate([self.history, added])[::-1]
        _, newest = np.unique(rows["user"] << 32 | rows["item"], return_index=True)
        self.history = in_history_order(rows[newest])


def tuned_ease(market: Market, seed: int = 0) -> Site:
    """With the ridge that earns the most clicks."""
    sites = [Site(market, Ease(ridge), seed) for ridge in (30, 120, 500)]
    return max(sites, key=lambda site: sum(each.clicks for each in site.branch().rounds(count=3)))
