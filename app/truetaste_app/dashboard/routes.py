"""The page and its data. These routes serve the page alone, and are no part of the public API."""

import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from starlette.routing import NoMatchFound

from truetaste.store.sql import counts
from truetaste.store.telemetry.browsing import Which
from truetaste_app.dashboard import (
    assets,
    directory,
    incidents,
    items,
    overview,
    queue,
    search,
    users,
)
from truetaste_app.dashboard.incidents import Objective
from truetaste_app.fields import Id, Tag
from truetaste_app.http.access import require_admin
from truetaste_app.http.parsing import Running

DEMO_ROUTE = "demo"
"""The name of the route that only the demo adds."""


def admin_router() -> APIRouter:
    guard = [Depends(require_admin)]
    return APIRouter(prefix="/dashboard", dependencies=guard, include_in_schema=False)


async def _since(seconds: Annotated[int, Query(ge=0, le=10**9)] = 0) -> float:
    """The page asks for a length of time, because its clock may differ from ours."""
    return time.time() - seconds if seconds else 0.0


Since = Annotated[float, Depends(_since)]
IncidentNumber = Annotated[int, Query(ge=1, lt=2**63)]
Page = Annotated[int, Query(ge=1)]
State = Literal["open", "fraud", "genuine"]
router = admin_router()


@router.get("")
@router.get("/")
def get_page(request: Request) -> Response:
    return assets.page(
        is_demo=_has_route(request, DEMO_ROUTE), has_keys=request.app.state.access.has_keys
    )


@router.get("/static/{name:path}")
def get_static_file(name: str) -> Response:
    return assets.static_file(name)


@router.get("/plotly.min.js")
def get_plotly(accept_encoding: Annotated[str, Header()] = "") -> Response:
    return assets.plotly_script(accept_encoding)


@router.get("/api/pulse")
def get_pulse(service: Running) -> int:
    """The least work that shows that the service and its database answer."""
    with service.database.read() as connection:
        return counts.counter(connection, "refits")


@router.get("/api/overview")
def get_overview(service: Running, since: Since) -> dict[str, Any]:
    return overview.overview(service, since)


@router.get("/api/incidents")
def get_incidents(
    service: Running, state: State | None = None, kind: str | None = None, page: Page = 1
) -> dict[str, Any]:
    return queue.queue(service, state, kind, page)


@router.get("/api/incident")
def get_incident(service: Running, id: IncidentNumber, page: Page = 1) -> dict[str, Any]:
    return incidents.incident_report(service, id, page)


@router.get("/api/impact")
def get_impact(service: Running, id: IncidentNumber, objective: Objective = "blend") -> dict:
    return incidents.incident_impact(service, id, objective)


@router.get("/api/users")
def get_users(
    service: Running, sort: Annotated[str, Query(pattern=directory.USER_ORDERS)], page: Page = 1
) -> dict[str, Any]:
    return directory.user_page(service, sort, page)


@router.get("/api/user")
def get_user(service: Running, id: Id, only: Which = "all", page: Page = 1) -> dict[str, Any]:
    return users.user_report(service, id, only, page)


@router.get("/api/lists")
def get_lists(service: Running, id: Id, objective: Objective = "blend") -> dict[str, Any]:
    return users.user_lists(service, id, objective)


@router.get("/api/items")
def get_items(
    service: Running, sort: Annotated[str, Query(pattern=directory.ITEM_ORDERS)], page: Page = 1
) -> dict[str, Any]:
    return directory.item_page(service, sort, page)


@router.get("/api/item")
def get_item(service: Running, id: Id, page: Page = 1) -> dict[str, Any]:
    return items.item_report(service, id, page)


@router.get("/api/search")
def get_matches(service: Running, text: Tag, page: Page = 1) -> dict[str, Any]:
    return search.search(service, text, page)


def _has_route(request: Request, name: str) -> bool:
    try:
        return bool(request.app.url_path_for(name))
    except NoMatchFound:
        return False
