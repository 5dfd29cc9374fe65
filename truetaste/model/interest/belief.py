"""Which of a user's rows their interest rests on: AM-RR on the items that the rows name.

Fake rows give themselves away by their items more than by their stars, and clicks have no stars.
So the owner's audience is fitted on the rows believed, each row is judged again by how well the
others predict its item, and this repeats. Two things are doubted:

    a stray   an item that few people find, and that the rest of the history does not point to
    a turn    the rows since a sharp break with the earlier ones, until the owner's taste is back

A turn may be someone else, or a real new interest. It gains weight as it goes on, and has a share
of the page from the start. The constants were tuned as docs/ranking.md says.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, routine, step
from truetaste.model.interest.parameters import RECENT, Norms, Recents
from truetaste.model.spectral import Matrix

ROUNDS = 2
EVEN_ODDS = 0.43
"""The familiarity at which an item that the history neither favours nor shuns is half believed."""

FIT, NEUTRAL_FIT = 3.0, 0.5
"""Log odds for each unit by which an item's cosine with the other rows exceeds the neutral one."""

CONTAGION = 0.3
"""Strays come together: the share of a row's log odds that passes to the rows beside it."""

LONGEST_TURN = 30
MEMORY_BEFORE, MEMORY_AFTER = 0.85, 0.95
"""What is kept, at each believed row, of the sums on the two sides of a break."""

BREAK_ODDS, BREAK_SHARPNESS = 0.1, 25.0
RETURN_ODDS, RETURN_SHARPNESS = 0.05, 3.0
"""The odds of a break, or of the owner's return, at a row; their logarithm per unit of cosine."""

SHORTEST_ABSENCE = 4
TURN_BELIEF = 0.05
LIKELY_TURN = 0.3


class Scratch(NamedTuple):
    """Room to judge one history, a row for each of its rows."""

    bearings: Matrix
    """The direction of each item's audience."""
    before: Matrix
    """The fading sum of the bearings before each row."""
    believed_before: Matrix
    sureness: Matrix
    """How well each bearing is known."""
    priors: Matrix
    odds: Matrix
    cosines: Matrix
    """Across the break before each row; NaN where a side has too few rows to tell."""
    sums: Matrix
    """Two vectors."""
    beliefs: Matrix
    turns: Matrix
    """The chance that each row is the start or the rest of a turn, and no stray."""


@routine
def make_scratch(width: int) -> Scratch:
    vectors, cells = np.empty((2, RECENT, width), np.float32), np.empty((7, RECENT), np.float32)
    sums = np.empty((2, width), np.float32)
    before, sureness, priors, odds = cells[0], cells[1], cells[2], cells[3]
    return Scratch(
        vectors[0], vectors[1], before, sureness, priors, odds, cells[4], sums, cells[5], cells[6]
    )


@step
def believe(sources: Matrix, norms: Norms, items: NDArray[np.int32], room: Scratch) -> None:
    """Fill the `beliefs` and `turns` of `room` for up to `RECENT` items, oldest first."""
    count = len(items)
    for row, item in enumerate(items):
        bearing = room.bearings[row]
        for axis in range(len(bearing)):
            bearing[axis] = sources[item, axis] * norms.emphasis[axis]
        _scale(bearing, 1 / _length(bearing))
        room.sureness[row] = _length(sources[item])
        familiarity = norms.familiarity[item] if item < len(norms.familiarity) else 1.0
        room.priors[row] = np.log(np.float32(familiarity / EVEN_ODDS + 1e-3))
        room.beliefs[row] = (familiarity + 1e-3) / (familiarity + EVEN_ODDS)
        room.turns[row], room.cosines[row] = 0, np.nan
    for _ in range(ROUNDS):
        _doubt_strays(room, count)
    if norms.continuity > 0 and count > 1:
        _find_break(room, count, norms.continuity)
        if room.turns[count - 1] > 0.02:
            _find_return(room, count)
    for row in range(count):
        belief, turn = room.beliefs[row], room.turns[row]
        room.beliefs[row], room.turns[row] = belief * (1 - (1 - TURN_BELIEF) * turn), belief * turn


@step
def _doubt_strays(room: Scratch, count: int) -> None:
    total, highest = room.sums[0], np.float32(1e-30)
    total[:] = 0
    for row in range(count):
        _add(total, 1, room.beliefs[row], room.bearings[row])
    for row in range(count):
        fit = _cosine_without(room.bearings[row], room.beliefs[row], total)
        room.odds[row] = room.priors[row] + FIT * room.sureness[row] * (fit - NEUTRAL_FIT)
    for row in range(count):
        beside = min(room.odds[max(row - 1, 0)], 1) + min(room.odds[min(row + 1, count - 1)], 1)
        doubt = np.exp(np.float32(-2 * (room.odds[row] + CONTAGION * beside)))
        room.beliefs[row] = 1 / (1 + doubt)
        highest = max(highest, room.beliefs[row])
    _scale(room.beliefs[:count], 1 / highest)  # something is the owner's


