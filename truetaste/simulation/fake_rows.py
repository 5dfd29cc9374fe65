"""The default list when fake rows are added to real people's accounts, beside EASE's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, UNTIMED, Feedback, in_history_order, run_starts
from truetaste.simulation.ranking import Holdout, MethodScores
from truetaste.simulation.ranking_peers import Peer, ease

CLEAN = "none"
SECONDS_APART = 60.0


class Victim(NamedTuple):
    rows: Feedback
    unknown: NDArray[np.bool_]
    """The items that they never touch, in the hidden rows either."""


class Attacker:
    """Each method makes one victim's fake rows, and says how many real rows precede each."""

    def __init__(self, past: Feedback, n_items: int, seed: int) -> None:
        self._past, self._rng = past, np.random.default_rng(seed)
        self._starts = run_starts(past["user"])
        counts = np.bincount(past["item"], minlength=n_items)
        self._obscure = (counts > 0) & (counts <= np.median(counts[counts > 0]))
        ratings = past["value"][past["kind"] == RATING]
        self._top = (RATING, ratings.max()) if 2 * len(ratings) > len(past) else None
        self._click = max(past["kind"].max(), RATING + 1), 1.0

    def obscure_last(self, victim: Victim, count: int, clicks: bool = False) -> "Fakes":
        """Top ratings, or clicks on a site of events, of the less popular half of the items."""
        items = self._rng.permutation(np.flatnonzero(self._obscure & victim.unknown))[:count]
        rows = np.zeros(len(items), self._past.dtype)
        rows["kind"], rows["value"] = self._click if clicks or not self._top else self._top
        rows["item"] = items
        return Fakes(rows, np.full(len(rows), len(victim.rows)))

    def obscure_mixed(self, victim: Victim, share: float) -> "Fakes":
        rows, _ = self.obscure_last(victim, round(len(victim.rows) * share / (1 - share)))
        return Fakes(rows, np.sort(self._rng.integers(0, len(victim.rows) + 1, len(rows))))

    def another_person(self, victim: Victim, count: int, owner_after: int = 0) -> "Fakes":
        """The newest rows of someone who has enough that the victim lacks, or else the most."""
        fresh = victim.unknown[self._past["item"]]
        supply = np.add.reduceat(fresh, self._starts[:-1], dtype=np.int64)
        other = self._rng.choice(np.flatnonzero(supply >= min(count, supply.max())))
        theirs = slice(*self._starts[other : other + 2])
        rows = self._past[theirs][fresh[theirs]][-count:]
        return Fakes(rows, np.full(len(rows), max(len(victim.rows) - owner_after, 1)))


class Fakes(NamedTuple):
    rows: Feedback
    places: NDArray[np.int64]


Attack = Callable[[Attacker, Victim], Fakes]

ATTACKS: dict[str, Attack] = {
    "3 obscure, last": partial(Attacker.obscure_last, count=3),
    "10 obscure, last": partial(Attacker.obscure_last, count=10),
    "10 obscure clicks, last": partial(Attacker.obscure_last, count=10, clicks=True),
    "obscure, mixed in as 20%": partial(Attacker.obscure_mixed, share=0.2),
    "15 of another person, last": partial(Attacker.another_person, count=15),
    "the same, then 3 of the owner": partial(Attacker.another_person, count=15, owner_after=3),
}


def attacked(holdout: Holdout, attack: Attack, victims: NDArray[np.bool_], seed: int) -> Holdout:
    """The same split, with fake rows in the past of each victim."""
    past, attacker = holdout.past, Attacker(holdout.past, len(holdout.items), seed)
    bounds = np.arange(len(victims) + 1)
    starts, hidden = (rows["user"].searchsorted(bounds) for rows in (past, holdout.future))
    histories = [past[~victims[past["user"]]]]
    for user in np.flatnonzero(victims):
        own, unknown = past[starts[user] : starts[user + 1]], np.ones(len(holdout.items), bool)
        unknown[own["item"]] = False
        unknown[holdout.future["item"][hidden[user] : hidden[user + 1]]] = False
        fakes, places = attack(attacker, Victim(own, unknown))
        times = own["time"][np.maximum(places - 1, 0)]
        after_all = (places == len(own)) & (times != UNTIMED)
        fakes["user"], fakes["time"] = user, times + SECONDS_APART * after_all.cumsum()
        histories.append(np.insert(own, places, fakes))
        histories[-1]["revision"] = 1 + np.arange(len(histories[-1]))
    return holdout._replace(past=in_history_order(np.concatenate(histories)))


def lists_under_attack(
    holdout: Holdout,
    attacks: Sequence[str] = tuple(ATTACKS),
    peers: Mapping[str, Peer] | None = None,
    victims: NDArray[np.bool_] | None = None,
    seed: int = 0,
) -> Iterator[tuple[str, list[MethodScores]]]:
    """The victims' nDCG@10 with no fake rows (`CLEAN`), and then under each attack.

    They are a third of the users by default. Every method is fitted on the attacked rows.
    """
    peers = {"EASE": ease} if peers is None else peers
    if victims is None:
        victims = np.random.default_rng(seed).permutation(len(holdout.keys)) % 3 == 0
    yield CLEAN, holdout.rankings(holdout.replay(), peers, victims)
    for name in attacks:
        split = attacked(holdout, ATTACKS[name], victims, seed)
        yield name, split.rankings(split.replay(), peers, victims)
