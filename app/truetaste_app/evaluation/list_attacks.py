"""The default list under attack: from within its owner's account, and by a gang that searches."""

from itertools import count

import numpy as np

from truetaste.model.scale import learn_scale
from truetaste.simulation import ranking
from truetaste.simulation.closed_loop.market import fitted_market
from truetaste.simulation.closed_loop.price import SLOT, price_of_a_slot
from truetaste.simulation.closed_loop.recommenders import Product
from truetaste.simulation.closed_loop.site import ROUNDS, Site, tuned_ease
from truetaste.simulation.fake_rows import CLEAN, lists_under_attack
from truetaste_app.evaluation.data import Ratings
from truetaste_app.evaluation.measures import Figures, Unmeasurable, testable_users, with_spread
from truetaste_app.files.options import SILENT, Observer

FAKE_ROWS = "10 obscure, last", "15 of another person, last"
MARKET_USERS, MARKET_ITEMS, FEWEST_ITEMS = 600, 400, 100


def fake_rows(ratings: Ratings, observer: Observer = SILENT) -> Figures:
    testable_users(ratings)
    rows: dict[str, dict[str, str]] = {}
    means: dict[str, list[float]] = {}
    holdout = ranking.Holdout.of(ratings.rows, ratings.facts)
    for done, (attack, scores) in enumerate(lists_under_attack(holdout, FAKE_ROWS), 1):
        observer.progress("ranking", done, 1 + len(FAKE_ROWS))
        if not scores:
            raise Unmeasurable("no hidden rating is in the top quarter of the scale")
        for method, best in ranking.best_settings(scores).items():
            rows.setdefault(method, {})[attack] = with_spread(best.figures, 3)
            means.setdefault(method, []).append(best.mean)
    caption = f"nDCG@10 of a third of the users, with fake rows in their accounts or {CLEAN}."
    ours, ease = (means[method] for method in (ranking.PRODUCT, "EASE"))
    verdict = (
        f"At worst the victims' lists fall from {ours[0]:.3f} to {min(ours):.3f}; "
        f"EASE's go from {ease[0]:.3f} to {min(ease):.3f}."
    )
    return Figures("Fake rows in real accounts", caption, rows, verdict)


def slot_price(ratings: Ratings, observer: Observer = SILENT, *, plays: int) -> Figures:
    testable_users(ratings)
    history = learn_scale(ratings.rows).interpret(ratings.rows)
    market = fitted_market(history, ratings.facts, MARKET_USERS, MARKET_ITEMS)
    users, items = market.chances.shape
    if items < FEWEST_ITEMS:
        raise Unmeasurable(f"with {items} items, most are in {SLOT:.0%} of lists without any help")
    sites = {
        ranking.PRODUCT: Site(market, Product()),
        "undefended": Site(market, Product(defended=False)),
        "EASE": tuned_ease(market),
    }
    target, played = market.poor_item(np.random.default_rng(0)), count(1)

    def on_play() -> None:
        observer.progress("searching", next(played), plays * len(sites))

    prices = {
        name: price_of_a_slot(site, target, plays, on_play=on_play) for name, site in sites.items()
    }
    rows = {
        name: {"accounts": str(price), "cheapest attack found": str(price.tactic or "none")}
        for name, price in prices.items()
    }
    caption = (
        f"The fewest accounts that held a poor item in {SLOT:.0%} of lists for {ROUNDS} days, "
        f"among {plays} attacks each, on a simulated site fitted to {users:,} of the users and "
        f"{items:,} items. More --plays may find cheaper ones."
    )
    verdict = "It is {} accounts, against {} undefended and {} with EASE.".format(*prices.values())
    return Figures("The price of a slot", caption, rows, verdict)
