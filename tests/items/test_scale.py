"""What ratings are taken to mean, and on what scale."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truetaste.feedback import RATING, ItemFacts, Reason, in_history_order, make_feedback
from truetaste.model.scale import learn_scale
from truetaste.model.taste.learner import Learner
from truetaste.model.taste.profile import read_profile
from truetaste.model.trainer import train
from truetaste.simulation.replay import Replay


def site(values, each=10):
    return make_feedback(np.arange(len(values)) // each, np.arange(len(values)) % each, values)


@pytest.mark.parametrize(
    ("ratings", "ends", "refused"),
    [
        ([5, 5, 4], (1, 5), []),
        ([1, 1, 1], (1, 5), []),
        ([4, 1e6], (1, 5), [1e6]),
        ([1, 2, 3, 4, 5] * 30 + [50], (1, 5), [50]),
        ([7] * 100, (0, 7), []),
        ([0] * 97 + [1] * 3, (0, 1), []),
        (list(range(101)) * 2, (0, 100), []),
        ([-9.5, 0.2, 8.8, -1e12], (-9.5, 8.8), [-1e12]),
    ],
)
def test_the_scale_is_read_from_the_bulk(ratings, ends, refused):
    ratings = np.array(ratings, float)
    scale = learn_scale(site(ratings, each=2))
    assert (scale.low, scale.high) == ends
    assert ratings[~scale.admits(ratings)].tolist() == refused


def levels(*shares, first=1):
    chances = np.divide(shares, sum(shares))
    return lambda rng, size: first + rng.choice(len(shares), size, p=chances)


KINDS = {
    "nine in ten are five stars": (levels(2, 1, 2, 5, 90), "scores"),
    "all are five stars": (levels(1, first=5), "scores"),
    "even stars": (levels(1, 1, 1, 1, 1), "scores"),
    "stars on a site for complaints": (levels(65, 6, 4, 5, 20), "scores"),
    "stars, and a few out of ten": (levels(*[50] * 5, *[1] * 5), "scores"),
    "out of ten, mostly zeros": (levels(58, 0, 0, 1, 1, 5, 4, 7, 10, 7, 7, first=0), "scores"),
    "out of ten, bombed": (levels(45, 3, 2, 2, 3, 4, 6, 10, 10, 15), "scores"),
    "thumbs": (levels(80, 20, first=0), "scores"),
    "signed thumbs": (levels(5, 0, 95, first=-1), "scores"),
    "per cent": (lambda rng, size: rng.integers(101, size=size), "scores"),
    "small rewards": (lambda rng, size: rng.beta(0.5, 5, size), "scores"),
    "signed rewards": (lambda rng, size: rng.normal(0, 10, size), "scores"),
    "ones": (levels(1), "presence"),
    "purchases": (levels(80, 12, 4, 2, 1, 1), "counts"),
    "seldom bought twice": (levels(95, 5), "counts"),
    "visits": (lambda rng, size: rng.geometric(0.3, size), "counts"),
    "plays": (lambda rng, size: np.ceil(rng.lognormal(5, 1.5, size)), "counts"),
    "hours": (lambda rng, size: rng.lognormal(1, 2, size), "counts"),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [1_000, 20_000])
def test_what_a_value_means_is_learnt_from_the_data(kind, size):
    draw, meaning = KINDS[kind]
    for seed in range(5):
        assert learn_scale(site(draw(np.random.default_rng(seed), size))).meaning == meaning


def test_a_scale_that_is_given_makes_ratings_scores():
    assert learn_scale(site(np.ones(500)), (1, 5)).meaning == "scores"


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.sampled_from([10, 50, 1_500]),
    st.sampled_from([1, 900, 100_000]),
    st.sampled_from([500, 9, 1, 0, -3, 3.37]) | st.floats(-1e300, 1e300),
    st.sampled_from([0, 1]),
)
def test_one_account_changes_nothing_however_many_rows_it_has(each, count, value, spread):
    rng = np.random.default_rng(0)
    honest = site(levels(1, 2, 5, 7, 5)(rng, 15_000), each)
    loud = make_feedback(10**6, np.arange(count), value + spread * rng.normal(size=count))
    assert learn_scale(np.concatenate([honest, loud])) == learn_scale(honest)


def listeners(values):
    """Even users play the first 20 items, and odd ones the next 20."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(120), 8)
    items = np.concatenate([rng.permutation(20)[:8] for _ in range(120)]) + 20 * (users % 2)
    return in_history_order(make_feedback(users, items, values(rng, len(users))))


@pytest.mark.parametrize("kind", ["ones", "purchases", "plays"])
def test_counts_and_ones_are_interest_and_none_is_distrusted(kind):
    rows = listeners(KINDS[kind][0])
    model, _ = train(rows, [ItemFacts()] * 40)
    users = np.arange(120)
    assert np.mean(Replay(model, rows).lists(users, 5) // 20 == users[:, None] % 2) > 0.95

    learner = Learner(model)
    learner.load(rows)
    learner.learn(make_feedback(500, [20, 21, 22], [1e9, 1, 1]))
    learner.learn(make_feedback(500, 22, np.nan))
    profile = read_profile(model, learner.profiles([500])[0])
    assert (profile.ratings, profile.distrusted, profile.seen.tolist()) == (2, 0, [20, 21])
    assert not len(learner.relabelled())


@pytest.mark.parametrize(
    ("shares", "unrated"),
    [
        ((58, 0.2, 0.3, 1, 1, 5, 4, 7, 10, 7, 7), True),
        ((54, 1, 3, 10, 16, 15), True),
        ((45, 12, 5, 3, 2, 2, 2, 3, 5, 6, 15), False),
        ((3, 1, 1, 2, 3, 8, 12, 22, 25, 13, 10), False),
        ((80, 20), False),
    ],
)
def test_a_pile_of_zeros_under_good_scores_means_not_rated(shares, unrated):
    scale = learn_scale(site(levels(*shares, first=0)(np.random.default_rng(0), 5_000)))
    assert (scale.meaning, scale.zero_is_unrated, scale.low > 0) == ("scores", unrated, unrated)


def test_an_unrated_item_is_interest_and_its_later_rating_replaces_it():
    rows = listeners(levels(60, 0, 2, 8, 15, 15, first=0))
    model, _ = train(rows, [ItemFacts()] * 40)
    users = np.arange(120)
    assert np.mean(Replay(model, rows).lists(users, 5) // 20 == users[:, None] % 2) > 0.95

    learner = Learner(model)
    for value, ratings, in_taste in (0, 1, 0), (5, 1, 1), (0, 1, 0), (np.nan, 0, 0):
        learner.learn(make_feedback(500, 3, value))
        assert read_profile(model, learner.profiles([500])[0]).ratings == ratings
        assert len(learner.fit(500)[2]) == in_taste


def test_counts_that_an_earlier_model_distrusted_are_cleared_as_ratings():
    rows = listeners(KINDS["plays"][0])
    rows["reason"][:3] = Reason.OFF_SCALE
    learner = Learner(train(rows, [ItemFacts()] * 40)[0])
    learner.load(rows)
    assert learner.relabelled()[["kind", "reason"]].tolist() == [(RATING, Reason.TRUSTED)] * 3
