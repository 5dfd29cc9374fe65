"""Exploration, the regret estimate and explanations."""

import numpy as np
import pytest

from tests.learner.worlds import TASTE, USER, VECTORS, blank_model, learnt, scores
from truetaste.feedback import RATING, make_feedback
from truetaste.model.ranking.explanation import explain
from truetaste.model.ranking.ranker import Query, rank
from truetaste.model.ranking.regret import ServedList, judge

EVERYTHING = np.ones(len(VECTORS), bool)
ONE_OF_TEN = Query(1, "rating", candidates=np.arange(10, dtype=np.int32))


def test_exploration_takes_only_the_last_slots_of_a_page():
    learner = learnt(scores(3))
    query = Query(16, "rating", candidates=np.arange(40, dtype=np.int32))
    queries = [query, query._replace(explore=False)]
    curious, greedy = rank(learner.model, learner.profiles([USER] * 2), queries, EVERYTHING)
    assert curious.items[:14] == greedy.items[:14]
    assert curious.greedy == greedy.items
    assert curious.explored == [item not in greedy.items for item in curious.items]
    assert any(curious.explored)


def test_a_list_is_judged_by_the_rating_it_lost():
    truth = VECTORS[:10] @ TASTE
    best, worst = int(truth.argmax()), int(truth.argmin())
    lists = [ServedList(USER, 0, ONE_OF_TEN, [item], [best], None) for item in (best, worst)]
    good, bad = judge(blank_model(), scores(200), lists, EVERYTHING)
    assert 0 <= good.regret < 0.005
    assert bad.regret - good.regret == pytest.approx(bad.exploration_cost)
    assert bad.regret == pytest.approx(np.ptp(truth), abs=0.05)


def test_a_list_that_follows_an_unsure_taste_is_not_judged_blameless():
    def judged(ratings):
        rows = scores(ratings, first=10)
        (page,) = rank(blank_model(), learnt(rows).profiles([USER]), [ONE_OF_TEN], EVERYTHING)
        served = ServedList(USER, 0, ONE_OF_TEN, page.greedy, page.greedy, None)
        return judge(blank_model(), rows, [served], EVERYTHING)[0]

    unsure, sure = judged(2), judged(200)
    assert unsure.regret > 0.05 > 10 * sure.regret
    assert unsure.regret_deviation > 5 * sure.regret_deviation


def test_an_item_rated_since_was_still_a_choice_then():
    rows, query = scores(200), Query(1, "rating", allowed=np.arange(len(VECTORS)) < 201)
    lists = [ServedList(USER, revision, query, [200], [200], None) for revision in (0, 200)]
    before, after = judge(blank_model(), rows, lists, EVERYTHING)
    assert before.regret > 0.2
    assert after.regret == 0


def test_the_shadow_knows_only_the_rows_of_its_time_and_is_kept():
    rows = np.concatenate([scores(20, -TASTE), scores(200, first=20)])
    lists = [ServedList(USER, revision, ONE_OF_TEN, [0], [0], None) for revision in (220, 20)]
    late, early = judge(blank_model(), rows, lists, EVERYTHING)
    assert early.undefended_regret > 0.8 > 0.1 > late.undefended_regret
    assert judge(blank_model(), rows, [lists[0]._replace(shadow=early.shadow)], EVERYTHING) == [
        early
    ]


def test_a_user_without_rows_can_be_judged():
    served = ServedList(USER, 0, Query(2), [5, 6], [5, 6], None)
    assert judge(blank_model(), scores(0), [served], EVERYTHING)[0].regret == 0


def test_an_item_is_explained_by_trusted_ratings_of_its_like():
    rows, target = scores(80), int((VECTORS @ TASTE)[100:].argmax()) + 100
    fake = 40 + int((VECTORS[40:80] @ VECTORS[target]).argmax())
    rows["value"][fake] = 1.9
    reasons = explain(blank_model(), rows, [target], n=80)[0]
    assert fake not in dict(reasons)
    assert abs(VECTORS[reasons[0][0]] @ VECTORS[target]) > 0.5


def test_events_explain_too():
    clicks = make_feedback(USER, [0, 1, 2], 1.0, kind=RATING + 1)
    twin = int((VECTORS[3:] @ VECTORS[1]).argmax()) + 3
    assert explain(blank_model(), clicks, [twin])[0][0][0] == 1
