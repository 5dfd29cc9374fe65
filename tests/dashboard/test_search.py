"""Finding users and items."""

import pytest

from tests.conftest import running_api
from tests.dashboard.scene import view
from tests.service.calls import ok, path, rate, rating

TITLES = [
    *(f"Another Brother's Mother {number}" for number in range(30)),
    "Hercules (1997)",
    "Talk to Her (Hable con Ella) (2002)",
    "Her (2013)",
    "Matrix Reloaded, The (2003)",
    "Matrix, The (1999)",
    "Napoleon Dynamite (2004)",
    "Léon: The Professional (1994)",
    "明前绿茶",
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with running_api(data_dir=tmp_path_factory.mktemp("shop")) as api:
        films = [{"item_id": 4140 + at, "title": title} for at, title in enumerate(TITLES)]
        others = [{"item_id": "414", "title": "Chinatown", "tags": ["Film-Noir"]}, {"item_id": "%"}]
        stock = [{"item_id": f"sku-{number}"} for number in range(30)]
        ok(api.post("/v1/items", json=films + others + stock))
        for item in stock[:25]:
            ok(api.delete(path("items", item["item_id"])))
        rate(api, *(rating(name, "414", 4) for name in ("4140", "414", "41", " padded")))
        yield api


def found(api, text, **page):
    rows = view(api, "search", text=text, **page)["items"]["rows"]
    return [row["title"] or row["item_id"] for row in rows]


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("Her", ["Her (2013)", "Talk to Her (Hable con Ella) (2002)", "Hercules (1997)"]),
        ("The Matrix", ["Matrix, The (1999)", "Matrix Reloaded, The (2003)"]),
        ("Leon", ["Léon: The Professional (1994)", "Napoleon Dynamite (2004)"]),
        ("LÉON", ["Léon: The Professional (1994)"]),
        ("414 ", ["Chinatown"]),
        ("film-noir", ["Chinatown"]),
        ("绿茶", ["明前绿茶"]),
        ("%", ["%"]),
    ],
)
def test_the_best_match_comes_first(shop, text, best):
    assert found(shop, text)[: len(best)] == best


def test_every_match_is_on_some_page(shop):
    assert len({*found(shop, "brother"), *found(shop, "brother", page=2)}) == 30


def test_a_deleted_item_is_found_only_by_its_very_id(shop):
    assert found(shop, "sku-") == [f"sku-{number}" for number in range(25, 30)]
    (item,) = view(shop, "search", text="sku-3")["items"]["rows"]
    assert (item["item_id"], item["deleted"]) == ("sku-3", True)


def test_a_user_is_found_whatever_space_was_copied_with_the_id(shop):
    assert view(shop, "search", text="414 ")["user_ids"] == ["414", "4140"]
    assert view(shop, "search", text=" pad")["user_ids"] == [" padded"]
