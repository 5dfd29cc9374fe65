"""Which users are served by the undefended model, so that the defence can be measured."""

from hashlib import blake2b
from typing import NamedTuple

GROUPS = 20
"""Each arm is tallied in groups of users, whose spread gives the interval."""


class Arm(NamedTuple):
    held_out: bool
    group: int

    def metric(self, name: str) -> str:
        return f"{'holdout' if self.held_out else 'defended'}/{self.group}/{name}"


def arm_of(user_id: str, share: float) -> Arm:
    draw = int.from_bytes(blake2b(user_id.encode(), digest_size=6).digest())
    return Arm(draw < share * 2**48, draw % GROUPS)
