"""Digests of writes already taken, by which retries are known. They hold no ids."""

from collections.abc import Collection
from hashlib import blake2b

from sqlalchemy import Connection

from truetaste.store.bulk import Bulk

_ADD = Bulk(
    "INSERT INTO receipts (digest, ticket) SELECT * FROM given WHERE true ON CONFLICT DO NOTHING",
    {"digest": "text", "ticket": "text"},
)
_FIND = Bulk(
    """SELECT receipts.digest, ticket FROM given CROSS JOIN receipts
    WHERE receipts.digest = given.digest""",
    {"digest": "text"},
    returns=("digest", "ticket"),
)


def digest(identity: str) -> str:
    return blake2b(identity.encode(), digest_size=12).hexdigest()


def add(connection: Connection, digests: Collection[str], ticket: str) -> None:
    # Sorted, so that two transactions never wait for each other's rows.
    _ADD.run(connection, sorted(digests), [ticket] * len(digests))


def find(connection: Connection, digests: Collection[str]) -> dict[str, str]:
    """The ticket of the transaction that first saw each digest."""
    return dict(zip(*_FIND.fetch(connection, list(digests)), strict=True))


def claim(connection: Connection, digests: Collection[str], ticket: str) -> set[str]:
    """The digests that no other transaction has seen."""
    add(connection, digests, ticket)
    return {seen for seen, first in find(connection, digests).items() if first == ticket}
