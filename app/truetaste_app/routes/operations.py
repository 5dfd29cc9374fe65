"""Status, refits and health."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from truetaste.errors import TimedOut, Unavailable
from truetaste_app.http.access import require_admin
from truetaste_app.http.errors import documented
from truetaste_app.http.parsing import Running
from truetaste_app.service.status import Status, read_status

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: str = Field(description="ok, or degraded while Redis is down or refits have stopped.")
    causes: list[str] = Field([], description="Only when degraded.")


@router.get("/v1/status")
def get_status(service: Running) -> Status:
    """What is stored, what is waiting to be learnt, and which model is served."""
    return read_status(service)


@router.post(
    "/v1/model/refit", dependencies=[Depends(require_admin)], responses=documented(TimedOut)
)
async def refit(
    service: Running,
    wait: Annotated[bool, Query(description="Answer once the new model is served.")] = False,
) -> Status:
    """Refit the items and scan for fraud now. Both also happen unasked. Needs the admin key."""
    await (service.progress.refit() if wait else service.progress.request_refit())
    return await asyncio.to_thread(read_status, service)


@router.get("/healthz", openapi_extra={"security": []}, response_model_exclude_unset=True)
async def is_alive() -> Health:
    """The process answers. Needs no key."""
    return Health(status="ok")


@router.get("/readyz", openapi_extra={"security": []}, response_model_exclude_unset=True)
def is_ready(service: Running) -> Health:
    """The database answers, so ratings can be taken and lists served. Needs no key."""
    try:
        service.database.impatiently(service.schedule.basis)
    except Unavailable:
        # The cause may name the database's host, and this route is open to anyone.
        raise Unavailable("the database does not answer") from None
    causes = []
    try:
        service.live.solved()
    except Unavailable:
        causes.append("Redis does not answer")
    if service.schedule.is_late:
        overdue = service.schedule.overdue_seconds
        causes.append(f"a refit has been due for {overdue:.0f} s; see the workers' logs")
    return Health(status="degraded", causes=causes) if causes else Health(status="ok")
