"""Which database this is, and which run of it. State derived from another is never used.

A restore or a failover takes the record back in time, after which keys, revisions and versions are
given out again to other things. Nothing in the rows shows that, but either one starts a new run.
"""

import zlib
from typing import NamedTuple

from sqlalchemy import Connection, text


class Origin(NamedTuple):
    database: int
    """Differs between two sites, and between a database and a copy restored from its dump."""
    run: int
    """Also changes whenever the database may have lost something."""


_COUNTERS = """SELECT
    (SELECT value FROM counters WHERE name = 'cluster'),
    (SELECT value FROM counters WHERE name = 'identity')"""
_QUERIES = {
    # SQLite has no server to restart, so a cluster's first process draws `cluster` anew.
    "sqlite": text(_COUNTERS),
    "postgresql": text(
        f"""{_COUNTERS}, current_database(), 'counters'::regclass::oid,
        (SELECT oid FROM pg_database WHERE datname = current_database()),
        pg_relation_filenode('counters'), date_part('epoch', pg_postmaster_start_time())"""
    ),
}


def read_origin(connection: Connection) -> Origin:
    signs = tuple(connection.execute(_QUERIES[connection.dialect.name]).one())
    lasting = signs[1:4]
    return Origin(zlib.crc32(repr(lasting).encode()), zlib.crc32(repr(signs).encode()))
