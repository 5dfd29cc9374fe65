"""The lines along which an attack's votes bunch up: time, and traits of the accounts.

Each axis is rescaled so that the site's own feedback lies evenly along it. An item's honest
votes are then spread out too, whatever the site's growth, rhythm or mix of accounts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED, run_starts
from truetaste.fraud.features.history import History, Rows

CLOCK_KNOTS, EVENNESS = 65, 0.9
SHORTEST_TELLING_PROFILE = 8
COPY_BANDS, HASHES_PER_BAND = 4, 4


class Axis(NamedTuple):
    """The history's rows in order along a line from 0 to 1. Tied rows share a place."""

    name: str
    order: NDArray[np.int32]
    place: NDArray[np.int32]  # of each row of the history
    left: NDArray[np.float64]  # where each place begins
    right: NDArray[np.float64]  # and ends
    accounts: NDArray[np.intp] | None  # for a trait, the accounts before each place, and then all


def find_axes(
    history: History, lockstep: NDArray[np.float64], coherence: NDArray[np.float32]
) -> list[Axis]:
    """Time, where there are times, and every trait in which the accounts differ."""
    traits: dict[str, NDArray] = {
        "first_seen": history.first_seen,
        "size": history.sizes,
        "popularity": _popularity(history),
        "conformity": _conformity(history),
        "copying": _copying(history),
        "incoherence": _incoherence(history, coherence),
    }
    if not history.rated.any():
        # Lockstep is measured on extreme ratings, so it cannot also test whether they are extreme.
        traits["lockstep"] = np.maximum(lockstep, 0).round(6)
    axes = [
        _trait_axis(history, name, trait) for name, trait in traits.items() if np.ptp(trait) > 0
    ]
    return [_time_axis(history), *axes] if (history.time != UNTIMED).any() else axes


def shared_traits(history: History, axes: Sequence[Axis], members: Rows) -> list[str]:
    """The traits in which two thirds of the accounts fall within a small part of the site."""
    one_each = members[run_starts(history.account[members])[:-1]]
    most = int(np.ceil(2 * len(one_each) / 3))
    if most < 3:
        return []
    shared = []
    for axis in axes:
        if axis.accounts is not None:
            places = np.sort(axis.place[one_each])
            spans = axis.accounts[places[most - 1 :] + 1] - axis.accounts[places[: 1 - most]]
            others = len(history.users) - len(one_each)
            if spans.min() - most <= min(0.15, 0.005 * most) * others + len(one_each) - most:
                shared.append(axis.name)
    return shared


def _time_axis(history: History) -> Axis:
    """A clock that runs with the site's traffic over the long term, and evenly over the short.

    Traffic is counted in sessions, so that an attacker's filler cannot distort the clock.
    """
    order = np.argsort(history.time)
    times, traffic, place = _places_in_time(history, order)
    # Time runs evenly between knots. A knot keeps its own width, so a large batch stays wide.
    marks = np.searchsorted(traffic[1:], np.linspace(0, 1, CLOCK_KNOTS))
    knots = np.unique(np.r_[marks, len(times) - 1])
    widths = traffic[knots + 1] - traffic[knots]
    passed = np.cumsum(widths)
    even = np.interp(times, times[knots], traffic[knots + 1] - passed)
    even += np.repeat(passed, np.diff(np.r_[knots, len(times)]))
    even *= EVENNESS
    traffic *= 1 - EVENNESS
    left, right = even + traffic[:-1], even + traffic[1:]
    left[knots] -= EVENNESS * widths
    return Axis("time", order.astype(np.int32), place, left, right, None)


def _places_in_time(history: History, order: Rows) -> tuple[NDArray, NDArray, NDArray[np.int32]]:
    """The distinct times, the share of sessions before each (and then 1), and each row's time."""
    opens = np.ones(len(order) + 1, bool)
    opens[1:-1] = np.diff(history.time) > history.session_gap
    opens[history.first_row] = True
    lengths = np.diff(np.flatnonzero(opens))
    ordered = history.time[order]
    is_new = np.r_[True, ordered[1:] != ordered[:-1]]
    place = np.empty(len(order), np.int32)
    place[order] = np.cumsum(is_new, dtype=np.int32) - 1
    traffic = np.bincount(place + 1, np.repeat(1 / lengths, lengths)).cumsum()
    traffic /= traffic[-1]
    return ordered[is_new], traffic, place


def _trait_axis(history: History, name: str, trait: NDArray) -> Axis:
    place = np.unique(trait, return_inverse=True)[1].astype(np.int32)
    traffic = np.r_[0, np.cumsum(np.bincount(place, history.sizes))] / len(history.item)
    return Axis(
        name,
        order=history.rows_of(np.argsort(place, kind="stable")).astype(np.int32),
        place=np.repeat(place, history.sizes),
        left=traffic[:-1],
        right=traffic[1:],
        accounts=np.r_[0, np.cumsum(np.bincount(place))],
    )


def _account_means(history: History, values: NDArray) -> NDArray[np.float64]:
    """Zero for a short profile, whose mean would mostly reflect the very vote in question."""
    means = np.add.reduceat(values, history.first_row[:-1]) / history.sizes
    return np.where(history.sizes >= SHORTEST_TELLING_PROFILE, means, 0)


def _popularity(history: History) -> NDArray[np.float64]:
    """How well known an account's items are. Random filler is obscure; bestsellers are not."""
    return _account_means(history, np.log1p(np.bincount(history.item))[history.item]).round(6)


def _conformity(history: History) -> NDArray[np.float64]:
    """How closely an account repeats the items' means, as scripted filler does."""
    closeness = _account_means(history, (1 - abs(history.deviations)) * history.rated)
    # The far end holds the people who like extreme ratings; a group of them proves nothing.
    return np.maximum(closeness, np.median(closeness)).round(6)


def _incoherence(history: History, coherence: NDArray[np.float32]) -> NDArray[np.float64]:
    """How far an account falls short of the usual coherence, as filler drawn at random does."""
    telling = history.sizes >= SHORTEST_TELLING_PROFILE
    means = _account_means(history, coherence)
    usual = np.median(means[telling]) if telling.any() else 0
    return np.where(telling, np.maximum(usual - means, 0), 0).round(6)


def _copying(history: History) -> NDArray[np.int8]:
    """Whether another account has nearly the same feedback, by banded min-hashing."""
    grades = (history.level * 255).astype(np.uint32)
    tokens = ((history.item + 1).astype(np.uint32) << 8 | grades) * np.uint32(0x9E3779B1)
    tokens ^= tokens >> 15
    multipliers = np.random.default_rng(0).integers(2**32, size=(COPY_BANDS, HASHES_PER_BAND)) | 1
    copied = np.zeros(len(history.users), bool)
    for band in multipliers.astype(np.uint32):
        hashes = [np.minimum.reduceat(tokens * factor, history.first_row[:-1]) for factor in band]
        signature = np.bitwise_xor.reduce(hashes).astype(np.int64) << 32 | hashes[0]
        _, group, counts = np.unique(signature, return_inverse=True, return_counts=True)
        copied |= counts[group] > 1
    return (copied & (history.sizes >= SHORTEST_TELLING_PROFILE)).astype(np.int8)
