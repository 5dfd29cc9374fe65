"""Digests of writes already taken, by which retries are known. They hold no whole ids."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.store.sql.bulk import Bulk
from truetaste.store.sql.time_ids import new_time_id

KEPT_SECONDS = 30 * 86_400
SHOWN = 3
"""How many of an event id's last characters are stored as they are."""

_ADD = Bulk(
    "INSERT INTO receipts (digest, time_id) SELECT * FROM given WHERE true ON CONFLICT DO NOTHING",
    {"digest": "text", "time_id": "text"},
)
_FIND = Bulk(
    "SELECT receipts.* FROM given CROSS JOIN receipts WHERE receipts.digest = given.digest",
    {"digest": "text"},
    returns=("digest", "time_id"),
)


def digest(identity: str) -> str:
    return blake2b(identity.encode(), digest_size=12).hexdigest()


def of_events(event_ids: Iterable[str | None]) -> list[str | None]:
    """Ids that count upward share a digest but for their ends, and so share an index page."""
    digest_of = cache(lambda start: digest(f"event {start}"))
    return [each and digest_of(each[:-SHOWN]) + each[-SHOWN:] for each in event_ids]


def of_batches(batch_ids: Iterable[str | None]) -> list[str | None]:
    return [each and digest(f"batch {each}") for each in batch_ids]


def first_sightings(connection: Connection, digests: Sequence[str | None]) -> NDArray[np.bool_]:
    """Claim the digests. False for each that has been seen, earlier among these or before."""
    named = [place for place, each in enumerate(digests) if each]
    first = dict(zip(filter(None, reversed(digests)), reversed(named), strict=True))
    for each in claim(connection, first):
        del first[each]
    sighted = np.ones(len(digests), bool)
    sighted[named] = False
    sighted[list(first.values())] = True
    return sighted


def find(connection: Connection, digests: Collection[str]) -> list[str]:
    return _FIND.fetch(connection, list(digests))[0]


def claim(connection: Connection, digests: Collection[str]) -> set[str]:
    """Add distinct digests, and return those that were there already.

    Two writers of one digest take turns. Both go in sorted order, so they cannot deadlock.
    """
    ordered, ours = sorted(digests), new_time_id()
    if _ADD.run(connection, ordered, [ours] * len(ordered)) == len(ordered):
        return set()
    found = zip(*_FIND.fetch(connection, ordered), strict=True)
    return {each for each, time_id in found if time_id != ours}
