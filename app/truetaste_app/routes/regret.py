"""The live estimate of regret."""

from typing import Annotated

from fastapi import APIRouter, Query

from truetaste_app.fields import Id, Instant
from truetaste_app.http.parsing import Running
from truetaste_app.service.regret import Regret, estimate_regret

router = APIRouter(prefix="/v1", tags=["regret"])


@router.get("/regret")
def get_regret(
    service: Running,
    user_id: Annotated[Id | None, Query(description="One user; everyone if left out.")] = None,
    since: Annotated[Instant | None, Query(description="ISO 8601 or epoch time.")] = None,
) -> Regret:
    """The estimated rating lost by the lists served, beside an undefended model's."""
    return estimate_regret(service, user_id, since or 0.0)
