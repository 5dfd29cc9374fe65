"""A user: their feedback and its labels, and their list with and without the defence."""

from typing import Any

from sqlalchemy import Row

from truetaste.errors import NotFound
from truetaste.feedback import Status
from truetaste.model.ranking.ranker import Query
from truetaste.store.telemetry import browsing
from truetaste.store.telemetry.browsing import Which
from truetaste_app.dashboard import feedback
from truetaste_app.dashboard.incidents import Objective
from truetaste_app.dashboard.previews import preview
from truetaste_app.routes.users import get_user
from truetaste_app.service.service import Service

RATINGS_DRAWN = 3_000
LIST_LENGTH = 10


def user_report(service: Service, user_id: str, which: Which, page: int) -> dict[str, Any]:
    with service.database.read() as connection:
        user = browsing.find_user(connection, user_id)
    if user is None:
        raise NotFound(f"there is no user {user_id!r}")
    return {
        **account(service, user),
        **feedback.record_of(service, "user_key", user.key, which, page),
        "scale": service.model_cache.snapshot.model.scale.plotted,
        "ratings": feedback.rows(service, "user_key", user.key, "ratings", slice(0, RATINGS_DRAWN)),
    }


def account(service: Service, user: Row[Any]) -> dict[str, Any]:
    trust = get_user(service, user.id).trust
    return {"user_id": user.id, "status": Status(user.status).name.lower(), "trust": trust}


def user_lists(service: Service, user_id: str, objective: Objective) -> dict[str, Any]:
    service.model_cache.sync_catalogue()
    _, model, available, _ = snapshot = service.model_cache.snapshot
    query = Query(LIST_LENGTH, objective, explore=False)
    (ours,) = preview(service, model, available, [user_id], query)
    (theirs,) = preview(service, model.undefended, available, [user_id], query)
    describe, causes = service.recommender.describe, service.recommender.explain
    reasons = causes(snapshot, user_id, ours.items, objective)
    explained = zip(describe(snapshot, ours), reasons, strict=True)
    return {
        "defended": [item | {"because": because} for item, because in explained],
        "undefended": describe(snapshot, theirs),
    }
