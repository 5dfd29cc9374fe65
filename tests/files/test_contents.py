import pytest

from tests.files.reading import CELLS, RATINGS, Notes, lines, microseconds, read, refusal
from truetaste.settings import Settings
from truetaste_app.files.options import DateOrder, DecimalMark


@pytest.mark.parametrize(
    "header",
    [
        "userId,movieId,rating,timestamp",
        "User-ID,ISBN,Book-Rating,Date",
        "Customer ID,Product ID,Rating (1-5),Created At",
        "user_id:token,item_id:token,rating:float,timestamp:float",
        "USER_ID,ITEM_ID,EVENT_VALUE,TIMESTAMP",
        "0,1,2,3",
        "reviewerID,asin,overall,unixReviewTime",
    ],
)
def test_common_names_for_the_columns_are_recognised(header):
    assert read(f"{header}\n{lines(CELLS)}") == RATINGS


def test_columns_are_found_in_any_order_and_others_are_named_as_ignored():
    notes = Notes()
    rows = read("rating,comment,item,user\n4,fine,tea,ann\n", notes=notes)
    assert rows == [{"user_id": "ann", "item_id": "tea", "rating": 4}]
    assert "comment" in notes.text


def test_an_unknown_header_is_listed_beside_the_option_that_explains_it():
    text = "wer,was,note,wann\n" + lines(CELLS)
    message = refusal(text)
    assert "'wer', 'was', 'note', 'wann'" in message
    assert "--columns" in message
    assert read(text, columns="user_id,item_id,rating,timestamp") == RATINGS
    assert read(text, columns="user=wer, item=was, rating=note, time=wann") == RATINGS


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("user_id,item_id", "lacks rating"),
        ("user_id,item_id,rating,colour", "'colour' is not one of"),
        ("user_id,user_id,item_id,rating", "twice"),
        ("user_id=a,item_id", "every part"),
        ("timestamp=when", "no column holds timestamp"),
    ],
)
def test_a_wrong_columns_option_is_explained(columns, cause):
    assert cause in refusal("user,item,rating\na,b,4\n", columns=columns)


def test_two_columns_of_one_name_are_not_chosen_between():
    assert "two columns" in refusal("user,item,rating,Rating\na,b,4,5\n")


def test_with_no_header_the_usual_order_is_said_aloud_and_can_be_overridden():
    notes = Notes()
    assert read(lines(CELLS), notes=notes) == RATINGS
    assert "user_id, item_id, rating, timestamp" in notes.text
    rows = read("tea,x,4,ann\n", columns="item_id,_,rating,user_id")
    assert rows == [{"user_id": "ann", "item_id": "tea", "rating": 4}]


def test_whether_there_is_a_header_can_be_stated():
    text = "code,label\ntea,Sencha\n"
    assert len(read(text, "items", columns="item_id,title", header=False)) == 2
    assert len(read(text, "items", columns="item_id,title", header=True)) == 1
    assert "'code', 'label'" in refusal("code,label\n1,Sencha\n", "items")


def test_data_that_happens_to_hold_a_columns_name_is_not_taken_for_a_header():
    rows = read("1,Dune,Book\n2,Tag,Movie\n", "items")
    assert [(row["item_id"], row["title"]) for row in rows] == [("1", "Dune"), ("2", "Tag")]
    assert read("sku\ntea\n", "items") == [{"item_id": "tea"}]


@pytest.mark.parametrize("table", ["sku\ntea\n", "sku,title\ntea,Sencha\n", "tea::Sencha\n"])
def test_a_markdown_fence_is_not_an_item(table):
    assert read(f"```csv\n{table}```\n", "items") == read(table, "items") != []


def test_a_broken_first_row_is_not_taken_for_a_title():
    assert "line 1: has a stray" in refusal('"a"x,b,4\nc,d,4\ne,f,4\n')


def test_ids_stay_text_however_long_they_look_like_numbers():
    text = "user,item,rating\n" + "1,007,4\n" * 50_000 + "1,04410X,4\nNA,1e3,4\n"
    rows = read(text)
    assert [row["item_id"] for row in rows[-3:]] == ["007", "04410X", "1e3"]
    assert rows[-1]["user_id"] == "NA"


@pytest.mark.parametrize("item", ["12.0", "9.78014E+12"])
def test_ids_that_look_rewritten_as_numbers_are_kept_with_a_warning(item):
    notes = Notes()
    assert read(f"user,item,rating\nann,{item},4\n", notes=notes)[0]["item_id"] == item
    assert item in notes.text


def times(*spelt, **options):
    text = "user;item;rating;time\n" + lines((["a", "b", "4", time] for time in spelt), ";")
    return [row["timestamp"] for row in read(text, **options)]


