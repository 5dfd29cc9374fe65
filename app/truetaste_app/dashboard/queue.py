"""Incidents in short: the queue, the marks on a chart, and whether there is an attack now."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from truetaste.fraud import Incident
from truetaste.store import incidents
from truetaste.store.incidents import Filed
from truetaste.store.telemetry import incident_index
from truetaste.store.telemetry.incident_index import Entry
from truetaste_app.dashboard.paging import PAGE_SIZE, paged
from truetaste_app.dashboard.previews import named
from truetaste_app.service.service import Service

TARGETS_NAMED = 2
MARKS = 24
ATTACK_HOURS = 24
"""An attack is taken to go on for so long after its last feedback."""


def queue(service: Service, state: str | None, kind: str | None, page: int) -> dict[str, Any]:
    """With the number that each other state, or each other kind, would give."""
    with service.database.read() as connection:
        index = incident_index.worst_first(connection)
    of_kind = [entry for entry in index if kind in (None, _kind_of(entry))]
    ids = [entry.id for entry in of_kind if state in (None, entry.state)]
    return {
        "incidents": page_of(service, ids, page),
        "states": Counter(entry.state for entry in of_kind),
        "kinds": Counter(_kind_of(entry) for entry in index if state in (None, entry.state)),
    }


def page_of(service: Service, ids: list[int], page: int, size: int = PAGE_SIZE) -> dict[str, Any]:
    return paged(len(ids), page, lambda part: summaries(service, ids[part]), size)


def marks(service: Service, index: Sequence[Entry], since: float) -> list[dict[str, Any]]:
    """The largest attack of each slice of time, with the number of `others` found in that slice."""
    found = [entry for entry in index if entry.found_at >= since and entry.state != "genuine"]
    times = [entry.found_at for entry in found]
    width = (max(times, default=0) - min(times, default=0)) / MARKS or 1
    slices: dict[float, list[int]] = {}
    for entry in found:
        slices.setdefault(entry.found_at // width, []).append(entry.id)
    others = {largest: len(rest) for largest, *rest in slices.values()}
    return [each | {"others": others[each["id"]]} for each in summaries(service, others)]


def attack(service: Service, index: Sequence[Entry], now: float) -> dict[str, Any]:
    lately = now - 3_600 * ATTACK_HOURS
    current = [entry for entry in index if entry.state != "genuine" and (entry.ended or 0) > lately]
    campaigns = [entry.id for entry in current if entry.kind != "hijack"]
    return {
        "hours": ATTACK_HOURS,
        "campaigns": len(campaigns),
        "hijacks": len(current) - len(campaigns),
        "largest": next(iter(summaries(service, campaigns[:1])), None),
    }


def summaries(service: Service, ids: Iterable[int]) -> list[dict[str, Any]]:
    with service.database.read() as connection:
        found = [filed for each in ids if (filed := incidents.find(connection, each))]
    return summarise(service, found)


def summarise(service: Service, found: Sequence[Filed]) -> list[dict[str, Any]]:
    """Each incident with its first targets, and the id of its first account."""
    service.model_cache.sync_catalogue()
    with service.database.read() as connection:
        first_accounts = incidents.account_ids(connection, found, 1)
    return [
        _summary(service, filed) | {"user_ids": ids}
        for filed, ids in zip(found, first_accounts, strict=True)
    ]


def _summary(service: Service, filed: Filed) -> dict[str, Any]:
    incident = filed.incident
    return {
        "id": filed.id,
        "kind": _kind_of(incident),
        "about": incident.about,
        "verdict": incident.verdict,
        "targets": [named(service, item) for item in incident.items[:TARGETS_NAMED]],
        "items": len(incident.items),
        "accounts": len(incident.users),
        "rows": len(incident.members),
        "started": incident.started,
        "ended": incident.ended,
        "found_at": filed.found_at,
    }


def _kind_of(incident: Incident | Entry) -> str:
    """To an operator, a click farm is a kind of its own."""
    return "clicks" if (incident.kind, incident.about) == ("push", "clicks") else incident.kind
