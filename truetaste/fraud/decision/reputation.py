"""What learners need of a scan: each account's trust, and the rulings on single ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truetaste.feedback import Feedback
from truetaste.fraud.decision.rulings import CAMPAIGN, GENUINE, HIJACK
from truetaste.fraud.features.keys import find, pair_keys
from truetaste.fraud.incidents.incident import Incident

NEWCOMER_TRUST = 0.9
"""The trust of an account that no scan has seen."""


@dataclass(frozen=True)
class Reputation:
    """Sorted arrays, searched by bisection. A pair is a position in `users` and an item."""

    users: NDArray[np.int64]
    user_trust: NDArray[np.float32]
    pairs: NDArray[np.int64]
    pair_rulings: NDArray[np.int8]

    @classmethod
    def of(cls, users: NDArray[np.int64], trust: ArrayLike, incidents: Sequence[Incident]) -> Self:
        """Gather the trust of the sorted `users` and the rulings of the incidents."""
        # The first ruling on a pair stands, so verdicts go first, and the latest of them.
        binding = sorted(
            (incident for incident in incidents if incident.verdict or incident.kind != "hijack"),
            key=lambda incident: (incident.verdict is None, -(incident.id or 0)),
        )
        members = np.concatenate([np.empty((0, 2), np.int64), *(i.members for i in binding)])
        rulings = np.repeat([_ruling(i) for i in binding], [len(i.members) for i in binding] or 0)
        position, known = find(users, members[:, 0])
        pairs, first = np.unique(pair_keys(position, members[:, 1])[known], return_index=True)
        return cls(
            users, np.asarray(trust, np.float32), pairs, rulings[known][first].astype(np.int8)
        )

    @classmethod
    def empty(cls) -> Self:
        """The reputation before any scan."""
        return cls.of(np.empty(0, np.int64), [], [])

    def trust(self, users: ArrayLike) -> NDArray[np.float64]:
        """From 0 to 1, how far each account is believed."""
        position, known = find(self.users, np.asarray(users, np.int64))
        trust = np.full(position.shape, NEWCOMER_TRUST)
        trust[known] = self.user_trust[position[known]]
        return trust

    def rulings(self, rows: Feedback) -> NDArray[np.int8]:
        """For each row GENUINE, UNRULED, CAMPAIGN or HIJACK."""
        rulings = np.zeros(len(rows), np.int8)
        if len(self.pairs):
            position, known = find(self.users, rows["user"])
            pair, ruled = find(self.pairs, pair_keys(position, rows["item"]))
            rulings[known & ruled] = self.pair_rulings[pair[known & ruled]]
        return rulings

    def to_arrays(self) -> dict[str, NDArray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})


def _ruling(incident: Incident) -> int:
    if incident.verdict == "genuine":
        return GENUINE
    return HIJACK if incident.kind == "hijack" else CAMPAIGN
