"""Roll-ups in the shape that a chart takes."""

from collections.abc import Iterable
from typing import Any

from truetaste.store.telemetry.rollups import Series


def columns(series: Series, metrics: Iterable[str]) -> dict[str, Any]:
    """A list for each metric, with zeros for the quiet points between the first and the last."""
    starts = list(series.points)
    times = list(range(starts[0], starts[-1] + 1, series.width)) if starts else []
    points = [series.points.get(start, {}) for start in times]
    amounts = {metric: [point.get(metric, 0.0) for point in points] for metric in metrics}
    return {"width": series.width, "times": times, **amounts}
