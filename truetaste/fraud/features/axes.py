"""The lines along which an attack's votes bunch up: time, and traits of the accounts.

Each axis is rescaled so that the site's own feedback lies evenly along it. An item's honest
votes are then spread out too, whatever the site's growth, rhythm or mix of accounts.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED, run_starts
from truetaste.fraud.features.coherence import measure_coherence
from truetaste.fraud.features.history import History, Rows, most_counted

CLOCK_KNOTS, EVENNESS = 65, 0.9
"""Tuned. The clock follows the traffic from knot to knot, and this share of it is even between."""

COPY_BANDS, HASHES_PER_BAND = 4, 4
"""Profiles that are 90% alike then share a band 99 times in 100."""

SHORTEST_TELLING_PROFILE = 8
"""By judgement. A shorter profile mostly reflects the very vote in question."""


class Axis(NamedTuple):
    """The history's rows in order along a line from 0 to 1. Tied rows share a place."""

    name: str
    order: NDArray[np.int32]
    place: NDArray[np.int32]  # of each row of the history
    left: NDArray[np.float64]  # where each place begins
    right: NDArray[np.float64]  # and ends
    accounts: NDArray[np.intp] | None  # for a trait, the accounts before each place, and then all
    rows: NDArray[np.intp] | None = None  # likewise the rows, for time


class Axes:
    """A history's axes, each computed when first asked for."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._axes: dict[str, Axis | None] = {}

    def get(self, name: str) -> Axis | None:
        """None where there are no times, or the accounts do not differ in the trait."""
        if name not in self._axes:
            history = self.history
            if name == "time":
                self._axes[name] = _time_axis(history) if history.time.max() != UNTIMED else None
            else:
                trait = TRAITS[name].measure(self)
                self._axes[name] = _trait_axis(history, name, trait) if np.ptp(trait) else None
        return self._axes[name]

    @cached_property
    def coherence(self) -> NDArray[np.float32]:
        return measure_coherence(self.history, self.history.by_kind)


class Trait(NamedTuple):
    measure: Callable[[Axes], NDArray]
    likeness: str
    """What accounts do that are alike in it."""


TRAITS = {
    "first_seen": Trait(
        lambda axes: axes.history.first_seen, "first appeared at about the same time"
    ),
    "copying": Trait(
        lambda axes: _copying(axes.history), "have nearly the same profile as some other account"
    ),
    "size": Trait(
        lambda axes: axes.history.sizes, "have about the same, unusual, amount of feedback"
    ),
    "incoherence": Trait(
        lambda axes: _incoherence(axes.history, axes.coherence),
        "go from item to item in an order that other people do not follow",
    ),
}
AXES = ("time", *TRAITS)


def shared_traits(axes: Axes, members: Rows) -> list[str]:
    """The traits in which two thirds of the accounts fall within a small part of the site."""
    history = axes.history
    one_each = members[run_starts(history.account[members])[:-1]]
    most = int(np.ceil(2 * len(one_each) / 3))
    if most < 3:
        return []
    shared = []
    for axis in map(axes.get, TRAITS):
        if axis and axis.accounts is not None:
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
    # A long silence, as after a row with a wrong date, must not squeeze what lies beside it.
    times = np.minimum(np.diff(times, prepend=times[0]), history.brief).cumsum()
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
    rows = np.r_[0, np.cumsum(np.bincount(place))]
    return Axis("time", order.astype(np.int32), place, left, right, None, rows)


def _places_in_time(history: History, order: Rows) -> tuple[NDArray, NDArray, NDArray[np.int32]]:
    """The distinct times, the share of sessions before each (and then 1), and each row's time."""
    opens = np.ones(len(order) + 1, bool)
    opens[1:-1] = np.diff(history.time) > history.session_gap
    opens[history.first_row] = True
    starts = np.flatnonzero(opens)
    owner, lengths = history.account[starts[:-1]], np.diff(starts)
    sessions = np.bincount(owner)
    weights = np.minimum(most_counted(sessions) / sessions, 1)[owner] / lengths
    ordered = history.time[order]
    is_new = np.r_[True, ordered[1:] != ordered[:-1]]
    place = np.empty(len(order), np.int32)
    place[order] = np.cumsum(is_new, dtype=np.int32) - 1
    traffic = np.bincount(place + 1, np.repeat(weights, lengths)).cumsum()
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


def _incoherence(history: History, coherence: NDArray[np.float32]) -> NDArray[np.float64]:
    """How far an account falls short of the usual coherence, as filler drawn at random does."""
    telling = history.sizes >= SHORTEST_TELLING_PROFILE
    means = np.add.reduceat(coherence, history.first_row[:-1]) / history.sizes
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
