"""What a site's ratings mean, and their scale, learnt so that no wild value or account sets it."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, run_starts

Floats = NDArray[np.float64]
Meaning = Literal["scores", "counts", "presence"]

STARS = (1.0, 5.0)
FEW_RATINGS = 50
"""Fewer ratings than this may not have reached the bottom of the scale yet."""

MOST_LEVELS = 101
"""A scale with more distinct values than this is continuous."""

QUORUM = 10
"""From this many accounts on, what only one of them does says nothing of the scale."""

ENOUGH_RATINGS = 1_000_000
"""Past this many, evenly spaced accounts speak for the rest."""

TELLING_RATINGS, TELLING_ACCOUNTS = 20, 3
"""With fewer of either, ratings of 1 may just be poor marks."""

COUNTED = -1
"""The `kind`, inside the model, of a rating that is read as an event."""

HEAVIEST_COUNT = 3.0
"""No count weighs more than a purchase does by default."""


class Scale(NamedTuple):
    low: float = STARS[0]
    high: float = STARS[1]
    step: float = 0.0
    """The gap between adjacent values; 0 if the scale is continuous."""
    floor: float = -1000.0
    ceiling: float = 1000.0
    known: bool = False
    """False while `low` and `high` are only a guess."""
    meaning: Meaning = "scores"
    """Other than scores, ratings show only interest, and the scale is that of a site of clicks."""
    usual_count: float = 1.0
    zero_is_unrated: bool = False
    """Among scores, 0 stands for an item that was taken up but not rated."""

    @property
    def plotted(self) -> tuple[float, float]:
        """The range of ratings that a chart should show."""
        if self.meaning == "scores":
            return 0.0 if self.zero_is_unrated else self.low, self.high
        return 0.0, self.usual_count * (16 if self.meaning == "counts" else 1)

    def admits(self, values: Floats) -> NDArray[np.bool_]:
        """Which ratings are near enough to the scale to be meant."""
        return (values >= self.floor) & (values <= self.ceiling)

    def interpret(self, rows: Feedback) -> Feedback:
        """The rows as the model takes them: ratings that are not scores become events.

        A count up to the usual one weighs as a click, and each doubling adds half of one.
        """
        if self.meaning == "scores" and not self.zero_is_unrated:
            return rows
        rows, chosen = rows.copy(), rows["kind"] == RATING
        if self.zero_is_unrated:
            chosen &= rows["value"] == 0
        counts = rows["value"][chosen] + self.zero_is_unrated
        doublings = np.log2(np.maximum(counts / self.usual_count, 1))
        rows["value"][chosen] = np.sign(counts) * np.minimum(1 + doublings / 2, HEAVIEST_COUNT)
        rows["kind"][chosen] = COUNTED
        return rows

    def describe(self) -> str:
        """The conclusion, in a sentence for people."""
        if self.meaning == "presence":
            return "Ratings are all 1, so each is read as interest, like a click."
        if self.meaning == "counts":
            return "Ratings look like counts, so each is read as interest: the more, the keener."
        if not self.known:
            return "There are no ratings to learn a scale from yet."
        ends = f"from {self.low:g} (worst) to {self.high:g} (best)"
        return f"Ratings are read as scores {ends}{', and 0 as not rated' * self.zero_is_unrated}."


def learn_scale(feedback: Feedback, given: tuple[float, float] | None = None) -> Scale:
    """Read the scale off the bulk of the ratings, unless the operator has given it."""
    rated = feedback["kind"] == RATING
    if given is not None:
        rated &= (feedback["value"] >= given[0]) & (feedback["value"] <= given[1])
    ratings, accounts = _representative(feedback["user"][rated], feedback["value"][rated])
    if given is not None:
        low, high = map(float, given)
        return Scale(low, high, _step(ratings), low, high, known=True)
    if not len(ratings):
        return Scale()
    if len(ratings) >= TELLING_RATINGS and accounts >= TELLING_ACCOUNTS:
        positive = ratings[ratings > 0]
        if np.mean(ratings == 1) >= 0.995:
            return Scale(floor=-1e15, ceiling=1e15, meaning="presence")
        if np.mean(ratings < 0) < 0.1 and len(positive) and _are_counts(positive):
            usual = float(np.median(positive))
            return Scale(floor=-1e15, ceiling=1e15, meaning="counts", usual_count=usual)
        if _zero_is_unrated(ratings, positive):
            return _scale_of_scores(_bulk(positive))._replace(zero_is_unrated=True)
    return _scale_of_scores(_bulk(ratings))


def _representative(users: NDArray[np.int64], values: Floats) -> tuple[Floats, int]:
    """Ratings in order of value, among which no account is loud; and the number of accounts."""
    order = np.argsort(users, kind="stable")
    starts = run_starts(users[order])
    sizes = np.diff(starts)
    if not len(sizes):
        return values, 0
    # Evenly spaced rows of each account, and of none more than nine accounts in ten have.
    taken = np.minimum(sizes, max(np.quantile(sizes, 0.9, method="lower"), FEW_RATINGS))
    taken[np.arange(len(taken)) % (1 + taken.sum() // ENOUGH_RATINGS) > 0] = 0
    owners = np.repeat(np.arange(len(sizes)), taken)
    turns = np.arange(len(owners)) - (np.cumsum(taken) - taken)[owners]
    values = values[order[starts[owners] + turns * sizes[owners] // taken[owners]]]
    if len(sizes) >= QUORUM:
        values = values[_seconded(owners, values)]
    return np.sort(values), len(sizes)


def _seconded(owners: NDArray[np.intp], values: Floats) -> NDArray[np.bool_]:
    """The ratings that a second account also gives or, on a continuous scale, goes beyond."""
    levels, level = np.unique(values, return_inverse=True)
    some_owner = np.empty(len(levels), np.intp)
    some_owner[level] = owners
    shared = (np.bincount(level, owners != some_owner[level]) > 0)[level]
    if shared.mean() > 0.8:
        return shared
    starts = run_starts(owners)[:-1]
    low = np.sort(np.minimum.reduceat(values, starts))[1]
    high = np.sort(np.maximum.reduceat(values, starts))[-2]
    return (values >= low) & (values <= high)


def _are_counts(positive: Floats) -> bool:
    """Scores gather toward the top of their scale, or at both ends. Counts thin out upward."""
    median, large, larger = np.quantile(positive, [0.5, 0.9, 0.97])
    if large >= 2.5 * median and larger >= 1.35 * large and larger > STARS[1]:
        return True  # a long tail, as of plays or minutes
    levels, tallies = np.unique(positive, return_counts=True)
    if levels[0] != 1 or len(levels) == 1 or (levels % 1).any():
        return False
    # Or 1 is by far the commonest, and no larger value is commoner than the one before it.
    chance = 2 * np.sqrt(tallies)
    mostly_once = tallies[0] - chance[0] > 3 * tallies[:5][-1]
    falling = np.diff(tallies) <= np.maximum(chance[1:], 0.01 * len(positive))
    return bool(mostly_once and falling.all())


def _zero_is_unrated(ratings: Floats, positive: Floats) -> bool:
    """As on sites for books. Were so many that unhappy, the next worst scores would be common."""
    zeros = np.count_nonzero(ratings == 0)
    if zeros < 0.4 * len(ratings) or ratings[0] < 0 or len(np.unique(positive)) < 4:
        return False
    return bool(np.count_nonzero(positive <= np.quantile(positive, 0.95) / 5) < zeros / 20)


def _scale_of_scores(bulk: Floats) -> Scale:
    tail = len(bulk) // 200
    low, high = float(bulk[tail]), float(bulk[-1 - tail])
    if 0 < low <= high <= STARS[1] and high >= STARS[0] and (bulk * 2 % 1 == 0).all():
        low, high = min(low, STARS[0]), STARS[1]
    elif low > STARS[0] and len(bulk) < FEW_RATINGS:
        low = STARS[0]
    elif high - low < 1e-9 * max(abs(high), 1.0):
        low, high = min(low, 0.0), max(high, 1.0)
    reach = _reach(low, high, len(bulk))
    step = _step(bulk)
    # Continuous ratings may be signed, though none has yet been seen below zero.
    floor = low - reach if step else min(low, -high) - reach
    return Scale(low, high, step, floor, high + reach, known=True)


def _bulk(ordered: Floats) -> Floats:
    """Drop values of another order of magnitude, then those far from the middle 90%."""
    magnitude = max(np.quantile(np.abs(ordered), 0.75, method="lower"), 1.0)
    ordered = ordered[np.abs(ordered) <= 200 * magnitude]
    tail = len(ordered) // 20
    low, high = ordered[tail], ordered[-1 - tail]
    reach = _reach(low, high, len(ordered)) if low < high else 10 * magnitude
    return ordered[(ordered >= low - reach) & (ordered <= high + reach)]


def _reach(low: float, high: float, count: int) -> float:
    """How far past its ends a scale may yet prove to go: the fewer ratings, the farther."""
    return max(high - low, abs(low), abs(high)) * (1 + FEW_RATINGS // count)


def _step(ordered: Floats) -> float:
    levels, counts = np.unique(ordered, return_counts=True)
    if not 1 < len(levels) <= min(MOST_LEVELS, len(ordered) / 2):
        return 0.0
    return float(np.diff(levels[counts >= np.sort(counts)[-2] / 1000]).min())
