"""Interest: whether a user would engage with an item, judged from their newest trusted rows.

Each row has a weight: its pull (negative for a low rating or a dislike) times its recency. Then

    affinity[i] = Σ weight * (sources[row] @ targets[i] + follows(row, i)) + popularity of i
    interest[i] = unit * (log(1 + affinity[i]) + Σ weight * likeness of the facts of row and i)

The logarithm makes interest a log of odds, which can be added to a predicted rating. It is
taken by sign, so that a negative affinity pushes an item away.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.feedback import RATING
from truetaste.model.content import Description
from truetaste.model.spectral import Matrix

RECENT = 128
"""How many of a user's newest trusted rows their interest rests on."""

FOLLOWED = 24
"""How many of those bring in the items that followed them."""

PRIOR_WEIGHT = 0.5
"""Popularity counts for this much of one new row, so it fades as rows come in."""

LASTING_POPULARITY = 0.15

RATING_LEVELS = 20
EVENT_LEVELS = 8
"""Codes to one unit of an event's weight."""


def encode(kind: NDArray, value: NDArray, low: float, high: float) -> NDArray[np.int8]:
    """One byte a row, never 0: ratings are negative, from -1 (the lowest), and events positive."""
    rating = -1 - np.rint(np.clip((value - low) / (high - low), 0, 1) * RATING_LEVELS)
    event = 64 + np.rint(np.clip(value * EVENT_LEVELS, -63, 63))
    return np.where(kind == RATING, rating, event).astype(np.int8)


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
    """By age in rows, from 1 for the newest."""
    shared_audience: NDArray[np.float32]
    """One weight for each coordinate of the sources."""
    follows: float
    popularity: float
    likeness: NDArray[np.float32]
    """One weight for each of the leading columns of facts."""
    usual_facts: NDArray[np.float32]
    unit: float
    """The rating that one unit of log odds is worth."""


class Interest(NamedTuple):
    sources: Matrix
    """Where an item's audience lies; of length up to 1, less where little is known."""
    targets: Matrix
    """The same directions scaled by the audience's size. The last column is popularity."""
    traits: Matrix
    """The item's facts, of length 1."""
    followers: NDArray[np.int32]
    """The items that most often came soon after each. Newer items have no row."""
    follows: Matrix
    from_traits: Matrix
    """Takes the traits of an item without feedback to its source."""
    newcomer_size: float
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
    seen: NDArray[np.bool_]
    """Whether the row keeps its item out of the user's lists."""


@compiled()
def weigh_rows(recents: Recents, recency: Matrix, n_items: int) -> tuple[Matrix, Matrix]:
    """The weight of each row, and for each user that of popularity."""
    weights = np.zeros(len(recents.items), np.float32)
    popularity = np.empty(len(recents.starts) - 1, np.float32)
    for user in range(len(popularity)):
        first, end = recents.starts[user], recents.starts[user + 1]
        age, total = 0, PRIOR_WEIGHT
        for row in range(end - 1, first - 1, -1):
            if age < len(recency) and recents.codes[row] and recents.items[row] < n_items:
                weights[row] = recency[age] * PULLS[recents.codes[row]]
                total += recency[age]
                age += 1
        for row in range(first, end):
            weights[row] *= 1 / total
        popularity[user] = LASTING_POPULARITY + PRIOR_WEIGHT / total
    return weights, popularity


@compiled(fastmath=True)
def add_follows(interest: Interest, items: NDArray, weights: Matrix, affinity: Matrix) -> None:
    """Add to `affinity` what came after one user's newest rows in other people's histories."""
    left = FOLLOWED
    for row in range(len(items) - 1, -1, -1):
        if left and weights[row] and items[row] < len(interest.followers):
            left -= 1
            weight = weights[row] * np.float32(interest.mix.follows)
            followers, follows = interest.followers[items[row]], interest.follows[items[row]]
            for place in range(len(followers)):
                affinity[np.uint32(followers[place])] += weight * follows[place]


@compiled(inline="always")
def log_odds(affinity: np.floating) -> np.floating:
    """`sign(a) * log(1 + |a|)` to within 0.06, and rising with `a`.

    The bits of a float, read as an integer, are its logarithm joined up by straight lines.
    That vectorises, where `log` would cost more than the rest of a request.
    """
    bits = np.float32(np.float32(1) + abs(affinity)).view(np.int32)
    size = np.float32(np.int32(bits - 0x3F800000)) * np.float32(np.log(2) / 2**23)
    return size if affinity > 0 else -size
