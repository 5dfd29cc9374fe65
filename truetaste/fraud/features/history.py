"""Feedback as plain columns, and the site's own measures of time."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, UNTIMED, Feedback, run_starts
from truetaste.fraud.features.clustering import group_by_item
from truetaste.fraud.features.keys import find, pair_keys
from truetaste.fraud.features.scale_change import narrower_scale

Rows = NDArray[np.intp]
"""Positions in the history, which are those of the feedback."""

SESSION_GAP, BRIEF = 0.001, 0.015
"""Tuned. Shares of the span, so that they suit a site of any age: 9 hours and 5 days in a year."""

STRAY_ACCOUNTS = 0.02
"""By judgement: the share of accounts at each end whose times may be wrong."""


@dataclass(frozen=True)
class History:
    """One entry for each row of a history."""

    user: NDArray[np.int64]
    item: NDArray[np.intp]
    time: NDArray[np.float64]
    value: NDArray[np.float64]
    level: NDArray[np.float64]  # a rating from 0 to 1; an event is 1, or 0 if it is a dislike
    rated: NDArray[np.bool_]
    served: NDArray[np.bool_]
    narrow: NDArray[np.bool_]  # given while the site had a narrower scale

    @cached_property
    def first_row(self) -> Rows:
        """Where each account's rows start, and then their number."""
        return run_starts(self.user)

    @cached_property
    def users(self) -> NDArray[np.int64]:
        """The sorted keys of the accounts."""
        return self.user[self.first_row[:-1]]

    @cached_property
    def account(self) -> NDArray[np.intp]:
        """Each row's position in `users`."""
        return np.repeat(np.arange(len(self.users)), self.sizes)

    @cached_property
    def span(self) -> float:
        """The time over which accounts have been active, less the earliest and latest few."""
        last = self.time[self.first_row[1:] - 1]
        timed = last != UNTIMED
        if not timed.any():
            return 0.0
        times = np.where(self.time == UNTIMED, np.inf, self.time)
        first = np.minimum.reduceat(times, self.first_row[:-1])[timed]
        strays = min(int(np.ceil(STRAY_ACCOUNTS * len(first))), (len(first) - 1) // 2)
        return float(np.sort(last[timed])[-1 - strays] - np.sort(first)[strays])

    @cached_property
    def session_gap(self) -> float:
        """A pause longer than this ends an account's session."""
        return SESSION_GAP * self.span

    @cached_property
    def brief(self) -> float:
        """Votes that come within this time are a burst."""
        return BRIEF * self.span

    @cached_property
    def solicited(self) -> NDArray[np.bool_]:
        """Answers to lists that were made for an account known from an earlier session."""
        if not self.served.any():
            return self.served
        return self.served & (self.time > self.first_seen[self.account] + self.session_gap)

    @cached_property
    def by_kind(self) -> list[Rows]:
        """Ratings on each scale, events for an item, and events against: a pair once in each."""
        kinds = [np.flatnonzero(self.rated & narrow) for narrow in (~self.narrow, self.narrow)]
        for level in (1, 0):
            rows = np.flatnonzero(~self.rated & (self.level == level))
            keys = pair_keys(self.account[rows], self.item[rows])
            kinds.append(np.sort(rows[np.unique(keys, return_index=True)[1]]))
        return [rows for rows in kinds if len(rows)]

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """How many rows each account has."""
        return np.diff(self.first_row)

    @cached_property
    def first_seen(self) -> NDArray[np.float64]:
        """When each account first acted; UNTIMED if it has history without times."""
        return self.time[self.first_row[:-1]]

    @cached_property
    def deviations(self) -> NDArray[np.float64]:
        """Each rating's level less its item's mean; 0 for events."""
        counts = np.maximum(np.bincount(self.item, self.rated), 1)
        means = np.bincount(self.item, self.level * self.rated) / counts
        return (self.level - means[self.item]) * self.rated

    @cached_property
    def first_about(self) -> NDArray[np.intp]:
        """Where each item's rows start once grouped by item, and then their number."""
        return np.r_[0, np.cumsum(np.bincount(self.item))]

    @cached_property
    def _by_item(self) -> Rows:
        return group_by_item(np.arange(len(self.item)), self.item, self.first_about)

    def part(self, rows: Rows) -> "History":
        """A history of these rows alone."""
        return History(*(getattr(self, column.name)[rows] for column in fields(self)))

    def rows_of(self, accounts: NDArray[np.intp]) -> Rows:
        """Every row of these accounts."""
        return _ranges(self.first_row[accounts], self.first_row[accounts + 1])

    def rows_about(self, items: NDArray[np.intp]) -> Rows:
        """Every row that names one of these items."""
        return self._by_item[_ranges(self.first_about[items], self.first_about[items + 1])]

    def pairs(self, rows: Rows) -> NDArray[np.int64]:
        """The distinct (user, item) pairs of these rows."""
        keys = np.unique(pair_keys(self.account[rows], self.item[rows]))
        return np.column_stack([self.users[keys >> 32], keys & 0xFFFFFFFF])

    def rows_of_pairs(self, pairs: NDArray[np.int64]) -> Rows:
        """Every row, of any kind, of these (user, item) pairs."""
        account, present = find(self.users, pairs[:, 0])
        rows = self.rows_of(np.unique(account[present]))
        wanted = pair_keys(account, pairs[:, 1])[present]
        return rows[np.isin(pair_keys(self.account[rows], self.item[rows]), wanted)]

    def choices(self, rows: Rows) -> NDArray[np.intp]:
        """A number for what each row votes for: its item, and up or down."""
        return 2 * self.item[rows] + (self.level[rows] > 0.5)


def read_history(feedback: Feedback, scale: tuple[float, float]) -> History:
    """Index a history, which is not empty and is in history order."""
    user, time, value = (np.ascontiguousarray(feedback[name]) for name in ("user", "time", "value"))
    if ((user[1:] < user[:-1]) | ((user[1:] == user[:-1]) & (time[1:] < time[:-1]))).any():
        raise ValueError("the feedback is not in history order: sort it with in_history_order")
    rated = feedback["kind"] == RATING
    item, narrow = feedback["item"].astype(np.intp), np.zeros_like(rated)
    low, high = scale
    if high > low and rated.any() and np.ptp(value[rated]) > 0:
        tops: float | NDArray = high
        ratings = slice(None) if rated.all() else rated
        if change := narrower_scale(
            user[ratings], item[ratings], time[ratings], value[ratings], low
        ):
            narrow[rated] = change[0]
            tops = np.where(narrow, *change[1:])
        level = np.where(rated, np.clip((value - low) / (tops - low), 0, 1), value >= 0)
    else:
        # Ratings that are all the same say only what a click says.
        level, rated = (rated | (value >= 0)).astype(np.float64), np.zeros_like(rated)
    return History(user, item, time, value, level, rated, feedback["served"].copy(), narrow)


def most_counted(counts: NDArray) -> float:
    """The most of anything that one account may add to a norm of the site, given each one's count.

    It is a twentieth of the whole, or thrice what the busiest twentieth reach if that is more.
    """
    busy = 3 * np.quantile(counts, 0.95, method="lower")
    return float(max(busy, np.minimum(counts, busy).sum() / 20))


def _ranges(starts: NDArray[np.intp], stops: NDArray[np.intp]) -> NDArray[np.intp]:
    """The concatenation of `range(start, stop)` for each pair."""
    lengths = stops - starts
    rows = np.repeat(stops - np.cumsum(lengths), lengths)
    rows += np.arange(len(rows))
    return rows
