"""Quick, seeded versions of the rows in docs/regret.md."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.datasets import jester
from tests.data import public_data
from truetaste.simulation.regret.calibration import calibrate
from truetaste.simulation.regret.comparison import (
    ORACLE,
    RIDGE,
    compare_linear,
    compare_matrix,
    linear_grids,
    rounds_to_recover,
)
from truetaste.simulation.regret.game import play
from truetaste.simulation.regret.linear import ATTACKS, FlippedStartWorld, LinearWorld
from truetaste.simulation.regret.peers import LinUCB, Wolf
from truetaste.simulation.regret.product import TrueTaste

WORLD = LinearWorld(people=27, rounds=250, seed=5)
PEERS = {
    ORACLE: partial(LinUCB, ridge=0.1, optimism=0.1),
    "LinUCB": partial(LinUCB, ridge=1.0, optimism=0.1),
    "WoLF": partial(Wolf, ridge=0.1, optimism=0.1, knee=0.2),
}


def final(comparison, policy, *attacks):
    return sum(comparison.curves[attack][policy][:, -1].mean() for attack in attacks)


def test_without_an_attack_it_is_as_good_as_linucb():
    crowd = replace(WORLD, people=180, rounds=60)
    regret = partial(final, compare_linear(crowd, ["none"], PEERS, together=9))
    assert regret("TrueTaste", "none") < 1.1 * regret(ORACLE, "none")


def test_under_the_five_attacks_it_is_below_its_peers():
    regret = partial(final, compare_linear(WORLD, ATTACKS, PEERS, together=WORLD.people))
    assert regret("TrueTaste", *ATTACKS) < regret("WoLF", *ATTACKS)
    assert regret("TrueTaste", *ATTACKS) < regret("LinUCB", *ATTACKS) / 3


def test_a_whole_population_under_attack_does_no_worse_than_its_best_peer():
    longer = replace(WORLD, rounds=560)  # long enough for the item factors to overfit
    regret = partial(final, compare_linear(longer, ["flip"], PEERS, together=WORLD.people))
    assert regret("TrueTaste", "flip") < regret("WoLF", "flip")


def test_it_recovers_from_a_flipped_start_sooner_than_cw_oful_is_published_to():
    world = FlippedStartWorld(share=50 / 400, rounds=400, people=4)
    curves = play(world, TrueTaste(world))
    assert curves[:, -1].mean() < 100
    assert np.median(rounds_to_recover(curves, since=50)) < 55


@pytest.mark.parametrize("attack", ["none", "flip", "hijack"])
def test_the_estimate_of_regret_is_within_a_quarter_of_the_truth(attack):
    world = replace(WORLD, attack=attack, people=6, rounds=400)
    found = calibrate(world, TrueTaste(world))
    assert found.estimated == pytest.approx(found.true, rel=0.25)
    assert found.low <= found.true <= found.high <= found.low + found.true / 2
    assert found.estimated_undefended == pytest.approx(found.true_undefended, rel=0.25)


def test_on_jester_it_costs_honest_people_little_and_undoes_most_damage():
    public_data("jester")
    ratings = jester()
    people = ratings[:2000], ratings[2000:2200], ratings[2200:]
    comparison = compare_matrix(*people, (-10.0, 10.0), objective="rating")
    regret = partial(final, comparison)
    assert regret("TrueTaste", "none") < 1.03 * regret(RIDGE, "none")
    for attack, undone in ("flip", 0.5), ("click fraud", 0.85):
        damage = regret(RIDGE, attack) - regret(ORACLE, attack)
        assert regret(RIDGE, attack) - regret("TrueTaste", attack) > undone * damage


@pytest.mark.parametrize("peer", linear_grids(0.1, libraries=True))
def test_each_peer_learns_a_clean_taste(peer):
    world = LinearWorld(people=2, rounds=200, dimensions=3, candidates=10)
    best = min(play(world, each(world))[:, -1].mean() for each in linear_grids(0.1, True)[peer])
    assert best < 0.15 * world.rounds  # a blind choice loses about 0.8 a round
