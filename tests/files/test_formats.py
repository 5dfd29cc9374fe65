import gzip
import io
import json
import zipfile
from datetime import datetime

import duckdb
import openpyxl
import pytest

from tests.data import public_data
from tests.files.reading import CELLS, HEADER, RATINGS, Notes, lines, read, refusal
from truetaste_app.files.unpacking import MAX_LINE_LENGTH

TABLE = [HEADER, *CELLS]
CLEAN = lines(TABLE)
OBJECTS = [dict(zip(HEADER, row, strict=True)) | {"rating": float(row[2])} for row in CELLS]
JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
SPELLINGS = {
    "comma": CLEAN,
    "semicolon and decimal commas": lines(TABLE, ";").replace(".", ","),
    "tab": lines(TABLE, "\t"),
    "space": lines(TABLE, " "),
    "aligned": lines(TABLE, "    "),
    "space and decimal commas": lines(TABLE, " ").replace(".", ","),
    "double colon": lines(TABLE, "::"),
    "bar": lines(TABLE, "|"),
    "padded": lines(TABLE, " , "),
    "quoted": lines([f'"{cell}"' for cell in row] for row in TABLE),
    "quoted double colon": lines(([f'"{cell}"' for cell in row] for row in TABLE), "::"),
    "trailing separator": lines(TABLE, end=",\n"),
    "empty rows": "\n" + lines(TABLE, end="\n\n,,,\n \n"),
    "title": "Ratings of the shop\n\n" + CLEAN,
    "padded title": "Ratings,,,\n,,,\n" + CLEAN,
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "no final line break": CLEAN.strip(),
    "crlf": lines(TABLE, end="\r\n"),
    "bare cr": lines(TABLE, end="\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": lines(TABLE, "\t", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_table_reads_the_same_however_it_was_saved(name):
    assert read(SPELLINGS[name]) == RATINGS


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "::", "|"])
@pytest.mark.parametrize("title", ["", "Ratings\n\n"])
def test_the_separator_is_found_without_a_header(separator, title):
    text = lines(CELLS, separator)
    assert read(title + (text if separator == "," else text.replace(".", ","))) == RATINGS


def test_a_separator_inside_every_id_is_not_taken_for_the_separator():
    (row,) = read("user,item,rating\na::b::c;d;e,x::y,4\n")
    assert row == {"user_id": "a::b::c;d;e", "item_id": "x::y", "rating": 4}


@pytest.mark.parametrize(
    "content",
    [JSON_LINES, JSON_LINES.encode("utf-16"), json.dumps(OBJECTS, indent=2)],
    ids=["lines", "utf-16", "array"],
)
def test_json_reads_like_the_table(content):
    assert read(content) == RATINGS


def test_a_json_key_that_first_appears_late_is_read():
    rows = read('{"item_id": 1}\n' * 500 + '{"hidden": true, "item_id": 2}\n', "items")
    assert rows[-1] == {"item_id": "2", "hidden": True}


def test_parquet_reads_like_the_table(tmp_path):
    (tmp_path / "in.csv").write_text(CLEAN)
    types = {"item_id": "VARCHAR", "rating": "DECIMAL(2, 1)", "timestamp": "TIMESTAMP"}
    table = duckdb.read_csv(str(tmp_path / "in.csv"), dtype=types)
    table.write_parquet(str(tmp_path / "out.parquet"))
    content = (tmp_path / "out.parquet").read_bytes()
    assert read(content) == RATINGS
    assert "magic bytes" in refusal(content[:-20])


def test_a_workbook_reads_like_the_table_from_the_sheet_that_holds_it():
    workbook = openpyxl.Workbook()
    workbook.active.append(["About", "this export"])
    sheet = workbook.create_sheet("Data")
    for row in [["Ratings"], [], HEADER]:
        sheet.append(row)
    for user, item, value, time in CELLS:
        cell = int(item) if item.isdecimal() else item
        sheet.append([user, cell, float(value), datetime.fromisoformat(time)])
    sheet["B4"].number_format = "000"
    workbook.save(saved := io.BytesIO())
    assert read(saved.getvalue()) == RATINGS
    assert "'Data'" in refusal(saved.getvalue(), sheet="Other")
    sheet["C5"] = "#DIV/0!"
    workbook.save(saved := io.BytesIO())
    assert "row 5: rating" in refusal(saved.getvalue())


def test_an_accent_after_megabytes_of_ascii_still_settles_the_encoding():
    text = "user,item,rating,review\n" + f"a,b,4,{'x' * 100_000}\n" * 25 + "José,b,4,\n"
    notes = Notes()
    assert read(text.encode("cp1252"), notes=notes)[-1]["user_id"] == "José"
    assert "cp1252" in notes.text


def test_another_encoding_can_be_named_and_a_mixed_one_is_reported_by_line():
    assert read("Юля,b,4\n".encode("cp1251"), encoding="cp1251")[0]["user_id"] == "Юля"
    assert "line 2: user_id" in refusal("José,b,4\n".encode() + "José,c,4\n".encode("cp1252"))
    assert "no encoding named" in refusal(CLEAN, encoding="klingon")


def zipped(content):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member", content)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gzip.compress(bytes(2**20)) * 10_000, "unpacks to more than"),
        (lambda: zipped(bytes(40 * 2**20)), "unpacks to more than"),
        (lambda: "a,b,4\n" + "x" * (MAX_LINE_LENGTH + 1), "line 2 is longer than"),
        (lambda: gzip.compress(CLEAN.encode())[:-10], "cut short"),
        (lambda: zipped(CLEAN), "no sound xlsx"),
        (lambda: b"\x7fELF\x02\x01\x01\x00\x00", "not text"),
    ],
    ids=["gzip size", "xlsx size", "line", "cut gzip", "zip", "binary"],
)
def test_a_file_past_a_limit_or_damaged_is_refused_with_the_cause(make, cause, monkeypatch):
    monkeypatch.setattr("truetaste_app.files.unpacking.MAX_UNPACKED_BYTES", 32 * 2**20)
    assert cause in refusal(make())


@pytest.mark.parametrize(
    ("name", "kind", "count", "first"),
    [
        ("movielens-small/ratings.csv", "ratings", 100_836, {"item_id": "1", "rating": 4}),
        ("movielens-small/movies.csv", "items", 9_742, {"title": "Toy Story (1995)"}),
        ("movietweetings/ratings.dat", "ratings", 100_000, {"timestamp": 1365029107 * 10**6}),
        (
            "movietweetings/movies.dat",
            "items",
            10_506,
            {"item_id": "0002844", "tags": ["Crime", "Drama"]},
        ),
        ("ranklens/events.jsonl.gz", "events", 46_125, {"item_id": "4002", "type": "click"}),
        ("ranklens/events.jsonl.gz", "items", 2_512, {"title": "Grumpier Old Men"}),
    ],
)
def test_the_public_data_sets_read_as_they_are(name, kind, count, first):
    rows = read(public_data(name).read_bytes(), kind)
    assert len(rows) == count
    assert rows[0] == rows[0] | first
    assert not any("(no genres listed)" in row.get("tags", ()) for row in rows)
