"""The lines along which an attack's votes crowd together: time, and traits of the accounts.

Each axis is stretched so that the site's own feedback lies evenly along it. An item's honest
votes are then spread out too, whatever the site's growth, rhythm or mix of accounts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED
from truetaste.fraud.features.votes import Ledger, Rows

SITTING_GAP = 0.001
"""A pause longer than this share of the history's span ends an account's sitting."""

CLOCK_KNOTS, EVENNESS = 65, 0.9
SHORTEST_TELLING_PROFILE = 8
COPY_BANDS, HASHES_PER_BAND = 4, 4


class Axis(NamedTuple):
    """The ledger's rows in order along a line from 0 to 1. Tied rows share a place."""

    name: str
    order: NDArray[np.int32]
    place: NDArray[np.int32]  # of each row of the ledger
    left: NDArray[np.float64]  # where each place begins
    right: NDArray[np.float64]  # and ends
    accounts: NDArray[np.intp] | None  # for a trait, the accounts before each place, and then all


def find_axes(
    ledger: Ledger, lockstep: NDArray[np.float64], coherence: NDArray[np.float32]
) -> list[Axis]:
    """Time, where there are times, and every trait in which the accounts differ."""
    traits: dict[str, NDArray] = {
        "birth": ledger.births,
        "size": ledger.sizes,
        "reach": _reach(ledger),
        "conformity": _conformity(ledger),
        "copying": _copying(ledger),
        "incoherence": _incoherence(ledger, coherence),
    }
    if not ledger.rated.any():
        # Lockstep is measured on extreme ratings, so it cannot also test whether they are extreme.
        traits["lockstep"] = np.maximum(lockstep, 0).round(6)
    axes = [_trait_axis(ledger, name, trait) for name, trait in traits.items() if np.ptp(trait) > 0]
    return [_time_axis(ledger), *axes] if (ledger.time != UNTIMED).any() else axes


def _time_axis(ledger: Ledger) -> Axis:
    """A clock that runs with the site's traffic over the long term, and evenly over the short.

    Traffic is counted in sittings, so that an attacker's filler cannot stretch the clock.
    """
    order = np.argsort(ledger.time)
    times, traffic, place = _places_in_time(ledger, order)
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


def _places_in_time(ledger: Ledger, order: Rows) -> tuple[NDArray, NDArray, NDArray[np.int32]]:
    """The distinct times, the share of sittings before each (and then 1), and each row's time."""
    opens = np.ones(len(order) + 1, bool)
    opens[1:-1] = np.diff(ledger.time) > SITTING_GAP * ledger.span
    opens[ledger.first_row] = True
    lengths = np.diff(np.flatnonzero(opens))
    ordered = ledger.time[order]
    is_new = np.r_[True, ordered[1:] != ordered[:-1]]
    place = np.empty(len(order), np.int32)
    place[order] = np.cumsum(is_new, dtype=np.int32) - 1
    traffic = np.bincount(place + 1, np.repeat(1 / lengths, lengths)).cumsum()
    traffic /= traffic[-1]
    return ordered[is_new], traffic, place


def _trait_axis(ledger: Ledger, name: str, trait: NDArray) -> Axis:
    place = np.unique(trait, return_inverse=True)[1].astype(np.int32)
    traffic = np.r_[0, np.cumsum(np.bincount(place, ledger.sizes))] / len(ledger.item)
    return Axis(
        name,
        order=ledger.rows_of(np.argsort(place, kind="stable")).astype(np.int32),
        place=np.repeat(place, ledger.sizes),
        left=traffic[:-1],
        right=traffic[1:],
        accounts=np.r_[0, np.cumsum(np.bincount(place))],
    )


def _account_means(ledger: Ledger, values: NDArray) -> NDArray[np.float64]:
    """Zero for a short profile, whose mean would mostly reflect the very vote in question."""
    means = np.add.reduceat(values, ledger.first_row[:-1]) / ledger.sizes
    return np.where(ledger.sizes >= SHORTEST_TELLING_PROFILE, means, 0)


def _reach(ledger: Ledger) -> NDArray[np.float64]:
    """How well known an account's items are. Random filler is obscure; bestsellers are not."""
    return _account_means(ledger, np.log1p(np.bincount(ledger.item))[ledger.item]).round(6)


def _conformity(ledger: Ledger) -> NDArray[np.float64]:
    """How closely an account repeats the items' means, as scripted filler does."""
    closeness = _account_means(ledger, (1 - abs(ledger.deviations)) * ledger.rated)
    # The far end holds the people who like extreme ratings; a crowd of them proves nothing.
    return np.maximum(closeness, np.median(closeness)).round(6)


def _incoherence(ledger: Ledger, coherence: NDArray[np.float32]) -> NDArray[np.float64]:
    """How far an account falls short of the usual coherence, as filler drawn by lot does."""
    telling = ledger.sizes >= SHORTEST_TELLING_PROFILE
    means = _account_means(ledger, coherence)
    usual = np.median(means[telling]) if telling.any() else 0
    return np.where(telling, np.maximum(usual - means, 0), 0).round(6)


def _copying(ledger: Ledger) -> NDArray[np.int8]:
    """Whether another account has nearly the same feedback, by banded min-hashing."""
    grades = (ledger.mark * 255).astype(np.uint32)
    tokens = ((ledger.item + 1).astype(np.uint32) << 8 | grades) * np.uint32(0x9E3779B1)
    tokens ^= tokens >> 15
    multipliers = np.random.default_rng(0).integers(2**32, size=(COPY_BANDS, HASHES_PER_BAND)) | 1
    copied = np.zeros(len(ledger.users), bool)
    for band in multipliers.astype(np.uint32):
        hashes = [np.minimum.reduceat(tokens * factor, ledger.first_row[:-1]) for factor in band]
        signature = np.bitwise_xor.reduce(hashes).astype(np.int64) << 32 | hashes[0]
        _, group, counts = np.unique(signature, return_inverse=True, return_counts=True)
        copied |= counts[group] > 1
    return (copied & (ledger.sizes >= SHORTEST_TELLING_PROFILE)).astype(np.int8)
