"""What each label's lists earned, and how that differs from its rivals'.

Labels that agree up to their last "/" are rivals, and each is compared with the busiest of them.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from truetaste.store.telemetry import labels, rollups
from truetaste_app.dashboard.experiment import MEASURES, Ratio, Tallies, difference, ratio
from truetaste_app.service.holdout import GROUPS
from truetaste_app.service.labels import metric_of
from truetaste_app.service.service import Service


def label_report(service: Service, since: float) -> list[dict[str, Any]]:
    """Rivals together, the busiest first."""
    with service.database.read() as connection:
        names = labels.names(connection)
        sums = rollups.totals(connection, [labels.PREFIX], since) if names else {}
    arms = {label: partial(_by_group, sums, digest) for digest, label in names.items()}
    lists = {label: float(tallies("lists").sum()) for label, tallies in arms.items()}
    busiest: dict[str, str] = {}
    rows = []
    for label in sorted(
        filter(lists.get, arms), key=lambda each: (_family(each), -lists[each], each)
    ):
        base = busiest.setdefault(_family(label), label)
        against = None if base == label else base
        row = {"label": label, "lists": lists[label], "against": against}
        for name, parts in MEASURES.items():
            row[name] = _earned(arms[label], arms[against] if against else None, *parts)
        rows.append(row)
    return rows


def _family(label: str) -> str:
    return label.rpartition("/")[0]


def _by_group(sums: Mapping[str, float], digest: str, name: str) -> np.ndarray:
    return np.array([sums.get(metric_of(digest, group, name), 0.0) for group in range(GROUPS)])


def _earned(ours: Tallies, base: Tallies | None, above: str, below: str) -> dict[str, Any]:
    """A value as soon as there is one, and intervals once enough users stand behind it."""
    mine, theirs = ratio(ours, above, below), base and ratio(base, above, below)
    count = ours(below).sum()
    return {
        "value": float(ours(above).sum() / count) if count else None,
        "interval": mine.interval() if mine and mine.variance else None,
        "difference": _with_interval(difference(mine, theirs)) if mine and theirs else None,
    }


def _with_interval(gap: Ratio | None) -> dict[str, Any] | None:
    return None if gap is None else {"value": gap.value, "interval": gap.interval()}
