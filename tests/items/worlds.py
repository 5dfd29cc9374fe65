"""A small shop whose people each favour one genre, and shortcuts for asking it for lists."""

from functools import cache

import numpy as np

from truetaste.feedback import ItemFacts, in_history_order, make_feedback
from truetaste.model.ranking.ranker import Query, rank
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import train

GENRES, ITEMS, USERS, HISTORY = 4, 200, 300, 20
GENRE = np.arange(ITEMS) % GENRES
FACTS = [ItemFacts(f"title{item}", (f"genre{genre}",)) for item, genre in enumerate(GENRE)]
NEWCOMER = 10_000
NO_ROWS = make_feedback([], [], [])


@cache
def history():
    rng, rows = np.random.default_rng(0), []
    for user in range(USERS):
        favoured = user % GENRES == GENRE
        chance = np.where(favoured, 8, 1) / (np.arange(ITEMS) + 30)
        items = rng.choice(ITEMS, HISTORY, replace=False, p=chance / chance.sum())
        stars = np.rint(rng.normal(np.where(favoured[items], 4.2, 2.5), 0.6)).clip(1, 5)
        rows.append(make_feedback(user, items, stars, 1.6e9 + rng.uniform(0, 3e7, HISTORY)))
    return in_history_order(np.concatenate(rows))


@cache
def shop(tagged=True):
    return train(history(), FACTS if tagged else [])[0]


def everything(model):
    return np.ones(model.n_items, bool)


def profiles(model, rows):
    learner = Learner(model)
    learner.load(rows)
    return learner.profiles(np.unique(rows["user"]))


def page_after(model, items, values, kind=0, available=None, **query):
    """The page of a newcomer who has given just this feedback."""
    rows = make_feedback(NEWCOMER, items, values, 1.7e9, kind=kind)
    available = everything(model) if available is None else available
    return rank(model, profiles(model, rows), [Query(explore=False, **query)], available)[0]


def anonymous_page(model, **query):
    return rank(model, [None], [Query(explore=False, **query)], everything(model))[0]


def share_of(genre, page):
    return np.mean(GENRE[page.items] == genre)
