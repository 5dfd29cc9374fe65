"""Buy it again: how much likelier a user is to come back to an item than their taste alone says.

    odds = SCALE * count^a * (1 + later visits)^-b * rate^c * items^-d * strength
    lift = GAIN * log(1 + odds)

`rate` is the share of the item's buyers who came back to it, and `items` how many the user has
had. Where nobody comes back to anything, as with films, the lift vanishes. In a list of
repeats alone the odds are scaled up to at least 1, so that habit orders it on any site.
"""

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, Reason
from truetaste.model.scale import Scale
from truetaste.model.shopping.uptake import Uptake

OFTEN, LATELY, BY_OTHERS, BREADTH = 0.8, 0.35, 0.85, 0.45
"""The exponents, from a logistic regression on the tuning customers of Online Retail."""
GAIN, SCALE = 3.0, 300.0
GAIN_BESIDE_A_BASKET = 1.0
"""A basket says more about this visit than habit does."""
PRIOR_BUYERS = 20
"""An item's rate starts as the site's, which counts as so many buyers."""


def return_rates(uptake: Uptake, n_items: int) -> NDArray[np.float32]:
    """For each item, and last for one that is new. An account comes back once at most."""
    weights = uptake.weights * uptake.strengths / uptake.strengths.max(initial=1)
    buyers = np.bincount(uptake.items, weights, n_items + 1)
    returned = np.bincount(uptake.items, weights * (uptake.counts > 1), n_items + 1)
    usual = (returned.sum() + 1) / (buyers.sum() + PRIOR_BUYERS)
    return ((returned + PRIOR_BUYERS * usual) / (buyers + PRIOR_BUYERS)).astype(np.float32)


def repeat_odds(
    history: Feedback, rates: NDArray[np.float32], scale: Scale
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """The items that one user has taken up, and the odds that they come back to each."""
    own = Uptake.of(scale.interpret(history), history["reason"] == Reason.TRUSTED, scale)
    sizes = np.diff(own.visits())
    later_visits = np.repeat(np.arange(len(sizes))[::-1], sizes)
    odds = own.counts**OFTEN * (1.0 + later_visits) ** -LATELY
    odds *= rates[np.minimum(own.items, len(rates) - 1)] ** BY_OTHERS
    odds *= own.strengths / own.strengths.max(initial=1) * max(len(odds), 1) ** -BREADTH
    return own.items, SCALE * odds
