"""The few choices that an operator makes about the model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ModelConfig:
    rating_scale: tuple[float, float] | None = None
    """The lowest and highest rating, or None to learn them from the bulk of the data."""

    method: Literal["amrr", "irls", "minimax"] = "amrr"
    """How the learner fits a user's taste."""
