"""Hashes under the database's own random key, for text that must be matched but never kept."""

from collections.abc import Sequence
from hashlib import blake2b

from sqlalchemy import Connection, select

from truetaste.feedback import NO_ORIGIN
from truetaste.store.sql import tables


class KeyedHash:
    def __init__(self, connection: Connection) -> None:
        self._key = connection.execute(select(tables.hash_key)).scalar_one()

    def of_origins(self, origins: Sequence[str | None]) -> list[int]:
        hashes = {each: self._hash(each, b"origin") if each else NO_ORIGIN for each in set(origins)}
        return list(map(hashes.__getitem__, origins))

    def of_user(self, user_id: str) -> int:
        return self._hash(user_id, b"user")

    def _hash(self, text: str, purpose: bytes) -> int:
        """Positive, and within a signed 64-bit integer."""
        digest = blake2b(text.encode(), digest_size=8, key=self._key, person=purpose).digest()
        return int.from_bytes(digest) >> 1 | 1
