"""Incidents, and the operator's verdicts on them."""

import time
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Row, delete, insert, select, update

from truetaste.fraud import Incident
from truetaste.store.feedback import users
from truetaste.store.sql.tables import incidents

Verdict = Literal["fraud", "genuine"]


class Filed(NamedTuple):
    id: int
    found_at: float
    incident: Incident
    in_effect: bool
    """Whether the last refit knew of its present verdict."""


def known(connection: Connection) -> list[Incident]:
    rows = connection.execute(select(incidents).order_by(incidents.c.id))
    return [_decode(row).incident for row in rows]


def page(connection: Connection, before_id: int | None, limit: int) -> list[Filed]:
    """Newest first."""
    query = select(incidents).order_by(incidents.c.id.desc()).limit(limit)
    if before_id is not None:
        query = query.where(incidents.c.id < before_id)
    return [_decode(row) for row in connection.execute(query)]


def find(connection: Connection, incident_id: int) -> Filed | None:
    row = connection.execute(select(incidents).filter_by(id=incident_id)).first()
    return _decode(row) if row else None


def account_ids(connection: Connection, found: Sequence[Filed], most: int) -> list[list[str]]:
    """The ids of each incident's first accounts, less any that have been erased."""
    shown = [filed.incident.users[:most] for filed in found]
    accounts = users.by_key(connection, {key for keys in shown for key in keys})
    ids = {user.key: user.id for user in accounts}
    return [[ids[key] for key in keys if key in ids] for keys in shown]


def set_verdict(connection: Connection, incident_id: int, verdict: Verdict) -> bool:
    ruling = update(incidents).filter_by(id=incident_id).values(verdict=verdict)
    return bool(connection.execute(ruling).rowcount)


def replace(connection: Connection, found: Sequence[Incident]) -> None:
    """Make these the current incidents, sparing any verdict that was given during the scan."""
    gone = set(connection.scalars(select(incidents.c.id))) - {each.id for each in found}
    for incident_id in gone:
        connection.execute(delete(incidents).filter_by(id=incident_id, verdict=None))
    for incident in found:
        values = _encode(incident)
        if incident.id is None:
            connection.execute(insert(incidents), values | {"found_at": time.time()})
        else:
            connection.execute(update(incidents).filter_by(id=incident.id), values)


def _encode(incident: Incident) -> dict[str, Any]:
    finding = {
        field.name: getattr(incident, field.name)
        for field in fields(incident)
        if field.name not in incidents.c
    }
    finding["fitted_verdict"] = incident.verdict
    return {
        "finding": orjson.loads(orjson.dumps(finding, option=orjson.OPT_SERIALIZE_NUMPY)),
        "members": incident.members.astype("<i8").tobytes(),
    }


def _decode(row: Row[Any]) -> Filed:
    members = np.frombuffer(row.members, "<i8").reshape(-1, 2).copy()
    finding = dict(row.finding)
    in_effect = finding.pop("fitted_verdict", None) == row.verdict
    incident = Incident(id=row.id, verdict=row.verdict, members=members, **finding)
    return Filed(row.id, row.found_at, incident, in_effect)
