import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks import datasets
from tests.data import public_data
from tests.fraud.sites import ITEMS, STARS, TODAY, YEAR, click_site, liking, rating_site
from truetaste.feedback import UNTIMED, in_history_order, make_feedback
from truetaste.fraud import scan
from truetaste.simulation.fake_accounts import add_hit, add_keen_newcomer, choose_targets
from truetaste.simulation.review_spam import review_site

SITE = rating_site()


def assert_left_alone(feedback, added):
    influence, _, incidents = scan(feedback, STARS)
    assert incidents == []
    assert influence[added].mean() > 0.97


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("site", "newcomers"), [(SITE, 0.0), (SITE, 1.0), (click_site(), 0.0), (click_site(), 0.5)]
)
def test_an_honest_hit_is_left_alone(site, newcomers, seed):
    rng = np.random.default_rng(seed)
    (item,) = choose_targets(site, 1, "bury", rng)
    assert_left_alone(*add_hit(site, item, 300, rng, newcomers=newcomers))


def test_a_new_release_rated_like_the_best_item_is_left_alone():
    best = liking().mean(axis=0).argmax()
    assert_left_alone(*add_hit(SITE, ITEMS, 200, np.random.default_rng(0), rated_like=best))


@pytest.mark.parametrize("earlier", [0, 12])
def test_a_burst_on_an_item_that_divides_people_is_left_alone(earlier):
    times = TODAY + np.r_[-YEAR * np.arange(earlier, 0, -1) / 13, np.arange(240)]
    stars = np.random.default_rng(0).permuted(np.tile([5, 5, 3, 2.5], (63, 1)), axis=1).ravel()
    rows = make_feedback(np.arange(len(times)), ITEMS, stars[: len(times)], times)
    feedback = in_history_order(np.concatenate([SITE, rows]))
    assert_left_alone(feedback, feedback["item"] == ITEMS)


@pytest.mark.parametrize("stars", [(1, 1.5, 2), (4, 4.5, 5)])
def test_a_plain_flop_or_gem_is_left_alone(stars):
    rows = make_feedback(np.arange(60), ITEMS, np.resize(stars, 60), TODAY + np.arange(60))
    feedback = in_history_order(np.concatenate([SITE, rows]))
    assert_left_alone(feedback, feedback["item"] == ITEMS)


@pytest.mark.parametrize("staying", [0.6, 0.9])
def test_people_who_click_through_a_series_are_left_alone(staying):
    rng = np.random.default_rng(0)
    watched = np.arange(5) < rng.geometric(1 - staying, 200)[:, None]
    users, episodes = np.nonzero(watched)
    times = TODAY - YEAR * rng.random(200)[users] + episodes
    rows = make_feedback(users, ITEMS + episodes, 1.0, times, kind=1)
    feedback = in_history_order(np.concatenate([click_site(), rows]))
    assert_left_alone(feedback, feedback["item"] >= ITEMS)


def test_items_that_every_account_buys_are_left_alone():
    site = click_site()
    users, first = np.unique(site["user"], return_index=True)
    staples = [
        make_feedback(users, ITEMS + n, 1.0, site["time"][first] + n, kind=1) for n in (0, 1)
    ]
    feedback = in_history_order(np.concatenate([site, *staples]))
    assert_left_alone(feedback, feedback["item"] >= ITEMS)


def test_a_newcomer_who_rates_a_hundred_items_in_one_session_is_left_alone():
    assert_left_alone(*add_keen_newcomer(SITE, 100, np.random.default_rng(0)))


def test_fans_that_a_recommender_sends_to_an_item_are_left_alone():
    site, truth = rating_site(taste=0.6, noise=0.2, each=70), liking(0.6).copy()
    truth[site["user"], site["item"]] = 0
    item = (liking(0.6).std(axis=0) * (liking(0.6).mean(axis=0) < 3.2)).argmax()
    fans = np.argsort(-truth[:, item])[:15]
    burst = make_feedback(fans, item, 5.0, TODAY + np.arange(15))
    feedback = in_history_order(np.concatenate([site, burst]))
    assert_left_alone(feedback, feedback["time"] >= TODAY)

    # The same burst by people who would dislike the item is a push.
    burst["user"] = np.argsort(np.where(truth[:, item] == 0, 9, truth[:, item]))[:15]
    (incident,) = scan(in_history_order(np.concatenate([site, burst])), STARS).incidents
    assert incident.items == [item]


@pytest.mark.parametrize("order", ["user", "item"])
def test_history_posted_in_batches_today_is_not_a_burst(order):
    rows = SITE[np.argsort(SITE[order], kind="stable")]
    rows["time"] = TODAY + np.arange(len(rows)) // 500
    assert_left_alone(in_history_order(rows), slice(None))


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(
    ("folder", "load", "scale", "most"),
    [
        ("movielens-small", datasets.movielens, (0.5, 5), 0.001),
        ("movietweetings", datasets.movietweetings, (1, 10), 0.003),
        ("ranklens", datasets.ranklens, STARS, 0.001),
    ],
)
def test_little_of_the_public_data_is_put_into_incidents(folder, load, scale, most, timed):
    public_data(folder)
    feedback = load().feedback
    if not timed:
        feedback["time"] = UNTIMED
    influence, reputation, _ = scan(feedback, scale)
    assert (reputation.rulings(feedback) < 0).mean() <= most
    assert influence.mean() > 0.99


def test_trust_tells_paid_reviewers_from_kind_ones():
    feedback, spammer = review_site(np.random.default_rng(5), users=2500, items=3000)
    influence, reputation, _ = scan(feedback, STARS)
    assert roc_auc_score(spammer, -reputation.trust(np.arange(len(spammer)))) > 0.9
    assert influence[~spammer[feedback["user"]]].mean() > 0.99
