"""A campaign or a hijack, as an operator sees it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["push", "bury", "hijack"]
About = Literal["ratings", "clicks"]
Verdict = Literal["fraud", "genuine"]


@dataclass(frozen=True)
class Incident:
    """Feedback that belongs to one attack, with the evidence against it.

    `id` is None until the store gives it one. `items` are the targets, `users` the accounts,
    and `members` the (user, item) pairs, one a row. `started` and `ended` are event times, or
    None for feedback loaded without times. The sentences of `evidence` name no item or user.
    `about` says what most of the votes are; "clicks" stands for events of any type. An incident
    has `lapsed` if its evidence no longer holds, and is kept so that it can return under its id.

    `chart` is a stacked bar chart: `{"title": str, "axis": "time" | "value", "x": [float],
    "incident": [int], "others": [int]}`. Each `x` is a bar's centre, in epoch seconds or as a
    rating, and the two lists count the feedback inside and outside the incident.
    """

    id: int | None
    kind: Kind
    verdict: Verdict | None
    items: list[int]
    users: list[int]
    members: NDArray[np.int64]
    started: float | None
    ended: float | None
    evidence: list[str]
    chart: dict[str, Any]
    about: About = "ratings"
    lapsed: bool = False

    @property
    def binds_until(self) -> float:
        """A member's vote at a later time is a new one, on which no verdict was given."""
        if self.verdict is None or self.ended is None:
            return np.inf
        return self.ended + 0.001  # the store rounds times
