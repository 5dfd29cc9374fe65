"""Feedback as plain columns, and its split into kinds of vote that are scanned separately."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, UNTIMED, Feedback, run_starts
from truetaste.fraud.features.clustering import group_by_item
from truetaste.fraud.features.keys import find, pair_keys

Rows = NDArray[np.intp]
"""Positions in the history, which are those of the feedback."""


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
        """The time from the first event to the last."""
        timed = self.time[self.time != UNTIMED]
        return float(np.ptp(timed)) if len(timed) else 0.0

    @cached_property
    def session_gap(self) -> float:
        """A pause longer than this ends an account's session."""
        return 0.001 * self.span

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
    low, high = scale
    if high > low and rated.any() and np.ptp(value[rated]) > 0:
        level = np.where(rated, np.clip((value - low) / (high - low), 0, 1), value >= 0)
    else:
        # Ratings that are all the same say only what a click says.
        level, rated = (rated | (value >= 0)).astype(np.float64), np.zeros_like(rated)
    item = feedback["item"].astype(np.intp)
    return History(user, item, time, value, level, rated, feedback["served"].copy())


def channels(history: History) -> Iterator[Rows]:
    """Ratings, then events for an item, then events against: one row for a pair in each."""
    if history.rated.any():
        yield np.flatnonzero(history.rated)
    for level in (1, 0):
        rows = np.flatnonzero(~history.rated & (history.level == level))
        if len(rows):
            keys = pair_keys(history.account[rows], history.item[rows])
            yield np.sort(rows[np.unique(keys, return_index=True)[1]])


def _ranges(starts: NDArray[np.intp], stops: NDArray[np.intp]) -> NDArray[np.intp]:
    """The concatenation of `range(start, stop)` for each pair."""
    lengths = stops - starts
    rows = np.repeat(stops - np.cumsum(lengths), lengths)
    rows += np.arange(len(rows))
    return rows
