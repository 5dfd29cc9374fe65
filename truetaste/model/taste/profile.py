"""A profile: the few hundred bytes that serving needs to know of a user.

header        see HEADER
taste         float32 a dimension
spreads       a byte a dimension: the posterior deviation, as a share of the largest
correlations  a byte for each pair of the first `correlated` dimensions after the bias
entries       `width` bytes a row, oldest first: twice the item, plus 1 if it is not to be shown
codes         a byte for each of the last `coded` entries: its interest code, 0 if distrusted
beliefs       a signed byte for each of those: its belief times 127, negated if it is in a turn
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import kernel, routine, step
from truetaste.feedback import RATING, Reason
from truetaste.model.interest.belief import make_scratch
from truetaste.model.interest.parameters import PULLS, RECENT
from truetaste.model.model import Model
from truetaste.model.ranking.exploration import Spreads
from truetaste.model.scale import COUNTED
from truetaste.model.spectral import Matrix
from truetaste.model.taste.row_beliefs import FULL_BELIEF, Judge, belief_bytes
from truetaste.model.taste.state import ROW, UserStates
from truetaste.regression._solvers.formulas import Floats
from truetaste.regression._solvers.streaming.state import Record, Records

HEADER = np.dtype(
    [
        ("trust", np.float32),
        ("noise", np.float32),
        ("largest_spread", np.float32),
        ("ratings", np.uint32),
        ("events", np.uint32),
        ("distrusted", np.uint32),
        ("entries", np.uint32),
        ("coded", np.uint32),
        ("width", np.uint8),
        ("correlated", np.uint8),
    ]
)
HEADER_BYTES = HEADER.itemsize

NEWCOMER_RATINGS, MOST_CORRELATED = 40, 16
"""Exploration gains from correlations only early on, when the profile has room for them."""

Bytes = NDArray[np.uint8]
Keys = NDArray[np.int64]


@dataclass(frozen=True)
class Profile:
    ratings: int
    events: int
    distrusted: int
    """How many of the ratings are distrusted."""
    trust: float
    preference_vector: NDArray[np.float32]
    """The taste, in the basis of `Liking.vectors` without the constant column."""
    bias: float
    seen: NDArray[np.int32]


class ProfileBatch(NamedTuple):
    """Profiles as arrays. User `u` has the entries from `starts[u]` to `starts[u + 1]`."""

    tastes: NDArray[np.float32]
    spreads: Spreads
    known: NDArray[np.bool_]
    """Whether the user has any trusted feedback."""
    turning: NDArray[np.bool_]
    """Whether their newest liked row is in a turn."""
    starts: NDArray[np.int64]
    items: NDArray[np.int32]
    codes: NDArray[np.int8]
    beliefs: Matrix
    in_turn: NDArray[np.bool_]
    seen: NDArray[np.bool_]


def read_profile(model: Model, data: bytes) -> Profile:
    header, batch = np.frombuffer(data, HEADER, 1)[0], unpack(model, [data])
    return Profile(
        int(header["ratings"]),
        int(header["events"]),
        int(header["distrusted"]),
        float(header["trust"]),
        batch.tastes[0, 1:],
        float(batch.tastes[0, 0]),
        np.unique(batch.items[batch.seen]),
    )


def unpack(model: Model, profiles: Sequence[bytes | None]) -> ProfileBatch:
    """Read profiles made with this model version. None gets the population's prior."""
    present = [profile or b"" for profile in profiles]
    data = np.frombuffer(bytearray().join(present), np.uint8)
    sizes = np.array([len(profile) for profile in present], np.int64)
    liking = model.liking
    tastes, covariances, noises, *rest = _unpack(
        data, sizes, liking.prior_mean, liking.prior_variance, float(liking.noise)
    )
    return ProfileBatch(tastes, Spreads(covariances, noises), *rest)


def pack(
    model: Model, states: UserStates, slots: Keys, trust: Floats, revisions: Keys
) -> list[bytes]:
    """Profiles with the rows up to `revisions`, given the fraud scan's `trust` in each user."""
    judge = Judge(model.interest.sources, model.interest.norms, model.defended)
    data, ends = _pack(states, judge, slots, trust, revisions)
    joined = data.tobytes()
    return [joined[start:end] for start, end in pairwise(ends.tolist())]


