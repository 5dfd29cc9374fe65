import csv
from itertools import groupby

import pytest
from typer.testing import CliRunner

from tests.lists.conftest import stock_shelves
from tests.service.calls import ids, ok, recommend
from truetaste.errors import InvalidInput
from truetaste.store.telemetry import served_lists
from truetaste_app.cli import cli


def run(stores, *arguments):
    env = {f"TRUETASTE_{name.upper()}": str(value) for name, value in stores.items()}
    return CliRunner().invoke(cli, [*map(str, arguments)], env=env, catch_exceptions=False).output


def read(path):
    with path.open(encoding="utf-8-sig") as file:
        return {
            user: [*rows] for user, rows in groupby(csv.DictReader(file), lambda r: r["user_id"])
        }


def test_the_file_holds_each_users_own_list_logged_as_served_to_nobody(api, stores, tmp_path):
    stock_shelves(api)
    file = tmp_path / "lists.csv"
    said = run(stores, "export", "recommendations", file, "--n", 3, "--filter", "in_stock")
    assert "exported 270 recommendations" in said
    lists = read(file)
    assert ok(api.get("/v1/regret"))["recommendations"] == 0
    for user_id in "u0", "u44", "u89":
        expected = ids(recommend(api, user_id, n=3, filter="in_stock"))
        assert [(int(row["position"]), row["item_id"]) for row in lists[user_id]] == [
            *enumerate(expected, 1)
        ]
    with api.service.database.read() as connection:
        logged = served_lists.find(
            connection, [rows[0]["recommendation_id"] for rows in lists.values()]
        )
    assert [(each.user_id, each.detail.source) for each in logged] == [("", "export")] * 90
    with pytest.raises(InvalidInput, match="filter: at character 1: no item has"):
        run(stores, "export", "recommendations", tmp_path / "none.csv", "--filter", "colour")
    assert not (tmp_path / "none.csv").exists()


def test_lists_can_be_exported_straight_after_an_import_with_no_server(tmp_path):
    stores, source, file = (
        {"data_dir": tmp_path / "data"},
        tmp_path / "in.csv",
        tmp_path / "out.csv",
    )
    for rows, liked in ("ann,tea,5\nbob,tea,4\nbob,mug,5", ["mug"]), ("bob,pot,5", ["mug", "pot"]):
        source.write_text(f"user_id,item_id,rating\n{rows}\n")
        run(stores, "import", "ratings", source)
        run(stores, "export", "recommendations", file)
        assert sorted(row["item_id"] for row in read(file)["ann"]) == liked
