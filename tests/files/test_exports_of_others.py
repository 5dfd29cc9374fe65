"""Files as shops, data frames and other recommenders write them."""

import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data import public_data
from tests.files.reading import CELLS, RATINGS, Notes, lines, microseconds, read, refusal
from truetaste.settings import Settings
from truetaste.store import items
from truetaste_app.files.importing import import_file
from truetaste_app.files.options import Kind, ReadOptions
from truetaste_workers.stores import open_database


def test_variant_rows_keep_what_their_product_gave_and_are_reported(tmp_path):
    path, notes = tmp_path / "products.csv", Notes()

    def load(*rows):
        path.write_text("\n".join(["Handle,Title,Tags,Variant SKU,Variant Price", *rows]))
        with open_database(settings := Settings(data_dir=tmp_path)) as database:
            imported = import_file(path, Kind.ITEMS, ReadOptions(), settings, database, notes)
            with database.read() as connection:
                mug = items.find(connection, "mug")
        return imported.accepted, mug.facts.title, mug.facts.tags, mug.attributes

    rows = ['mug,Stone Mug,"kitchen, gift",m1,8', "mug,,,m2,$9.50", "mug,,,,", "mug,damaged,,,0"]
    assert load(*rows) == (1, "Stone Mug", ("kitchen", "gift"), {"price": 9.5})
    assert "3 rows with an earlier row's item_id, merged into it: line 3, 4, 5" in notes.text
    assert load("mug,Mug,,,on request") == (1, "Mug", (), {"price": "on request"})


@pytest.mark.parametrize("separator", ["\t", "|", "::"])
@pytest.mark.parametrize(
    "names",
    [
        ['"Big Jo" Example', "plain"],
        ['"Open band', "plain", 'Single 12"', "plain"],
        ["plain", '"Never closed', "plain"],
        ['"Big" and "Small"', "plain"],
    ],
)
def test_quotation_marks_in_a_file_that_escapes_nothing_are_as_written(separator, names):
    rows = [[str(n), name, 'x"'] for n, name in enumerate(names)]
    for width in 2, 3:
        text = lines((row[:width] for row in [["id", "name", "tags"], *rows]), separator)
        assert [row["title"] for row in read(text, "items")] == names


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text('a"\n ', max_size=6).map("a{}a".format), min_size=1, max_size=4))
def test_tab_separated_cells_that_are_properly_quoted_still_read_as_one(titles):
    rows = [(n, title, "x") for n, title in enumerate(titles)]
    csv.writer(text := io.StringIO(), "excel-tab").writerows([("id", "name", "tags"), *rows])
    assert [row["title"] for row in read(text.getvalue(), "items")] == titles


def test_pairs_alone_are_shown_the_way_in():
    text = "user_id,item_id\nann,tea\n"
    assert all("--type purchase" in refusal(text, kind) for kind in ("ratings", "events"))
    for content in text, "ann,tea\n":
        assert read(content, "events", type="Click") == [
            {"user_id": "ann", "item_id": "tea", "type": "click"}
        ]
    assert "TRUETASTE_EVENT_WEIGHTS=play=1" in refusal(text, "events", type="play")
    assert "--type is for events" in refusal(text, type="click")


def test_guests_and_returns_in_an_order_log_are_counted_and_named():
    notes = Notes()
    text = "Customer ID,SKU,Qty\nann,tea,12\n,tea,1\nann,mug,-1\n,mug,2\nbob,mug,2-\nbob,nuts,0.5\n"
    rows = read(text, "events", notes, type="purchase")
    assert [(row["user_id"], row["item_id"]) for row in rows] == [("ann", "tea"), ("bob", "nuts")]
    assert "2 rows left out, having no user, as a guest's: line 3, 5" in notes.text
    assert "2 rows left out, having no quantity above 0, as a return: line 4, 6" in notes.text


