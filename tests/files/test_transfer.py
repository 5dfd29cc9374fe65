import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.deployment import Deployment
from tests.files.reading import read
from tests.servers import eventually
from tests.service.calls import ok, rate, rating, recommend, refit, status, stored, user
from truetaste.settings import Settings
from truetaste.store import items
from truetaste.store.feedback import accounts, listing
from truetaste.store.feedback.entries import UNTIMED_MICROSECONDS
from truetaste.store.feedback.recording import Recorder
from truetaste.store.sql import counts
from truetaste_app.files.exporting import export_file
from truetaste_app.files.importing import import_file
from truetaste_app.files.options import FileError, Kind, Observer, ReadOptions
from truetaste_workers.stores import open_database

AWKWARD = ["=1+1", "'=1+1", "'", "-5", "@a", "007", "7", " a ", "a;=1", "a::b", '"', "a,b"]
AWKWARD += ["a\r\nb", "\ta", "茶", "NULL", "user_id", "{z}", "[1]", "a|b", "\ufeff", "1.0", "\x85"]
FORMATS = ["csv", "csv.gz", "jsonl", "jsonl.gz", "parquet"]


def load(database, path, kind=Kind.RATINGS, **options):
    return import_file(path, kind, ReadOptions(**options), Settings(), database)


def contents(database):
    with database.read() as connection:
        feedback = [
            {
                (row.user_id, row.item_id, row.type): (*row[3:7], row.repeats, row.verified)
                for row in page
            }
            for page in (listing.page(connection, events=e, limit=10**6) for e in (False, True))
        ]
        catalogue = {
            item.id: (*item.facts[:2], repr(item.facts.vector), item.facts[3], *item[3:])
            for item in items.page(connection, -1, 10**6)
        }
        people = {user[1:4] for user in accounts.page(connection, 0, 10**6)}
    return *feedback, catalogue, people


def fill(database, names):
    facts = [
        {"item_id": name, "title": name, "tags": [name, "x|y, z"], "vector": [0.1, -n / 3]}
        | {"description": name, "published_at": (n - 9) * 10**14 + 1}
        | {"attributes": {name: name, "price": n / 3, "stock": n, "new": True, "in": [name]}}
        for n, name in enumerate(names)
    ]
    facts += [{"item_id": "empty", "title": ""}, {"item_id": "untitled", "hidden": True}]
    with database.write() as connection:
        items.save(connection, facts)
    rows = []
    for n, name in enumerate(names):
        time = 1_750_000_000_123_457 + n if n % 2 else UNTIMED_MICROSECONDS
        row = {"user_id": name, "item_id": name, "timestamp": time}
        rows += [row | {"rating": n / 7 - 1.234, "recommendation_id": name}, row | {"type": "view"}]
        rows += [row | {"type": "click", "count": n + 1, "verified": True, "origin": name}]
    Recorder(database, Settings().event_weights).load(rows)
    with database.write() as connection:
        stated = {"status": "banned", "created_at": 1_700_000_000.25}
        accounts.change(connection, [{"user_id": name} | stated for name in names[1::3]])


@pytest.fixture
def database(tmp_path):
    with open_database(Settings(data_dir=tmp_path / "data")) as opened:
        yield opened


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("names", [AWKWARD, []], ids=["awkward", "no rows"])
def test_an_export_is_read_back_whole(database, tmp_path, extension, names):
    fill(database, names)
    with open_database(Settings(data_dir=tmp_path / "copy")) as copy:
        for kind in Kind:
            path = tmp_path / f"{kind} [*].{extension}"
            assert export_file(path, kind, database) == load(copy, path, kind).accepted
        assert contents(copy) == contents(database)


def test_an_export_moves_between_the_two_databases(database, postgres, tmp_path):
    fill(database, AWKWARD)
    with open_database(Settings(database_url=postgres.new_database())) as copy:
        for kind in Kind:
            export_file(tmp_path / "file.csv", kind, database)
            load(copy, tmp_path / "file.csv", kind)
            export_file(tmp_path / "again.csv", kind, copy)
            assert load(database, tmp_path / "again.csv", kind).skipped == 0
        assert contents(copy) == contents(database)


TEXT = st.text(st.sampled_from("'=+- \t\r\n\",;|:[]a1é\u2028"), max_size=6)


