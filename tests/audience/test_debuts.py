"""The compiled draw of a new item, against a plain statement of it."""

import numpy as np
import pytest

from truetaste.feedback import ItemFacts, in_history_order, make_feedback
from truetaste.model.ranking import trial_slots
from truetaste.model.ranking.orders import TRAITS_SHARE
from truetaste.model.ranking.query import Query
from truetaste.model.trainer import train

USERS, RATED, ITEMS = 100, 100, 150


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(USERS * RATED, 2_000, replace=False), RATED)
    rows = make_feedback(users, items, rng.integers(1, 6, 2_000), 1e9 + 1e4 * np.arange(2_000))
    facts = [ItemFacts(f"item {key}", (f"a{key % 7}", f"b{key % 11}")) for key in range(ITEMS)]
    return train(in_history_order(rows), facts)[0]


def chances_of(model, new, own):
    traits = model.interest.traits
    audience = model.interest.from_traits @ model.interest.sources[own].sum(axis=0)
    likeness = traits @ ((1 - TRAITS_SHARE) * audience + TRAITS_SHARE * traits[own].sum(axis=0))
    usual = np.sort(likeness[:: 1 + ITEMS // trial_slots.YARDSTICKS])
    low, high = usual[len(usual) // 4], usual[-1]
    fits = ((likeness[new] - low + 1e-6) / (high - low + 1e-6)).clip(0, 1) ** 6
    claims = fits.clip(trial_slots.LEAST_FIT) / np.arange(len(new), 0, -1)
    return trial_slots.DEBUT_SHARE * claims / max(claims.sum(), 1)


@pytest.mark.parametrize("history", [0, 3, 60])
def test_each_free_new_item_is_drawn_by_its_own_stretch_of_lots(model, history):
    rng = np.random.default_rng(history)
    page, seen = np.split(rng.permutation(ITEMS).astype(np.int32)[: 10 + history], [10])
    available = rng.random(ITEMS) < 0.8
    new = np.setdiff1d(model.new_items[available[model.new_items]], [*page, *seen])
    chances = chances_of(model, new, seen[-trial_slots.OWN_ITEMS :] if history else page)

    def drawn(lot):
        return trial_slots.choose_debut(model, Query(10, lot=lot), page, seen, available)

    items, reported = zip(*map(drawn, chances.cumsum() - chances / 2), strict=True)
    assert len(items) > 10 and list(items) == new.tolist()
    assert reported == pytest.approx(chances, rel=1e-4)
    assert drawn(chances.sum() + 1e-4) is None
