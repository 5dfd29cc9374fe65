"""A little of every dependency. CI also runs this with the lowest versions that are admitted."""

import numpy as np
from typer.testing import CliRunner

from tests.conftest import running_api
from tests.service.calls import ok, refit
from truetaste import Client
from truetaste.regression import AMRRRegressor
from truetaste_app.cli import cli


def command(*arguments, **environment):
    result = CliRunner().invoke(
        cli, [*map(str, arguments)], env=environment, catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.output


def test_help():
    for name in ([], ["serve"], ["import"], ["export"], ["evaluate"]):
        assert "Usage" in command(*name, "--help")


def test_a_file_is_imported_served_and_exported(stores, tmp_path, monkeypatch):
    monkeypatch.setattr("truetaste_app.cli.transfer._collect_garbage_seldom", lambda: None)
    environment = {f"TRUETASTE_{name.upper()}": str(value) for name, value in stores.items()}
    rows = (f"u{n % 7};thé {n % 5};{1 + n % 4};2026-01-{1 + n % 28:02}" for n in range(35))
    (tmp_path / "in.csv").write_text("\n".join(["user;item;rating;date", *rows]), "utf-8")
    command("import", "ratings", tmp_path / "in.csv", **environment)
    with running_api(1, **stores) as api, Client(str(api.base_url)) as client:
        client.add_items([{"item_id": "mug", "title": "Mug", "attributes": {"price": 4}}])
        client.rate("new", "thé 1", 5, wait=True)
        assert refit(api)["ratings"] == 36
        assert client.recommend("new", filter="price < 5", explain=True).item_ids == ["mug"]
        assert "/v1/ratings" in ok(api.get("/openapi.json"))["paths"]
        for page in ("/docs", "/dashboard", "/dashboard/api/overview", "/metrics"):
            api.get(page).raise_for_status()
    assert "36" in command("export", "ratings", tmp_path / "out.parquet", **environment)
    assert "36" in command("import", "ratings", tmp_path / "out.parquet", **environment)


def test_an_estimator_fits():
    X = np.random.default_rng(0).normal(size=(50, 2))
    y = X @ [1.0, 2.0] + 20 * (np.arange(50) < 5)
    np.testing.assert_allclose(AMRRRegressor().fit(X, y).coef_, [1, 2], atol=1e-6)
