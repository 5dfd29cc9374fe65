"""The few choices that an operator makes about the model."""

from dataclasses import dataclass
from typing import Literal

Method = Literal["amrr", "irls", "minimax"]


@dataclass(frozen=True)
class ModelConfig:
    rating_scale: tuple[float, float] | None = None
    """The lowest and highest rating, or None to learn them from the bulk of the data."""

    method: Method = "amrr"
    """How the learner fits a user's taste."""
