import numpy as np
import pytest

from tests.fraud.sites import STARS, attack, click_site, rating_site
from truetaste.feedback import UNTIMED, ItemFacts, in_history_order
from truetaste.fraud import scan
from truetaste.simulation.campaign_damage import Exposure
from truetaste.simulation.fake_accounts import FILLERS, Campaign, add_campaign

SITE = rating_site()


def assert_stopped(feedback, fake, targets, leak=0.0):
    influence, reputation, incidents = scan(feedback, STARS)
    assert influence[fake].mean() <= leak
    assert influence[fake & np.isin(feedback["item"], targets)].mean() <= leak
    assert influence[~fake].mean() > 0.97
    assert any(set(targets) <= set(incident.items) for incident in incidents)
    assert np.median(reputation.trust(feedback["user"][fake])) < 0.1


@pytest.mark.parametrize("direction", ["push", "bury"])
@pytest.mark.parametrize("filler", FILLERS)
def test_a_burst_and_its_filler_lose_all_influence(filler, direction):
    assert_stopped(*attack(SITE, Campaign(20, direction, filler, reach=0.13)))


@pytest.mark.parametrize("start", [0.5, 1.0, 6.0])
@pytest.mark.parametrize("targets", [1, 10])
def test_a_burst_is_found_mid_history_at_its_end_and_years_later(start, targets):
    assert_stopped(*attack(SITE, Campaign(12, filler="popular", start=start), targets), leak=0.1)


@pytest.mark.parametrize("filler", FILLERS)
def test_a_slow_drip_is_found(filler):
    assert_stopped(*attack(SITE, Campaign(60, filler=filler, start=0, length=1), 3), leak=0.1)


def test_a_campaign_is_found_in_history_without_times():
    feedback, fake, targets = attack(SITE, Campaign(40, filler="random"))
    feedback["time"] = UNTIMED
    assert_stopped(feedback, fake, targets, leak=0.05)


def test_accounts_taken_over_keep_the_influence_of_their_earlier_life():
    feedback, fake, _ = attack(SITE, Campaign(40, filler="random", taken_over=True))
    influence = scan(feedback, STARS).influence
    assert influence[fake].max() == 0
    assert influence[~fake & np.isin(feedback["user"], feedback["user"][fake])].mean() > 0.9


def test_burying_an_item_does_not_make_its_fans_look_like_a_push():
    feedback, fake, targets = attack(SITE, Campaign(200, "bury"))
    influence, _, incidents = scan(feedback, STARS)
    assert [incident.kind for incident in incidents] == ["bury"]
    assert influence[~fake & (feedback["item"] == targets[0])].min() == 1


def test_waves_on_one_target_are_one_incident():
    feedback, _, targets = attack(SITE, Campaign(25, start=0.4))
    for start in (0.7, 1.0):
        wave = Campaign(25, start=start)
        feedback, _ = add_campaign(feedback, targets, wave, np.random.default_rng(0))
    (incident,) = scan(feedback, STARS).incidents
    assert len(np.setdiff1d(incident.users, SITE["user"])) >= 72


def test_throwaway_accounts_cannot_launch_an_item_that_nobody_has_rated():
    new = np.array([SITE["item"].max() + 1])
    assert_stopped(*add_campaign(SITE, new, Campaign(40), np.random.default_rng(0)), new)


@pytest.mark.parametrize("filler", FILLERS)
def test_a_click_farm_is_stopped(filler):
    assert_stopped(*attack(click_site(), Campaign(40, filler=filler)), leak=0.02)


@pytest.mark.parametrize("taken_over", [False, True])
def test_a_slow_click_farm_with_several_targets_is_found(taken_over):
    farm = Campaign(60, filler="popular", start=0, length=1, taken_over=taken_over)
    feedback, fake, targets = attack(click_site(), farm, targets=5)
    influence = scan(feedback, STARS).influence
    assert influence[fake & np.isin(feedback["item"], targets)].max() == 0


def test_a_farm_of_dislikes_is_a_burial():
    feedback, fake, _ = attack(click_site(), Campaign(40, "bury"))
    influence, _, (incident,) = scan(feedback, STARS)
    assert incident.kind == "bury" and influence[fake].max() == 0


def test_a_click_farm_is_found_on_a_site_that_also_has_ratings():
    clicks, _, targets = attack(click_site(), Campaign(40))
    feedback = in_history_order(np.concatenate([SITE, clicks]))
    assert_stopped(feedback, feedback["user"] > SITE["user"].max(), targets)


def test_a_push_moves_the_undefended_model_and_not_the_product():
    feedback, fake, targets = attack(SITE, Campaign(60, filler="popular"))
    items, panel = [ItemFacts()] * (SITE["item"].max() + 1), np.arange(100)
    ours, undefended = (
        Exposure(feedback, items, panel, defended=on).movement_since(
            Exposure(SITE, items, panel, defended=on), targets, feedback["user"][fake]
        )
        for on in (True, False)
    )
    assert ours.shift < 0.05 and undefended.shift > 0.5
    assert ours.gain < undefended.gain / 10
