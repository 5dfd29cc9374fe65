"""What each user of a batch may be shown, and what their request adds to each item's odds."""

from collections.abc import Sequence

import numpy as np

from truetaste.model.interest.parameters import PULLS
from truetaste.model.model import Model
from truetaste.model.ranking.query import Keys, Mask, Query
from truetaste.model.ranking.scorer import Eligible
from truetaste.model.shopping import repeats
from truetaste.model.taste.profile import ProfileBatch


def own_items(batch: ProfileBatch, user: int) -> Keys:
    """What a user has rated, clicked or bought."""
    rows = slice(batch.starts[user], batch.starts[user + 1])
    return batch.items[rows][batch.seen[rows]]


def settle_seen(batch: ProfileBatch, queries: Sequence[Query]) -> tuple[ProfileBatch, list[Query]]:
    """Spell out each query's `seen` as candidates and exclusions."""
    still_seen, settled = batch.seen.copy(), []
    for user, query in enumerate(queries):
        rows, seen = slice(batch.starts[user], batch.starts[user + 1]), own_items(batch, user)
        if query.seen == "include":
            still_seen[rows] = False
        elif query.seen == "only":
            again = np.setdiff1d(seen, batch.items[rows][PULLS[batch.codes[rows]] < 0])
            if query.candidates is not None:
                again = np.intersect1d(again, query.candidates)
            query = query._replace(candidates=again)
        elif query.seen or (query.order and query.candidates is None):
            query = query.without(seen)
        settled.append(query)
    return batch._replace(seen=still_seen), settled


def eligible_for(model: Model, queries: Sequence[Query], available: Mask) -> Eligible:
    """Queries that share a filter share its mask."""
    eligible = Eligible.among(available, len(queries))
    masks, candidates, end = [available], [eligible.candidates], 0
    lifts: list[np.ndarray] = []
    mask_of: dict[tuple[int, int, int], int] = {}
    for row, query in enumerate(queries):
        if query.allowed is not None or query.exclude is not None or query.basket is not None:
            filters = id(query.allowed), id(query.exclude), id(query.basket)
            if filters not in mask_of:
                mask_of[filters] = len(masks)
                masks.append(query.mask(available))
            eligible.mask_of[row] = mask_of[filters]
        if query.boosts is not None or query.basket is not None or query.history is not None:
            eligible.lift_of[row] = len(lifts)
            lifts.append(_lifts(model, query))
        if query.candidates is not None:
            candidates.append(np.unique(query.candidates[query.candidates < len(available)]))
            eligible.spans[row] = end, (end := end + len(candidates[-1]))
    return eligible._replace(
        masks=np.array(masks),
        placement=model.placement,
        viewers=np.array([query.viewer for query in queries]),
        candidates=np.concatenate(candidates, dtype=np.int32),
        lifts=np.array(lifts, np.float32) if lifts else eligible.lifts,
    )


def _lifts(model: Model, query: Query) -> np.ndarray:
    lifts = np.zeros(model.n_items, np.float32) if query.boosts is None else query.boosts.copy()
    has_basket = query.basket is not None and len(query.basket) > 0
    if query.basket is not None and query.objective == "blend":
        items, amounts = model.habits.together.lifts(query.basket)
        lifts[items] += amounts
    if query.history is not None:
        history = query.history[query.history["item"] < model.n_items]
        gain = repeats.GAIN_BESIDE_A_BASKET if has_basket else repeats.GAIN
        items, odds = repeats.repeat_odds(history, model.habits.return_rates, model.scale)
        if query.seen == "only":
            odds /= odds.min(initial=1)
        lifts[items] += gain * np.log1p(odds)
    return lifts
