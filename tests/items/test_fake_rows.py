"""The default list with fake rows in an account, with an honest turn, and with a loud account."""

import numpy as np
import pytest

from benchmarks import datasets
from tests.data import public_data
from tests.items.worlds import FACTS, GENRE, ITEMS, NEWCOMER, everything, history, profiles, shop
from truetaste.feedback import in_history_order, make_feedback
from truetaste.model.ranking.ranker import Query, rank, similar
from truetaste.model.taste.profile import unpack
from truetaste.model.trainer import train
from truetaste.simulation.fake_rows import ATTACKS, CLEAN, attacked, lists_under_attack
from truetaste.simulation.ranking import PRODUCT, Holdout, best_settings
from truetaste.simulation.ranking_peers import ease

OWN = np.flatnonzero(GENRE == 1)[:30]
FOREIGN = np.flatnonzero(GENRE == 2)[:6]


def clicks(*stretches, **options):
    items = np.concatenate(stretches)
    return make_feedback(NEWCOMER, items, 1.0, 1.7e9 + np.arange(len(items)), kind=1, **options)


def page(model, rows, **query):
    queries = [Query(explore=False, **query)]
    return rank(model, profiles(model, rows), queries, everything(model))[0]


def test_an_attack_adds_rows_to_its_victims_alone_and_spares_the_hidden_items():
    holdout = Holdout.of(history(), FACTS)
    victims = np.arange(len(holdout.keys)) % 3 == 0
    for attack in ATTACKS.values():
        past = attacked(holdout, attack, victims, 0).past
        added = np.bincount(past["user"]) - np.bincount(holdout.past["user"])
        assert ((added > 0) == victims).all()
        everything = np.concatenate([past, holdout.future])
        assert len(np.unique(everything[["user", "item"]])) == len(everything)


def test_a_turn_shares_the_page_with_the_lasting_taste():
    turned = page(shop(), clicks(OWN, FOREIGN))
    kinds = np.bincount(GENRE[turned.items], minlength=3)
    assert kinds[1] >= 3
    assert kinds[2] >= 2
    assert turned.scores == sorted(turned.scores, reverse=True)
    assert len(set(turned.items)) == 10
    assert 2 not in GENRE[page(shop(), clicks(OWN, FOREIGN), allowed=GENRE != 2).items]


def test_someone_elses_run_is_doubted_and_the_owner_is_believed_on_returning():
    rows = clicks(OWN[3:], FOREIGN, OWN[:3])
    beliefs = unpack(shop(), profiles(shop(), rows)).beliefs
    assert beliefs[-9:-3].max() < 0.5 < beliefs[-3:].min()
    assert (GENRE[page(shop(), rows).items] == 1).mean() >= 0.8
    undefended = shop().undefended
    assert (unpack(undefended, profiles(undefended, rows)).beliefs == 1).all()


def test_repeats_pull_harder_but_ever_less_so():
    def lean(count):
        rows = clicks([1, 2], count=[count, 1])
        scores = page(shop(), rows, candidates=np.array([5, 6], np.int32))
        return np.subtract(*np.array(scores.scores)[np.argsort(scores.items)])

    once, thirty, a_thousand = map(lean, (1, 30, 1000))
    assert 0 < a_thousand - thirty < thirty - once


def test_ratings_that_only_answer_our_lists_leave_the_list_to_liking():
    answers = history().copy()
    answers["served"] = True
    model, _ = train(answers, FACTS)
    rows = answers[answers["user"] == 0]
    assert page(model, rows).scores == page(model, rows, objective="rating").scores


def test_items_that_one_account_invents_reach_nobody():
    invented = np.arange(ITEMS, ITEMS + 300)
    rows = make_feedback(0, [ITEMS - 1, *invented], 5.0, 1.64e9 + np.arange(301))
    others = history()[(history()["user"] > 0) | (history()["item"] < ITEMS - 1)]
    model, _ = train(in_history_order(np.concatenate([others, rows])), FACTS)
    assert max(page(model, clicks([ITEMS - 1]), n=20).items) < ITEMS
    assert max(similar(model, ITEMS - 1, 10, everything(model)).items) < ITEMS


@pytest.fixture(scope="module")
def films():
    public_data("movielens-small")
    return datasets.movielens()


def test_on_movielens_fake_rows_leave_the_list_as_good_as_eases(films):
    holdout = Holdout.of(films.feedback, films.items, films.relevant_from, seed=101)
    bars = {"10 obscure, last": 1.0, "15 of another person, last": 0.93}
    peers = {"EASE": lambda interactions: ease(interactions, [120, 500])}
    found = lists_under_attack(holdout, [*bars], peers, holdout.keys % 2 == 1)
    best = {row: best_settings(scores) for row, scores in found}
    for row, bar in bars.items():
        assert best[row][PRODUCT].mean > bar * best[row]["EASE"].mean
    assert best["10 obscure, last"][PRODUCT].mean > 0.9 * best[CLEAN][PRODUCT].mean


def test_on_movielens_three_horror_films_share_the_page_with_200_comedies(films):
    model, _ = train(films.feedback, films.items)
    comedy, horror = (
        np.array([genre in item.tags for item in films.items]) for genre in ("Comedy", "Horror")
    )
    by_fame = np.argsort(-np.bincount(films.feedback["item"]), kind="stable")
    comedies, horrors = by_fame[(comedy & ~horror)[by_fame]], by_fame[(horror & ~comedy)[by_fame]]
    rng, both = np.random.default_rng(0), 0
    for _ in range(20):
        items = np.r_[rng.choice(comedies[:400], 200, False), rng.choice(horrors[:60], 3, False)]
        listed = page(model, make_feedback(NEWCOMER, items, 5.0, 1.7e9 + np.arange(203))).items
        both += comedy[listed].any() and horror[listed].any()
    assert both >= 15  # some horror films have the same audience as the comedies
