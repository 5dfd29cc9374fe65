"""The three together, as a model keeps them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback
from truetaste.model.scale import Scale
from truetaste.model.shopping.repeats import return_rates
from truetaste.model.shopping.together import BoughtTogether
from truetaste.model.shopping.trends import Trends
from truetaste.model.shopping.uptake import Uptake


class Habits(NamedTuple):
    trends: Trends
    together: BoughtTogether
    return_rates: NDArray[np.float32]

    @classmethod
    def of(cls, rows: Feedback, influence: NDArray, scale: Scale, n_items: int) -> Self:
        uptake = Uptake.of(rows, influence, scale)
        return cls(
            Trends.of(uptake), BoughtTogether.of(uptake, n_items), return_rates(uptake, n_items)
        )
