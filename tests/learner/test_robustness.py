"""What the learner distrusts, what it does not, and when a new taste wins."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.datasets import movielens
from tests.data import public_data
from tests.learner.worlds import (
    OTHER_TASTE,
    TASTE,
    USER,
    VECTORS,
    blank_model,
    error,
    learnt,
    profile_of,
    scores,
    stars,
)
from truetaste.feedback import Reason, make_feedback
from truetaste.fraud import Incident, Reputation
from truetaste.model.taste.learner import Learner
from truetaste.model.taste.profile import unpack
from truetaste.model.trainer import train

CORRUPTIONS = {
    "flipped": lambda rows: -rows["value"],
    "promoting": lambda rows: np.sign(VECTORS[rows["item"]] @ OTHER_TASTE),
    "another taste": lambda rows: VECTORS[rows["item"]] @ OTHER_TASTE,
    "random": lambda rows: np.random.default_rng(3).uniform(-1, 1, len(rows)),
}


def corrupted(name, share=0.3):
    rows = scores(400)
    bad = np.random.default_rng(4).random(len(rows)) < share
    rows["value"][bad] = CORRUPTIONS[name](rows[bad])
    return rows


def one_after_another(*spells):
    """Ratings from (count, taste) spells."""
    firsts = np.cumsum([0] + [count for count, _ in spells])
    return np.concatenate(
        [scores(count, taste, first) for (count, taste), first in zip(spells, firsts, strict=False)]
    )


def with_incident(model, rows, verdict):
    members = np.column_stack([rows["user"], rows["item"]])
    incident = Incident(1, "push", verdict, [], [USER], members, None, None, [], {})
    return replace(model, reputation=Reputation.of(np.array([USER]), [0.5], [incident]))


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_it_recovers_a_taste_under_30_percent_corruption_where_ridge_does_not(corruption):
    rows = corrupted(corruption)
    assert error(learnt(rows)) < 0.06
    assert error(learnt(rows, blank_model().undefended)) > 0.25


@pytest.mark.parametrize("method", ["irls", "minimax"])
def test_the_other_methods_resist_corruption_too(method):
    assert error(learnt(corrupted("random"), blank_model(method))) < 0.1


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (10, 0), (0.02, 0), (0.5, 0.5), (40, 50)])
def test_it_needs_no_rating_scale(scale, shift):
    rows = corrupted("random", share=0.2)
    rows["value"] = shift + scale * rows["value"]
    assert error(learnt(rows), scale * TASTE) < 0.1 * scale


def test_flipped_stars_are_labelled_and_honest_ones_are_not():
    rows = stars(80)
    flipped = np.flatnonzero(abs(rows["value"] - 3) == 2)[::4]
    rows["value"][flipped] = 6 - rows["value"][flipped]
    labels = learnt(rows).relabelled()
    assert len(flipped) >= 4
    assert labels["item"].tolist() == flipped.tolist()
    assert set(labels["reason"]) == {Reason.OUTLIER}


def test_a_distrusted_rating_feeds_no_interest_but_stays_seen():
    rows = scores(60)
    rows["value"][50] += 1.0
    learner = learnt(rows)
    batch = unpack(learner.model, learner.profiles([USER]))
    assert batch.items[batch.codes == 0].tolist() == [50]
    assert batch.seen.all()


def test_an_off_scale_rating_is_distrusted_at_once_and_changes_nothing():
    rows, wild = stars(30), make_feedback(USER, 99, 1e6, time=0)
    learner = learnt(wild)
    assert learner.relabelled()["reason"].tolist() == [Reason.OFF_SCALE]
    learner.learn(rows)
    assert (
        profile_of(learner).preference_vector == profile_of(learnt(rows)).preference_vector
    ).all()


def test_a_hijack_is_labelled_as_a_run_and_leaves_the_taste_alone():
    learner = learnt(one_after_another((100, TASTE), (120, OTHER_TASTE)))
    assert error(learner) < 0.06
    labels = learner.labels(USER)
    assert (labels[105:] == Reason.HIJACK).all()
    assert (labels[:95] == Reason.TRUSTED).all()


@pytest.mark.parametrize(
    ("record", "new_taste", "too_few", "enough"),
    [(100, OTHER_TASTE, 140, 165), (100, -TASTE, 80, 100), (600, OTHER_TASTE, 380, 420)],
)
def test_a_real_change_of_taste_wins_by_the_stated_rule(record, new_taste, too_few, enough):
    assert error(learnt(one_after_another((record, TASTE), (too_few, new_taste)))) < 0.1
    learner = learnt(one_after_another((record, TASTE), (enough, new_taste)))
    assert error(learner, new_taste) < 0.1
    assert (learner.labels(USER)[: record - 5] == Reason.OUTGROWN).mean() > 0.95


def test_a_new_taste_that_lasts_a_month_wins_however_long_the_record():
    rows = one_after_another((300, TASTE), (40, OTHER_TASTE))
    rows["time"] *= 86400
    assert error(learnt(rows), OTHER_TASTE) < 0.15


def test_an_owner_who_comes_back_after_a_long_hijack_wins_at_once():
    learner = learnt(one_after_another((100, TASTE), (170, OTHER_TASTE), (20, TASTE)))
    assert error(learner) < 0.06
    assert (learner.labels(USER)[105:265] == Reason.HIJACK).all()


def test_an_honest_majority_overturns_flips_that_got_in_first():
    rows = scores(800)
    share = np.where(np.arange(len(rows)) < 40, 0.75, 0.35)
    rows["value"][np.random.default_rng(5).random(len(rows)) < share] *= -1
    assert error(learnt(rows[:100])) > 1
    assert error(learnt(rows)) < 0.06


def test_fake_first_ratings_are_outgrown():
    assert error(learnt(one_after_another((30, OTHER_TASTE), (60, TASTE)))) < 0.1


def test_a_campaigns_rows_are_shut_out_and_a_genuine_verdict_lets_an_outlier_in():
    rows = scores(60)
    rows["value"][50] += 1.0
    accused = learnt(rows, with_incident(blank_model(), rows[10:12], None))
    assert accused.labels(USER)[[10, 11, 50]].tolist() == [Reason.CAMPAIGN] * 2 + [Reason.OUTLIER]
    assert not learnt(rows, with_incident(blank_model(), rows[50:51], "genuine")).labels(USER).any()


@pytest.fixture(scope="module")
def site():
    public_data("movielens-small")
    data = movielens()
    return data.feedback, train(data.feedback, data.items)[0]


def test_honest_people_have_few_ratings_distrusted(site):
    history, model = site
    learner = Learner(model)
    learner.load(history)
    assert len(learner.relabelled()) < 0.005 * len(history)


def test_a_newcomers_first_ratings_are_believed_however_odd(site):
    _, model = site
    loved = model.liking.offsets.argsort()[-4:]
    assert not learnt(make_feedback(10**6, loved, [0.5, 0.5, 5, 0.5]), model).relabelled().size


def test_most_flips_of_strong_opinions_are_labelled(site):
    history, model = site
    history = history.copy()
    flipped = (history["value"] == 5) & (np.random.default_rng(0).random(len(history)) < 0.2)
    history["value"][flipped] = 0.5
    learner = Learner(model)
    learner.load(history)
    labels = np.concatenate([learner.labels(user) for user in np.unique(history["user"])])
    assert (labels[flipped] != Reason.TRUSTED).mean() > 0.6
