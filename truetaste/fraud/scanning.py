"""The scan: from everybody's feedback to each row's influence, trust and incidents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback
from truetaste.fraud.incident import Incident
from truetaste.fraud.standing import Standing


class Findings(NamedTuple):
    """`influence` is each row's weight on other people, from 0 to 1."""

    influence: NDArray[np.float32]
    standing: Standing
    incidents: list[Incident]


def scan(
    feedback: Feedback, scale: tuple[float, float], known: Sequence[Incident] = ()
) -> Findings:
    """Apply the operator's verdicts to the feedback."""
    users = np.unique(feedback["user"])
    incidents = [incident for incident in known if incident.verdict]
    standing = Standing.of(users, np.ones(len(users)), incidents)
    return Findings((standing.rulings(feedback) >= 0).astype(np.float32), standing, incidents)
