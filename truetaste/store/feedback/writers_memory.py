"""What a writer remembers of its recent users, so that a new rating needs no read.

It knows their keys and revisions exactly. Of their pairs it keeps a Bloom filter, which is only
ever sure that a pair is new; the rest are looked up.
"""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import Feedback, run_starts, stable_order
from truetaste.store.feedback import histories, log, users
from truetaste.store.feedback.merging import Keys

FILTER_BITS, BITS_A_PAIR = 22, 6
"""2²² words take 32 MB, and with `MOST_PAIRS` in them mistake one new pair in 800."""
MOST_PAIRS, MOST_USERS = 12_000_000, 500_000
_SHIFTS = 6 * np.arange(BITS_A_PAIR, dtype=np.uint64)[:, None]
REVISION, HASH = range(2)

Hashes = NDArray[np.uint64]


class WritersMemory:
    """Use it under the log's lock: `catch_up`, then the writes, and `committed` afterwards."""

    def __init__(self) -> None:
        self._head: log.Head | None = None
        self._clear()

    def _clear(self) -> None:
        self.keys: dict[str, int] = {}
        """Replaced, never emptied, so that a draft can tell whether its keys still hold."""
        self._by_key = np.zeros((0, 2), np.int64)
        self._filter, self._pairs = np.zeros(1 << FILTER_BITS, np.uint64), 0

    def revision(self, user_id: str) -> int:
        """For any thread: the user's latest write that it knows of, committed or about to be."""
        key, by_key = self.keys.get(user_id), self._by_key
        return by_key.item(key, REVISION) if key and key < len(by_key) else 0

    def hashes(self, keys: Keys) -> Keys:
        return self._by_key[keys, HASH]

    def catch_up(self, connection: Connection, locked: log.Head) -> None:
        # Until `committed`, it may hold writes that were rolled back.
        last, self._head = self._head, None
        if last is None or self._pairs > MOST_PAIRS or len(self.keys) > MOST_USERS:
            self._clear()
        elif last.written != locked.written:
            missed = log.between(connection, last, locked)
            if missed is None:
                self._clear()
            else:
                self._remember(hash_pairs(missed))
                self._raise_revisions(missed["user"], missed["revision"])

    def committed(self, head: log.Head) -> None:
        self._head = head

    def number(self, rows: Feedback) -> NDArray[np.bool_]:
        """Give each row its user's next revision, and say which may have a rival for their pair."""
        order = stable_order(rows["user"])
        starts = run_starts(owners := rows["user"][order])
        firsts, writes = starts[:-1], np.diff(starts)
        before = self._by_key[owners[firsts], REVISION]
        rows["revision"][order] = np.repeat(before - firsts, writes) + np.arange(1, len(rows) + 1)
        self._by_key[owners[firsts], REVISION] = before + writes

        hashes = hash_pairs(rows)
        is_contested, ordered = self._remember(hashes), np.sort(hashes)
        if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
            is_contested |= np.isin(hashes, repeated)
        return is_contested

    def meet(self, connection: Connection, ids: list[str]) -> int:
        """Look up or create those users whom it does not know, and count the ones created."""
        strangers = dict.fromkeys(each for each in ids if each not in self.keys)
        if not strangers:
            return 0
        stored = users.by_id(connection, strangers)
        met = {user.id: user.key for user in stored}
        created = users.create(connection, [each for each in strangers if each not in met])
        met |= created
        keys, revisions = np.array([*met.values()]), np.zeros(len(met), np.int64)
        revisions[: len(stored)] = [user.revision for user in stored]
        self._raise_revisions(keys, revisions)
        self._by_key[keys, HASH] = users.hashes_of(met)
        self.keys.update(met)
        for group in users.in_groups(stored, histories.ROWS_PER_READ):
            rows = histories.by_pair(connection, [user.key for user in group])
            self._remember(hash_pairs(rows))
        return len(created)

    def _remember(self, hashes: Hashes) -> NDArray[np.bool_]:
        """Set each hash's bits, which are all in one word, and say if they were set already."""
        words = (hashes >> 64 - FILTER_BITS).astype(np.intp)
        bits = np.bitwise_or.reduce(np.uint64(1) << (hashes >> _SHIFTS & 63))
        were_set = self._filter[words] & bits == bits
        np.bitwise_or.at(self._filter, words, bits)
        self._pairs += int(np.count_nonzero(~were_set))
        return were_set

    def _raise_revisions(self, keys: Keys, revisions: Keys) -> None:
        if (size := keys.max(initial=0) + 1) > len(self._by_key):
            longer = np.zeros((2 * size, 2), np.int64)
            longer[: len(self._by_key)] = self._by_key
            self._by_key = longer
        np.maximum.at(self._by_key[:, REVISION], keys, revisions)


def hash_pairs(rows: Feedback) -> Hashes:
    """The finaliser of SplitMix64, over the user, item and kind."""
    kinds = rows["kind"].astype(np.int64) * 0x1E3779B97F4A7C15
    mixed = (rows["user"] << 32 ^ rows["item"] ^ kinds).view(np.uint64)
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
    return mixed ^ mixed >> 31
