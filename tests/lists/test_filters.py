import sqlite3

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truetaste.filters.index import AttributeIndex, Entry
from truetaste.filters.syntax import MAX_DEPTH, MAX_LENGTH, FilterError

SHELF = [
    ({"price": 5, "was": 9, "in_stock": True, "regions": ["eu", "uk"], "brand": "O'Hara"}, ()),
    ({"price": 9.5, "was": 9, "in_stock": True, "regions": ["eu"], "brand": "Zed"}, ("sale",)),
    ({"price": 12, "in_stock": False, "regions": [], "size cm": 3, "颜色": "绿"}, ("tea",)),
    ({}, ()),
]


def index_of(shelf):
    index = AttributeIndex()
    stock(index, dict(enumerate(shelf)))
    return index


def stock(index, items):
    index.update({key: Entry(orjson.dumps(a).decode(), tags) for key, (a, tags) in items.items()})


def passing(index, text, **options):
    return index.matching(text, **options).nonzero()[0].tolist()


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("price < 10 AND in_stock AND 'eu' IN regions AND NOT 'sale' IN tags", [0]),
        ("price >= 9.5 or brand = 'O''Hara' and not in_stock", [1, 2]),
        ("(price >= 9.5 OR brand = 'O''Hara') AND in_stock", [0, 1]),
        ("10 > price", [0, 1]),
        ("price < was", [0]),
        ("price <> 5", [1, 2]),
        ("NOT price = 5", [1, 2, 3]),
        ("in_stock = FALSE", [2]),
        ("price IN (5, 12, -1e3)", [0, 2]),
        ("brand NOT IN ('Zed')", [0]),
        ("'uk' NOT IN regions", [1, 2]),
        ("'sale' NOT IN tags", [0, 2, 3]),
        ("regions IN ('uk', 'us')", [0]),
        ("price BETWEEN 5 AND 9.5 AND brand > 'P'", [1]),
        ("price NOT BETWEEN 6 AND 10", [0, 2]),
        ("was IS NULL AND price IS NOT NULL", [2]),
        ("\"size cm\" = 3 AND 颜色 = '绿'", [2]),
    ],
)
def test_a_filter_passes_the_items_that_meet_it(text, keys):
    assert passing(index_of(SHELF), text) == keys


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("in_stock AND prise < 10", "character 14: .*'prise'; did you mean 'price'"),
        ('brand = "Zed"', "character 9: .*single quotes"),
        ("price = '5'", "character 1: 'price' holds numbers, not text"),
        ("price <", "character 8: the condition is not finished"),
        ("", "character 1: the condition is not finished"),
        ("brand = 'Zed", "character 9: this quote is not closed"),
        ("price < 10; DROP TABLE items", "character 11: unexpected ';'"),
        ("len(brand) > 1", r"character 4: unexpected '\('"),
        ("price + 1 < 3", "character 7"),
        ("NOT " * (MAX_DEPTH + 1) + "in_stock", f"nest at most {MAX_DEPTH}"),
        ("(" * 4000, "not finished"),
        ("in_stock" + " " * MAX_LENGTH, "at most 4,096 characters"),
    ],
)
def test_a_bad_filter_is_refused_with_the_place(text, message):
    with pytest.raises(FilterError, match=message):
        index_of(SHELF).matching(text)


def test_a_name_is_forgotten_with_the_last_item_that_has_it():
    index = index_of(SHELF)
    assert passing(index, '"size cm" = 3') == [2]
    stock(index, {2: ({}, ())})
    with pytest.raises(FilterError, match="no item has"):
        index.matching('"size cm" = 3')
    assert passing(index, 'NOT "size cm" = 3', strict=False) == [0, 1, 2, 3]


_orderings = st.sampled_from(["<", "<=", ">", ">=", "=", "!="])
_comparisons = st.one_of(
    st.builds("n {} {}".format, _orderings, st.integers(0, 3)),
    st.builds("t {} '{}'".format, _orderings, st.sampled_from("abc")),
    st.sampled_from(["n IN (0, 2)", "t NOT IN ('a', 'c')", "t IS NULL", "n NOT BETWEEN 1 AND 2"]),
).map("<<{}>>".format)
_conditions = st.recursive(
    _comparisons,
    lambda inner: (
        st.builds("NOT {}".format, inner)
        | st.builds("({})".format, inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from(["AND", "OR"]), inner)
    ),
    max_leaves=6,
)
_items = st.fixed_dictionaries({}, optional={"n": st.integers(0, 3), "t": st.sampled_from("abc")})


@given(_conditions, st.lists(st.tuples(st.integers(0, 7), _items), min_size=1))
def test_after_any_changes_a_filter_agrees_with_sql_in_which_a_lack_fails(condition, changes):
    index, database = AttributeIndex(), sqlite3.connect(":memory:")
    database.execute("CREATE TABLE items (key INTEGER PRIMARY KEY, n, t)")
    ours = condition.replace("<<", "").replace(">>", "")
    theirs = condition.replace("<<", "coalesce(").replace(">>", ", false)")
    for key, item in changes:
        stock(index, {key: (item, ())})
        database.executemany("INSERT OR IGNORE INTO items (key) VALUES (?)", zip(range(key)))
        database.execute("REPLACE INTO items VALUES (?, ?, ?)", (key, item.get("n"), item.get("t")))
        expected = [key for (key,) in database.execute(f"SELECT key FROM items WHERE {theirs}")]
        assert passing(index, ours, strict=False) == expected
    database.close()
