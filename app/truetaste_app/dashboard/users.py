"""A user: their feedback and its labels, and their list with and without the defence."""

from typing import Any

from truetaste.feedback import RATING, UNTIMED, Reason
from truetaste.model.ranking.ranker import Query
from truetaste.store.feedback import event_types, histories, users
from truetaste_app.dashboard.incidents import Objective
from truetaste_app.dashboard.previews import named, preview
from truetaste_app.routes.feedback import EXPLANATIONS
from truetaste_app.routes.users import get_user
from truetaste_app.service.service import Service

ROWS_SHOWN = 500
LIST_LENGTH = 10


def user_report(service: Service, user_id: str, objective: Objective) -> dict[str, Any]:
    user = get_user(service, user_id)
    with service.database.read() as connection:
        keys = [found.key for found in users.by_id(connection, [user_id])]
        history = histories.of_users(connection, keys)
        event_names = {kind: name for name, kind in event_types.kinds(connection).items()}
    service.model_cache.sync_catalogue()
    _, model, available, _ = snapshot = service.model_cache.snapshot
    query = Query(LIST_LENGTH, objective, explore=False)
    (ours,) = preview(service, model, available, [user_id], query)
    (theirs,) = preview(service, model.undefended, available, [user_id], query)
    describe, causes = service.recommender.describe, service.recommender.explain
    reasons = causes(snapshot, user_id, ours.items, objective)
    explained = zip(describe(snapshot, ours), reasons, strict=True)
    newest = history[["item", "kind", "value", "time", "reason"]][-ROWS_SHOWN:].tolist()
    return user.model_dump(exclude={"preference_vector"}) | {
        "scale": model.scale.plotted,
        "history": [
            named(service, item)
            | {
                "rating": value if kind == RATING else None,
                "type": event_names.get(kind),
                "time": None if time == UNTIMED else time,
                "reason": Reason(reason).name.lower() if reason else None,
                "explanation": EXPLANATIONS.get(reason),
            }
            for item, kind, value, time, reason in newest
        ],
        "defended": [item | {"because": because} for item, because in explained],
        "undefended": describe(snapshot, theirs),
    }
