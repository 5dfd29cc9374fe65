"""A refit's review of the lists that were served: before the scan, and after the fit."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback
from truetaste.fraud import Report
from truetaste.fraud.earned_influence import Credit
from truetaste.fraud.origins import voices_by_origin
from truetaste.model.audience.impressions import Impressions, ShownLists, is_favourable
from truetaste.model.audience.panel import projected_shares, shares_of
from truetaste.model.audience.placement import NO_PLACEMENT, Placement
from truetaste.model.audience.take_up import Floats, TakeUp
from truetaste.model.audience.trials import DAY, Answering, Trials
from truetaste.model.model import Model
from truetaste.model.scale import Scale

FEWEST_ANSWERS = 30
"""With fewer, the site may not be sending its clicks at all, and silence says nothing."""

LIFT_PRIOR = 5.0
"""An item's odds are multiplied by its take-up, which starts from so many usual answers."""

FEWEST_IGNORED, HALVING_IGNORED = 3, 6.0
"""How often a viewer ignores an item before it sinks, and in first place before its odds halve."""

FEWEST_VOTES, SURGE = 10, 3.0
"""A failed trial is an incident if so many votes came unasked, at so many times the usual rate."""

SUSPECT_TRUST = 0.25


class Review:
    def __init__(
        self,
        shown: ShownLists,
        history: Feedback,
        scale: Scale,
        credit: Credit,
        previous: Model | None,
        n_items: int,
    ) -> None:
        self._shown, self._scale, self._n_items = shown, scale, n_items
        self._impressions, followed = Impressions.of(shown, history, scale)
        answers = np.flatnonzero(followed >= 0)
        self.history = history.copy() if len(answers) else history
        """With every row that followed an impression marked as its answer."""
        self.history["served"][answers] = True
        lists, places = (column[followed[answers]] for column in self._impressions[:2])
        self.promoted_rows = answers[shown["promoted"][lists, places]]
        """The answers to places that the caller chose."""
        self._as_of = float(history["time"].max(initial=0))
        self._credit = _credit_of_viewers(shown, credit, previous)
        self.voices = voices_by_origin(history)
        voices = np.ones(len(self._impressions.taken))
        voices[followed[answers]] = self.voices[answers]
        self._take_up = TakeUp.of(shown, self._impressions, self._credit, voices, n_items)
        self._trials = self._earlier_trials(previous).judged(self._take_up)

    def reports(self) -> list[Report]:
        """For each failed trial, the unasked votes that the rise rested on."""
        trials, history, reports = self._trials, self.history, []
        if not trials.failed.any():
            return []
        unasked = np.flatnonzero(~history["served"] & is_favourable(history, self._scale))
        unasked = unasked[np.argsort(history["time"][unasked], kind="stable")]
        items, times = history["item"][unasked], history["time"][unasked]
        for trial in np.flatnonzero(trials.failed):
            first = int(np.searchsorted(times, trials.since[trial], "right"))
            votes = np.sort(unasked[_surge(items == trials.items[trial], first)])
            if len(np.unique(history["user"][votes])) >= FEWEST_VOTES:
                viewers, expected, taken = (column[trial] for column in trials.evidence)
                evidence = (
                    f"The item then failed a trial: of {viewers:,.0f} other accounts that saw it, "
                    f"{taken:,.0f} took it up, where those places usually earn {expected:,.0f}."
                )
                reports.append(Report(votes, evidence))
        return reports

    def applied_to(self, model: Model) -> Model:
        """The model with what its audience has taught, and with its rises on trial."""
        impressions, n_items = self._impressions, self._n_items
        viewers = np.bincount(impressions.items[impressions.is_last], minlength=n_items)
        model = replace(model, viewers=viewers.astype(np.int32))
        if impressions.taken.sum() < FEWEST_ANSWERS:
            trials = self._trials._replace(earned_shares=np.empty(0), as_of=self._as_of)
            return replace(model, trials=trials)
        ratios = (LIFT_PRIOR + self._take_up.taken) / (LIFT_PRIOR + self._take_up.expected)
        # Being ignored tells of interest, so beside a precise liking it counts as little as that.
        weight = np.float32(model.interest.mix.unit / model.interest.mix.full_unit)
        placement = self._ignored(weight)._replace(
            lifts=weight * np.log(ratios.clip(max=1), dtype=np.float32)
        )
        untried = replace(model, placement=placement)
        shares = projected_shares(untried, self.history, self._shown, self._credit)
        trials = self._trials.following(shares, self._take_up, self._answering(), self._as_of)
        capped = trials.chances < 1
        placement = placement._replace(
            trial_items=trials.items[capped],
            trial_chances=trials.chances[capped],
            trial_seeds=trials.seeds()[capped],
        )
        return replace(model, trials=trials, placement=placement)

    def _earlier_trials(self, previous: Model | None) -> Trials:
        """At first, items have earned the share of lists in which they have been shown."""
        trials = previous.trials if previous else Trials.none(self._as_of)
        if len(trials.earned_shares):
            return trials
        shown = np.where(self._shown["promoted"], -1, self._shown["items"])
        return trials._replace(earned_shares=shares_of(shown, self._credit, self._n_items))

    def _answering(self) -> Answering:
        lists, places, *_, taken = self._impressions
        credit, times = self._credit[lists], self._shown["time"]
        a_day = credit[taken] @ (times[lists[taken]] > times[-1] - DAY)
        first = credit * (places == 0)
        viewers = len(np.unique(self._shown["viewer"]))
        return Answering(viewers, float(a_day), float(first @ taken + 1) / (first.sum() + 1))

    def _ignored(self, weight: np.float32) -> Placement:
        lists, places, items, repeats, is_last, taken = self._impressions
        attention = np.add.reduceat(1 / np.log2(places + 2), np.flatnonzero(repeats == 0))
        is_ignored = is_last & ~taken & (repeats + 1 >= FEWEST_IGNORED)
        lifts = -np.log1p((attention[is_ignored[is_last]] / HALVING_IGNORED) ** 2)
        return NO_PLACEMENT._replace(
            ignoring_viewers=self._shown["viewer"][lists[is_ignored]],
            ignored_items=items[is_ignored],
            ignored_lifts=weight * lifts.astype(np.float32),
        )


def _credit_of_viewers(shown: ShownLists, credit: Credit, previous: Model | None) -> Floats:
    """What each list's viewer has earned. One who had no history yet could be anybody."""
    earned = credit.of(shown["user"]) * (shown["revision"] > 0)
    return (
        earned * (previous.reputation.trust(shown["user"]) > SUSPECT_TRUST) if previous else earned
    )


def _surge(is_item: NDArray[np.bool_], first: int) -> NDArray[np.intp]:
    """An item's votes from `first` on, until they are furthest above its earlier share."""
    usual = (np.count_nonzero(is_item[:first]) + 1) / (first + 1)
    length = np.argmax(np.cumsum(np.r_[0, is_item[first:] - SURGE * usual]))
    return first + np.flatnonzero(is_item[first : first + length])
