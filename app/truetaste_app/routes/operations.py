"""Status, refits and health."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from truetaste.errors import TimedOut, Unavailable
from truetaste.store import models
from truetaste_app.http.access import require_admin
from truetaste_app.http.errors import documented
from truetaste_app.http.parsing import Running
from truetaste_app.service.status import Status, read_status

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: str = Field(description="ok, or degraded while Redis is down.")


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


@router.get("/healthz", openapi_extra={"security": []})
async def is_alive() -> Health:
    """The process answers. Needs no key."""
    return Health(status="ok")


@router.get("/readyz", openapi_extra={"security": []})
def is_ready(service: Running) -> Health:
    """The database answers, so ratings can be taken and lists served. Needs no key."""
    try:
        with service.database.read() as connection:
            models.stored(connection)
    except Unavailable:
        # The cause may name the database's host, and this route is open to anyone.
        raise Unavailable("the database does not answer") from None
    try:
        service.live.solved()
    except Unavailable:
        return Health(status="degraded")
    return Health(status="ok")
