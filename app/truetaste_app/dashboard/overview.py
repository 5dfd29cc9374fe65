"""The overview: regret, what lists really earned, distrust, traffic and the service's state."""

import time
from itertools import accumulate
from typing import Any

from truetaste.model.ranking.regret import interval
from truetaste.store.telemetry import incident_index, rollups
from truetaste_app.dashboard import experiment, queue
from truetaste_app.dashboard.labels import label_report
from truetaste_app.dashboard.timeline import columns
from truetaste_app.service.service import Service
from truetaste_app.service.status import read_status
from truetaste_workers.judge import METRICS as REGRET

TRAFFIC = ("lists", "ratings", "events")
ANSWERS = ("answered_ratings", "answered_rating_sum", "answered_clicks")
CENSUS = ("census_distrusted", "census_ratings", "census")
METRICS = (*REGRET, *TRAFFIC, *ANSWERS, *CENSUS)
OPEN_INCIDENTS_NAMED = 4


def overview(service: Service, since: float) -> dict[str, Any]:
    with service.database.read() as connection:
        series = rollups.series(connection, METRICS, since)
        index = incident_index.worst_first(connection)
    unjudged = [entry.id for entry in index if entry.state == "open"]
    scale = service.model_cache.snapshot.model.scale
    amounts = columns(series, METRICS)
    return {
        "status": read_status(service),
        "scale": [scale.low, scale.high],
        "meaning": scale.describe(),
        "now": time.time(),
        "series": amounts,
        "regret_interval": _regret_interval(amounts),
        "attack": queue.attack(service, index, time.time()),
        "incidents": queue.marks(service, index, since),
        "open_incidents": queue.page_of(service, unjudged, 1, OPEN_INCIDENTS_NAMED),
        "holdout": _holdout(service, since),
        "labels": label_report(service, since),
    }


def _regret_interval(amounts: dict[str, Any]) -> dict[str, list[float]]:
    """Around the running total."""
    sums = (accumulate(amounts[metric]) for metric in ("regret", "regret_deviation", "lists"))
    ends = list(map(interval, *sums))
    return {"low": [low for low, _ in ends], "high": [high for _, high in ends]}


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
