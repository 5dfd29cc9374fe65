"""Refits go on, and when they cannot, it shows."""

from sqlalchemy import update

from tests.conftest import running_api
from tests.servers import eventually
from tests.service.calls import ok, refit
from tests.setups.test_redis import rate_enough_for_a_refit
from truetaste.store.sql.tables import models
from truetaste_workers import schedule, trainer


def test_a_model_dated_tomorrow_does_not_stop_refits(tmp_path):
    with running_api(data_dir=tmp_path) as api, api.service.database.write() as connection:
        connection.execute(update(models).values(trained_at=models.c.trained_at + 86_400))
    with running_api(data_dir=tmp_path, auto_refit=True) as api:
        rate_enough_for_a_refit(api, "u")


def test_refits_that_fail_show_in_readyz_and_a_metric(embedded_api, monkeypatch):
    def shows(status, stalled):
        assert ok(embedded_api.get("/readyz"))["status"] == status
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
