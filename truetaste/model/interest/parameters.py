"""Interest: whether a user would engage with an item, judged from the rows that are believed.

Each row has a pull (negative for a low rating or a dislike) and a belief. Their product is its
weight in the *lasting* taste; times its recency, it is its weight in the present *visit*. Then

    follows[i]  = Σ visit * (how strongly i follows the row's item)
    affinity[i] = Σ (lasting + visit) * sources[row] @ targets[i]
                  + Σ lasting * (how strongly i is a companion of the row's item)
                  + follows[i] + popularity of i
    interest[i] = a * log(1 + affinity[i]) + b * log(1 + follows[i])
                  + Σ visit * likeness of the facts of row and i

with a factor from `Mix` on each term. The logarithms make interest a log of odds, which can be
added to a predicted rating, and put first what both the taste and the visit speak for. They are
taken by sign, so that a negative affinity pushes an item away.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.feedback import RATING, Feedback
from truetaste.model.content import Description
from truetaste.model.spectral import Matrix

RECENT = 256
"""How many of a user's newest trusted rows their interest rests on."""

PRIOR_WEIGHT = 0.5
"""Popularity counts for this much of one new row, so it fades as rows come in."""

LEAST_FOLLOWED = 0.01
"""A row with less of the visit than this brings in no followers."""

RATING_LEVELS = 20
EVENT_LEVELS = 8
"""Codes to one unit of an event's weight."""


def encode(kind: NDArray, value: NDArray, low: float, high: float) -> NDArray[np.int8]:
    """One byte a row, never 0: ratings are negative, from -1 (the lowest), and events positive."""
    rating = -1 - np.rint(np.clip((value - low) / (high - low), 0, 1) * RATING_LEVELS)
    event = 64 + np.rint(np.clip(value * EVENT_LEVELS, -63, 63))
    return np.where(kind == RATING, rating, event).astype(np.int8)


def with_repeats(rows: Feedback) -> NDArray[np.float64]:
    """Each row's value, for its own user: an event that recurs weighs more, but ever less so.

    Other people's lists take no notice of repeats.
    """
    repeats = np.where(rows["kind"] > RATING, rows["count"], 1).clip(1)
    return rows["value"] * (1 + np.log(repeats) / 2)


def _pulls() -> NDArray[np.float32]:
    codes = np.arange(256).astype(np.int8).astype(float)
    height, weight = (-1 - codes) / RATING_LEVELS, (codes - 64) / EVENT_LEVELS
    # Even a middling rating shows interest; only the lowest quarter or so pushes away.
    rating = np.interp(height, [0, 0.25, 0.4, 0.75, 1], [-0.6, -0.2, 0.55, 1, 1.2])
    event = np.sign(weight) * np.sqrt(np.abs(weight))
    return np.select([codes < 0, codes > 0], [rating, event]).astype(np.float32)


PULLS = _pulls()
"""How hard each code pulls toward items like its own. Negative codes index from the end."""


class Mix(NamedTuple):
    """How the parts of interest are weighed."""

    recency: NDArray[np.float32]
    """By age in believed rows, from 1 for the newest."""
    lasting_audience: NDArray[np.float32]
    visit_audience: NDArray[np.float32]
    """Both have a weight for each coordinate of the sources."""
    companions: float
    follows: float
    popularity: float
    lasting_popularity: float
    """What is left of popularity's weight, which starts 1 higher, after many rows."""
    affinity_power: float
    follows_power: float
    likeness: NDArray[np.float32]
    """One weight for each of the leading columns of facts."""
    usual_facts: NDArray[np.float32]
    unit: float
    """The rating that one unit of interest's log odds is worth."""
    full_unit: float
    """The same for lifts and baskets, which a precise liking must not drown."""


class Neighbours(NamedTuple):
    """A row an item: those tied to it, and how strongly. Items newer than the fit have no row."""

    items: NDArray[np.int32]
    strengths: Matrix


