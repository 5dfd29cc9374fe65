"""Prometheus metrics. They are read from SQL, so every process reports the whole service."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from truetaste.store import incidents
from truetaste.store.feedback import histories
from truetaste.store.telemetry import rollups
from truetaste_app.http.parsing import Running
from truetaste_app.service.journal import LATENCY_BOUNDS
from truetaste_app.service.service import Service
from truetaste_app.service.status import read_status

router = APIRouter(tags=["operations"])

COUNTERS = {
    "ratings": ("ratings_accepted", "Ratings accepted over HTTP."),
    "events": ("events_accepted", "Events accepted over HTTP."),
    "lists": ("recommendations", "Lists served."),
}
# Gauges, because hindsight may lower an estimate.
ESTIMATES = {
    "regret": ("estimated_regret", "Estimated regret of all lists served."),
    "undefended_regret": ("undefended_regret", "The same estimate for the undefended model."),
    "exploration_cost": ("exploration_cost", "Estimated rating spent on exploring."),
}


class ServiceCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        self._service.journal.flush()
        status, schedule = read_status(self._service), self._service.schedule
        with self._service.database.read() as connection:
            sums, distrusted = rollups.lifetime(connection), histories.count_distrusted(connection)
            open_incidents = incidents.count_open(connection)
        for name, meaning, value in [
            ("ratings", "Current ratings.", status.ratings),
            ("distrusted_ratings", "Current ratings that are distrusted.", distrusted),
            ("events", "Current events.", status.events),
            ("users", "Users.", status.users),
            ("items", "Items.", status.items),
            ("pending", "Rows stored but not yet learnt.", status.pending),
            ("learning_lag_seconds", "Age of the oldest queued row.", status.learning_lag),
            ("model_version", "The model served.", status.model_version),
            ("model_age_seconds", "Its age.", time.time() - status.model_trained_at.timestamp()),
            ("refit_overdue_seconds", "Time since a refit fell due.", schedule.overdue_seconds),
            ("refits_stalled", "1 if that is too long.", schedule.is_late),
            ("refit_seconds", "Duration of the last refit.", status.refit_seconds),
            *((*naming, sums.get(metric, 0)) for metric, naming in ESTIMATES.items()),
        ]:
            yield GaugeMetricFamily(f"truetaste_{name}", meaning, value)
        for metric, (name, meaning) in COUNTERS.items():
            yield CounterMetricFamily(f"truetaste_{name}", meaning, sums.get(metric, 0))
        waiting = GaugeMetricFamily(
            "truetaste_open_incidents", "Incidents without a verdict.", labels=["kind"]
        )
        for kind, count in open_incidents.items():
            waiting.add_metric([kind], count)
        yield waiting
        yield from _requests(sums)


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses={200: {"content": {"text/plain": {"example": "truetaste_pending 0.0"}}}},
)
def get_metrics(service: Running) -> PlainTextResponse:
    """For Prometheus. Every process gives the figures of the whole service, so scrape one."""
    text = generate_latest(ServiceCollector(service))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)


def _requests(sums: dict[str, float]) -> Iterator[Metric]:
    answered = CounterMetricFamily(
        "truetaste_http_requests", "Requests answered.", labels=["route", "status"]
    )
    timings: dict[str, dict[str, float]] = defaultdict(dict)
    for metric, value in sums.items():
        match metric.split(" ", 3):
            case ["http", "status", status, route]:
                answered.add_metric([route, status], value)
            case ["http", _, label, route]:
                timings[route][label] = value
    latency = HistogramMetricFamily(
        "truetaste_http_request_seconds", "Time taken to answer.", labels=["route"]
    )
    for route, timing in timings.items():
        within = accumulate(timing.get(str(bound), 0) for bound in LATENCY_BOUNDS)
        buckets = list(zip(map(floatToGoString, LATENCY_BOUNDS), within, strict=True))
        latency.add_metric([route], buckets, timing["sum"])
    yield from (answered, latency)
