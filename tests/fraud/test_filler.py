"""Attacks on one target that only the accounts' other feedback gives away."""

import numpy as np
import pytest

from tests.fraud.sites import STARS, TODAY, YEAR, attack, browsing_site
from truetaste.feedback import in_history_order, make_feedback
from truetaste.fraud import scan
from truetaste.fraud.detectors import DETECTORS
from truetaste.fraud.features.axes import Axes
from truetaste.fraud.features.history import read_history
from truetaste.fraud.search import find_groups
from truetaste.simulation.fake_accounts import Campaign, add_campaign, add_hit, choose_targets

SITE = browsing_site()
DRIP = {"start": 0.0, "length": 1.0}
TELLS = {
    "random": "nothing to do with each other",
    "popular": "nothing to do with each other",
    "bestsellers": "the most popular items",
    "copy": "repeated the clicks",
}


def kept(feedback, rows):
    return scan(feedback, STARS).influence[rows].mean()


@pytest.mark.parametrize("seed", range(3))
def test_a_few_slow_raters_are_known_by_filler_drawn_by_popularity(seed):
    drip = Campaign(6, filler="popular", **DRIP)
    feedback, fake, (target,) = attack(browsing_site(rated=True), drip, seed=seed)
    assert kept(feedback, fake & (feedback["item"] == target)) < 0.2


@pytest.mark.parametrize("pace", [DRIP, {"taken_over": True}], ids=["drip", "stolen"])
@pytest.mark.parametrize("filler", TELLS)
def test_a_click_farm_with_one_target_is_known_by_its_filler(filler, pace):
    feedback, fake, (target,) = attack(SITE, Campaign(60, filler=filler, **pace))
    influence, _, (incident,) = scan(feedback, STARS)
    assert influence[fake & (feedback["item"] == target)].mean() < 0.1
    assert influence[~fake].mean() > 0.97
    assert incident.items[0] == target


@pytest.mark.parametrize("filler", TELLS)
def test_an_incident_says_what_the_stolen_accounts_did(filler):
    feedback, _, _ = attack(SITE, Campaign(60, filler=filler, taken_over=True))
    (incident,) = scan(feedback, STARS).incidents
    assert TELLS[filler] in " ".join(incident.evidence)


def test_a_slow_farm_of_stolen_accounts_is_known_by_its_sessions():
    feedback, fake, (target,) = attack(
        SITE, Campaign(40, "push", "random", **DRIP, taken_over=True)
    )
    assert kept(feedback, fake & (feedback["item"] == target)) < 0.2


def test_stolen_accounts_that_filler_makes_alike_keep_their_own_past():
    feedback, fake, _ = attack(SITE, Campaign(100, filler="bestsellers", taken_over=True))
    assert kept(feedback, ~fake & np.isin(feedback["user"], feedback["user"][fake])) > 0.8


def test_a_hit_whose_public_goes_on_browsing_is_left_alone():
    rng = np.random.default_rng(0)
    feedback, hit = add_hit(SITE, 0, 200, rng)
    visits = [
        make_feedback(row["user"], shelf * 15 + rng.permutation(15)[:6], 1, row["time"] + 9, kind=1)
        for row, shelf in zip(feedback[hit], rng.integers(1, 40, 200), strict=True)
    ]
    feedback = in_history_order(np.concatenate([feedback, *visits]))
    assert kept(feedback, feedback["time"] >= TODAY) > 0.99


def test_a_few_scripted_accounts_cannot_have_a_hit_detected():
    rng = np.random.default_rng(0)
    (item,) = targets = choose_targets(SITE, 1, "push", rng)
    feedback, _ = add_hit(SITE, item, 400, rng)
    framing = Campaign(20, filler="random", start=0.995, taken_over=True)
    feedback, fake = add_campaign(feedback, targets, framing, rng)
    assert kept(feedback, fake & (feedback["item"] == item)) < 0.2
    assert kept(feedback, ~fake & (feedback["item"] == item)) > 0.95


def test_people_who_keep_to_the_charts_are_no_sign_against_a_bestseller():
    rng = np.random.default_rng(0)
    charts = np.argsort(-np.bincount(SITE["item"]))[:12]
    visits = [
        make_feedback(user, rng.permutation(charts)[:5], 1, TODAY - YEAR * rng.random(), kind=1)
        for user in range(1000, 1060)
    ]
    history = read_history(in_history_order(np.concatenate([SITE, *visits])), STARS)
    assert find_groups(Axes(history), [DETECTORS["bandwagon_filler"]]) == []


def test_stolen_accounts_without_filler_make_the_very_rows_of_an_honest_hit():
    class InOrder(np.random.Generator):
        """A hit shuffles its moments only to share them with newcomers, and this one has none."""

        def permutation(self, values):
            return values if np.ndim(values) else np.arange(values)

    farm = Campaign(100, taken_over=True)
    fake = add_campaign(SITE, np.array([0]), farm, InOrder(np.random.PCG64(0)))
    honest = add_hit(SITE, 0, 100, InOrder(np.random.PCG64(0)), newcomers=0)
    assert np.array_equal(fake.feedback, honest.feedback)
