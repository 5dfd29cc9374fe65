"""Keeping incidents true to their accounts, as those are erased or merged."""

from collections.abc import Mapping

import numpy as np
from sqlalchemy import Connection, delete, select, update

from truetaste.store.feedback import users
from truetaste.store.sql import counts
from truetaste.store.sql.tables import incidents

_FINDINGS = select(incidents.c.id, incidents.c.finding)


def lock(connection: Connection) -> None:
    """Hold off the trainer, which may be about to store incidents that name the account."""
    counts.advance(connection, "refits", 0)


def naming(connection: Connection, key: int) -> list[int]:
    """The ids of the incidents that have this account."""
    found = connection.execute(_FINDINGS).all()
    return sorted(row.id for row in found if key in row.finding["users"])


def drop_erased(connection: Connection) -> int:
    """An incident that loses its last account goes whole. Returns how many it changed."""
    named = {key for row in connection.execute(_FINDINGS).all() for key in row.finding["users"]}
    erased = named - {user.key for user in users.by_key(connection, named)}
    return rename(connection, dict.fromkeys(erased)) if erased else 0


def rename(connection: Connection, successors: Mapping[int, int | None]) -> int:
    """Put each account's successor, or nobody, in its place. Returns how many it changed."""
    found = connection.execute(_FINDINGS).all()
    touched = [row for row in found if not successors.keys().isdisjoint(row.finding["users"])]
    for incident_id, finding in touched:
        this = incidents.c.id == incident_id
        accounts = sorted({successors.get(key, key) or 0 for key in finding["users"]} - {0})
        if not accounts:
            connection.execute(delete(incidents).where(this))
            continue
        stored = connection.execute(select(incidents.c.members).where(this)).scalar_one()
        members = np.frombuffer(stored, "<i8").reshape(-1, 2).copy()
        members[:, 0] = [successors.get(key, key) or 0 for key in members[:, 0].tolist()]
        members = np.unique(members[members[:, 0] > 0], axis=0)
        changed = {"finding": finding | {"users": accounts}, "members": members.tobytes()}
        connection.execute(update(incidents).where(this), changed)
    return len(touched)
