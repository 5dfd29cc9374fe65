"""An incident, and what its targets' places would be without the defence."""

from collections import Counter
from typing import Any, Literal

import numpy as np

from truetaste.errors import NotFound
from truetaste.model.model import Model
from truetaste.model.ranking.ranker import Query, rank
from truetaste.store import incidents
from truetaste.store.feedback import users
from truetaste.store.incidents import Filed
from truetaste.store.telemetry import inspection
from truetaste_app.dashboard.paging import paged
from truetaste_app.dashboard.previews import named, preview
from truetaste_app.dashboard.queue import summarise
from truetaste_app.service.service import Service

Objective = Literal["blend", "rating"]

TARGETS_MEASURED, ACCOUNTS_NAMED = 20, 60
PANEL_USERS, PANEL_ROWS = 200, 15_000
"""The random users whose lists are made with and without the defence."""
PANEL_TRUST = 0.5
TOP, DEEPEST_PLACE = 10, 1_000


def incident_report(service: Service, incident_id: int, page: int) -> dict[str, Any]:
    filed = _find(service, incident_id)
    keys = filed.incident.users

    def account_ids(part: slice) -> list[str]:
        with service.database.read() as connection:
            return [user.id for user in users.by_key(connection, keys[part])]

    return summarise(service, [filed])[0] | {
        "in_effect": filed.in_effect,
        "lapsed": filed.incident.lapsed,
        "members": paged(len(keys), page, account_ids, ACCOUNTS_NAMED),
        "evidence": filed.incident.evidence,
        "chart": filed.incident.chart,
        "model_version": service.model_cache.snapshot.edition.version,
    }


def incident_impact(service: Service, incident_id: int, objective: Objective) -> dict[str, Any]:
    """How each target fares under the served model and under the undefended one."""
    incident = _find(service, incident_id).incident
    _, model, available, *_ = service.model_cache.snapshot
    targets = [item for item in incident.items[:TARGETS_MEASURED] if item < model.n_items]
    with service.database.read() as connection:
        drawn = inspection.sample_users(connection, PANEL_USERS, PANEL_ROWS)
    accused, trust = set(incident.users), model.reputation.trust([user.key for user in drawn])
    panel = [
        user.id
        for user, level in zip(drawn, trust, strict=True)
        if user.key not in accused and level >= PANEL_TRUST
    ]

    def fortunes(model: Model) -> list[dict[str, Any]]:
        query = Query(TOP, objective, explore=False)
        lists = preview(service, model, available, panel, query)
        listed = Counter(item for page in lists for item in page.items)
        (newcomer,) = rank(model, [None], [query._replace(n=DEEPEST_PLACE)], available)
        places = {item: place for place, item in enumerate(newcomer.items, 1)}
        alone = query._replace(n=TARGETS_MEASURED, candidates=np.array(targets, np.int32))
        (scored,) = rank(model, [None], [alone], np.ones_like(available))
        predicted = dict(zip(scored.items, scored.predicted, strict=True))
        return [
            {"predicted": predicted[item], "place": places.get(item), "lists": listed[item]}
            for item in targets
        ]

    both = zip(targets, fortunes(model), fortunes(model.undefended), strict=True)
    return {
        "panel": len(panel),
        "targets": [
            named(service, item) | {"defended": defended, "undefended": undefended}
            for item, defended, undefended in both
        ],
    }


def _find(service: Service, incident_id: int) -> Filed:
    with service.database.read() as connection:
        filed = incidents.find(connection, incident_id)
    if filed is None:
        raise NotFound(
            f"there is no incident {incident_id}; one without a verdict is withdrawn "
            "when its evidence no longer holds"
        )
    return filed