@pytest.mark.parametrize(
    "spelt",
    [
        "2026-03-14 13:30",
        "2026-03-14T15:30:00+02:00",
        "2026-03-14 13:30:00 UTC",
        "2026/03/14 13:30",
        "20260314133000",
        "14/03/2026 13:30",
        "14.03.26 13:30:00",
        "3/14/2026 1:30 PM",
        "14-Mar-2026 13:30",
        "Sat Mar 14 2026 14:30:00 GMT+0100",
        "1773495000",
        "46095.5625",
        "1773495000.0",
        "1773495000000",
    ],
)
def test_a_time_means_the_same_however_it_is_spelt(spelt):
    assert times(spelt) == [microseconds("2026-03-14T13:30")]


@pytest.mark.parametrize(
    "spelt", ["2026-03-14 13:30 CST", "13:30", "31/02/2026", "2026", "3000-01-01", "soon"]
)
def test_a_time_that_would_be_a_guess_is_refused(spelt):
    assert "line 2: timestamp" in refusal(f"user,item,rating,time\na,b,4,{spelt}\n")


def test_day_against_month_is_settled_by_any_row_or_by_the_option_or_not_at_all():
    april, march = microseconds("2026-04-03T00:00"), microseconds("2026-03-04T00:00")
    assert times(*["03/04/2026"] * 5_000, "13/04/2026")[0] == april
    assert times("03/04/2026", "04/13/2026")[0] == march
    assert times("03/04/2026", date_order=DateOrder.MDY) == [march]
    message = refusal("a,b,4,03/04/2026\n", skip_invalid=True)
    assert all(part in message for part in ["line 1", "03/04/2026", "month", "--date-order"])
    assert "line 2" in refusal("a,b,4,13/04/2026\na,c,4,04/13/2026\n")


def test_the_decimal_mark_is_settled_by_any_row_or_by_the_option_or_not_at_all():
    def first(*spelt, **options):
        return read(lines((["a", "b", value] for value in spelt), ";"), **options)[0]["rating"]

    assert first("1,234", "4,5") == first("1.234", "4.5") == 1.234
    assert first("1,234", "4.5") == first("1.234", "4,5") == 1234
    assert first("1,234", decimal=DecimalMark.COMMA) == 1.234
    assert read("a,b,1.234\n")[0]["rating"] == 1.234
    assert "--decimal" in refusal("a;b;1,234\n", skip_invalid=True)


def test_bad_rows_are_reported_by_their_true_lines():
    good = "a,b,4,\n" * 5_000
    top = 'Title\n\nuser,item,rating,note\na,b,4,"two\nlines"\n'
    text = f"{top}a,b,NaN,\n{good}\n..,b,4,\n{good}a,b,4,5,6\n"
    spoilt = ("a,b,NaN,", "..,b,4,", "a,b,4,5,6")
    message, notes = refusal(text), Notes()
    assert message.startswith("3 bad rows")
    assert len(read(text, skip_invalid=True, notes=notes)) == 10_001
    for line in spoilt:
        place = f"line {text.splitlines().index(line) + 1}:"
        assert place in message
        assert place in notes.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"user":"a","item":"b","rating":true}', "rating: must be a valid number"),
        ('{"user":"a","item":"b"}', "rating: is missing"),
        ('{"user":"a","item":"b","rating":6}', "rating: 6 is outside the scale"),
        ('{"user":"a","item":', "is not a whole JSON object"),
        ("[1]", "is not a JSON object"),
    ],
)
def test_json_rows_meet_the_rules_of_the_api(line, cause):
    text = '{"user":"a","item":"b","rating":4}\n\n' + line
    assert f"line 3: {cause}" in refusal(text, settings=Settings(rating_scale=(1, 5)))


def test_an_unclosed_quote_says_how_many_lines_it_swallowed():
    assert "line 2: has a stray or unclosed quotation mark, up to line 4" in refusal(
        'user,item,rating\n"a,b,4\nc,d,4\ne,f,4\n'
    )


def test_events_need_a_type_that_has_a_weight():
    assert read("ann,tea,Click\n", "events")[0]["type"] == "click"
    assert "line 3: type" in refusal("user,item,event\na,b,view\na,b,poke\n", "events")


@pytest.mark.parametrize("tags", ["a b|c", "a b, c", '["a b","c"]', "['a b', 'c']"])
@pytest.mark.parametrize("vector", ["[0.5, -1]", "0.5 -1", "0.5|-1"])
def test_lists_are_read_as_people_and_programs_write_them(tags, vector):
    text = lines(
        [["id", "name", "genres", "embedding", "hidden"], ["1", "'Til", tags, vector, "Yes"]], "\t"
    )
    assert read(text, "items") == [
        {"item_id": "1", "title": "'Til", "tags": ["a b", "c"], "vector": [0.5, -1], "hidden": True}
    ]


def test_a_vector_of_another_length_is_reported_by_line():
    text = "item,vector\n" + "1,1 2\n" * 5_000 + "2,1 2 3\n"
    assert "line 5002: vector: has length 3" in refusal(text, "items")
