"""What has been learnt of a user, and their erasure."""

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from truetaste.errors import NotFound, Unavailable
from truetaste.model.taste.profile import read_profile
from truetaste.store.feedback import users
from truetaste_app.http.access import require_admin
from truetaste_app.http.errors import documented
from truetaste_app.http.parsing import PathId, Running
from truetaste_app.routes.feedback import Deleted
from truetaste_app.service.erasure import erase_user

router = APIRouter(prefix="/v1/users", tags=["users"])


class User(BaseModel):
    user_id: str
    preference_vector: list[float] = Field(description="Its basis changes with each refit.")
    ratings: int = Field(description="Current ratings learnt, distrusted ones included.")
    events: int
    distrusted: int
    trust: float = Field(description="From 0 to 1: how far this account may affect others.")


@router.get("/{user_id:id}", responses=documented(NotFound))
def get_user(service: Running, user_id: PathId) -> User:
    """The user as the learner holds them."""
    with service.database.read() as connection:
        if not users.by_id(connection, [user_id]):
            raise NotFound(f"there is no user {user_id!r}")
    (found,) = service.profiles.fetch([user_id])
    if found.profile is None:
        (found,) = service.profiles.solve(found.snapshot, [user_id])
    if found.profile is None:
        raise Unavailable("the user's profile could not be read")
    profile = read_profile(found.snapshot.model, found.profile)
    return User(
        user_id=user_id,
        preference_vector=profile.preference_vector.tolist(),
        ratings=profile.ratings,
        events=profile.events,
        distrusted=profile.distrusted,
        trust=profile.trust,
    )


@router.delete("/{user_id:id}", dependencies=[Depends(require_admin)])
async def delete_user(service: Running, user_id: PathId) -> Deleted:
    """Erase the user from SQL, Redis, the queue and the log of lists. Needs the admin key."""
    return Deleted(deleted=await erase_user(service, user_id))
