"""An item: its raw and its trusted feedback over time, its trial, and the items like it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from truetaste.errors import NotFound
from truetaste.feedback import RATING, Reason
from truetaste.store.feedback import histories
from truetaste.store.feedback.histories import ItemSample
from truetaste_app.dashboard import feedback
from truetaste_app.dashboard.previews import named
from truetaste_app.service.service import Service

MOST_ACCOUNTS = 10_000
BARS, VALUE_BARS = 40, 20
SIMILAR_SHOWN = 8


def item_report(service: Service, item_id: str, page: int) -> dict[str, Any]:
    """With a page of its distrusted feedback. A deleted item keeps its feedback, so has one too."""
    service.model_cache.sync_catalogue()
    _, model, available, catalogue = service.model_cache.snapshot
    key = catalogue.keys.get(item_id, len(available))
    if key >= len(available):
        raise NotFound(f"there is no item {item_id!r}")
    is_deleted, scale, trial = key in catalogue.deleted, model.scale, model.trials.of(key)
    with service.database.read() as connection:
        sample = histories.sample_of_item(connection, key, MOST_ACCOUNTS)
    is_rating = sample.rows["kind"] == RATING
    # One wild value would flatten every chart, and no model believes it.
    on_scale = is_rating & scale.admits(sample.rows["value"])
    return {
        **named(service, key),
        **feedback.record_of(service, "item_key", key, "distrusted", page),
        "tags": catalogue.facts[key].tags,
        "hidden": not (available[key] or is_deleted),
        "trial": trial and trial._asdict(),
        "scale": scale.plotted,
        "sampled_share": sample.share,
        "ratings": _over_time(sample, on_scale),
        "events": _over_time(sample, ~is_rating),
        "values": _by_value(sample, on_scale),
        "similar": [] if is_deleted else service.recommender.similar(item_id, SIMILAR_SHOWN),
    }


def _over_time(sample: ItemSample, rows: NDArray[np.bool_]) -> dict[str, Any]:
    """Counts and sums by bar. Those of rows without a time come first, before the bars."""
    times = sample.rows["time"][rows]
    timed = times > 0
    bars, centres = np.zeros(len(times), np.intp), np.empty(0)
    if timed.any():
        first = times[timed].min()
        centres, places = _cut(times[timed], first, max(times.max(), first + BARS), BARS)
        bars[timed] = 1 + places
    return {"times": centres.tolist(), **_tally(sample, rows, bars, 1 + len(centres))}


def _by_value(sample: ItemSample, rows: NDArray[np.bool_]) -> dict[str, Any]:
    values = sample.rows["value"][rows]
    levels, bars = np.unique(values, return_inverse=True)
    if len(levels) > VALUE_BARS:
        levels, bars = _cut(values, levels[0], levels[-1], VALUE_BARS)
    return {"levels": levels.tolist(), **_tally(sample, rows, bars, len(levels))}


def _cut(
    values: NDArray[np.float64], low: float, high: float, count: int
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The centres of `count` equal bars, and the bar of each value."""
    edges = np.linspace(low, high, count + 1)
    return (edges[1:] + edges[:-1]) / 2, np.digitize(values, edges[1:-1])


def _tally(
    sample: ItemSample, rows: NDArray[np.bool_], bars: NDArray[np.intp], size: int
) -> dict[str, list[float]]:
    values, trusted = sample.rows["value"][rows], sample.rows["reason"][rows] == Reason.TRUSTED
    weights = {
        "trusted": trusted,
        "distrusted": ~trusted,
        "trusted_sum": values * trusted,
        "raw_sum": values,
    }
    return {name: np.bincount(bars, each, size).tolist() for name, each in weights.items()}
