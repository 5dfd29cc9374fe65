"""Who has given feedback on each item: the way from an item into the users' histories.

An entry is an item's key and a user's in one number. A stored block packs the low bits of the
entries that share their high bits.
"""

from itertools import pairwise

import numpy as np
from sqlalchemy import Connection

from truetaste.feedback import NO_ITEM, Feedback, run_starts, unpack
from truetaste.store.feedback import tail
from truetaste.store.feedback.merging import Keys
from truetaste.store.sql.bulk import PACKED, Bulk

USER_BITS, LOW_BITS = 32, 14
LOW = np.dtype("<u2")

_BLOCKS = Bulk(
    "SELECT raters.* FROM given CROSS JOIN raters WHERE raters.block = given.block",
    {"block": "bigint"},
    returns=("block", PACKED),
)
_RANGE = Bulk(
    """SELECT * FROM raters
    WHERE block >= (SELECT first FROM given) AND block < (SELECT past FROM given)
    ORDER BY block LIMIT (SELECT most FROM given)""",
    {"first": "bigint", "past": "bigint", "most": "bigint"},
    returns=("block", PACKED),
)
_SAVE = Bulk(
    """INSERT INTO raters SELECT * FROM given WHERE true
    ON CONFLICT (block) DO UPDATE SET packed = excluded.packed""",
    {"block": "bigint", PACKED: "bytea"},
)
_REMOVE = Bulk("DELETE FROM raters WHERE block IN (SELECT block FROM given)", {"block": "bigint"})


def entries_of(rows: Feedback) -> Keys:
    """Sorted, with any repeats."""
    entries = rows["item"].astype(np.int64) << USER_BITS | rows["user"]
    return np.sort(entries[rows["item"] != NO_ITEM])


def of_item(connection: Connection, item: int, first: int = 0, most: int = 2**32) -> Keys:
    """The next keys, from `first` on, of the users who have or once had a row for the item."""
    recent, base = tail.current(connection), item << USER_BITS
    span = [(base + first) >> LOW_BITS], [(base + (1 << USER_BITS)) >> LOW_BITS]
    folded = _entries(*_RANGE.fetch(connection, *span, [most + 1])) - base
    keys = _distinct(folded, recent.rows["user"][recent.rows["item"] == item])
    return keys[keys >= first][:most]


def add(connection: Connection, entries: Keys) -> None:
    held = _entries(*_BLOCKS.fetch(connection, _blocks(entries)))
    joined = _distinct(held, entries)
    if len(joined) > len(held):
        _save(connection, joined)


def remove(connection: Connection, entries: Keys) -> None:
    held = _entries(*_BLOCKS.fetch(connection, _blocks(entries)))
    _REMOVE.run(connection, _blocks(entries))
    _save(connection, np.setdiff1d(held, entries))


def _distinct(some: Keys, others: Keys) -> Keys:
    """`np.union1d`, which hashes, takes several times as long."""
    ordered = np.sort(np.concatenate([some, others]))
    return ordered[run_starts(ordered)[:-1]]


def _blocks(entries: Keys) -> list[int]:
    blocks = entries >> LOW_BITS
    return blocks[run_starts(blocks)[:-1]].tolist()


def _entries(blocks: list[int], packed: list[memoryview]) -> Keys:
    sizes = np.fromiter(map(len, packed), np.int64) // LOW.itemsize
    return np.repeat(np.array(blocks, np.int64) << LOW_BITS, sizes) | unpack(packed, LOW)


def _save(connection: Connection, entries: Keys) -> None:
    whole = (entries & (1 << LOW_BITS) - 1).astype(LOW).tobytes()
    edges = (run_starts(entries >> LOW_BITS) * LOW.itemsize).tolist()
    _SAVE.run(connection, _blocks(entries), [whole[start:end] for start, end in pairwise(edges)])
