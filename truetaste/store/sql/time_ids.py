"""Ids that are unique across processes and sort by the time of their making."""

import itertools
import secrets
import time

_PROCESS = secrets.token_hex(4)
_serial = itertools.count()


def new_time_id() -> str:
    return f"{time.time_ns() // 1000:014x}{_PROCESS}{next(_serial) & 0xFFFF:04x}"


def first_id_at(seconds: float) -> str:
    """A bound below every id made at or after this time."""
    return f"{max(0, int(seconds * 1e6)):014x}"


def time_of(time_id: str) -> float:
    return int(time_id[:14], 16) / 1e6
