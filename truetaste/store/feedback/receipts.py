"""Digests of writes already taken, by which retries are known. They hold no whole ids."""

from collections.abc import Collection, Iterable
from functools import cache
from hashlib import blake2b

from sqlalchemy import Connection

from truetaste.store.sql.bulk import Bulk

SHOWN = 3
"""How many of an event id's last characters are stored as they are."""

_ADD = Bulk(
    "INSERT INTO receipts (digest, ticket) SELECT * FROM given WHERE true ON CONFLICT DO NOTHING",
    {"digest": "text", "ticket": "text"},
)
_FIND = Bulk(
    "SELECT receipts.digest FROM given CROSS JOIN receipts WHERE receipts.digest = given.digest",
    {"digest": "text"},
    returns=("digest",),
)


def digest(identity: str) -> str:
    return blake2b(identity.encode(), digest_size=12).hexdigest()


def of_events(event_ids: Iterable[str]) -> list[str]:
    """Ids that count upward share a digest but for their ends, and so share an index page."""
    digest_of = cache(lambda start: digest(f"event {start}"))
    return [digest_of(each[:-SHOWN]) + each[-SHOWN:] for each in event_ids]


def add(connection: Connection, digests: Collection[str], ticket: str) -> None:
    _ADD.run(connection, sorted(digests), [ticket] * len(digests))


def find(connection: Connection, digests: Collection[str]) -> list[str]:
    return _FIND.fetch(connection, list(digests))[0]


def claim(connection: Connection, digests: Collection[str], ticket: str) -> set[str]:
    """The digests that were not seen before. It needs the log's lock."""
    unseen = set(digests).difference(find(connection, digests))
    add(connection, unseen, ticket)
    return unseen