@settings(max_examples=10)
@given(st.lists(TEXT, min_size=20, max_size=40))
@example(AWKWARD)
def test_any_text_is_inert_in_a_spreadsheet_and_unchanged_after_import(titles):
    facts = [{"item_id": f"={n}", "title": title} for n, title in enumerate(titles)]
    with tempfile.TemporaryDirectory() as folder, open_database(Settings(data_dir=folder)) as db:
        with db.write() as connection:
            items.save(connection, facts)
        export_file(path := Path(folder) / "items.csv", Kind.ITEMS, db)
        assert [row["title"] for row in read(path.read_bytes(), "items")] == titles
        with path.open(newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_an_export_says_what_is_trusted_and_may_start_at_a_time(database, tmp_path):
    fill(database, ["a", "b", "c", "d"])
    deployment = Deployment(tmp_path, data_dir=tmp_path / "data")
    deployment.run("export", "events", "new.csv", "--since", "2025-06-15")
    with (tmp_path / "new.csv").open(encoding="utf-8-sig", newline="") as file:
        clicks = [row for row in csv.DictReader(file) if row["type"] == "click"]
    assert [(r["user_id"], r["count"], r["trusted"], r["reason"]) for r in clicks] == [
        ("b", "2", "false", "banned"),
        ("d", "4", "true", ""),
    ]
    assert len({row["origin"] for row in clicks} - {"b", "d", ""}) == 2
    assert export_file(tmp_path / "none.csv", Kind.RATINGS, database, since=1.76e9) == 0


def test_a_failed_export_leaves_the_old_file_and_nothing_else(database, tmp_path):
    class DiskFull(Observer):
        def progress(self, *_):
            raise OSError("no space left")

    fill(database, ["a"])
    (tmp_path / "out").mkdir()
    (path := tmp_path / "out" / "ratings.csv").write_text("old")
    with pytest.raises(OSError, match="no space"):
        export_file(path, Kind.RATINGS, database, DiskFull())
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
    with pytest.raises(FileError, match="must end with"):
        export_file(path.with_suffix(".doc"), Kind.RATINGS, database)


def test_one_bad_row_at_the_end_stores_nothing_until_it_is_skipped(database, tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("".join(f"u{n % 97},i{n},4\n" for n in range(10_000)) + "u,i,many\n")
    with pytest.raises(FileError, match="line 10001"):
        load(database, path)
    with database.read() as connection:
        assert counts.totals(connection) == counts.Totals()
    assert load(database, path, skip_invalid=True) == (10_000, 0, 1)
    assert load(database, path, skip_invalid=True) == (0, 10_000, 1)


def test_vectors_must_match_those_already_stored(database, tmp_path):
    fill(database, ["a"])
    (path := tmp_path / "items.csv").write_text("item,vector\nb,1 2 3\n")
    with pytest.raises(FileError, match=r"line 2: vector: has length 3.*length 2"):
        load(database, path, Kind.ITEMS)


def test_the_later_of_two_rows_for_a_pair_stands(database, tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("".join(f"u{n % 50},tea,{n}\n" for n in range(10_000)))
    load(database, path)
    assert {row[0] for row in contents(database)[0].values()} == set(range(9_950, 10_000))


def test_five_then_one_then_five_on_one_day_leaves_five_across_batches(database, tmp_path):
    rows = (f"u{n},tea,{stars},2026-03-01\n" for stars in (5, 1, 5) for n in range(3_000))
    (path := tmp_path / "ratings.csv").write_text("".join(rows))
    assert (load(database, path).accepted, load(database, path).accepted) == (9_000, 0)
    assert {row[0] for row in contents(database)[0].values()} == {5}


def test_a_users_rows_are_exported_in_the_order_they_came(database, tmp_path):
    (path := tmp_path / "ratings.csv").write_text("ann,a,1\nann,b,2\nbob,b,3\nbob,a,4\n")
    load(database, path)
    export_file(path, Kind.RATINGS, database)
    assert [row["rating"] for row in read(path.read_bytes())] == [1, 2, 3, 4]


def test_a_running_server_learns_an_import_but_keeps_its_live_ratings(api, stores, tmp_path):
    rate(api, rating("ann", "tea", 5))
    (tmp_path / "old.dat").write_text("ann::tea::1\nann::cake::2\nbob::tea::3\n")
    done = Deployment(tmp_path, **stores).run("import", "ratings", "old.dat")
    assert done.stdout == "imported 2 ratings, 1 already stored or outdated\n"
    assert "no header" in done.stderr
    assert stored(api) == {("ann", "tea"): 5, ("ann", "cake"): 2, ("bob", "tea"): 3}

    def has_learnt():
        assert status(api)["pending"] == 0
        assert user(api, "ann")["ratings"] == 2
        assert recommend(api, "bob")["source"] == "personal"

    eventually(has_learnt)
    assert ok(api.get("/v1/ratings?user_id=bob"))["ratings"][0]["timestamp"] is None


def test_play_counts_are_said_to_be_counts_by_the_import_and_by_the_server(embedded_api, tmp_path):
    plays = [(f"u{n % 20}", f"i{n // 3}", 1 + 5_000 // (n + 1)) for n in range(200)]
    (tmp_path / "plays.csv").write_text("".join(f"{u},{i},{count}\n" for u, i, count in plays))
    command = ["import", "ratings", "plays.csv", "--columns", "user,item,rating"]
    assert "Ratings look like counts" in Deployment(tmp_path).run(*command).stderr

    rate(embedded_api, *(rating(*row) for row in plays))
    refit(embedded_api)
    assert status(embedded_api)["ratings_are"] == "counts"
    assert status(embedded_api)["rating_scale"] is None
    assert recommend(embedded_api, "u0")["items"][0]["predicted_rating"] is None
    assert (user(embedded_api, "u0")["ratings"], user(embedded_api, "u0")["distrusted"]) == (10, 0)


def test_the_commands_explain_a_failure_and_never_load_the_compiler(tmp_path):
    (tmp_path / "in.csv").write_text("user,item,rating\na,b,4\na,c,[red]\n")
    failed = Deployment(tmp_path).run("import", "ratings", "in.csv", check=False)
    assert failed.returncode == 1
    assert "line 3: rating: '[red]' is not a number" in failed.stderr
    script = """if True:
        import sys
        from truetaste_app.cli import cli
        cli(["import", "ratings", "in.csv", "--skip-invalid"], standalone_mode=False)
        cli(["export", "ratings", "out.jsonl"], standalone_mode=False)
        assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 1
