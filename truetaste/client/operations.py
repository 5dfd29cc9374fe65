"""The API's operations, lists aside. Each is a method of both clients, under the same name."""

from collections.abc import Iterable
from typing import Any, Literal, SupportsFloat

from . import results
from .encoding import (
    Id,
    Rows,
    Time,
    id_in_url,
    ids_of,
    path_to,
    records,
    time_in_url,
    to_json,
)
from .exchange import Call, Plan
from .listing import Listing
from .writing import LEARNING_WAIT, write

REFIT_WAIT = 660.0

_WHEN_AND_WHY = ("timestamp", "event_id", "recommendation_id", "origin", "verified")


def rate(
    user_id: Id,
    item_id: Id,
    rating: SupportsFloat,
    *,
    timestamp: Time | None = None,
    event_id: Id | None = None,
    recommendation_id: str | None = None,
    origin: str | None = None,
    verified: bool | None = None,
    wait: bool = False,
) -> Plan[results.Written]:
    """Store one rating. With `wait`, return only once it is learnt."""
    row = (user_id, item_id, rating, timestamp, event_id, recommendation_id, origin, verified)
    return add_ratings([row], wait=wait)


def add_event(
    user_id: Id,
    item_id: Id,
    type: str,
    *,
    timestamp: Time | None = None,
    event_id: Id | None = None,
    recommendation_id: str | None = None,
    origin: str | None = None,
    verified: bool | None = None,
    wait: bool = False,
) -> Plan[results.Written]:
    """Store one view, click, purchase, dislike or event of a configured type."""
    row = (user_id, item_id, type, timestamp, event_id, recommendation_id, origin, verified)
    return add_events([row], wait=wait)


def add_ratings(rows: Rows, *, wait: bool = False) -> Plan[results.Written]:
    """Store any number: mappings, a data frame, or (user_id, item_id, rating[, timestamp])."""
    order = ("user_id", "item_id", "rating", *_WHEN_AND_WHY)
    return write("/v1/ratings", records(rows, order), wait=wait)


def add_events(rows: Rows, *, wait: bool = False) -> Plan[results.Written]:
    """Store any number: mappings, a data frame, or (user_id, item_id, type[, timestamp])."""
    order = ("user_id", "item_id", "type", *_WHEN_AND_WHY)
    return write("/v1/events", records(rows, order), wait=wait)


def add_items(rows: Rows) -> Plan[results.Written]:
    """Create or change any number: mappings, a data frame, or (item_id, title, tags)."""
    order = ("item_id", "title", "tags", "vector", "hidden")
    return write("/v1/items", records(rows, (*order, "description", "published_at", "attributes")))


def ratings(
    *, user_id: Id | None = None, item_id: Id | None = None, trusted: bool | None = None
) -> Listing[results.Rating]:
    """Iterate over the current ratings that match every filter given."""
    return Listing("ratings", results.Rating, _filters(user_id, item_id) | {"trusted": trusted})


def events(
    *, user_id: Id | None = None, item_id: Id | None = None, trusted: bool | None = None
) -> Listing[results.Event]:
    """Iterate over the events that match: one row for each user, item and type, with a count."""
    return Listing("events", results.Event, _filters(user_id, item_id) | {"trusted": trusted})


def items() -> Listing[results.Item]:
    """Iterate over every item, hidden ones included."""
    return Listing("items", results.Item)


def incidents(*, since: Time | None = None) -> Listing[results.Incident]:
    """Iterate over the campaigns and hijacks found from `since` on, newest first."""
    return Listing("incidents", results.Incident, {"since": time_in_url(since)})


def item(item_id: Id) -> Plan[results.Item]:
    """One item; `NotFound` if there is none."""
    return results.Item.model_validate((yield Call("GET", path_to("items", item_id, "item_id"))))


def item_ratings(item_ids: Id | Iterable[Id]) -> Plan[list[results.ItemRating]]:
    """The mean ratings of up to 200 items, in the order asked."""
    if not (asked := ids_of(item_ids)):
        return []
    answer = yield Call("GET", "/v1/item-ratings", {"item_id": asked})
    return [results.ItemRating.model_validate(item) for item in answer["items"]]


def incident(incident_id: int) -> Plan[results.Incident]:
    """One incident; `NotFound` if there is none."""
    return results.Incident.model_validate(
        (yield Call("GET", path_to("incidents", incident_id, "incident_id")))
    )


def delete_rating(user_id: Id, item_id: Id) -> Plan[bool]:
    """Unlearn a rating. False if there was none."""
    return (yield Call("DELETE", "/v1/ratings", _filters(user_id, item_id)))["deleted"]


def delete_event(user_id: Id, item_id: Id, type: str) -> Plan[bool]:
    """Unlearn an event, with all its repeats. False if there was none."""
    query = _filters(user_id, item_id) | {"type": type}
    return (yield Call("DELETE", "/v1/events", query))["deleted"]


def delete_item(item_id: Id) -> Plan[bool]:
    """Remove an item from every list. False if there was none."""
    return (yield Call("DELETE", path_to("items", item_id, "item_id")))["deleted"]


def give_verdict(
    incident_id: int, verdict: Literal["fraud", "genuine"], *, wait: bool = True
) -> Plan[results.Incident]:
    """Rule on an incident; `wait` gives the refit time to apply it. Needs the admin key."""
    path = f"{path_to('incidents', incident_id, 'incident_id')}/verdict"
    call = Call(
        "POST", path, {"wait": wait}, to_json({"verdict": verdict}), waits=LEARNING_WAIT * wait
    )
    return results.Incident.model_validate((yield call))


def reopen_incident(incident_id: int) -> Plan[results.Incident]:
    """Withdraw a verdict. Needs the admin key."""
    path = f"{path_to('incidents', incident_id, 'incident_id')}/verdict"
    return results.Incident.model_validate((yield Call("DELETE", path, waits=LEARNING_WAIT)))


def regret(*, user_id: Id | None = None, since: Time | None = None) -> Plan[results.Regret]:
    """The estimated rating lost by the lists served, beside an undefended model's."""
    query = _filters(user_id) | {"since": time_in_url(since)}
    return results.Regret.model_validate((yield Call("GET", "/v1/regret", query)))


def refit(*, wait: bool = False) -> Plan[results.Status]:
    """Refit the items and scan for fraud now. Needs the admin key."""
    call = Call("POST", "/v1/model/refit", {"wait": wait}, waits=REFIT_WAIT * wait)
    return results.Status.model_validate((yield call))


def status() -> Plan[results.Status]:
    """What is stored, what waits to be learnt, and which model is served."""
    return results.Status.model_validate((yield Call("GET", "/v1/status")))


def ready() -> Plan[str]:
    """Gives ok, or degraded while Redis is down. It retries, so it also waits for a start."""
    return (yield Call("GET", "/readyz"))["status"]


def _filters(user_id: Id | None = None, item_id: Id | None = None) -> dict[str, Any]:
    given = {"user_id": user_id, "item_id": item_id}
    return {field: id_in_url(value, field) for field, value in given.items() if value is not None}
