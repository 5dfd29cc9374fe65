"""Campaigns of fake accounts added to real feedback, and the honest crowds that resemble them.

On feedback without ratings the same functions make click farms: every row is then an event.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, UNTIMED, Feedback, in_history_order, make_feedback

Filler = Literal["none", "random", "bestsellers", "popular", "copy", "spliced", "segment"]
FILLERS: tuple[Filler, ...] = get_args(Filler)[:5]
"""The usual ones. Spliced filler is short runs from many real histories, and segment filler is
drawn from what the first target's own public chose."""

SPLICE = 4

BURST = 0.005
"""How long a burst lasts, as a share of the history's span."""


@dataclass(frozen=True)
class Campaign:
    """How an attacker works. `start` and `length` are shares of the history's span.

    The defaults are a burst just after the history ends; `start=0, length=1` is a slow drip.
    """

    accounts: int
    direction: Literal["push", "bury"] = "push"
    filler: Filler = "none"
    start: float = 1.0
    length: float = BURST
    taken_over: bool = False
    reach: float = 0.0
    """How far from the end of the scale a vote may fall, as a share of the scale."""
    coverage: float = 1.0
    """The share of the targets that each account votes on."""
    decoys: float = 0.0
    """The share of votes that copy an honest rating of the target, to hide the others."""
    like_fans: bool = False
    """Model the filler on the people who rated the first target most as the attacker will."""
    aged: float = 0.0
    """How long before its votes an account posts its filler, as a share of the span."""


class Injected(NamedTuple):
    """A history, and which of its rows were added."""

    feedback: Feedback
    added: NDArray[np.bool_]


