"""A turn in a user's interest shares the page with their lasting taste.

Rows that break with all before them are little believed, since they may be someone else's. They
may also be a real new interest, so every fifth place goes to what they alone would bring.
"""

import numpy as np
from numpy.typing import NDArray

from truetaste.compiled import compiled
from truetaste.model.interest.parameters import Recents
from truetaste.model.model import Model
from truetaste.model.ranking.scorer import Best, Eligible, shortlists
from truetaste.model.spectral import Matrix

FIRST_PLACE, PLACES_APART = 3, 5


def share_with_turns(
    model: Model,
    best: Best,
    tastes: Matrix,
    recents: Recents,
    in_turn: NDArray[np.bool_],
    eligible: Eligible,
    users: NDArray[np.intp],
) -> None:
    """Change the lists of these users in place. `in_turn` marks the rows of turns."""
    lengths = np.diff(recents.starts)
    rows = np.repeat(np.isin(np.arange(len(lengths)), users, kind="table"), lengths)
    starts, beliefs = np.append(0, lengths[users].cumsum()), in_turn[rows].astype(np.float32)
    turns = Recents(starts, recents.items[rows], recents.codes[rows], beliefs, recents.seen[rows])
    theirs = eligible._replace(
        mask_of=eligible.mask_of[users],
        spans=eligible.spans[users],
        lift_of=eligible.lift_of[users],
        viewers=eligible.viewers[users],
    )
    blend, width = np.ones(len(users), bool), best.ids.shape[1]
    brought, _ = shortlists(model.table, model.interest, tastes[users], turns, blend, theirs, width)
    _interleave(best, users, brought)


@compiled()
def _interleave(best: Best, users: NDArray[np.intp], brought: NDArray[np.int32]) -> None:
    """An item that moves up takes the score of its new place, so that scores still fall."""
    for user, offered in zip(users, brought):  # noqa: B905
        ids, scores, turn = best.ids[user], best.scores[user], 0
        for place in range(FIRST_PLACE, len(ids), PLACES_APART):
            while turn < len(offered) and offered[turn] in ids[:place]:
                turn += 1
            if turn == len(offered) or offered[turn] < 0:
                break
            origin = place
            while origin < len(ids) - 1 and ids[origin] != offered[turn]:
                origin += 1
            for later in range(origin, place, -1):
                ids[later], scores[later] = ids[later - 1], scores[later - 1]
            ids[place] = offered[turn]
