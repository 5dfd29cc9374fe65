"""How far each row of a history counts toward its user's interest, as a profile holds it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import routine
from truetaste.feedback import RATING, Reason
from truetaste.fraud.decision.rulings import GENUINE
from truetaste.model.interest.belief import LIKELY_TURN, Scratch, believe
from truetaste.model.interest.parameters import RECENT, Norms
from truetaste.model.spectral import Matrix
from truetaste.regression._solvers.streaming.state import Records

FULL_BELIEF = 127


class Judge(NamedTuple):
    """What it takes of a model to say how far each row is believed."""

    sources: Matrix
    norms: Norms
    defended: bool


@routine
def belief_bytes(judge: Judge, items: NDArray[np.int32], rows: Records, room: Scratch) -> NDArray:
    """Negative for a row in a turn. At most `RECENT` of the rows are trusted.

    A dislike is taken at its word: it is meant to be unlike the rest of the history.
    """
    beliefs, judged, count = np.zeros(len(rows), np.int8), np.empty((2, RECENT), np.int32), 0
    for at, row in enumerate(rows):
        is_answer = row.served and row.kind == RATING
        if row.label == Reason.TRUSTED and (judge.norms.heeds_answers or not is_answer):
            beliefs[at] = FULL_BELIEF
            is_dislike = row.kind != RATING and row.value < 0
            if row.ruling != GENUINE and not is_dislike and items[at] < len(judge.sources):
                judged[0, count], judged[1, count] = at, items[at]
                count += 1
    if judge.defended:
        believe(judge.sources, judge.norms, judged[1, :count], room)
        for case, at in enumerate(judged[0, :count]):
            size = max(int(0.5 + FULL_BELIEF * room.beliefs[case]), 1)
            beliefs[at] = -size if room.turns[case] > LIKELY_TURN else size
    return beliefs
