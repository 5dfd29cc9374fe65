"""A line for each incident, to filter and order them by without reading their evidence."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection, func, select

from truetaste.store.sql.tables import incidents

_CURRENT = incidents.c.lapsed_at.is_(None)


class Entry(NamedTuple):
    id: int
    kind: str
    about: str | None
    state: str
    """Its verdict, or "open"."""
    found_at: float
    ended: float | None


def worst_first(connection: Connection) -> list[Entry]:
    """By accounts and then by rows: a campaign harms everybody's lists, a hijack one user's."""
    finding = incidents.c.finding
    query = select(
        incidents.c.id,
        finding["kind"].as_string(),
        finding["about"].as_string(),
        func.coalesce(incidents.c.verdict, "open"),
        incidents.c.found_at,
        finding["ended"].as_float(),
    ).order_by(
        func.json_array_length(finding["users"]).desc(),
        func.length(incidents.c.members).desc(),
        incidents.c.id.desc(),
    )
    return [Entry(*row) for row in connection.execute(query.where(_CURRENT))]


def naming(connection: Connection, among: Literal["users", "items"], key: int) -> list[int]:
    """The ids of the incidents that have this user or item among theirs, newest first."""
    query = select(incidents.c.id, incidents.c.finding[among]).where(_CURRENT)
    rows = connection.execute(query.order_by(incidents.c.id.desc()))
    return [incident_id for incident_id, keys in rows if key in keys]
