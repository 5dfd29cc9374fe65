"""The scan's own clocks and norms count accounts, and suit a shop where all is five stars."""

import numpy as np
import pytest

from benchmarks import datasets
from tests.data import public_data
from tests.fraud.sites import STARS, TODAY, attack, click_site, liking, rating_site
from truetaste.feedback import in_history_order, make_feedback
from truetaste.fraud import scan
from truetaste.model.scale import learn_scale
from truetaste.simulation.fake_accounts import Campaign

SITE = rating_site()
DAY, IN_1982 = 86_400, 3.9e8


def joined(*parts):
    return in_history_order(np.concatenate(parts))


def assert_changes_nothing(rows, added):
    before, after = scan(rows, STARS), scan(both := joined(rows, added), STARS)
    assert [each.users for each in after.incidents] == [each.users for each in before.incidents]
    others = ~np.isin(both["user"], added["user"])
    assert abs(after.influence[others] - before.influence).mean() < 0.002


@pytest.mark.parametrize("site", [SITE, click_site()], ids=["ratings", "clicks"])
def test_one_row_dated_1982_changes_nothing_on_a_young_site(site):
    site = site.copy()
    site["time"] = TODAY - (TODAY - site["time"]) / 6
    stolen = site["kind"][0] == 0
    rows, _, _ = attack(site, Campaign(40, filler="random", taken_over=stolen))
    assert scan(rows, STARS).incidents
    assert_changes_nothing(rows, make_feedback(10**6, 0, 3.0, IN_1982, kind=site["kind"][0]))


@pytest.mark.parametrize("days", [0.01, 365])
@pytest.mark.parametrize("site", [SITE, click_site()], ids=["ratings", "clicks"])
def test_one_loud_account_changes_nothing(site, days):
    rows, _, _ = attack(site, Campaign(30, filler="random"))
    items = np.random.default_rng(0).permutation(100_000)
    times = TODAY - days * DAY * np.linspace(1, 0, len(items))
    assert_changes_nothing(rows, make_feedback(10**6, items, 5.0, times, kind=site["kind"][0]))


def test_a_keen_person_among_a_few_is_not_loud():
    rows = joined(make_feedback(0, np.arange(200), 4.0), make_feedback([1, 2], 0, [2.5, 4.0]))
    influence, reputation, _ = scan(rows, STARS)
    assert influence.min() == 1 and reputation.passed_ratings(0) == {2.5: 1, 4.0: 2}


def busy_day(factor):
    """Every customer rates some more items, on a scale that ends at `factor` times 5."""
    rng = np.random.default_rng(3)
    fresh = rng.random(liking().shape) < 0.04
    fresh[SITE["user"], SITE["item"]] = False
    users, items = np.nonzero(fresh)
    stars = np.round(factor * rng.normal(liking()[users, items], 0.6)).clip(1, 5 * factor)
    return make_feedback(users, items, stars, TODAY + DAY * rng.random(len(users)))


@pytest.mark.parametrize(("old", "new"), [(1, 2), (2, 1), (1, 20)])
def test_a_change_of_scale_on_a_busy_day_raises_no_incident(old, new):
    past = SITE.copy()
    past["value"] = np.round(old * past["value"])
    rows = joined(past, busy_day(new))
    influence, _, incidents = scan(rows, learn_scale(rows)[:2])
    assert incidents == [] and influence.mean() > 0.99


def test_a_campaign_before_a_change_of_scale_is_still_found():
    rows, fake, _ = attack(SITE, Campaign(30, start=0.5))
    (incident,) = scan(joined(rows, busy_day(2)), (1, 10)).incidents
    assert set(rows["user"][fake]) <= set(incident.users)


def test_fans_who_answer_our_lists_are_no_drip_and_the_same_rows_unasked_are():
    for site in SITE, click_site():
        rows, fake, _ = attack(site, Campaign(80, start=0.5, length=0.5, taken_over=True), 3)
        assert scan(rows, STARS).incidents
        rows["served"] = fake
        assert scan(rows, STARS).incidents == []


@pytest.mark.parametrize("taken_over", [False, True])
def test_fetching_lists_first_does_not_hide_a_burst(taken_over):
    rows, fake, _ = attack(SITE, Campaign(40, taken_over=taken_over))
    rows["served"] = fake
    assert scan(rows, STARS).influence[fake].mean() < 0.1


@pytest.fixture(scope="module")
def five_star_shop():
    public_data("amazon")
    return datasets.all_beauty().feedback


def test_a_shop_of_five_stars_is_left_alone(five_star_shop):
    influence, _, incidents = scan(five_star_shop, STARS)
    assert incidents == [] and influence.mean() > 0.97


@pytest.mark.parametrize("direction", ["push", "bury"])
def test_a_campaign_is_found_in_a_shop_of_five_stars(five_star_shop, direction):
    rows, fake, targets = attack(five_star_shop, Campaign(70, direction))
    influence, _, (incident,) = scan(rows, STARS)
    assert (incident.items, incident.about) == (targets.tolist(), "ratings")
    assert influence[fake].mean() < 0.1
