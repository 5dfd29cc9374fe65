"""The overview: regret, what lists really earned, distrust, traffic and the service's state."""

import time
from typing import Any

from truetaste.store import incidents
from truetaste.store.telemetry import inspection, rollups
from truetaste_app.dashboard import experiment
from truetaste_app.dashboard.incidents import summarise
from truetaste_app.dashboard.labels import label_report
from truetaste_app.dashboard.timeline import columns
from truetaste_app.service.service import Service
from truetaste_app.service.status import read_status
from truetaste_workers.judge import METRICS as REGRET

TRAFFIC = ("lists", "ratings", "events")
ANSWERS = ("answered_ratings", "answered_rating_sum", "answered_clicks")
CENSUS = ("census_distrusted", "census_ratings", "census")
METRICS = (*REGRET, *TRAFFIC, *ANSWERS, *CENSUS)
INCIDENTS_MARKED = 30


def overview(service: Service, since: float) -> dict[str, Any]:
    with service.database.read() as connection:
        series = rollups.series(connection, METRICS, since)
        latest = incidents.page(connection, None, INCIDENTS_MARKED)
        unjudged = inspection.open_incidents(connection)
    scale = service.model_cache.snapshot.model.scale
    return {
        "status": read_status(service),
        "scale": [scale.low, scale.high],
        "meaning": scale.describe(),
        "now": time.time(),
        "series": columns(series, METRICS),
        "incidents": summarise(service, latest),
        "open_incidents": unjudged,
        "holdout": _holdout(service, since),
        "labels": label_report(service, since),
    }


def _holdout(service: Service, since: float) -> dict[str, Any] | None:
    if not (share := service.settings.holdout_share):
        return None
    with service.database.read() as connection:
        sums = rollups.totals(connection, ("defended/", "holdout/"), since)
    result: dict[str, Any] = {"share": share}
    for arm, held_out in ("defended_lists", False), ("holdout_lists", True):
        result[arm] = float(experiment.by_group(sums, held_out, "lists").sum())
    for name, ratio in experiment.MEASURES.items():
        difference = experiment.measure(sums, *ratio)
        result[name] = difference and difference._asdict()
    return result