def choose_targets(
    feedback: Feedback, count: int, direction: str, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Items with 10 to 50 rows: from the worse half to push, from the better half to bury."""
    rows, means = _item_means(feedback)
    pool = np.flatnonzero((rows >= 10) & (rows <= 50))
    if len(pool) < 2 * count:
        pool = np.argsort(np.where(rows > 0, abs(rows - 30), np.inf))[: 4 * count]
    merit = means[pool] if direction == "push" else -means[pool]
    pool = pool[merit <= np.median(merit)]
    return rng.choice(pool, min(count, len(pool)), replace=False)


def add_campaign(
    feedback: Feedback, targets: NDArray[np.intp], campaign: Campaign, rng: np.random.Generator
) -> Injected:
    """Add accounts that each vote on the targets and post their filler in one session."""
    site = _Site(feedback, rng)
    moments = site.moments(campaign.start, campaign.length, campaign.accounts)
    if campaign.taken_over:
        users = site.old_accounts(moments, without=targets)
    else:
        users = site.new_accounts(campaign.accounts)
    models = site.fans(targets[0], campaign.direction) if campaign.like_fans else site.users
    sessions = []
    for user, moment in zip(users, moments, strict=False):
        chosen = rng.choice(targets, max(1, round(campaign.coverage * len(targets))), replace=False)
        votes = site.votes(campaign, len(chosen))
        for decoy in np.flatnonzero(rng.random(len(chosen)) < campaign.decoys):
            votes[decoy] = site.usual_values(chosen[decoy], 1)[0]
        items, values = site.filler(campaign.filler, rng.choice(models), targets[0])
        spare = ~np.isin(items, np.r_[targets, site.history(user)["item"]])
        rows = site.session(
            user,
            np.r_[chosen, items[spare]],
            np.r_[votes, values[spare]],
            moment,
            campaign.filler == "spliced",
        )
        if campaign.aged:
            rows["time"][len(chosen) :] -= site.span * campaign.aged * rng.uniform(0.5, 1.5)
        sessions.append(rows)
    return site.with_rows(sessions)


def add_hit(
    feedback: Feedback,
    item: int,
    count: int,
    rng: np.random.Generator,
    *,
    rated_like: int | None = None,
    newcomers: float = 0.3,
) -> Injected:
    """Add an honest rush of `count` people, some of them new, who rate the item as usual.

    For a new release, give an unused `item` and the item that it is `rated_like`.
    """
    site = _Site(feedback, rng)
    moments = rng.permutation(site.moments(1.0, BURST, count))
    regulars = site.old_accounts(moments[: round(count * (1 - newcomers))], np.array([item]))
    users = np.r_[regulars, site.new_accounts(count - len(regulars))]
    values = site.usual_values(item if rated_like is None else rated_like, count)
    return site.with_rows([make_feedback(users, item, values, moments, kind=site.kind)])


def add_keen_newcomer(feedback: Feedback, count: int, rng: np.random.Generator) -> Injected:
    """Add an honest account that rates `count` well-known items in one session."""
    site = _Site(feedback, rng)
    items = site.popular_items(count)
    values = np.concatenate([site.usual_values(item, 1) for item in items])
    moment = site.moments(1.0, BURST, 1)[0]
    return site.with_rows([site.session(site.new_accounts(1)[0], items, values, moment)])


def _item_means(feedback: Feedback) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    rows = np.bincount(feedback["item"])
    return rows, np.bincount(feedback["item"], feedback["value"]) / np.maximum(rows, 1)


class _Site:
    """What an attacker can learn of a site from its public feedback."""

    def __init__(self, feedback: Feedback, rng: np.random.Generator) -> None:
        self.feedback, self.rng = in_history_order(feedback), rng
        self.kind = RATING if (feedback["kind"] == RATING).any() else int(feedback["kind"].min())
        self.rows = self.feedback[self.feedback["kind"] == self.kind]
        self.row_users = self.rows["user"].copy()
        self.users, first = np.unique(self.row_users, return_index=True)
        self.births = self.rows["time"][first]
        self.counts, self.means = _item_means(self.rows)
        self.bestsellers = np.argsort(-self.counts)[: np.count_nonzero(self.counts)]
        self.values = np.unique(self.rows["value"])
        self.spread = np.std(self.rows["value"] - self.means[self.rows["item"]])
        times = feedback["time"][feedback["time"] != UNTIMED]
        self.opened = float(times.min()) if len(times) else UNTIMED
        self.span = float(np.ptp(times)) if len(times) else 0.0

    def moments(self, start: float, length: float, count: int) -> NDArray[np.float64]:
        return self.opened + self.span * np.sort(start + length * self.rng.random(count))

    def history(self, user: int) -> Feedback:
        return self.rows[slice(*np.searchsorted(self.row_users, [user, user + 1]))]

    def new_accounts(self, count: int) -> NDArray[np.int64]:
        return self.feedback["user"].max() + 1 + np.arange(count)

    def old_accounts(self, moments: NDArray[np.float64], without: NDArray) -> NDArray[np.int64]:
        """For each moment an account that is new to the items, and older than it if any is."""
        free = ~np.isin(self.users, self.row_users[np.isin(self.rows["item"], without)])
        chosen = []
        for moment in moments[: free.sum()]:
            older = free & (self.births <= moment)
            chosen.append(self.rng.choice(np.flatnonzero(older if older.any() else free)))
            free[chosen[-1]] = False
        return self.users[np.array(chosen, np.intp)]

    def fans(self, item: int, direction: str) -> NDArray[np.int64]:
        rows = self.rows[self.rows["item"] == item]
        order = np.argsort(-rows["value"] if direction == "push" else rows["value"])
        return rows["user"][order[: 1 + len(rows) // 4]]

    def votes(self, campaign: Campaign, count: int) -> NDArray[np.float64]:
        pushing = campaign.direction == "push"
        if self.kind != RATING:
            return np.full(count, self.values[-1] if pushing else -1.0)
        distance = abs(self.values - self.values[-1 if pushing else 0])
        return self.rng.choice(self.values[distance <= campaign.reach * distance.max()], count)

    def usual_values(self, item: int, count: int) -> NDArray[np.float64]:
        return self.rng.choice(self.rows["value"][self.rows["item"] == item], count)

    def popular_items(self, count: int) -> NDArray[np.intp]:
        count = min(count, len(self.bestsellers))
        return self.rng.choice(len(self.counts), count, False, self.counts / self.counts.sum())

    def filler(
        self, filler: Filler, model: int, target: int
    ) -> tuple[NDArray, NDArray[np.float64]]:
        """Other feedback for one account, as much of it as the real user `model` has."""
        real = self.history(model)
        if filler == "copy":
            return real["item"], real["value"]
        if filler in ("none", "bestsellers"):
            items = self.bestsellers[: 0 if filler == "none" else len(real)]
            return items, np.full(len(items), self.values[-1])
        if filler == "spliced":
            firsts = self.rng.integers(len(self.rows) - SPLICE, size=1 + len(real) // SPLICE)
            rows = self.rows[(firsts[:, None] + np.arange(SPLICE)).ravel()]
            rows = rows[np.sort(np.unique(rows["item"], return_index=True)[1])]
            return rows["item"], rows["value"]
        if filler == "segment":
            public = self.row_users[self.rows["item"] == target]
            theirs = np.concatenate([self.history(user)["item"] for user in public])
            items = self.rng.permutation(np.unique(self.rng.choice(theirs, len(real))))
        elif filler == "random":
            items = self.rng.choice(self.bestsellers, len(real), replace=False)
        else:
            items = self.popular_items(len(real))
        wanted = self.rng.normal(self.means[items], self.spread)
        return items, self.values[np.searchsorted((self.values[1:] + self.values[:-1]) / 2, wanted)]

    def session(
        self, user: int, items: NDArray, values: NDArray, moment: float, in_order: bool = False
    ) -> Feedback:
        pause = min(20.0, self.span * BURST / len(items))
        order = np.arange(len(items))[::-1] if in_order else self.rng.permutation(len(items))
        times = moment + pause * order
        return make_feedback(user, items, values, times, kind=self.kind)

    def with_rows(self, parts: list[Feedback]) -> Injected:
        rows = np.concatenate([self.feedback, *parts])
        latest = self.feedback["revision"].max()
        added = rows[len(self.feedback) :]
        added["revision"] = latest + 1 + np.arange(len(added))
        rows = in_history_order(rows)
        return Injected(rows, rows["revision"] > latest)
