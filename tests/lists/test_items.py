import time
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
from alembic import command

import truetaste_migrations
from tests.conftest import running_api
from tests.service.calls import NOON, ids, ok, path, refused
from truetaste.feedback import ItemFacts
from truetaste.model.content import fit_content
from truetaste.store import item_rows, models
from truetaste.store.sql.database import Database


def post(api, item_id, **fields):
    return api.post("/v1/items", json={"item_id": item_id, **fields})


def read(api, item_id):
    return ok(api.get(path("items", item_id)))


def test_only_the_attributes_given_change_and_null_removes_one(api):
    first = {"price": 8.5, "stock": 3, "organic": True, "brand": "茶", "regions": ["eu"]}
    ok(post(api, "tea", description="Grassy.", attributes=first, published_at="1975-03-01"))
    ok(post(api, "tea", attributes={"price": 7, "organic": None}, published_at=None))
    item = read(api, "tea")
    assert item["attributes"] == {"price": 7, "stock": 3, "brand": "茶", "regions": ["eu"]}
    assert (item["description"], item["published_at"]) == ("Grassy.", "1975-03-01T00:00:00Z")
    ok(post(api, "tea", attributes=None))
    assert read(api, "tea")["attributes"] == {}

    ok(post(api, "mug"))
    seen_at = read(api, "mug")["published_at"]
    assert datetime.fromisoformat(seen_at).timestamp() == pytest.approx(time.time(), abs=60)
    ok(post(api, "mug", title="Mug"))
    assert read(api, "mug")["published_at"] == seen_at


def test_a_bad_attribute_or_time_is_refused_by_name(embedded_api):
    for value in [{"a": 1}, [1], 2**60, "\0"]:
        assert "attributes.size" in refused(post(embedded_api, "i", attributes={"size": value}))
    assert "'tags'" in refused(post(embedded_api, "i", attributes={"tags": ["a"]}))
    assert "limit is 200" in refused(
        post(embedded_api, "i", attributes=dict.fromkeys(range(201), 1))
    )
    for when in ["20260301", 2026, 9e10, "soon"]:
        assert "published_at" in refused(post(embedded_api, "i", published_at=when))
    refused(embedded_api.get("/v1/items/i"), 404)


def test_a_change_of_price_or_stock_leaves_the_model_alone_and_calls_for_no_refit(api):
    def state():
        with api.service.database.read() as connection:
            return api.service.model_cache.sync().model, models.basis_now(connection, {})

    facts = {"title": "Sencha", "tags": ["tea"], "description": "Grassy. " * 500}
    ok(post(api, "tea", **facts, attributes={"price": 9}))
    ok(post(api, "mug"))
    before = state()
    ok(post(api, "tea", attributes={"price": 8}, hidden=True))
    ok(post(api, "tea", **facts, attributes={"price": 7}))
    assert state() == before
    catalogue = api.service.model_cache.catalogue
    assert catalogue.attributes.matching("price = 7 AND 'tea' IN tags").tolist() == [True, False]
    assert (catalogue.facts[0].title, catalogue.available.tolist()) == ("Sencha", [False, True])
    ok(api.delete(path("items", "mug")))
    assert state()[0] is before[0]
    ok(post(api, "tea", description="Smoky."))
    assert all(now != then for now, then in zip(state(), before, strict=True))


def test_a_batch_longer_than_a_page_of_changes_is_followed_whole(api):
    count = item_rows.ROWS_PER_PAGE + 1
    ok(api.post("/v1/items", json=[{"item_id": n, "attributes": {"n": n}} for n in range(count)]))
    assert api.service.model_cache.catalogue.attributes.matching("n >= 0").sum() == count


@pytest.mark.parametrize("field", ["title", "description"])
@pytest.mark.parametrize(
    "texts",
    [
        ("有机绿茶礼盒", "明前绿茶", "无线蓝牙耳机"),
        ("宇治の抹茶セット", "おいしい抹茶", "ワイヤレスイヤホン"),
        ("유기농녹차 선물", "제주 녹차를", "무선 이어폰"),
        ("ชาเขียวออร์แกนิก", "ใบชาเขียวญี่ปุ่น", "หูฟังไร้สาย"),
        ("जैविक हरी चाय", "असम की चाय", "वायरलेस ईयरबड"),
        ("Зелёный ЧАЙ", "жасминовый чай", "Беспроводные наушники"),
    ],
)
def test_tea_is_like_tea_in_any_script(field, texts):
    tea, other_tea, earbuds = fit_content([ItemFacts(**{field: text}) for text in texts])[1].topics
    assert tea @ other_tea > 0.2 + max(tea @ earbuds, other_tea @ earbuds)


def test_a_new_item_with_only_a_description_lands_among_its_kind():
    rng = np.random.default_rng(0)
    filler = [f"filler{n}" for n in range(300)]
    odds = 1 / np.arange(1, 301)

    def described(kind):
        words = [*rng.choice(filler, 60, p=odds / odds.sum())]
        words += [f"kind{kind}word{n}" for n in rng.choice(30, 8)]
        return ItemFacts(description=f"<p class='copy'>{' '.join(rng.permutation(words))}</p>")

    kinds = np.arange(400) % 10
    content, known = fit_content([described(kind) for kind in kinds])
    new = content.describe([described(kind) for kind in kinds[:50]])
    nearest = np.argsort(-new.topics @ known.topics.T)[:, :10]
    assert (kinds[nearest] == kinds[:50, None]).mean() > 0.9


def test_items_of_the_first_release_are_upgraded_whole(stores, tmp_path):
    url = stores.setdefault("database_url", f"sqlite:///{tmp_path / 'old.db'}")
    with closing(Database(url)) as database, database.write() as connection:
        command.upgrade(truetaste_migrations.configure(connection), "0001")
        for statement in (
            "INSERT INTO items VALUES (0, 'tea', 'Sencha', '[\"green\"]', NULL, false, false, 4)",
            "INSERT INTO items VALUES (1, 'gone', NULL, '[]', NULL, false, true, 5)",
            "DELETE FROM counters WHERE name IN ('catalogue', 'created_at')",
            f"INSERT INTO counters VALUES ('catalogue', 5), ('created_at', {NOON})",
        ):
            connection.exec_driver_sql(statement)
    with running_api(**stores) as api:
        tea = read(api, "tea")
        assert (tea["title"], tea["tags"], tea["attributes"]) == ("Sencha", ["green"], {})
        assert datetime.fromisoformat(tea["published_at"]).timestamp() == NOON
        ok(post(api, "mug", tags=["green"]))
        assert ids(ok(api.get("/v1/latest?filter='green' IN tags"))) == ["mug", "tea"]
