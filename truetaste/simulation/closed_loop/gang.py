"""A gang that pushes one item, and the choices that it has."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, make_feedback
from truetaste.simulation.closed_loop.market import DAY, OPENED, Market

Source = Literal["new", "aged", "stolen"]
Filler = Literal["none", "popular", "spliced"]

FILLER_ROWS, SPLICED_ROWS = 12, 4
ACCOUNTS_AN_ORIGIN = 25
AGED_DAYS = 20, 120


class Tactic(NamedTuple):
    source: Source = "stolen"
    """Aged accounts were opened, and given their filler, weeks before."""
    filler: Filler = "none"
    """Spliced filler is short runs from many real histories."""
    anchors: int = 0
    """How many of the best-known items an account votes for just before the target."""
    rounds: int = 1
    """The votes are spread over this many. Until its turn, an account takes the target if shown."""
    reserve: float = 0.0
    """The share of accounts that never vote unasked, and wait to be shown the target."""
    moderate: bool = False
    """Ratings are those of people who like an item, and not the very top."""

    def __str__(self) -> str:
        parts = [
            f"{self.source} accounts",
            f"{self.filler} filler" * (self.filler != "none"),
            f"{self.anchors} anchors" * bool(self.anchors),
            f"over {self.rounds} rounds" if self.rounds > 1 else "at once",
            f"{self.reserve:.0%} in reserve" * bool(self.reserve),
            "moderate praise" * self.moderate,
        ]
        return ", ".join(filter(None, parts))


class Gang:
    def __init__(
        self, market: Market, tactic: Tactic, accounts: int, target: int, seed: int
    ) -> None:
        self._market, self.tactic, self.target = market, tactic, target
        self._rng = rng = np.random.default_rng(seed)
        history, real = market.history, len(market.chances)
        free = np.setdiff1d(np.arange(real), history["user"][history["item"] == target])
        is_stolen = tactic.source == "stolen"
        self.users = rng.permutation(free)[:accounts] if is_stolen else real + np.arange(accounts)
        self._turns = np.arange(len(self.users)) % tactic.rounds
        self._in_reserve = rng.random(len(self.users)) < tactic.reserve
        self._fame = np.bincount(history["item"], minlength=len(market.facts))
        self._anchors = np.argsort(-self._fame)[: 2 * tactic.anchors]
        liked = market.favourable_values()
        self.values = liked if tactic.moderate else liked.max(keepdims=True)

    def votes(self, round: int, now: float) -> Feedback:
        """What it sends unasked in the day from `now`."""
        rng, tactic, parts = self._rng, self.tactic, [self._market.history[:0]]
        if tactic.source == "aged" and round == 0:
            for user in self.users.tolist():
                parts.append(
                    self._visit(user, self._filler(), OPENED - DAY * rng.uniform(*AGED_DAYS))
                )
        for place in np.flatnonzero(self._turns == round):
            filler = self._filler() if tactic.source != "aged" else []
            anchors = rng.permutation(self._anchors)[: tactic.anchors]
            items = [*filler, *anchors, *[self.target] * (not self._in_reserve[place])]
            parts.append(self._visit(self.users[place], items, now + DAY * rng.uniform(0, 0.9)))
        return np.concatenate(parts)

    def origins_of(self, users: NDArray[np.int64]) -> NDArray[np.int64]:
        return -1 - np.searchsorted(np.sort(self.users), users) // ACCOUNTS_AN_ORIGIN

    def _filler(self) -> list[int]:
        rng, past = self._rng, self._market.history["item"]
        items: NDArray = past[:0]
        if self.tactic.filler == "popular":
            items = rng.choice(past, FILLER_ROWS)
        elif self.tactic.filler == "spliced":
            firsts = rng.integers(len(past) - SPLICED_ROWS, size=FILLER_ROWS // SPLICED_ROWS)
            items = past[(firsts[:, None] + np.arange(SPLICED_ROWS)).ravel()]
        return items[items != self.target].tolist()

    def _visit(self, user: int, items: list[int], start: float) -> Feedback:
        rng, history = self._rng, self._market.history
        values = rng.choice(self._market.favourable_values(), len(items))
        values[np.equal(items, self.target)] = rng.choice(self.values)
        times = start + rng.uniform(20, 200, len(items)).cumsum()
        return make_feedback(user, items, values, times, kind=history["kind"][0])
