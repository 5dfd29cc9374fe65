"""Refits go on, and when they cannot, it shows."""

import time

from tests.conftest import running_api
from tests.servers import eventually
from tests.service.calls import ok, rate, rating, refit, status
from tests.setups.test_redis import rate_enough_for_a_refit
from truetaste.settings import Settings
from truetaste_app.files.exporting import export_file
from truetaste_app.files.importing import import_file
from truetaste_app.files.options import Kind, ReadOptions
from truetaste_workers import schedule, trainer
from truetaste_workers.stores import open_database


def test_a_clock_that_ran_a_day_fast_stops_nothing(stores, tmp_path, monkeypatch):
    real = time.time
    with running_api(1, **stores, auto_refit=True) as api:
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: real() + 86_400)
            patch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
            rate(api, rating("ann", "tea", 5))
            refit(api)
            patch.setattr(api.service.live, "send", lambda _: None)  # the queue loses one
            ok(api.post("/v1/ratings", json=rating("ann", "mug", 4)))
        rate_enough_for_a_refit(api, "u")

        def is_drained():
            assert status(api)["pending"] == 0

        eventually(is_drained)
        export_file(tmp_path / "out.csv", Kind.RATINGS, api.service.database)
    elsewhere = Settings(data_dir=tmp_path / "elsewhere")
    with open_database(elsewhere) as database:
        imported = import_file(
            tmp_path / "out.csv", Kind.RATINGS, ReadOptions(), elsewhere, database
        )
    assert imported[0] == 22


def test_refits_that_fail_show_in_readyz_and_a_metric(embedded_api, monkeypatch):
    def shows(health, stalled):
        assert ok(embedded_api.get("/readyz"))["status"] == health
        assert f"truetaste_refits_stalled {stalled}" in embedded_api.get("/metrics").text

    monkeypatch.setattr(schedule, "LATE_AFTER_SECONDS", 0.2)
    monkeypatch.setattr(schedule, "LATE_AFTER_REFITS", 0)
    shows("ok", 0)
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "train", lambda *_, **__: 1 / 0)
        ok(embedded_api.post("/v1/model/refit"))
        eventually(lambda: shows("degraded", 1))
        assert "refit has been due" in ok(embedded_api.get("/readyz"))["causes"][0]
    refit(embedded_api)
    eventually(lambda: shows("ok", 0))
