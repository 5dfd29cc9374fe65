import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.items.worlds import (
    FACTS,
    GENRE,
    ITEMS,
    NEWCOMER,
    NO_ROWS,
    anonymous_page,
    everything,
    history,
    page_after,
    profiles,
    share_of,
    shop,
)
from truetaste.feedback import ItemFacts, make_feedback
from truetaste.model.interest import parameters as interest
from truetaste.model.ranking.explanation import explain
from truetaste.model.ranking.ranker import Query, rank, similar
from truetaste.model.ranking.top_k import take_best
from truetaste.model.taste.profile import unpack
from truetaste.model.trainer import train

keys = st.lists(st.integers(0, ITEMS - 1), max_size=ITEMS).map(lambda k: np.array(k, np.int32))


@pytest.mark.parametrize("tagged", [True, False])
def test_a_newcomers_ratings_pull_toward_the_high_and_away_from_the_low(tagged):
    model = shop(tagged)
    assert 0 < share_of(1, anonymous_page(model, n=20)) < 0.5
    assert share_of(1, page_after(model, [1, 5], [5, 5], n=20)) > 0.8
    assert share_of(1, page_after(model, [1, 5], [2, 2], n=20)) == 0


def test_the_first_user_of_a_blank_model_gets_a_personal_list():
    model = train(NO_ROWS, [])[0].with_items(dict(enumerate(FACTS)))
    page = page_after(model, [2, 6, 3], [5, 5, 1])
    assert page.personal
    assert share_of(2, page) > 0.8


def test_facts_outweigh_what_a_handful_of_strangers_did():
    model, _ = train(history()[history()["user"] < 2], FACTS)
    assert share_of(3, page_after(model, [3, 7], [5, 5])) > 0.8


def test_a_site_with_only_events_gets_personal_lists():
    clicks = history().copy()
    clicks["kind"], clicks["value"] = 1, 1.0
    model, _ = train(clicks, [])
    assert share_of(2, page_after(model, [2, 6], 1.0, kind=1)) > 0.8
    assert share_of(2, page_after(model, [2, 6], -1.0, kind=2, n=20)) == 0


def test_an_unknown_user_gets_popular_items():
    page = anonymous_page(shop())
    assert not page.personal
    counts = np.bincount(history()["item"])
    assert counts[page.items].min() > np.quantile(counts, 0.75)


def test_a_new_item_is_served_at_once_to_those_who_like_its_kind():
    model = shop().with_items({ITEMS + 2: ItemFacts("Unheard of", ("genre1",))})
    assert model.n_items == ITEMS + 3
    assert ITEMS + 2 in page_after(model, [1, 5], [5, 5], n=50).items
    assert ITEMS + 2 not in page_after(model, [2, 6], [5, 5], n=50).items
    assert share_of(1, page_after(model, [ITEMS + 2], [5])) > 0.8
    assert share_of(1, similar(model, ITEMS + 2, 10, everything(model))) == 1


@pytest.mark.parametrize("tagged", [True, False])
def test_similar_items_share_a_genre_and_pass_the_filter(tagged):
    model, available = shop(tagged), everything(shop())
    page = similar(model, 2, 5, available)
    assert share_of(2, page) == 1
    assert 2 not in page.items
    available[page.items[0]] = False
    refilled = similar(model, 2, 5, available).items
    assert refilled[:4] == page.items[1:]
    assert len(refilled) == 5


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(1, ITEMS + 20), st.sampled_from(["blend", "rating"]), keys, keys, st.none() | keys
)
def test_a_list_is_the_best_of_what_is_eligible(n, objective, hidden, exclude, candidates):
    model, rated, catalogue = shop(), [3, 8, 9], np.arange(ITEMS, dtype=np.int32)
    available, allowed = ~np.isin(catalogue, hidden), GENRE != 2
    ask = {"items": rated, "values": [5, 2, 4], "objective": objective}
    whole = page_after(model, **ask, n=ITEMS, candidates=catalogue)
    pool = set(catalogue) - set(rated) if candidates is None else set(candidates)
    eligible = pool - {*hidden, *exclude, *catalogue[~allowed]}
    page = page_after(
        model,
        **ask,
        available=available,
        n=n,
        candidates=candidates,
        allowed=allowed,
        exclude=exclude,
    )
    expected = [pair for pair in zip(*whole[:3], strict=True) if pair[0] in eligible][:n]
    assert list(zip(*page[:3], strict=True)) == expected


