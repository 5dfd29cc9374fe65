"""The operations on users. Each is a method of both clients, under the same name."""

from typing import Any, Literal

from . import results
from .encoding import Id, Time, id_of, path_to, to_json
from .exchange import Call, Plan
from .listing import Listing
from .operations import REFIT_WAIT
from .writing import LEARNING_WAIT

UserStatus = Literal["normal", "trusted", "banned"]


def users(*, status: UserStatus | None = None) -> Listing[results.Account]:
    """Iterate over the users, in the order in which they were first seen."""
    return Listing("users", results.Account, {"status": status})


def user(user_id: Id) -> Plan[results.User]:
    """What has been learnt of a user; `NotFound` if there is none."""
    return results.User.model_validate((yield Call("GET", _path(user_id))))


def export_user(user_id: Id) -> Plan[dict[str, Any]]:
    """Everything held about a user, ready for `json.dump`; `NotFound` if there is nothing."""
    return (yield Call("GET", f"{_path(user_id)}/export"))


def update_user(
    user_id: Id,
    *,
    status: UserStatus | None = None,
    created_at: Time | None = None,
    wait: bool = False,
) -> Plan[results.Account]:
    """Set what is given. With `wait`, a ban also waits for its refit. Needs the admin key."""
    given = {"status": status, "created_at": created_at}
    body = to_json({name: value for name, value in given.items() if value is not None})
    waits = REFIT_WAIT if wait else LEARNING_WAIT
    call = Call("PUT", _path(user_id), {"wait": wait}, body, waits=waits)
    return results.Account.model_validate((yield call))


def merge_user(user_id: Id, guest_id: Id) -> Plan[results.Merged]:
    """A guest logs in: their feedback becomes this user's."""
    body = to_json({"from": id_of(guest_id)})
    call = Call("POST", f"{_path(user_id)}/merge", body=body, waits=LEARNING_WAIT)
    return results.Merged.model_validate((yield call))


def delete_user(user_id: Id) -> Plan[bool]:
    """Erase a user. False if there was none. Needs the admin key."""
    return (yield Call("DELETE", _path(user_id), waits=LEARNING_WAIT))["deleted"]


def _path(user_id: Id) -> str:
    return path_to("users", user_id, "user_id")
