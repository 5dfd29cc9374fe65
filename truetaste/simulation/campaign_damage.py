"""What added feedback does to its targets, as the product's honest users would see it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, ItemFacts, make_feedback
from truetaste.model.trainer import train
from truetaste.simulation.replay import Replay


class Movement(NamedTuple):
    """How the targets moved for a panel of users."""

    shift: float
    """The size of the change in a target's mean predicted rating, averaged over the targets."""
    gain: float
    """The change in the share of top-10 lists that hold a target, averaged over the targets."""


class Exposure:
    """A panel's view of the catalogue after a refit, with or without the defences."""

    def __init__(
        self,
        history: Feedback,
        items: Sequence[ItemFacts],
        panel: NDArray[np.int64],
        *,
        defended: bool,
    ) -> None:
        model, _ = train(history, items, defended=defended)
        self._replay = Replay(model, history[np.isin(history["user"], panel)])
        self._panel = panel
        self._lists = self._replay.lists(panel, 10)

    def movement_since(
        self, before: "Exposure", targets: NDArray[np.intp], without: NDArray[np.int64]
    ) -> Movement:
        """Compare with the same panel earlier, `without` the users who took part."""
        bystanders = ~np.isin(self._panel, without)
        change = self._predicted(bystanders, targets) - before._predicted(bystanders, targets)
        gain = self._listed(bystanders, targets) - before._listed(bystanders, targets)
        return Movement(float(abs(change).mean()), gain)

    def _predicted(self, who: NDArray[np.bool_], targets: NDArray[np.intp]) -> NDArray[np.float64]:
        users = self._panel[who]
        pairs = make_feedback(np.repeat(users, len(targets)), np.tile(targets, len(users)), 0)
        return self._replay.predict(pairs).reshape(len(users), -1).mean(axis=0)

    def _listed(self, who: NDArray[np.bool_], targets: NDArray[np.intp]) -> float:
        return float(np.isin(self._lists[who], targets).sum() / (who.sum() * len(targets)))