@kernel
def _pack(
    states: UserStates, judge: Judge, slots: Keys, trust: Floats, revisions: Keys
) -> tuple[Bytes, Keys]:
    dimensions, size = states.coefs.shape[1], 0
    for slot in slots:
        size += HEADER_BYTES + 6 * (dimensions + states.accounts[slot].count) + MOST_CORRELATED**2
    data, ends = np.empty(size, np.uint8), np.zeros(len(slots) + 1, np.int64)
    room = make_scratch(judge.sources.shape[1])
    for user, slot in enumerate(slots):
        account, out = states.accounts[slot], data[ends[user] :]
        items = states.items[account.start : account.start + account.count]
        rows = states.rows[account.start : account.start + account.count]
        if revisions[user] >= 0:
            items, rows = _up_to(revisions[user], items, rows)
        header = out[:HEADER_BYTES].view(HEADER)[0]
        header.noise = states.tastes[slot].noise if states.tastes[slot].held else 0.0
        first_coded = _summarise(header, items, rows, trust[user])
        at = HEADER_BYTES + _write_taste(
            out[HEADER_BYTES:], header, states.coefs[slot], states.covariances[slot]
        )
        beliefs = belief_bytes(judge, items[first_coded:], rows[first_coded:], room)
        at += _write_entries(out[at:], header, items, rows, beliefs)
        ends[user + 1] = ends[user] + at
    return data[: ends[-1]], ends


@routine
def _up_to(revision: int, items: NDArray[np.int32], rows: Records) -> tuple[NDArray, Records]:
    kept_items, kept_rows, count = np.empty(len(rows), np.int32), np.empty(len(rows), ROW), 0
    for at in range(len(rows)):
        kept_items[count], kept_rows[count] = items[at], rows[at]
        count += rows[at].revision <= revision
    return kept_items[:count], kept_rows[:count]


@step
def _summarise(header: Record, items: NDArray[np.int32], rows: Records, trust: float) -> int:
    """Count the rows, and return the place of the oldest that feeds interest."""
    ratings = distrusted = doubted = recent = highest = 0
    first_coded = len(rows)
    for at in range(len(rows) - 1, -1, -1):
        row = rows[at]
        trusted = row.label == Reason.TRUSTED
        given_as_rating = row.kind == RATING or row.kind == COUNTED
        ratings += given_as_rating
        distrusted += given_as_rating and not trusted
        doubted += not trusted and row.label != Reason.OUTGROWN
        highest = max(highest, items[at])
        if trusted and recent < RECENT:
            recent, first_coded = recent + 1, at
    header.ratings, header.events, header.distrusted = ratings, len(rows) - ratings, distrusted
    header.trust = min(trust, 1 - doubted / (len(rows) + 1))
    header.width = 2 if highest < 1 << 15 else 3 if highest < 1 << 23 else 4
    return first_coded


@routine
def _write_taste(out: Bytes, header: Record, coef: Floats, covariance: Floats) -> int:
    """Write the taste and its uncertainty, and return their size."""
    at = 4 * len(coef)
    taste, deviations, largest = out[:at].view(np.float32), np.empty(len(coef)), 0.0
    for i in range(len(coef)):
        taste[i], deviations[i] = coef[i], np.sqrt(max(covariance[i, i], 1e-200))
        largest = max(largest, deviations[i])
    header.largest_spread = largest
    for i in range(len(coef)):
        out[at] = 0.5 + 255 * deviations[i] / largest
        at += 1
    header.correlated = min(len(coef) - 1, MOST_CORRELATED) * (header.ratings <= NEWCOMER_RATINGS)
    for i in range(2, 1 + header.correlated):
        for j in range(1, i):
            out[at] = 128.5 + 127 * covariance[i, j] / (deviations[i] * deviations[j])
            at += 1
    return at