def test_a_list_does_not_depend_on_the_rest_of_its_batch():
    model = shop()
    users = [None, *profiles(model, history())[:99]]
    queries = [
        Query(3 + 11 * (row % 5), ("blend", "rating")[row % 2], row % 3 == 0) for row in range(100)
    ]
    queries[7] = Query(candidates=np.array([4, 4, 9, ITEMS + 5], np.int32))
    together = rank(model, users, queries, everything(model))
    alone = [
        rank(model, [u], [q], everything(model))[0] for u, q in zip(users, queries, strict=True)
    ]
    assert together == alone
    assert sorted(together[7].items) == [4, 9]
    assert any(any(page.explored) for page in together)


def test_scores_are_the_documented_sum():
    model, rated, stars = shop(), np.array([3, 8, 9]), np.array([5.0, 2.0, 4.0])
    page = page_after(model, rated, stars, n=ITEMS, candidates=np.arange(ITEMS, dtype=np.int32))
    liked = page_after(
        model,
        rated,
        stars,
        n=ITEMS,
        objective="rating",
        candidates=np.arange(ITEMS, dtype=np.int32),
    )
    half, mix = model.interest, model.interest.mix
    beliefs = unpack(model, profiles(model, make_feedback(NEWCOMER, rated, stars, 1.7e9))).beliefs
    ages = beliefs[::-1].cumsum()[::-1] - beliefs
    fresh = beliefs * np.interp(ages, np.arange(len(mix.recency)), mix.recency)
    pulls, prior = interest.PULLS[interest.encode(0, stars, 1, 5)], interest.PRIOR_WEIGHT
    lasting, visit = (each * pulls / (each.sum() + prior) for each in (beliefs, fresh))

    def tied(neighbours, weights):
        ties = weights[:, None] * neighbours.strengths[rated]
        return np.bincount(neighbours.items[rated].ravel(), ties.ravel(), ITEMS)

    follows = mix.follows * tied(half.followers, visit)
    wishes = np.outer(lasting, mix.lasting_audience) + np.outer(visit, mix.visit_audience)
    popularity = mix.lasting_popularity + prior / (fresh.sum() + prior)
    affinity = (
        half.targets[:, :-1] @ (wishes * half.sources[rated]).sum(axis=0)
        + mix.companions * tied(half.companions, lasting)
        + follows
        + mix.popularity * popularity * half.targets[:, -1]
    )
    facts = model.liking.vectors[:, 1 : 1 + len(mix.likeness)]
    likeness = facts @ (mix.likeness * (visit @ (facts[rated] - mix.usual_facts)))
    term = (
        np.array(page.scores)[np.argsort(page.items)]
        - np.array(liked.scores)[np.argsort(liked.items)]
    )
    terms, powers = np.array([affinity, follows]), np.array([mix.affinity_power, mix.follows_power])
    expected = powers @ (np.sign(terms) * np.log1p(np.abs(terms))) + likeness
    assert term / mix.unit == pytest.approx(expected, abs=0.061 * powers.sum())
    assert liked.predicted == pytest.approx(np.clip(liked.scores, 1, 5), abs=1e-5)


@pytest.mark.parametrize("objective", ["blend", "rating"])
def test_the_rating_of_its_own_genre_explains_an_item(objective):
    rows = make_feedback(NEWCOMER, [1, 2], 5.0, 1.7e9 + np.arange(2))
    reasons = explain(shop(), rows, [9, 10], n=1, objective=objective)
    assert [[place for place, _ in each] for each in reasons] == [[0], [1]]


@pytest.mark.parametrize("objective", ["blend", "rating"])
def test_only_other_items_that_the_user_liked_explain_an_item(objective):
    clicks = make_feedback(NEWCOMER, [1, 2, 3, 5], 1.0, 1.7e9, kind=1)
    ratings = make_feedback(NEWCOMER, [1, 2, 9], [5, 1, 4], 1.7e9 + 1)
    dislike = make_feedback(NEWCOMER, [3], -1.0, 1.7e9 + 2, kind=2)
    rows = np.concatenate([clicks, ratings, dislike])
    reasons = explain(shop(), rows, range(ITEMS), n=8, objective=objective)
    named = [[int(rows["item"][place]) for place, _ in each] for each in reasons]
    assert {1, 9} <= {item for each in named for item in each} <= {1, 5, 9}
    assert all(item not in each and len(set(each)) == len(each) for item, each in enumerate(named))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 3000), st.integers(1, 400), st.sampled_from([3, 10**6]), st.floats(0, 1))
def test_selection_agrees_with_a_stable_sort(size, k, levels, share):
    rng = np.random.default_rng(size)
    scores, mask = rng.integers(-levels, levels, size).astype(np.float32), rng.random(size) < share
    best, best_scores = np.empty(k, np.int32), np.empty(k, np.float32)
    take_best(scores, mask, best, best_scores)
    expected = [item for item in np.argsort(-scores, kind="stable") if mask[item]][:k]
    assert best.tolist() == expected + [-1] * (k - len(expected))
