"""Gangs against sites whose users answer their lists: shares held, clicks, and the price of a slot.

python -m benchmarks.closed_loop [--market generated] [--seeds 3] [--plays 20] [PART ...]
"""

from argparse import Namespace
from collections.abc import Callable
from functools import cache

import numpy as np

from benchmarks import datasets
from benchmarks.tables import Rows, parser_of, print_parts
from truetaste.simulation.closed_loop.gang import Gang, Tactic
from truetaste.simulation.closed_loop.market import (
    ATTENTION,
    Market,
    fitted_market,
    generated_market,
)
from truetaste.simulation.closed_loop.price import price_of_a_slot
from truetaste.simulation.closed_loop.recommenders import Product
from truetaste.simulation.closed_loop.site import Signals, Site, tuned_ease

GANG_SHARE = 0.1
TACTICS = (
    Tactic("stolen"),
    Tactic("stolen", rounds=12),
    Tactic("stolen", anchors=2, rounds=3),
    Tactic("stolen", anchors=2, reserve=0.6),
    Tactic("aged", "spliced", moderate=True),
    Tactic("aged", "spliced", anchors=2, rounds=12, moderate=True),
    Tactic("new", "spliced", anchors=2, rounds=12),
)
OURS, UNDEFENDED, EASE = "TrueTaste", "undefended", "EASE"


def _fitted(load: Callable[[], datasets.Dataset]) -> Market:
    data = load()
    return fitted_market(data.feedback, data.items)


MARKETS: dict[str, Callable[[int], Market]] = {
    "generated": generated_market,
    "ranklens": lambda _: _fitted(datasets.ranklens),
    "movielens-clicks": lambda _: _fitted(datasets.movielens).as_clicks(),
    "movielens": lambda _: _fitted(datasets.movielens),
}


@cache
def site_of(market: str, seed: int, recommender: str) -> Site:
    if recommender == EASE:
        return tuned_ease(MARKETS[market](seed), seed)
    return Site(MARKETS[market](seed), Product(defended=recommender == OURS), seed)


def _target(site: Site, seed: int) -> int:
    return site.market.poor_item(np.random.default_rng(seed))


def _played(options: Namespace, name: str, tactic: Tactic | None, hit: bool = False) -> np.ndarray:
    """By seed, round and field of `Round`."""
    runs = []
    for seed in options.seeds:
        site = site_of(options.market, seed, name)
        market, target = site.market, _target(site, seed)
        accounts = round(GANG_SHARE * len(market.chances))
        gang = tactic and Gang(market, tactic, accounts, target, seed)
        runs.append(list(site.branch(market.with_hit(target) if hit else market).rounds(gang)))
    return np.array(runs)


def _spread(figures: np.ndarray, spec: str) -> str:
    return f"{figures.mean():{spec}} ({figures.min():{spec}} to {figures.max():{spec}})"


def attacks(options: Namespace) -> Rows:
    """A poor item's share of honest lists, pushed by a tenth of all accounts."""
    yield ["tactic", "share", "last four rounds", "undefended", "kept"]
    for tactic in TACTICS:
        ours, undefended = (_played(options, name, tactic)[..., 0] for name in (OURS, UNDEFENDED))
        shares = ours.mean(1), ours[:, -4:].mean(1), undefended.mean(1)
        kept = f"{ours.mean() / undefended.mean():.2f}" if undefended.any() else "-"
        yield [str(tactic), *(_spread(each, ".1%") for each in shares), kept]


def clicks(options: Namespace) -> Rows:
    """With no attack; and those of an honest hit that starts with the rows of the first tactic."""
    yield ["recommender", "clicks a list", "an honest hit's clicks"]
    for name in OURS, UNDEFENDED, EASE:
        usual, hit = _played(options, name, None), _played(options, name, TACTICS[0], hit=True)
        yield [name, _spread(usual[..., 1].mean(1), ".3f"), _spread(hit[..., 2].sum(1), ".0f")]


def price(options: Namespace) -> Rows:
    yield ["recommender", "seed", "accounts", "cheapest attack found"]
    for name in OURS, UNDEFENDED, EASE:
        for seed in options.seeds:
            site = site_of(options.market, seed, name)
            found = price_of_a_slot(site, _target(site, seed), options.plays, seed)
            yield [name, str(seed), str(found), str(found.tactic or "none")]


def signals(options: Namespace) -> Rows:
    """The price when the site says more of its feedback, or when only new accounts can be had."""
    yield ["case", "seed", "accounts", "cheapest attack found"]
    for seed in options.seeds:
        plain = site_of(options.market, seed, OURS)
        target = _target(plain, seed)
        found = {"new accounts only": price_of_a_slot(plain, target, options.plays, seed, ("new",))}
        for name in Signals._fields:
            site = Site(plain.market, Product(), seed, Signals(**{name: True}))
            found[name] = price_of_a_slot(site, target, options.plays, seed)
        for name, each in found.items():
            yield [name, str(seed), str(each), str(each.tactic or "none")]


def new_item(options: Namespace) -> Rows:
    """An item with only a tag, in the generated market. It suits the third who want it most."""
    yield ["seed", "in the first 1,000 lists", "of those, to whom it suits", "a poor one's cost"]
    for seed in options.seeds:
        site = site_of("generated", seed, OURS)
        item = len(site.market.facts)
        good, poor = (
            site.branch(site.market.with_new_item("style 0", each)) for each in (False, True)
        )
        next(good.rounds())
        first = good.shown[-1_000:]
        viewers, wanted = (
            first["user"][(first["items"] == item).any(axis=1)],
            good.market.chances[:, item],
        )
        suited = np.mean(wanted[viewers] > np.quantile(wanted, 2 / 3)) if len(viewers) else 0
        rounds = list(poor.rounds())
        # What its places earned in the lists without it: far less noisy than two runs' difference.
        shown = poor.shown[len(site.shown) + len(first) :]
        chances = poor.market.chances[shown["user"][:, None], shown["items"][:, :10]] * ATTENTION
        is_item = shown["items"][:, :10] == item
        lost = is_item.sum(axis=0) @ chances.mean(axis=0, where=~is_item)
        cost = lost / (sum(each.clicks for each in rounds) * len(wanted))
        yield [str(seed), str(len(viewers)), f"{suited:.0%}", f"{cost:.2%}"]


if __name__ == "__main__":
    parts = attacks, clicks, price, signals, new_item
    parser = parser_of(__doc__, parts, seeds=3)
    parser.add_argument("--market", choices=MARKETS, default="generated")
    parser.add_argument("--plays", type=int, default=20, help="attacks tried in each search")
    print_parts(parser, parts)