def test_a_real_order_log_reads_as_it_is():
    notes, content = Notes(), public_data("online-retail/orders.parquet").read_bytes()
    rows = read(content, "events", notes, type="purchase")
    assert len(rows) == 172_648
    assert rows[0]["timestamp"] == microseconds("2010-12-01T08:26")
    assert "69,014 rows left out, having no user" in notes.text


def test_the_id_that_every_row_has_is_the_one_taken():
    full = "ID,SKU,Name\n" + "".join(f"{n},s{n},Tea\n" for n in range(200))
    assert read(full, "items")[0]["item_id"] == "s0"
    assert read(full + "200,,Gift card\n", "items")[0]["item_id"] == "0"
    assert read("id,title,artist\n1,Help,Beatles\n", "items")[0]["item_id"] == "1"
    assert "item_id: is missing" in refusal("track_id,artist_id\n1,7\n,7\n", "items")
    assert read('{"id": 1, "sku": "a"}\n{"id": 2}\n', "items")[0]["item_id"] == "1"


@pytest.mark.parametrize("index", [False, True])
def test_the_numbers_that_pandas_writes_for_a_header_are_not_a_rating(index):
    assert read(pd.DataFrame(CELLS).to_csv(index=index)) == RATINGS
    untimed = pd.DataFrame(CELLS)[[0, 1, 2]].to_csv(index=index)
    assert [row["rating"] for row in read(untimed)] == [4.5, 3, 0.5]
    assert len(read("0,1,2\n0,5,3\n", header=False)) == 2


def test_many_columns_with_no_header_are_not_guessed_at():
    text = "1|Toy Story (1995)|01-Jan-1995||http://example.com" + "|0" * 19 + "\n"
    assert all(part in refusal(text, "items") for part in ("24 columns", "--columns"))
    assert read(text, "items", columns="item_id,title")[0]["title"] == "Toy Story (1995)"


def test_few_users_of_many_items_with_no_header_raise_the_doubt_that_they_are_swapped():
    text = "".join(f"i{n % 22},u{n % 535},4\n" for n in range(1_000))
    assert all(part in refusal(text) for part in ("22 users of 535 items", "--columns item_id"))
    assert len(read(text, columns="user_id,item_id,rating")) == 1_000
    assert len(read("user,item,rating\n" + text)) == 1_000


@pytest.mark.parametrize("header", ["visitorid,itemid,event\n", ""])
def test_unknown_types_of_event_are_listed_with_the_setting_that_admits_them(header):
    text = header + "a,b,addtocart\n" * 30 + "a,b,view\na,b,watch\n"
    message = refusal(text, "events")
    assert "addtocart (30), watch (1)" in message
    assert "TRUETASTE_EVENT_WEIGHTS=addtocart=1,watch=1 " in message
    assert len(read(text, "events", settings=Settings(event_weights="addtocart=1,watch=1"))) == 32


def test_gorses_exports_read_as_they_are():
    never = "0001-01-01T00:00:00Z"
    labels = {"topics": ["go", "ml"], "by": {"org": "x", "stars": 7}, "embedding": [0.5, -1]}
    item = {"ItemId": "a", "IsHidden": False, "Categories": ["code"], "Timestamp": never}
    rows = [item | {"Labels": each, "Comment": "A repo"} for each in (labels, ["go"], None)]
    nested, flat, none = (read(json.dumps(row), "items")[0] for row in rows)
    assert set(nested.pop("tags")) == {"code", "topics:go", "topics:ml", "by:org:x"}
    assert nested == {
        "item_id": "a",
        "hidden": False,
        "vector": [0.5, -1],
        "description": "A repo",
        "published_at": None,
        "attributes": {"by_stars": 7},
    }
    assert (flat["tags"], none["tags"]) == (["code", "go"], ["code"])
    event = {"FeedbackType": "click", "UserId": "u", "ItemId": "a", "Value": 0, "Timestamp": never}
    assert read(json.dumps(event), "events") == [
        {"user_id": "u", "item_id": "a", "type": "click", "timestamp": None}
    ]
