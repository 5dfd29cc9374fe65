"""Making a guest's feedback a user's, as when they log in."""

import time
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from truetaste.feedback import FEEDBACK, RATING, Reason, Status
from truetaste.store import incident_accounts
from truetaste.store.feedback import accounts, erasure, event_types, locks
from truetaste.store.feedback.applying import Provenance, apply
from truetaste.store.feedback.locks import ABSENT, NEVER, Authors
from truetaste.store.feedback.rows import Rows
from truetaste.store.sql import counts
from truetaste.store.sql.tables import feedback


class Merged(NamedTuple):
    ratings: int
    events: int
    """How many the guest had."""
    authors: Authors
    """The guest and the user."""


def merge(connection: Connection, guest_id: str, user_id: str) -> Merged | None:
    """None if there is no such guest, or a banned one: a merge would shed the ban."""
    found = accounts.page(connection, user_id=guest_id)
    if not found or found[0].status == Status.BANNED:
        return None
    # Most guests are in no incident, and their logins need not wait for the trainer.
    if is_suspect := _is_suspect(connection, found[0].key):
        incident_accounts.lock(connection)
    authors = accounts.lock_or_create(connection, [guest_id, user_id], [False, True])
    guest, user = authors
    if guest["key"] == ABSENT or guest["status"] == Status.BANNED:
        return None

    moved = _rows_of(connection, int(guest["key"]))
    rows, size = moved.feedback, len(moved.feedback)
    rows["user"], rows["revision"] = user["key"], user["revision"] + np.arange(1, size + 1)
    rows["reason"] = Reason.BANNED if user["status"] == Status.BANNED else Reason.TRUSTED
    user["revision"] += size
    locks.advance(connection, authors["key"][1:], authors["revision"][1:], time.time())
    always, never = np.ones(size, bool), np.zeros(size, bool)
    values = {each.kind: each.first_weight for each in event_types.by_name(connection).values()}
    ratings = int(np.count_nonzero(rows["kind"] == RATING))
    provenance = Provenance(always, always, sender=np.arange(size), may_have_expired=never)
    counts.add(connection, apply(connection, moved, provenance, values))

    erasure.remove(connection, guest_id, guest, NEVER)
    if is_suspect and incident_accounts.rename(connection, {int(guest["key"]): int(user["key"])}):
        counts.advance(connection, "refits")
    return Merged(ratings, size - ratings, authors)


def _is_suspect(connection: Connection, key: int) -> bool:
    charged = feedback.c.reason.in_([Reason.CAMPAIGN, Reason.HIJACK])
    query = select(feedback.c.kind).where(feedback.c.user_key == key, charged).limit(1)
    return connection.execute(query).first() is not None


def _rows_of(connection: Connection, key: int) -> Rows:
    """In the order in which they came."""
    query = select(feedback).where(feedback.c.user_key == key, feedback.c.count > 0)
    stored = connection.execute(query.order_by("revision")).mappings().all()
    rows = np.zeros(len(stored), FEEDBACK)
    fields = {"item": "item_key", "value": "rating"}
    for field in ("item", "kind", "value", "time", "count", "verified", "origin"):
        rows[field] = [row[fields.get(field, field)] or 0 for row in stored]
    rows["time"] /= 1e6
    return Rows(rows, np.array([row["recommendation_id"] for row in stored], object))
