"""What the service keeps of a scan: accounts' trust, rulings on rows, and items' passed ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truetaste.feedback import UNTIMED, Feedback
from truetaste.fraud.decision.histograms import histogram_of
from truetaste.fraud.decision.rulings import CAMPAIGN, GENUINE, HIJACK
from truetaste.fraud.features.keys import find, pair_keys
from truetaste.fraud.incidents.incident import Incident

NEWCOMER_TRUST = 0.9
"""The trust of an account that no scan has seen: a little under an ordinary one's."""

RECOVERY_SECONDS = 30 * 86_400
"""By judgement, how long after a campaign an account that it took over is its owner's again."""


@dataclass(frozen=True)
class Reputation:
    """Sorted arrays, searched by bisection. A pair is a position in `users` and an item."""

    users: NDArray[np.int64]
    user_trust: NDArray[np.float32]
    pairs: NDArray[np.int64]
    pair_rulings: NDArray[np.int8]
    pair_until: NDArray[np.float64]  # the latest event time that the ruling covers
    barred_users: NDArray[np.int64]  # those ruled fraud,
    barred_times: NDArray[np.float64]  # and from when until when their feedback is distrusted
    attacked_items: NDArray[np.int64]  # the targets of open campaigns
    rating_keys: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    rating_counts: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))

    @classmethod
    def of(
        cls,
        users: NDArray[np.int64],
        trust: ArrayLike,
        incidents: Sequence[Incident],
        taken_over: ArrayLike = (),
    ) -> Self:
        """Gather the trust of the sorted `users` and the rulings of the incidents."""
        # The first ruling on a pair stands, and only a later vote can be in a later incident.
        binding = sorted(
            (incident for incident in incidents if incident.verdict or incident.kind != "hijack"),
            key=lambda incident: -(incident.id or np.inf),
        )
        members = np.concatenate([np.empty((0, 2), np.int64), *(i.members for i in binding)])
        position, known = find(users, members[:, 0])
        pairs, first = np.unique(pair_keys(position, members[:, 1])[known], return_index=True)
        source = np.repeat(np.arange(len(binding)), [len(i.members) for i in binding] or 0)
        source = source[known][first]
        targets = [item for each in binding if not each.verdict for item in each.items]
        return cls(
            users,
            np.asarray(trust, np.float32),
            pairs,
            np.array([_ruling(each) for each in binding], np.int8)[source],
            np.array([each.binds_until for each in binding], np.float64)[source],
            *_barred(binding, taken_over),
            np.unique(np.array(targets, np.int64)),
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
        rulings, times = np.zeros(len(rows), np.int8), rows["time"]
        if len(self.barred_users):
            position, barred = find(self.barred_users, rows["user"])
            start, end = self.barred_times[position].T
            rulings[barred & (times >= start) & (times <= end)] = CAMPAIGN
        if len(self.pairs):
            position, known = find(self.users, rows["user"])
            pair, ruled = find(self.pairs, pair_keys(position, rows["item"]))
            ruled &= known & (times <= self.pair_until[pair])
            rulings[ruled] = self.pair_rulings[pair[ruled]]
        return rulings

    def passed_ratings(self, item: int) -> dict[float, int]:
        """How many of the item's ratings the scan passed, by value."""
        return histogram_of(self.rating_keys, self.rating_counts, item)

    def to_arrays(self) -> dict[str, NDArray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        return cls(**{each.name: arrays[each.name] for each in fields(cls)})


def _ruling(incident: Incident) -> int:
    if incident.verdict == "genuine":
        return GENUINE
    return HIJACK if incident.kind == "hijack" else CAMPAIGN


def _barred(incidents: Sequence[Incident], taken_over: ArrayLike) -> tuple[NDArray, NDArray]:
    """The accounts of campaigns ruled fraud, each barred from the end of its latest one."""
    frauds = [each for each in incidents if each.verdict == "fraud" and each.kind != "hijack"]
    ends = {
        user: each.ended or UNTIMED
        for each in sorted(frauds, key=lambda each: each.ended or UNTIMED)
        for user in each.users
    }
    users = np.array(sorted(ends), np.int64)
    start = np.array([ends[user] for user in users.tolist()], np.float64)
    end = np.where(np.isin(users, taken_over), start + RECOVERY_SECONDS, np.inf)
    return users, np.column_stack([start, end])
