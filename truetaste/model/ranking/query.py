"""What is asked of a list, and what comes back. Items are keys."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback
from truetaste.model.model import Model

Objective = Literal["blend", "rating"]
Seen = Literal["exclude", "include", "only"]
Keys = NDArray[np.int32]
Mask = NDArray[np.bool_]


class Query(NamedTuple):
    n: int = 10
    objective: Objective = "blend"
    explore: bool = True
    candidates: Keys | None = None
    """Rank only these."""
    allowed: Mask | None = None
    """A filter over the catalogue."""
    exclude: Keys | None = None
    seen: Seen | None = None
    """By default, what the user has seen is left out unless it is among the candidates."""
    basket: Keys | None = None
    """Counts as the user's newest feedback, and is left out."""
    order: Callable[[Model], NDArray[np.floating]] | None = None
    """Scores the catalogue in place of the user's taste. An item at -inf is left out."""
    boosts: NDArray[np.float32] | None = None
    """The logarithm of the factor on each item's odds."""
    pins: Sequence[tuple[int, int]] = ()
    """Places from 0, each with its item. One past the page's end keeps its item off the page."""
    diversity: float = 0.0
    contenders: int = 0
    """How many of the best eligible items to report, whether or not they made the page."""
    viewer: int = 0
    """Decides the draws of trials, and finds what this viewer has ignored."""
    lot: float = 1.0
    """Uniform from 0 to 1, and new for each list: a low one gives a new item a place."""
    history: Feedback | None = None
    """The user's rows, for a query that `wants_history`."""

    @property
    def wants_history(self) -> bool:
        """A profile does not say how often or when, which ranking repeats needs."""
        return self.seen in ("include", "only") and self.objective == "blend" and not self.order

    @property
    def is_open(self) -> bool:
        """Whether it asks for the default list from the whole catalogue, with no basket."""
        return self.objective == "blend" and self.candidates is None and self.basket is None

    def mask(self, available: Mask) -> Mask:
        """The items that the caller's filters leave."""
        if self.exclude is None and self.basket is None:
            return available if self.allowed is None else available & self.allowed
        mask = available.copy() if self.allowed is None else available & self.allowed
        for keys in self.exclude, self.basket:
            if keys is not None and len(keys):
                mask[keys[keys < len(mask)]] = False
        return mask

    def without(self, keys: Sequence[int] | Keys) -> "Query":
        earlier = () if self.exclude is None else self.exclude
        return self._replace(exclude=np.concatenate([earlier, keys]).astype(np.int32))


class Page(NamedTuple):
    items: list[int]
    scores: list[float]
    predicted: list[float]
    explored: list[bool]
    greedy: list[int]
    """The list as it would be without exploration."""
    personal: bool
    promoted: Sequence[int] = ()
    """The items whose place the caller chose, by a pin or a boost."""
    repeated: Sequence[int] = ()
    """The items that the user had seen, where the caller asked for such."""
    contenders: Sequence[int] = ()
    drawn: Sequence[tuple[int, float]] = ()
    """The items on trial, each with the chance that this list had of holding it."""

    @property
    def columns(self) -> tuple[list[Any], ...]:
        """The fields with an entry for each place."""
        return self.items, self.scores, self.predicted, self.explored, self.greedy


def item_matrix(pages: Sequence[Page], length: int) -> NDArray[np.int64]:
    """A row a page, padded with -1."""
    items = np.full((len(pages), length), -1)
    for row, page in zip(items, pages, strict=True):
        row[: len(page.items)] = page.items
    return items
