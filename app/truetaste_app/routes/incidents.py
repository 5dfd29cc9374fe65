"""Campaigns and hijacks, and the operator's verdicts."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Path, Query
from pydantic import BaseModel, Field

from truetaste.errors import NotFound, TimedOut
from truetaste.fraud.incidents.incident import About, Verdict
from truetaste.store import incidents
from truetaste.store.incidents import Filed
from truetaste.store.sql import counts
from truetaste_app.fields import Instant
from truetaste_app.http.access import require_admin
from truetaste_app.http.errors import documented
from truetaste_app.http.parsing import Cursor, Limit, Running
from truetaste_app.service.cursors import seal, unseal
from truetaste_app.service.progress import LEARNING_SECONDS
from truetaste_app.service.service import Service

router = APIRouter(prefix="/v1/incidents", tags=["incidents"])

MAX_ACCOUNTS_SHOWN = 1_000
IncidentId = Annotated[int, Path(ge=1, lt=2**63, examples=[1])]
Wait = Annotated[bool, Query(description="Wait up to 30 s for it to be in effect.")]


class Incident(BaseModel):
    id: int
    kind: str = Field(description="push, bury or hijack.")
    about: About = Field(description="What most of its votes are; clicks are events of any type.")
    lapsed: bool = Field(description="Its evidence no longer holds, so it is not listed.")
    verdict: Verdict | None = Field(description="Until there is one, it counts as fraud.")
    in_effect: bool = Field(description="False while a new verdict waits for a refit.")
    item_ids: list[str] = Field(description="The items aimed at.")
    user_ids: list[str] = Field(description=f"The first {MAX_ACCOUNTS_SHOWN:,} accounts.")
    accounts: int
    ratings: int = Field(description="Ratings and events that it covers.")
    started: datetime | None = Field(description="In event time; null for data without times.")
    ended: datetime | None
    found_at: datetime
    evidence: list[str] = Field(description="In plain language.")
    chart: dict[str, Any] = Field(description="The figures behind the evidence.")


class IncidentPage(BaseModel):
    incidents: list[Incident]
    next_cursor: str | None


class Ruling(BaseModel):
    verdict: Verdict = Field(description="genuine trusts the ratings again; fraud keeps them out.")


@router.get("")
def list_incidents(
    service: Running,
    limit: Limit = 100,
    cursor: Cursor = None,
    since: Annotated[Instant | None, Query(description="Found at this time or later.")] = None,
) -> IncidentPage:
    """Newest first."""
    before = int(unseal(cursor)) if cursor else None
    with service.database.read() as connection:
        found = incidents.page(connection, before, limit + 1, since)
    return IncidentPage(
        incidents=_describe(service, found[:limit]),
        next_cursor=seal(found[-2].id) if len(found) > limit else None,
    )


@router.get("/{incident_id}", responses=documented(NotFound))
def get_incident(service: Running, incident_id: IncidentId) -> Incident:
    """One incident."""
    with service.database.read() as connection:
        filed = incidents.find(connection, incident_id)
    if filed is None:
        raise NotFound(f"there is no incident {incident_id}")
    return _describe(service, [filed])[0]


@router.post(
    "/{incident_id}/verdict", dependencies=[Depends(require_admin)], responses=documented(NotFound)
)
async def give_verdict(
    service: Running,
    incident_id: IncidentId,
    ruling: Annotated[Ruling, Body(examples=[{"verdict": "fraud"}])],
    wait: Wait = True,
) -> Incident:
    """Store a verdict, and ask for the refit that puts it into effect. Needs the admin key."""
    return await _rule(service, incident_id, ruling.verdict, wait)


@router.delete(
    "/{incident_id}/verdict", dependencies=[Depends(require_admin)], responses=documented(NotFound)
)
async def reopen_incident(service: Running, incident_id: IncidentId, wait: Wait = True) -> Incident:
    """Withdraw the verdict, so that the incident is open again. Needs the admin key."""
    return await _rule(service, incident_id, None, wait)


async def _rule(
    service: Service, incident_id: int, verdict: Verdict | None, wait: bool
) -> Incident:
    def store() -> int:
        with service.database.write() as connection:
            # First, as the trainer takes it, so that the two never wait for each other.
            request = counts.advance(connection, "refits")
            if not incidents.set_verdict(connection, incident_id, verdict):
                raise NotFound(f"there is no incident {incident_id}")
        return request

    request = await asyncio.to_thread(store)
    if wait:
        with suppress(TimedOut):
            await service.progress.until_model(lambda new: new.refits >= request, LEARNING_SECONDS)
    return await asyncio.to_thread(get_incident, service, incident_id)


def _describe(service: Service, found: list[Filed]) -> list[Incident]:
    service.model_cache.sync_catalogue()
    with service.database.read() as connection:
        accounts = incidents.account_ids(connection, found, MAX_ACCOUNTS_SHOWN)
    return [
        Incident(
            id=incident_id,
            kind=incident.kind,
            about=incident.about,
            lapsed=incident.lapsed,
            verdict=incident.verdict,
            in_effect=in_effect,
            item_ids=[service.model_cache.catalogue.ids[key] for key in incident.items],
            user_ids=user_ids,
            accounts=len(incident.users),
            ratings=len(incident.members),
            started=_instant(incident.started),
            ended=_instant(incident.ended),
            found_at=datetime.fromtimestamp(found_at, UTC),
            evidence=incident.evidence,
            chart=incident.chart,
        )
        for (incident_id, found_at, incident, in_effect), user_ids in zip(
            found, accounts, strict=True
        )
    ]


def _instant(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
