"""The kinds of vote that are scanned separately, and the features that detectors share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from truetaste.fraud.features.axes import Axes
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.features.runs import Runs
from truetaste.fraud.features.tallies import UNANIMOUS_SITE, Tally, tally_votes


@dataclass(frozen=True)
class Channel:
    """Votes of one kind, one for each pair of account and item."""

    history: History
    axes: Axes
    rows: Rows
    graded: bool

    @property
    def direction(self) -> int:
        """Of votes that are not graded, and so are all the same."""
        return 1 if self.history.level[self.rows[0]] else -1

    @cached_property
    def tally(self) -> Tally:
        return tally_votes(self.history, self.rows, self.graded)

    @cached_property
    def unasked_tallies(self) -> list[Tally]:
        """Our lists pick an item's fans, so their answers can be no sign of a slow push."""
        asked = self.history.solicited[self.rows]
        if not self.graded or not asked.any():
            return [self.tally]
        pushes = tally_votes(self.history, self.rows[~asked], True, record=self.rows[asked])
        return [pushes.only(1), self.tally.only(-1)]

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.history, self.rows, self.axes.coherence)


def channels(history: History, axes: Axes) -> Iterator[Channel]:
    """The ratings on each scale that the site has had, then events for and against an item.

    A click that answers one of our lists was our own doing, and is left to the trials.
    """
    for rows in history.by_kind:
        level = history.level[rows]
        if history.rated[rows[0]]:
            yield Channel(history, axes, rows, graded=True)
            if (level == 1).mean() < UNANIMOUS_SITE:
                continue
            rows = rows[level == 1]
        if len(rows := rows[~(history.served[rows] & (history.level[rows] > 0))]):
            yield Channel(history, axes, rows, graded=False)
