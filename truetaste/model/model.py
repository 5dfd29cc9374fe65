"""One version of everything that is learnt about items."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import ItemFacts
from truetaste.fraud.decision.reputation import Reputation
from truetaste.model.audience.placement import NO_PLACEMENT, Placement
from truetaste.model.audience.trials import Trials
from truetaste.model.config import ModelConfig
from truetaste.model.content import Content
from truetaste.model.interest.parameters import Interest
from truetaste.model.liking.parameters import Liking
from truetaste.model.scale import Scale
from truetaste.model.serialization import flatten, restore
from truetaste.model.shopping.habits import Habits
from truetaste.model.spectral import Matrix

FORMAT = 8
"""Raise it when a stored model's arrays or a profile's bytes change meaning: it is refitted."""

NEW_SUPPORT, FIRST_AUDIENCE, MOST_NEW_ITEMS = 3.0, 100, 256
"""An item is new until so many accounts have taken it up, or so many have been shown it."""


class Halves(NamedTuple):
    liking: Liking
    interest: Interest


@dataclass(frozen=True, eq=False)
class Model:
    """Never changed once built, so threads may share it."""

    config: ModelConfig
    scale: Scale
    reputation: Reputation
    content: Content
    learnt: NDArray[np.bool_]
    """The items that had trusted feedback; the others rest on their facts alone."""
    liking: Liking
    interest: Interest
    shadow: Halves | None
    """The two halves with every row believed; None in the undefended model itself."""
    habits: Habits
    support: NDArray[np.float32]
    """The influence that each item's feedback had in all. Newer items have no entry."""
    viewers: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    """How many were lately shown each item."""
    placement: Placement = NO_PLACEMENT
    trials: Trials = field(default_factory=Trials.none)

    @property
    def n_items(self) -> int:
        return len(self.learnt)

    @property
    def defended(self) -> bool:
        return self.shadow is not None

    @cached_property
    def undefended(self) -> "Model":
        """What a service without defences would have learnt, in the same basis."""
        if self.shadow is None:
            return self
        liking, interest = self.shadow
        return replace(
            self,
            reputation=Reputation.empty(),
            liking=liking,
            interest=interest,
            shadow=None,
            placement=NO_PLACEMENT,
        )

    @cached_property
    def table(self) -> Matrix:
        """A row an item: liking's vector and offset."""
        return np.column_stack([self.liking.vectors, self.liking.offsets])

    @cached_property
    def rises(self) -> Callable[[int, int], NDArray[np.float64]]:
        """`Trends.rises`, remembered for the few windows that a site asks for."""
        return lru_cache(8)(partial(self.habits.trends.rises, self.n_items))

    @cached_property
    def new_items(self) -> NDArray[np.int64]:
        """The latest that await a first audience. One with no facts may be a bot's invention."""
        is_new = np.asarray(self.interest.traits.any(axis=1))
        is_new[: len(self.support)] &= self.support < NEW_SUPPORT
        is_new[: len(self.viewers)] &= self.viewers < FIRST_AUDIENCE
        return np.flatnonzero(is_new)[-MOST_NEW_ITEMS:]

    def with_items(self, facts: Mapping[int, ItemFacts]) -> Self:
        """This version with items added or described anew.

        An item with feedback keeps what was learnt of it, and takes only a new caller's vector.
        """
        if not facts:
            return self
        size = max(self.n_items, max(facts) + 1)
        described = dict.fromkeys(range(self.n_items, size), ItemFacts()) | dict(facts)
        keys = np.fromiter(described, np.int64)
        description = self.content.describe(list(described.values()))
        learnt = np.pad(self.learnt, (0, size - self.n_items))
        fresh = ~learnt[keys]

        def extend(half: Any) -> Any:
            """A half's first fields have a row an item, in the order of `of_newcomers`."""
            columns = []
            for old, new in zip(half, half.of_newcomers(description), strict=False):
                columns.append(np.concatenate([old, new[keys >= len(old)]]))
                columns[-1][keys[fresh]] = new[fresh]
            return type(half)(*columns, *half[len(columns) :])

        def extend_both(liking: Liking, interest: Interest) -> Halves:
            liking, interest = extend(liking), extend(interest)
            interest.traits[keys] = description.traits()
            liking.vectors[keys, 1 : 1 + description.vectors.shape[1]] = description.vectors
            return Halves(liking, interest)

        liking, interest = extend_both(self.liking, self.interest)
        shadow = self.shadow and extend_both(*self.shadow)
        return replace(self, learnt=learnt, liking=liking, interest=interest, shadow=shadow)

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {
            "format": FORMAT,
            "rating_scale": self.config.rating_scale or (),
            "method": self.config.method,
            "learnt": self.learnt,
            "support": self.support,
            "viewers": self.viewers,
            **self.reputation.to_arrays(),
        }
        for name in "scale", "content", "liking", "interest", "habits", "placement", "trials":
            arrays |= flatten(getattr(self, name), name)
        if self.shadow is not None:
            arrays |= flatten(self.shadow, "shadow")
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            if arrays["format"] != FORMAT:
                raise ValueError(f"the stored model has format {arrays['format']}, not {FORMAT}")
            return cls(
                ModelConfig(
                    tuple(arrays["rating_scale"].tolist()) or None, arrays["method"].item()
                ),
                restore(Scale, "scale", arrays),
                Reputation.from_arrays(arrays),
                restore(Content, "content", arrays),
                arrays["learnt"],
                restore(Liking, "liking", arrays),
                restore(Interest, "interest", arrays),
                restore(Halves, "shadow", arrays) if "shadow.liking.noise" in arrays else None,
                restore(Habits, "habits", arrays),
                arrays["support"],
                arrays["viewers"],
                restore(Placement, "placement", arrays),
                restore(Trials, "trials", arrays),
            )
