"""Quick, seeded versions of the closed-loop benchmark's main rows."""

from functools import cache

import numpy as np

from truetaste.simulation.closed_loop.gang import Gang, Tactic
from truetaste.simulation.closed_loop.market import generated_market
from truetaste.simulation.closed_loop.price import price_of_a_slot
from truetaste.simulation.closed_loop.recommenders import Product
from truetaste.simulation.closed_loop.site import Site

MARKET = generated_market(seed=1, users=700, items=200, each=10)
TARGET = MARKET.poor_item(np.random.default_rng(0))
STOLEN = Tactic("stolen", anchors=2)


@cache
def site(defended):
    return Site(MARKET, Product(defended))


@cache
def played(defended, is_hit=False):
    """A row a round: the target's share of lists, clicks a list, and the target's clicks."""
    branch = site(defended).branch(MARKET.with_hit(TARGET) if is_hit else MARKET)
    return np.array(list(branch.rounds(Gang(MARKET, STOLEN, 70, TARGET, seed=0))))


def test_a_tenth_of_all_accounts_cannot_keep_a_poor_item_in_lists():
    ours, undefended = played(True)[:, 0], played(False)[:, 0]
    assert ours.mean() < undefended.mean() / 5
    assert ours[-4:].mean() < 0.02


def test_an_honest_hit_with_the_same_rows_comes_through_its_trial():
    ours, undefended = (played(defended, is_hit=True)[-4:, 2] for defended in (True, False))
    assert ours.sum() > 0.7 * undefended.sum()


def test_learning_from_what_was_ignored_earns_more_clicks():
    assert played(True)[:, 1].mean() > played(False)[:, 1].mean()


def test_the_search_finds_a_cheaper_way_than_it_starts_with():
    price = price_of_a_slot(site(False), TARGET, plays=4)
    assert price.tactic and price.accounts < 175


def test_on_a_site_of_a_few_busy_people_nothing_is_withheld_from_them():
    busy = Site(generated_market(seed=2, users=10, items=400), Product()).branch()
    for _ in busy.rounds(count=15):
        pass
    model = busy.recommender.replay.model
    assert len(model.placement.lifts) and not len(model.placement.trial_items)