@step
def _find_break(room: Scratch, count: int, continuity: float) -> None:
    """The posterior of one change point (Barry and Hartigan 1993), as `turns`."""
    first, after, believed_after = max(count - 2 * LONGEST_TURN, 0), room.sums[0], 0.0
    after[:] = room.before[first] = room.believed_before[first] = 0
    for row in range(first, count - 1):
        belief = room.beliefs[row]
        kept = np.float32(1 - belief * (1 - MEMORY_BEFORE))
        room.believed_before[row + 1] = room.believed_before[row] * kept + belief
        for axis in range(len(after)):
            room.before[row + 1, axis] = (
                room.before[row, axis] * kept + belief * room.bearings[row, axis]
            )
    room.odds[:count] = 0
    for row in range(count - 1, max(count - LONGEST_TURN, 0), -1):
        belief, believed_before = room.beliefs[row], room.believed_before[row]
        kept = 1 - belief * (1 - MEMORY_AFTER)
        believed_after = believed_after * kept + belief
        _add(after, kept, belief, room.bearings[row])
        cosine = _dot(after, room.before[row]) / (_length(after) * _length(room.before[row]))
        # A few rows agree less with anything than many do.
        ample = believed_after / (believed_after + 2) * believed_before / (believed_before + 1)
        surprise = np.float32(BREAK_SHARPNESS * (continuity * ample - cosine))
        room.odds[row] = BREAK_ODDS * belief * np.exp(surprise)
        room.cosines[row] = cosine if min(believed_after, believed_before) > 1.5 else np.nan
    _cumulate(room.odds[:count], room.turns)


@step
def _find_return(room: Scratch, count: int) -> None:
    """End the turn where the newest rows are more like those before it than like its own."""
    owner, stranger, first = room.sums[0], room.sums[1], max(count - LONGEST_TURN, 0) + 1
    room.sums[:] = 0
    for row in range(first, count):
        _add(owner, 1, room.turns[row] - room.turns[row - 1], room.before[row])
        _add(stranger, 1, room.turns[row] * room.beliefs[row], room.bearings[row])
    _scale(owner, 1 / _length(owner))
    evidence = 0.0
    for row in range(count - 1, first - 1, -1):
        bearing, belief = room.bearings[row], room.beliefs[row]
        _add(stranger, 1, -room.turns[row] * belief, bearing)
        lead = _dot(owner, bearing) - _dot(stranger, bearing) / _length(stranger)
        evidence += RETURN_SHARPNESS * belief * lead
        absent = room.turns[max(row - SHORTEST_ABSENCE, 0)]
        room.odds[row] = RETURN_ODDS * np.exp(min(evidence, 30.0)) * absent
    _cumulate(room.odds[:count], room.odds)
    for row in range(count):
        room.turns[row] *= 1 - room.odds[row]


@kernel
def believe_all(sources: Matrix, norms: Norms, recents: Recents) -> Matrix:
    """Fill in the beliefs of `recents`; return each row's cosine across the break before it."""
    room = make_scratch(sources.shape[1])
    cosines = np.full(len(recents.items), np.nan, np.float32)
    for user in range(len(recents.starts) - 1):
        end = recents.starts[user + 1]
        first = max(recents.starts[user], end - RECENT)
        believe(sources, norms, recents.items[first:end], room)
        for row in range(recents.starts[user], end):
            recents.beliefs[row] = room.beliefs[row - first] if row >= first else 0
            cosines[row] = room.cosines[row - first] if row >= first else np.nan
    return cosines


@step
def _cumulate(odds: Matrix, chances: Matrix) -> None:
    """From the odds of an event at each row, against none, to the chance that it has happened."""
    total, so_far = 1.0, 0.0
    for each in odds:
        total += each
    for row in range(len(odds)):
        so_far += odds[row]
        chances[row] = min(so_far / total, 1.0)


@step
def _cosine_without(bearing: Matrix, share: float, total: Matrix) -> float:
    """Between a bearing and a total from which its own share is taken out."""
    product, squares = np.float32(0), np.float32(1e-3)
    for axis in range(len(total)):
        other = total[axis] - np.float32(share) * bearing[axis]
        product += other * bearing[axis]
        squares += other * other
    return product / np.sqrt(squares)


@step
def _dot(first: Matrix, second: Matrix) -> float:
    total: Any = np.float32(0)
    for axis in range(len(first)):
        total += first[axis] * second[axis]
    return total


@step
def _length(vector: Matrix) -> float:
    return np.sqrt(_dot(vector, vector) + np.float32(1e-12))


@step
def _add(total: Matrix, kept: float, weight: float, vector: Matrix) -> None:
    for axis in range(len(total)):
        total[axis] = total[axis] * np.float32(kept) + np.float32(weight) * vector[axis]


@step
def _scale(vector: Matrix, factor: float) -> None:
    for axis in range(len(vector)):
        vector[axis] *= np.float32(factor)
