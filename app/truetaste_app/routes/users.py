"""Users: what is known of them, bans, merges and erasure."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query
from pydantic import BaseModel, Field

from truetaste.errors import InvalidInput, NotFound, Problem, TimedOut, Unavailable
from truetaste.feedback import Status
from truetaste.model.taste.profile import read_profile
from truetaste.store.feedback import accounts
from truetaste_app.fields import CreatedAt, Id, UserStatus
from truetaste_app.http.access import require_admin
from truetaste_app.http.errors import documented
from truetaste_app.http.parsing import Cursor, ExactBody, Limit, PathId, Running, SuffixRoute
from truetaste_app.routes.feedback import Deleted
from truetaste_app.service.accounts import change_account, merge_users
from truetaste_app.service.cursors import seal, unseal
from truetaste_app.service.erasure import erase_user
from truetaste_app.service.service import Service

router = APIRouter(prefix="/v1/users", tags=["users"], route_class=SuffixRoute)


class Account(BaseModel):
    user_id: str
    status: UserStatus
    created_at: datetime | None = Field(description="As you gave it; null if you have not.")
    ratings: int = Field(description="Current ratings, distrusted ones included.")
    events: int
    distrusted: int


class User(Account):
    preference_vector: list[float] = Field(description="Its basis changes with each refit.")
    trust: float = Field(description="From 0 to 1: how far this account may affect others.")


class UserPage(BaseModel):
    users: list[Account]
    next_cursor: str | None


class UserChange(ExactBody):
    status: UserStatus = Field(
        "normal",
        description="A banned account's feedback, past and future, is kept but moves nothing.",
    )
    created_at: CreatedAt | None = Field(None, description="When they joined; null clears it.")


class Guest(ExactBody):
    guest_id: Id = Field(alias="from", description="The id that they had before logging in.")


class Merged(BaseModel):
    merged: bool = Field(description="False if the guest is unknown, merged already, or banned.")
    ratings: int = Field(description="How many the guest had.")
    events: int


@router.get("")
def list_users(
    service: Running, limit: Limit = 100, cursor: Cursor = None, status: UserStatus | None = None
) -> UserPage:
    """In the order in which they were first seen."""
    wanted = Status[status.upper()] if status else None
    with service.database.read() as connection:
        found = accounts.page(
            connection, int(unseal(cursor)) if cursor else 0, limit + 1, status=wanted
        )
    return UserPage(
        users=list(map(_describe, found[:limit])),
        next_cursor=seal(found[-2].key) if len(found) > limit else None,
    )


@router.get("/{user_id:id}", responses=documented(NotFound))
def get_user(service: Running, user_id: PathId) -> User:
    """The account, and the user as the learner holds them."""
    account = _find(service, user_id)
    (found,) = service.profiles.fetch([user_id])
    if found.profile is None:
        (found,) = service.profiles.solve(found.snapshot, [user_id])
    if found.profile is None:
        raise Unavailable("the user's profile could not be read")
    profile = read_profile(found.snapshot.model, found.profile)
    learnt = {name: getattr(profile, name) for name in ("ratings", "events", "distrusted", "trust")}
    fields = account.model_dump() | ({"trust": 0} if account.status == "banned" else learnt)
    return User(**fields, preference_vector=profile.preference_vector.tolist())


@router.put("/{user_id:id}", dependencies=[Depends(require_admin)], responses=documented(TimedOut))
async def change_user(
    service: Running,
    user_id: PathId,
    change: Annotated[
        UserChange, Body(examples=[{"status": "normal", "created_at": "2024-05-01"}])
    ],
    wait: Annotated[bool, Query(description="After a ban, also wait for the refit.")] = False,
) -> Account:
    """Set the fields given, creating the user if need be. Needs the admin key."""
    given: Any = {name: getattr(change, name) for name in change.model_fields_set}
    await change_account(service, given | {"user_id": user_id}, wait)
    return await asyncio.to_thread(_find, service, user_id)


@router.post("/{user_id:id}/merge")
async def merge_user(
    service: Running, user_id: PathId, guest: Annotated[Guest, Body(examples=[{"from": "g-81"}])]
) -> Merged:
    """A guest logs in: their feedback becomes this user's, and their id starts afresh."""
    if guest.guest_id == user_id:
        raise InvalidInput([Problem("must be another user than the one in the path", "from")])
    merged = await merge_users(service, guest.guest_id, user_id)
    ratings, events = merged[:2] if merged else (0, 0)
    return Merged(merged=bool(merged), ratings=ratings, events=events)


@router.delete("/{user_id:id}", dependencies=[Depends(require_admin)])
async def delete_user(service: Running, user_id: PathId) -> Deleted:
    """Erase the user from SQL, Redis, the queue and the log of lists. Needs the admin key."""
    return Deleted(deleted=await erase_user(service, user_id))


def _find(service: Service, user_id: str) -> Account:
    with service.database.read() as connection:
        found = accounts.page(connection, user_id=user_id)
    if not found:
        raise NotFound(f"there is no user {user_id!r}")
    return _describe(found[0])


def _describe(account: accounts.Account) -> Account:
    named = {"user_id": account.id, "status": account.status.name.lower()}
    return Account(**account._asdict() | named)