@routine
def _read_taste(data: Bytes, header: Record, taste: NDArray, covariance: NDArray) -> None:
    at = 4 * len(taste)
    written, deviations = data[:at].view(np.float32), np.empty(len(taste))
    for i in range(len(taste)):
        deviations[i] = data[at] * header.largest_spread / 255
        at += 1
        taste[i], covariance[i, i] = written[i], deviations[i] ** 2
    for i in range(2, 1 + header.correlated):
        for j in range(1, i):
            covariance[i, j] = (data[at] - 128.0) / 127 * deviations[i] * deviations[j]
            covariance[j, i] = covariance[i, j]
            at += 1


@routine
def _write_entries(
    out: Bytes, header: Record, items: NDArray[np.int32], rows: Records, beliefs: NDArray
) -> int:
    """Write the entries, with the codes and `beliefs` of the last rows, and return their size."""
    codes, width = np.empty((2, len(beliefs)), np.int8), np.int64(header.width)
    first_coded, entries, coded = len(rows) - len(beliefs), 0, 0
    for at in range(len(rows)):
        row = rows[at]
        seen = row.kind == RATING or not 0 <= row.value < 1  # a mere view weighs under 1
        feeds_interest = at >= first_coded and row.label == Reason.TRUSTED
        if seen or feeds_interest:
            for byte in range(width):
                out[entries * width + byte] = (2 * items[at] + seen) >> 8 * byte
            entries += 1
            if at >= first_coded:
                codes[0, coded] = row.code if feeds_interest else 0
                codes[1, coded] = beliefs[at - first_coded]
                coded += 1
    for at in range(coded):
        out[entries * width + at], out[entries * width + coded + at] = codes[0, at], codes[1, at]
    header.entries, header.coded = entries, coded
    return int(entries * width + 2 * coded)


@kernel
def _unpack(data: Bytes, sizes: Keys, prior_mean: Floats, variance: Floats, noise: float) -> tuple:
    users, dimensions, most = len(sizes), len(prior_mean), len(data) // 2
    tastes = np.empty((users, dimensions), np.float32)
    covariances = np.zeros((users, dimensions, dimensions), np.float32)
    known, noises = np.empty(users, np.bool_), np.empty(users)
    starts, items = np.zeros(users + 1, np.int64), np.empty(most, np.int32)
    codes, seen = np.empty(most, np.int8), np.empty(most, np.bool_)
    beliefs, in_turn = np.empty(most, np.float32), np.empty(most, np.bool_)
    turning, count = np.empty(users, np.bool_), 0
    for user in range(users):
        known[user], turning[user], noises[user] = False, False, noise
        for i in range(dimensions):
            tastes[user, i], covariances[user, i, i] = prior_mean[i], variance[i]
        if sizes[user]:
            header = data[:HEADER_BYTES].view(HEADER)[0]
            entries, width = np.int64(header.entries), np.int64(header.width)
            coded, pairs = np.int64(header.coded), np.int64(header.correlated)
            at = HEADER_BYTES + 5 * dimensions + pairs * (pairs - 1) // 2
            if sizes[user] != at + entries * width + 2 * coded or pairs >= dimensions:
                raise ValueError("the profile was made with another model version")
            known[user] = header.coded > 0
            if header.noise > 0:  # without a rating to learn from, the model's prior stands
                noises[user] = header.noise
                _read_taste(data[HEADER_BYTES:], header, tastes[user], covariances[user])
            for row in range(entries):
                entry = np.int64(0)
                for byte in range(width):
                    entry |= np.int64(data[at + row * width + byte]) << 8 * byte
                items[count], seen[count] = entry >> 1, entry & 1
                code = belief = np.int8(0)
                if row >= entries - coded:
                    place = at + entries * width + row - (entries - coded)
                    code, belief = np.int8(data[place]), np.int8(data[place + coded])
                codes[count], beliefs[count], in_turn[count] = (
                    code,
                    abs(belief) / FULL_BELIEF,
                    belief < 0,
                )
                turning[user] = belief < 0 if PULLS[code] > 0 else turning[user]
                count += 1
            data = data[sizes[user] :]
        starts[user + 1] = count
    rows = items[:count], codes[:count], beliefs[:count], in_turn[:count], seen[:count]
    return (tastes, covariances, noises, known, turning, starts, *rows)
