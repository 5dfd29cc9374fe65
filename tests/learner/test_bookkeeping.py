"""Rows come, change and go; profiles and labels keep up."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.learner.worlds import TASTE, USER, blank_model, error, learnt, profile_of, scores, stars
from truetaste.feedback import RATING, Reason, in_history_order, make_feedback
from truetaste.model.ranking.ranker import Query, rank
from truetaste.model.taste.learner import Learner
from truetaste.model.taste.profile import read_profile, unpack
from truetaste.model.taste.state import WINDOW
from truetaste.model.trainer import train

VIEW, CLICK = RATING + 1, RATING + 2


def test_loading_learning_in_a_batch_and_one_by_one_agree():
    rows = scores(300)
    rows["user"] = np.arange(300) % 3
    rows["value"][::7] = 1
    loaded, singly = Learner(blank_model()), Learner(blank_model())
    loaded.learn(stars(20))
    loaded.load(in_history_order(rows))
    for row in range(len(rows)):
        singly.learn(rows[row : row + 1])
    assert loaded.profiles([0, 1, 2]) == singly.profiles([0, 1, 2])
    assert loaded.profiles([0, 1, 2]) == learnt(rows).profiles([0, 1, 2])


def test_a_deleted_rating_is_unlearnt_exactly():
    rows = scores(50)
    learner = learnt(rows)
    learner.learn(make_feedback(USER, 3, np.nan))
    assert learner.profiles([USER]) == learnt(np.delete(rows, 3)).profiles([USER])


def test_changed_ratings_replace_the_old_ones():
    learner = learnt(scores(40, -TASTE))
    changed = scores(40)
    changed["time"] += 100
    learner.learn(changed)
    assert profile_of(learner).ratings == 40
    assert error(learner) < 0.15


def test_ratings_past_the_window_still_count_and_stay_seen():
    learner = learnt(scores(WINDOW + 200))
    assert profile_of(learner).ratings == len(profile_of(learner).seen) == WINDOW + 200
    assert learner.fit(USER)[2].tolist() == list(range(200, WINDOW + 200))


def test_a_user_with_only_events_is_personal_and_a_view_excludes_nothing():
    learner = learnt(make_feedback(USER, [1, 2], [0.25, 1.0], kind=[VIEW, CLICK]))
    profile = profile_of(learner)
    assert (profile.ratings, profile.events, profile.seen.tolist()) == (0, 2, [2])
    available = np.ones(learner.model.n_items, bool)
    assert rank(learner.model, learner.profiles([USER]), [Query()], available)[0].personal


def test_unknown_and_emptied_users_have_the_empty_profile():
    learner = learnt(make_feedback(USER, [1, 1], [4, np.nan]))
    assert not unpack(learner.model, learner.profiles([USER, 8])).known.any()
    assert profile_of(learner, 8).ratings == 0
    assert 8 not in learner


def test_a_label_is_reported_once_and_only_if_the_store_lacks_it():
    rows = scores(60)
    rows["value"][[40, 50]] += 1.0
    rows["reason"][[10, 40]] = Reason.OUTLIER
    learner = learnt(rows)
    assert learner.relabelled()[["item", "reason"]].tolist() == [(10, 0), (50, Reason.OUTLIER)]
    assert not learner.relabelled().size


def test_forgetting_users_frees_their_memory():
    learner = learnt(scores(50))
    size = learner.nbytes
    for user in range(100, 300):
        learner.learn(make_feedback(user, np.arange(50), 3.0))
        learner.forget([user])
    assert learner.nbytes == size
    assert learner.profiles([USER]) == learnt(scores(50)).profiles([USER])


def test_a_profile_is_small_and_holds_any_item_key():
    assert len(learnt(stars(50)).profiles([USER])[0]) < 330
    items = [0, 2**15, 2**23, 2**31 - 1]
    for count in range(1, 5):
        assert (
            profile_of(learnt(make_feedback(USER, items[:count], 4))).seen.tolist() == items[:count]
        )


def test_a_profile_of_another_model_is_refused():
    other, _ = train(make_feedback([], [], []), [])
    with pytest.raises(ValueError, match="another model version"):
        read_profile(other, learnt(stars(5)).profiles([USER])[0])


VALUES = st.sampled_from([np.nan, 0, 1, 3, 5, -1, 0.3, 1e-300, 900, -1e12]) | st.floats(-10, 10)
WRITES = st.tuples(
    st.integers(0, 2),
    st.integers(0, 40),
    st.sampled_from([RATING, RATING, CLICK]),
    VALUES,
    st.integers(-1, 5),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.lists(WRITES, min_size=1, max_size=40), max_size=5),
    st.sampled_from(["amrr", "irls", "minimax"]),
)
def test_any_writes_leave_finite_tastes_and_exact_counts(batches, method):
    learner, current = Learner(blank_model(method)), {}
    for batch in batches:
        user, item, kind, value, time = np.array(batch).T
        learner.learn(make_feedback(user, item, value, time, kind=kind))
        current |= {write[:3]: write[3] for write in batch}
    for user in range(3):
        kinds = [key[2] for key, value in current.items() if key[0] == user and not np.isnan(value)]
        profile = profile_of(learner, user)
        assert (profile.ratings, profile.events) == (kinds.count(RATING), kinds.count(CLICK))
        assert np.isfinite([*profile.preference_vector, profile.bias]).all()
        assert 0 <= profile.trust <= 1
