"""Applying a commit's writes to the feedback table: new pairs at once, the rest one by one."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import NO_ITEM, RATING, Feedback, Reason
from truetaste.store.feedback import receipts, rows
from truetaste.store.feedback.conflicts import Pair, Resolver, State, Write
from truetaste.store.feedback.entries import microseconds
from truetaste.store.feedback.rows import Rows, pairs_of
from truetaste.store.sql.counts import Totals


class Provenance(NamedTuple):
    """The fields of the same names in `Write`, as columns."""

    is_dated: NDArray[np.bool_]
    has_event_id: NDArray[np.bool_]
    sender: NDArray[np.int64]
    may_have_expired: NDArray[np.bool_]


def apply(
    connection: Connection, written: Rows, provenance: Provenance, values: Mapping[int, float]
) -> Totals:
    """Store the rows, and turn each into its pair's resulting state, or void it with NO_ITEM.

    `values` are the first weights of the kinds of event. Returns the change to the totals.
    """
    feedback = written.feedback
    # In the table's own order, neighbours share pages.
    order = np.lexsort((feedback["kind"], feedback["item"], feedback["user"]))
    ordered = feedback.take(order)
    is_first = np.ones(len(order), bool)
    is_first[1:] = np.any([np.diff(ordered[field]) for field in ("user", "item", "kind")], axis=0)
    # A user whose first write is among these has nothing stored, as in most of an import.
    is_new_user = np.isin(ordered["user"], ordered["user"][ordered["revision"] == 1])
    stored = rows.held(connection, ordered.compress(is_first & ~is_new_user), values)

    is_contested = ~is_first | np.roll(~is_first, -1) | (ordered["count"] == 0)
    if stored:
        is_contested |= np.fromiter(map(stored.__contains__, pairs_of(ordered)), bool, len(order))
    new = written.take(order[~is_contested])
    rows.add(connection, new)
    events = int(np.count_nonzero(new.feedback["kind"]))
    ratings = len(new.feedback) - events

    if is_contested.any():
        current = _resolve(connection, written, order[is_contested], provenance, values, stored)
        before, after = _tally(stored.items()), _tally(current.items())
        ratings, events = ratings + after[0] - before[0], events + after[1] - before[1]
    changes = int(np.count_nonzero(feedback["item"] != NO_ITEM))
    return Totals(ratings=ratings, events=events, changes=changes)


def _resolve(
    connection: Connection,
    written: Rows,
    places: NDArray[np.intp],
    provenance: Provenance,
    values: Mapping[int, float],
    stored: dict[Pair, State],
) -> dict[Pair, State]:
    feedback, contested = written.feedback, written.take(places)
    pairs = pairs_of(contested.feedback)
    about = (column[places].tolist() for column in provenance)
    resolver = Resolver(stored, list(map(Write, pairs, _states(contested, values), *about)))
    states, left = resolver.resolve(receipts.find(connection, resolver.receipts_to_check()))
    receipts.claim(connection, left)

    stands = np.fromiter(map(bool, states), bool, len(states))
    feedback["item"][places[~stands]] = NO_ITEM
    if stands.any():
        standing = places[stands]
        times, _, counts, verified, origins, answered = zip(*filter(None, states), strict=True)
        feedback["time"][standing] = np.array(times) / 1e6
        feedback["count"][standing], feedback["verified"][standing] = counts, verified
        feedback["origin"][standing], written.recommendation_ids[standing] = origins, answered
        feedback["served"][standing] = list(map(bool, answered))
        feedback["reason"][standing[feedback["count"][standing] == 0]] = Reason.TRUSTED
        last = dict(zip(pairs_of(feedback.take(standing)), standing.tolist(), strict=True))
        rows.replace(connection, written.take(np.fromiter(last.values(), np.intp)))
    return resolver.current


def _states(written: Rows, values: Mapping[int, float]) -> Iterable[State]:
    feedback: Feedback = written.feedback
    return map(
        State,
        microseconds(feedback["time"]).tolist(),
        map(values.get, feedback["kind"].tolist(), feedback["value"].tolist()),
        *(feedback[field].tolist() for field in ("count", "verified", "origin")),
        written.recommendation_ids.tolist(),
    )


def _tally(states: Iterable[tuple[Pair, State]]) -> tuple[int, int]:
    """How many ratings, and how many events, stand."""
    kinds = [pair[2] for pair, state in states if state.repeats]
    ratings = kinds.count(RATING)
    return ratings, len(kinds) - ratings
