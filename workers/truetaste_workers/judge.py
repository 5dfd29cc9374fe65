"""The judge: estimates the regret of logged lists, again and again as hindsight grows."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from truetaste.model.ranking.ranker import Query
from truetaste.model.ranking.regret import ServedList, judge
from truetaste.serving.catalogue import Catalogue
from truetaste.serving.model_cache import ModelCache
from truetaste.store.feedback import histories, users
from truetaste.store.sql.database import Database
from truetaste.store.sql.time_ids import time_of
from truetaste.store.telemetry import rollups, served_lists
from truetaste.store.telemetry.served_lists import Detail, Logged, Outcome

METRICS = ("regret", "undefended_regret", "exploration_cost", "regret_deviation")
FIRST_JUDGED_AFTER = 1.0
AGE_GROWTH = 3
LISTS_PER_STEP = 100
REST_PER_WORK = 3
"""Judging takes at most a quarter of the time, since serving may share the process."""
NO_USER = 0
"""Keys start at 1, so this one has no history."""


def judge_lists(
    database: Database,
    model_cache: ModelCache,
    lists: Sequence[Logged],
    earlier: Mapping[str, Outcome],
) -> list[Outcome]:
    """Judge lists by what is known now. An earlier outcome stands if nothing is new since."""
    model_cache.sync_catalogue()
    edition, model, available, catalogue = model_cache.snapshot
    with database.read() as connection:
        known = {user.id: user for user in users.by_id(connection, {e.user_id for e in lists})}
        outcomes, cases = {}, {}
        for list_id, user_id, detail in lists:
            key, _, revision, _ = known.get(user_id, (NO_USER, "", 0, 0.0))
            before, judged_with = earlier.get(list_id, Outcome()), [edition.version, revision]
            outcomes[list_id] = before._replace(judged_with=judged_with)
            is_due = detail.is_judged and before.judged_with != judged_with
            if is_due and (case := _case(key, detail, before.shadow, catalogue, model.n_items)):
                cases[list_id] = case
        rows = histories.for_looking_back(connection, {case.user for case in cases.values()})
    if cases:
        judgements = judge(model, rows, list(cases.values()), available)
        for list_id, judgement in zip(cases, judgements, strict=True):
            figures = {metric: float(getattr(judgement, metric)) for metric in METRICS}
            outcomes[list_id] = Outcome(
                **figures, shadow=judgement.shadow, judged_with=outcomes[list_id].judged_with
            )
    return list(outcomes.values())


def judge_due_lists(database: Database, model_cache: ModelCache) -> float:
    """Judge a batch and correct the roll-ups; returns the seconds to rest."""
    now, started = time.time(), time.monotonic()
    with database.read() as connection:
        due = served_lists.due(connection, now, LISTS_PER_STEP)
    if not due:
        return 0.25
    present = [each for each in due if each.logged]
    lists = [each.logged for each in due if each.logged]
    outcomes = judge_lists(database, model_cache, lists, {each.id: each.outcome for each in due})
    corrections: dict[tuple[int | None, str], float] = defaultdict(float)
    schedule = []
    for (list_id, weight, before, _), outcome in zip(present, outcomes, strict=True):
        served_at = time_of(list_id)
        for metric in METRICS:
            change = getattr(outcome, metric) - getattr(before, metric)
            corrections[int(served_at), metric] += weight * change
        schedule.append((list_id, weight, served_at + AGE_GROWTH * (now - served_at), outcome))
    with database.write(durable=False) as connection:
        served_lists.schedule(connection, schedule)
        served_lists.retire(connection, [each.id for each in due if not each.logged])
        rollups.add(connection, corrections)
    return REST_PER_WORK * (time.monotonic() - started)


def _case(
    user: int, detail: Detail, shadow: list[int] | None, catalogue: Catalogue, n_items: int
) -> ServedList | None:
    """The places that were ours to fill: not those pinned, boosted or asked for again."""
    theirs = {*detail.promoted, *detail.repeated}
    items, greedy = (
        [key for key in keys if key not in theirs] for keys in (detail.items, detail.greedy)
    )
    if not items:
        return None
    allowed = catalogue.allowed(detail.tags, detail.filter, n_items, strict=False)
    boosts = catalogue.boosts(detail.boosts, n_items)
    if boosts is not None:
        allowed = boosts <= 0 if allowed is None else allowed & (boosts <= 0)
    query = Query(
        len(items),
        detail.objective,
        candidates=None if detail.candidates is None else np.array(detail.candidates, np.int32),
        allowed=allowed,
        exclude=np.array([*detail.exclude, *theirs], np.int32),
        seen=detail.seen and "exclude",
        basket=np.array(detail.basket, np.int32) if detail.basket else None,
        boosts=boosts,
        diversity=detail.diversity,
    )
    return ServedList(user, detail.revision, query, items, greedy, shadow)