class Norms(NamedTuple):
    """What is usual on this site, against which a user's rows are judged."""

    familiarity: Matrix
    """Each item's audience over the mean audience. Items newer than the fit have none."""
    emphasis: Matrix
    """Weighs the coordinates of the sources when rows are compared."""
    continuity: float
    """The usual cosine between a history's newest rows and those before; 0 if order is unknown."""
    heeds_answers: bool
    """Whether ratings that answer our own lists count as interest."""


class Interest(NamedTuple):
    sources: Matrix
    """Where an item's audience lies; of length up to 1, less where little is known."""
    targets: Matrix
    """The same directions scaled by the audience's size. The last column is popularity."""
    traits: Matrix
    """The item's facts, of length 1."""
    companions: Neighbours
    followers: Neighbours
    from_traits: Matrix
    """Takes the traits of an item without feedback to its source."""
    newcomer_size: float
    norms: Norms
    mix: Mix

    def of_newcomers(self, description: Description) -> tuple[Matrix, Matrix, Matrix]:
        """The sources, targets and traits of items without feedback."""
        traits = description.traits()
        sources = traits @ self.from_traits
        return sources, np.pad(sources * self.newcomer_size, ((0, 0), (0, 1))), traits


class Recents(NamedTuple):
    """Users' rows, oldest first; user `u` has those from `starts[u]` to `starts[u + 1]`."""

    starts: NDArray[np.int64]
    items: NDArray[np.int32]
    codes: NDArray[np.int8]
    """From `encode`; 0 for a row that is not to count."""
    beliefs: Matrix
    """How far each row is taken for the owner's interest, from 0 to 1."""
    seen: NDArray[np.bool_]
    """Whether the row keeps its item out of the user's lists."""


class RowWeights(NamedTuple):
    lasting: Matrix
    visit: Matrix
    novelty: Matrix
    """For each user, from 1 with no rows toward 0 with many."""


@compiled(fastmath=True)
def weigh_rows(recents: Recents, recency: Matrix, n_items: int) -> RowWeights:
    """A row ages the earlier ones as far as it is believed, so doubted rows push nothing out."""
    lasting = np.zeros(len(recents.items), np.float32)
    visit, novelty = np.zeros_like(lasting), np.empty(len(recents.starts) - 1, np.float32)
    for user in range(len(novelty)):
        first, end = recents.starts[user], recents.starts[user + 1]
        age, total = 0.0, PRIOR_WEIGHT
        for row in range(end - 1, first - 1, -1):
            if age < len(recency) - 1 and recents.codes[row] and recents.items[row] < n_items:
                step, belief = int(age), recents.beliefs[row]
                fresh = recency[step] + (age - step) * (recency[step + 1] - recency[step])
                lasting[row] = belief * PULLS[recents.codes[row]]
                visit[row] = fresh * lasting[row]
                total += fresh * belief
                age += belief
        for row in range(first, end):
            lasting[row] *= 1 / (age + PRIOR_WEIGHT)
            visit[row] *= 1 / total
        novelty[user] = PRIOR_WEIGHT / total
    return RowWeights(lasting, visit, novelty)


@compiled(fastmath=True)
def add_neighbours(
    neighbours: Neighbours, items: NDArray, weights: Matrix, least: float, totals: Matrix
) -> None:
    """Add to `totals` the ties of those of one user's rows that weigh more than `least`."""
    for row in range(len(items)):
        if abs(weights[row]) > least and items[row] < len(neighbours.items):
            others, strengths = neighbours.items[items[row]], neighbours.strengths[items[row]]
            weight = weights[row]
            for place in range(len(others)):
                totals[np.uint32(others[place])] += weight * strengths[place]


@compiled(inline="always")
def log_odds(affinity: np.floating) -> np.floating:
    """`sign(a) * log(1 + |a|)` to within 0.06, and rising with `a`.

    The bits of a float, read as an integer, are its logarithm joined up by straight lines.
    That vectorises, where `log` would cost more than the rest of a request.
    """
    bits = np.float32(np.float32(1) + abs(affinity)).view(np.int32)
    size = np.float32(np.int32(bits - 0x3F800000)) * np.float32(np.log(2) / 2**23)
    return size if affinity > 0 else -size
