import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.items.worlds import (
    FACTS,
    ITEMS,
    NEWCOMER,
    NO_ROWS,
    anonymous_page,
    everything,
    history,
    page_after,
    profiles,
    shop,
)
from truetaste.feedback import ItemFacts, Reason, in_history_order, make_feedback
from truetaste.fraud import Incident
from truetaste.model.config import ModelConfig
from truetaste.model.model import Model
from truetaste.model.ranking.ranker import Query, rank, similar
from truetaste.model.serialization import flatten
from truetaste.model.trainer import train

TARGET = ITEMS - 1


def joined(*parts):
    return in_history_order(np.concatenate(parts))


def item_side(model):
    return [*model.liking[:6], *flatten(model.interest, "interest").values()]


def same(first, second):
    return all(map(np.array_equal, item_side(first), item_side(second)))


def campaign():
    """Sixty accounts that love item 0 and then the target."""
    users, items = np.repeat(NEWCOMER + np.arange(60), 2), np.tile([0, TARGET], 60)
    return make_feedback(users, items, 5.0, 1.64e9 + np.arange(120))


def test_a_wild_rating_changes_nothing():
    wild = make_feedback(5, ITEMS - 3, 1e6, 1.65e9)
    assert train(joined(history(), wild), FACTS)[0].to_bytes() == shop().to_bytes()


def test_distrusted_ratings_move_nothing_but_the_shadow():
    fakes = campaign()
    members = np.column_stack([fakes["user"], fakes["item"]])
    ruled = Incident(
        1, "push", "fraud", [TARGET], np.unique(fakes["user"]).tolist(), members, None, None, [], {}
    )
    model, _ = train(joined(history(), fakes), FACTS, known=[ruled])
    assert same(model, shop())
    assert TARGET not in anonymous_page(model).items
    assert TARGET in anonymous_page(model.undefended).items
    assert model.undefended.liking.offsets[TARGET] > model.liking.offsets[TARGET] + 0.3


def test_an_undefended_fit_believes_a_campaign():
    model, incidents = train(joined(history(), campaign()), FACTS, defended=False)
    assert not model.defended
    assert not incidents
    assert TARGET in page_after(model, [0], [5]).items


def test_rows_labelled_as_a_hijack_are_left_out():
    run = make_feedback(7, np.arange(ITEMS - 8, ITEMS), 5.0, 1.64e9 + np.arange(8))
    run = run[~np.isin(run["item"], history()["item"][history()["user"] == 7])]
    run["reason"] = Reason.HIJACK
    model, _ = train(joined(history(), run), FACTS)
    assert same(model, shop())


def test_scattered_corruption_hurts_the_robust_fit_less():
    rng = np.random.default_rng(1)
    truth = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 60)) + 2 * rng.normal(size=60)
    users, items = np.nonzero(rng.random(truth.shape) < 0.6)
    values = truth[users, items] + rng.normal(0, 0.2, len(users))
    corrupted = rng.random(len(values)) < 0.15
    values[corrupted] = rng.uniform(-10, 10, corrupted.sum())
    rows = make_feedback(users, items, values)

    def error(model):
        liking = model.liking
        wanted = (truth - liking.offsets).T
        return np.sqrt(np.linalg.lstsq(liking.vectors, wanted)[1].sum() / truth.size)

    assert error(train(rows, [])[0]) < 0.5 * error(train(rows, [], defended=False)[0])


def test_a_callers_vectors_are_used_as_they_are():
    rng = np.random.default_rng(2)
    vectors, tastes = rng.normal(0, 0.4, (600, 6)).astype(np.float32), rng.normal(0, 0.4, (20, 6))
    users = np.arange(600) // 30
    rewards = (vectors * tastes[users]).sum(axis=1) + rng.normal(0, 0.1, 600)
    facts = [ItemFacts(vector=vector) for vector in vectors]
    model, _ = train(make_feedback(users, np.arange(600), rewards), facts)
    assert np.array_equal(model.liking.vectors[:, 1:], vectors)
    assert model.liking.offsets.std() < 0.01  # one rating says nothing of an item
    changed = model.with_items({0: facts[1]})
    assert np.array_equal(changed.liking.vectors[0, 1:], vectors[1])
    assert np.array_equal(model.liking.vectors[0, 1:], vectors[0])


def test_long_vectors_keep_their_neighbours():
    rng = np.random.default_rng(3)
    vectors = rng.normal(size=(10, 1024))[np.arange(150) % 10] + rng.normal(size=(150, 1024))
    model, _ = train(NO_ROWS, [ItemFacts(vector=row) for row in vectors.astype(np.float32)])
    assert set(similar(model, 3, 14, everything(model)).items) == set(range(13, 150, 10))


@pytest.mark.parametrize(("in_order", "remembered"), [(True, (0, 0.2)), (False, (0.2, 1))])
def test_recency_counts_only_where_order_tells_something(in_order, remembered):
    rng = np.random.default_rng(4)
    steps = np.tile(np.arange(30), 600)
    users = np.repeat(np.arange(600), 30)
    items = rng.integers(0, 3000, 600)[users] + 2 * steps + rng.integers(0, 2, len(steps))
    times = (
        1.6e9
        + rng.uniform(0, 3e7, 600)[users]
        + 60 * (steps if in_order else rng.permutation(steps))
    )
    model, _ = train(in_history_order(make_feedback(users, items, 1.0, times, kind=1)), [])
    assert remembered[0] < model.interest.mix.recency[10] < remembered[1]


def test_a_stored_model_comes_back_whole():
    model = train(history(), FACTS, ModelConfig((1.0, 5.0), "irls"))[0].with_items(
        {ITEMS: FACTS[0]}
    )
    restored = Model.from_bytes(model.to_bytes())
    assert restored.config == model.config
    assert restored.to_bytes() == model.to_bytes()
    assert page_after(restored.undefended, [1], [5]) == page_after(model.undefended, [1], [5])


def test_adding_items_is_idempotent_and_leaves_the_learnt_alone():
    facts = {0: ItemFacts("Renamed"), ITEMS + 1: FACTS[1]}
    once = shop().with_items(facts)
    assert once.with_items(facts).to_bytes() == once.to_bytes()
    assert np.array_equal(once.table[:ITEMS], shop().table)


values = st.sampled_from([1.0, 3.0, 5.0]) | st.floats(-1e12, 1e12)
vectors = st.lists(
    st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=2, max_size=2
)
facts = st.builds(
    ItemFacts,
    st.none() | st.text(max_size=8),
    st.sampled_from([(), ("a",), ("a", "茶")]),
    st.none() | vectors.map(lambda vector: np.array(vector, np.float32)),
)
cells = st.tuples(st.integers(0, 40), st.integers(0, 8), st.integers(0, 1))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.dictionaries(cells, values, max_size=5) | st.dictionaries(cells, values, min_size=30),
    st.lists(facts, max_size=8),
    facts,
)
def test_any_small_site_gets_finite_lists(given_values, catalogue, late):
    users, items, kinds = np.array([*given_values], int).reshape(-1, 3).T
    rows = in_history_order(make_feedback(users, items, [*given_values.values()], kind=kinds))
    trained, _ = train(rows, catalogue)
    for model in trained, trained.with_items({trained.n_items: late}).undefended:
        people = [None, *profiles(model, rows)]
        pages = rank(model, people, [Query()] * len(people), everything(model))
        assert len(pages[0].items) == model.n_items
        for page in [*pages, similar(model, 0, 3, everything(model))]:
            assert np.isfinite(page.scores).all()
            assert all(model.scale.low <= rating <= model.scale.high for rating in page.predicted)
