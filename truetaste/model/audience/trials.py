"""Trials: a rise is shown to a capped, random audience, and keeps its place if they take it up.

A bought hit and an honest one make the same rows until other people are shown the item. So the
rule looks at no rows: whatever puts an item into many more lists, it first gets only a few.
The constants were chosen in `benchmarks.closed_loop`, on other seeds than it reports.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.model.audience.take_up import Floats, TakeUp

DAY = 86_400

TRIAL_SHARE, TRIAL_ANSWERS, TRIAL_VIEWERS = 0.015, 7, 10
"""The share of all lists that a rise gets untried. On a small site it is enough to earn so many
answers a day, and to hold so many viewers: what a few people's own tastes bring them is no rise."""

LEEWAY = 1.25
"""A share may grow by this factor untried, which covers the error of measuring it on a panel."""

FAIR_RATIO = 0.6
"""An item that is taken up less than this, against the usual, is not wanted where it is shown."""

SURE, FAILED = 0.9, 0.05
"""Bounds on the posterior probability that it is fair."""

GANG_SHARE, OUTSTANDING, FEWEST_ANSWERS = 0.1, 2.0, 4
"""A gang is only its own share of a random audience. So an item passes at once if more viewers
take it up than a gang this large could supply or, where answers are rare, twice as many as
take up what comes first."""

PROMOTION = 6.0
"""The factor by which the share of an item that has passed may grow at each refit."""

SETTLING_SECONDS = 7 * DAY
"""An item that is merely fair earns its trial's share over this time, and may then rise again."""

FAILED_FACTOR = 0.25
"""What an unwanted item keeps of a trial's share, so that it can still prove itself."""

AUDIENCE_SECONDS = 7 * DAY
"""An audience stays so long, so that asking again does not get an account drawn."""

REMEMBERED_SECONDS = 90 * DAY


class Answering(NamedTuple):
    """How much the site's lists are answered."""

    viewers: int
    a_day: float
    first_place_rate: float

    def trial_share(self) -> float:
        return max(TRIAL_SHARE, TRIAL_ANSWERS / max(self.a_day, 1), TRIAL_VIEWERS / self.viewers)

    def passes(self, take_up: TakeUp) -> NDArray[np.bool_]:
        bar = min(GANG_SHARE, OUTSTANDING * self.first_place_rate)
        is_sure = (
            np.minimum(
                take_up.chance_of_ratio_above(FAIR_RATIO), take_up.chance_of_share_above(bar)
            )
            > SURE
        )
        return is_sure & (take_up.taken >= FEWEST_ANSWERS)


class Trial(NamedTuple):
    chance: float
    since: float
    failed: bool
    viewers: float
    expected: float
    taken: float


class Trials(NamedTuple):
    """The items whose share of lists is capped, or whose trial failed, in order of key."""

    items: NDArray[np.int32]
    chances: Floats
    """That an account is drawn to see the item."""
    since: Floats
    """The time of the newest row before the rise."""
    failed: NDArray[np.bool_]
    evidence: TakeUp
    earned_shares: Floats
    """For every item of the catalogue, the share of lists that it need not prove."""
    as_of: float
    """The time of the newest row."""

    @classmethod
    def none(cls, as_of: float = 0.0) -> Self:
        nothing = np.empty(0)
        items, failed = nothing.astype(np.int32), nothing.astype(bool)
        return cls(items, nothing, nothing, failed, TakeUp(*[nothing] * 3), nothing, as_of)

    def of(self, item: int) -> Trial | None:
        for place in np.flatnonzero(self.items == item):
            columns: list[NDArray] = [self.chances, self.since, self.failed, *self.evidence]
            return Trial(*(column.item(place) for column in columns))
        return None

    def seeds(self) -> NDArray[np.int64]:
        audiences = ((self.as_of - self.since) // AUDIENCE_SECONDS).astype(np.int64)
        return (self.since.view(np.int64) ^ self.items.astype(np.int64) << 40) + audiences

    def judged(self, take_up: TakeUp) -> Self:
        """With the latest evidence. A failure outlasts its impressions, until the item is fair."""
        latest = TakeUp(*(column[self.items] for column in take_up))
        fair = latest.chance_of_ratio_above(FAIR_RATIO)
        stands = self.failed & (fair >= FAILED) & (fair < SURE)
        evidence = TakeUp(*np.where(stands, self.evidence, latest))
        return self._replace(failed=stands | (fair < FAILED), evidence=evidence)

    def following(
        self, shares: Floats, take_up: TakeUp, answering: Answering, as_of: float
    ) -> Self:
        """The trials under a new model, which would give the items these `shares` of lists."""
        n_items = len(shares)

        def by_item(column: NDArray, otherwise: float) -> NDArray:
            whole = np.full(n_items, otherwise, column.dtype)
            whole[self.items] = column
            return whole

        since = by_item(self.since, self.as_of)
        failed = by_item(self.failed, False) & (as_of - since < REMEMBERED_SECONDS)
        fair, passed = take_up.chance_of_ratio_above(FAIR_RATIO), answering.passes(take_up)
        is_unwanted = failed | (fair < FAILED)
        earned = np.pad(self.earned_shares, (0, n_items - len(self.earned_shares))) * ~is_unwanted
        trial_share = answering.trial_share()
        caps = (LEEWAY * earned + trial_share) * np.where(passed, PROMOTION, 1)
        caps[is_unwanted] = trial_share * FAILED_FACTOR

        pace = (fair > SURE) * np.clip((as_of - self.as_of) / SETTLING_SECONDS, 0, 1)
        earned += (np.minimum(shares, caps) - earned) * np.where(
            passed | (trial_share >= 1), 1, pace
        )
        items = np.flatnonzero((shares > caps) | failed).astype(np.int32)
        chances = np.minimum(caps / np.maximum(shares, 1e-9), 1)
        evidence = np.where(failed, [by_item(column, 0) for column in self.evidence], take_up)
        return type(self)(
            items,
            chances[items],
            since[items],
            failed[items],
            TakeUp(*evidence[:, items]),
            earned,
            as_of,
        )
