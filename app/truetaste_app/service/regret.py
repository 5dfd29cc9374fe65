"""The regret estimate: for everyone from the roll-ups, or for one user from their logged lists."""

import math
from collections import defaultdict
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from truetaste.model.ranking.regret import interval
from truetaste.store.sql.time_ids import time_of
from truetaste.store.telemetry import rollups, served_lists
from truetaste.store.telemetry.rollups import MAX_POINTS, Series
from truetaste_app.service.service import Service
from truetaste_workers.judge import METRICS, judge_lists

LISTS_JUDGED_PER_USER = 1_000


class RegretTotals(BaseModel):
    recommendations: int = Field(description="Lists served, rated or not.")
    estimated_regret: float = Field(
        description="An estimate of the rating lost against the best eligible choice, "
        "summed over lists, judged in hindsight by each user's robust model, "
        "with what that model is unsure of counted in."
    )
    regret_interval: tuple[float, float] = Field(
        description="The lowest and highest that the true regret is likely to be."
    )
    undefended_regret: float = Field(
        description="The same estimate for the lists of an undefended least-squares model."
    )
    exploration_cost: float = Field(description="The estimated rating spent on explored slots.")


class RegretPoint(RegretTotals):
    time: datetime


class Regret(RegretTotals):
    series: list[RegretPoint] = Field(description="Running totals, oldest first.")


def estimate_regret(service: Service, user_id: str | None, since: float) -> Regret:
    service.journal.flush()
    if user_id is None:
        with service.database.read() as connection:
            series = rollups.series(connection, ("lists", *METRICS), since)
    else:
        series = _of_user(service, user_id, since)
    sums = dict.fromkeys(("lists", *METRICS), 0.0)
    points = []
    for start, amounts in series.points.items():
        sums = {metric: total + amounts.get(metric, 0.0) for metric, total in sums.items()}
        points.append(RegretPoint(time=datetime.fromtimestamp(start, UTC), **_figures(sums)))
    return Regret(series=points, **_figures(sums))


def _figures(sums: dict[str, float]) -> dict:
    return {
        "recommendations": round(sums["lists"]),
        "estimated_regret": sums["regret"],
        "regret_interval": interval(sums["regret"], sums["regret_deviation"], sums["lists"]),
        "undefended_regret": sums["undefended_regret"],
        "exploration_cost": sums["exploration_cost"],
    }


def _of_user(service: Service, user_id: str, since: float) -> Series:
    with service.database.read() as connection:
        count, lists = served_lists.of_user(connection, user_id, since, LISTS_JUDGED_PER_USER)
        earlier = served_lists.outcomes(connection, [logged.id for logged in lists])
    if not lists:
        return Series(1, {})
    width = math.ceil((time_of(lists[-1].id) - time_of(lists[0].id) + 1) / MAX_POINTS)
    weight = count / len(lists)
    points: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    outcomes = judge_lists(service.database, service.model_cache, lists, earlier)
    for logged, outcome in zip(lists, outcomes, strict=True):
        point = points[int(time_of(logged.id)) // width * width]
        point["lists"] += weight
        for metric in METRICS:
            point[metric] += weight * getattr(outcome, metric)
    return Series(width, points)
