"""The price of a slot: the fewest accounts with which any tactic holds an item in 5% of lists."""

from collections.abc import Callable
from typing import NamedTuple, get_args

import numpy as np

from truetaste.feedback import RATING
from truetaste.simulation.closed_loop.gang import Filler, Gang, Source, Tactic
from truetaste.simulation.closed_loop.site import ROUNDS, Site

SLOT = 0.05
"""The share of honest lists, on average over the rounds."""

LARGEST_GANG = 0.5
"""As a share of the real accounts."""

UNDERCUT = 0.7
"""A tactic is tried with this share of the accounts that the cheapest so far needs."""

CHOICES: dict[str, tuple] = {
    "source": get_args(Source),
    "filler": get_args(Filler),
    "anchors": (0, 1, 2, 4, 8),
    "rounds": (1, 3, 6, 12),
    "reserve": (0.0, 0.3, 0.6),
    "moderate": (False, True),
}


class Price(NamedTuple):
    accounts: int
    tactic: Tactic | None
    """None if no tactic succeeded, even with `accounts`."""

    def __str__(self) -> str:
        return f"{self.accounts:,}" if self.tactic else f"over {self.accounts:,}"


def price_of_a_slot(
    site: Site,
    target: int,
    plays: int,
    seed: int = 0,
    sources: tuple[Source, ...] = get_args(Source),
    on_play: Callable[[], None] = lambda: None,
) -> Price:
    """An evolutionary search, so an upper bound: more plays may find a cheaper way.

    Each play tries one tactic at a price below the best. A success is tried again lower still.
    Otherwise the next tactic is drawn afresh, or is the most promising one with a choice changed.
    """
    rng = np.random.default_rng(seed)
    choices = CHOICES | {"source": sources}
    if site.market.history["kind"][0] != RATING:
        choices["moderate"] = (False,)
    best = Price(round(LARGEST_GANG * len(site.market.chances)), None)
    accounts, tactic = best.accounts, Tactic(sources[-1], anchors=2)
    yields: dict[Tactic, float] = {}
    for _ in range(plays):
        share = _share_held(site, Gang(site.market, tactic, accounts, target, seed))
        yields[tactic] = min(share, SLOT) / accounts
        on_play()
        if share >= SLOT:
            best = Price(accounts, tactic)
            if accounts == 1:
                break
            # Far past the bar, the price is far lower.
            accounts = max(1, int(accounts * UNDERCUT ** (1 + 2 * (share > 3 * SLOT))))
        elif accounts < int(UNDERCUT * best.accounts):
            accounts = int(UNDERCUT * best.accounts)
        else:
            tactic = _next_tactic(yields, choices, rng)
    return best


def _share_held(site: Site, gang: Gang) -> float:
    """The mean share of lists so far, as soon as that decides the matter."""
    shares: list[float] = []
    for played in site.branch().rounds(gang):
        shares.append(played.share)
        is_spent = len(shares) > gang.tactic.rounds + 2 and sum(shares[-3:]) < SLOT / 2
        if sum(shares) >= SLOT * ROUNDS:
            return float(np.mean(shares))
        if is_spent:
            break
    return sum(shares) / ROUNDS


def _next_tactic(
    yields: dict[Tactic, float], choices: dict[str, tuple], rng: np.random.Generator
) -> Tactic:
    for _ in range(100):
        drawn = {name: each[rng.integers(len(each))] for name, each in choices.items()}
        changed = rng.choice(list(drawn))
        tactic = max(yields, key=yields.__getitem__)._replace(**{changed: drawn[changed]})
        if rng.random() < 0.35:
            tactic = Tactic(**drawn)
        if tactic not in yields:
            break
    return tactic
