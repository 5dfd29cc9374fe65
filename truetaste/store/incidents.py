"""Incidents, the operator's verdicts on them, and the alerts that they are owed."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NamedTuple, get_args

import numpy as np
import orjson
from sqlalchemy import Connection, Row, delete, insert, select, true, update

from truetaste.fraud.incidents.incident import Incident, Kind, Verdict
from truetaste.store.feedback import users
from truetaste.store.sql.tables import incidents

LAPSED_SECONDS = 30 * 86_400
"""How long a lapsed incident may return under its id."""

_CURRENT, _UNRULED = incidents.c.lapsed_at.is_(None), incidents.c.verdict.is_(None)


class Filed(NamedTuple):
    id: int
    found_at: float
    incident: Incident
    in_effect: bool
    """Whether the last refit knew of its present verdict."""


def known(connection: Connection, *, lapsed_too: bool = False) -> list[Incident]:
    query = select(incidents).where(true() if lapsed_too else _CURRENT).order_by(incidents.c.id)
    return [_decode(row).incident for row in connection.execute(query)]


def page(
    connection: Connection, before_id: int | None, limit: int, since: float | None = None
) -> list[Filed]:
    """Newest first, of those found from `since` on."""
    query = select(incidents).where(_CURRENT).order_by(incidents.c.id.desc()).limit(limit)
    if before_id is not None:
        query = query.where(incidents.c.id < before_id)
    if since is not None:
        query = query.where(incidents.c.found_at >= since)
    return [_decode(row) for row in connection.execute(query)]


def count_open(connection: Connection) -> dict[str, int]:
    """By kind, how many wait for a verdict."""
    kinds = select(incidents.c.finding["kind"].as_string()).where(_CURRENT, _UNRULED)
    return dict.fromkeys(get_args(Kind), 0) | Counter(connection.scalars(kinds))


def find(connection: Connection, incident_id: int) -> Filed | None:
    row = connection.execute(select(incidents).filter_by(id=incident_id)).first()
    return _decode(row) if row else None


def account_ids(connection: Connection, found: Sequence[Filed], most: int) -> list[list[str]]:
    """The ids of each incident's first accounts, less any that have been erased."""
    shown = [filed.incident.users[:most] for filed in found]
    accounts = users.by_key(connection, {key for keys in shown for key in keys})
    ids = {user.key: user.id for user in accounts}
    return [[ids[key] for key in keys if key in ids] for keys in shown]


def set_verdict(connection: Connection, incident_id: int, verdict: Verdict | None) -> bool:
    """None reopens it."""
    ruling = update(incidents).filter_by(id=incident_id).values(verdict=verdict)
    return bool(connection.execute(ruling.values(lapsed_at=None) if verdict else ruling).rowcount)


def replace(connection: Connection, found: Sequence[Incident]) -> list[Filed]:
    """Make these the current incidents, and return the new ones.

    One that was ruled on during the scan stays as it was when the verdict was given.
    """
    now, opened = round(time.time(), 3), []  # so that `since` can name it exactly
    waiting = set(connection.scalars(select(incidents.c.id).where(_CURRENT, _UNRULED)))
    for incident_id in waiting - {each.id for each in found}:
        this = update(incidents).filter_by(id=incident_id, verdict=None)
        connection.execute(this.values(lapsed_at=now, fitted_verdict=None))
    for incident in found:
        if incident.id is None:
            filing = insert(incidents).values(found_at=now, alert_due=now, **_encode(incident))
            opened.append(_decode(connection.execute(filing.returning(incidents)).one()))
            continue
        this = update(incidents).filter_by(id=incident.id)
        connection.execute(this.values(fitted_verdict=incident.verdict, lapsed_at=None))
        if not incident.verdict:
            connection.execute(this.where(_UNRULED).values(**_encode(incident)))
    connection.execute(delete(incidents).where(incidents.c.lapsed_at < now - LAPSED_SECONDS))
    return opened


def alert_due(connection: Connection) -> tuple[Filed, int] | None:
    """The incident whose alert has waited longest, and the attempts made at it so far."""
    due = select(incidents).where(incidents.c.alert_due <= time.time())
    row = connection.execute(due.order_by(incidents.c.alert_due).limit(1)).first()
    return (_decode(row), row.alert_attempts) if row else None


def claim_alert(
    connection: Connection, incident_id: int, attempts: int, wait: float | None
) -> bool:
    """Count an attempt and book the next, if any. False if somebody else has made this one."""
    unclaimed = update(incidents).filter_by(id=incident_id, alert_attempts=attempts)
    due = None if wait is None else time.time() + wait
    return bool(
        connection.execute(unclaimed.values(alert_attempts=attempts + 1, alert_due=due)).rowcount
    )


def close_alert(connection: Connection, incident_id: int) -> None:
    connection.execute(update(incidents).filter_by(id=incident_id).values(alert_due=None))


def _encode(incident: Incident) -> dict[str, Any]:
    finding = {
        field.name: getattr(incident, field.name)
        for field in fields(incident)
        if field.name not in ("id", "verdict", "members", "lapsed")
    }
    return {
        "finding": orjson.loads(orjson.dumps(finding, option=orjson.OPT_SERIALIZE_NUMPY)),
        "members": incident.members.astype("<i8").tobytes(),
    }


def _decode(row: Row[Any]) -> Filed:
    members = np.frombuffer(row.members, "<i8").reshape(-1, 2).copy()
    lapsed = row.lapsed_at is not None
    incident = Incident(row.id, verdict=row.verdict, members=members, lapsed=lapsed, **row.finding)
    return Filed(row.id, row.found_at, incident, row.fitted_verdict == row.verdict)
