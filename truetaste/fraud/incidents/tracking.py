"""An incident's identity from one scan to the next, and what a verdict does to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.incidents.incident import Incident, Kind, Verdict

GENUINE_SHARE = 1 / 3
"""A group grows under a verdict of genuine only while this much of it has been ruled on."""


class Case(NamedTuple):
    """The rows of an incident, and the known incident that it continues, if any."""

    kind: Kind
    rows: Rows
    known: Incident | None = None
    margin: float = np.inf  # the evidence beyond what an incident needs
    grown: bool = False  # whether this scan has added rows under a verdict
    signs: frozenset[str] = frozenset()  # of scripted filler

    @property
    def verdict(self) -> Verdict | None:
        return self.known.verdict if self.known else None


def locate(history: History, known: Sequence[Incident]) -> list[Case]:
    """Find the rows of known incidents: those with a verdict first, then the oldest."""
    ordered = sorted(known, key=lambda incident: (incident.verdict is None, incident.id or 0))
    return [Case(old.kind, history.rows_of_pairs(old.members), old) for old in ordered]


def track(history: History, found: Sequence[Case], known: Sequence[Case]) -> list[Case]:
    """Continue the known cases with the ones just found.

    A found case continues the first known one of its kind with which it shares rows. A case with
    a verdict keeps its rows and only grows; an open one is replaced, or lapses.
    """
    holder = np.full(len(history.item), len(known))
    for index in reversed(range(len(known))):
        holder[known[index].rows] = index
    judged = sum(1 for case in known if case.verdict)
    current = dict(enumerate(known[:judged]))
    new = []
    for case in sorted(found, key=lambda case: -len(case.rows)):
        unjudged = case.rows[holder[case.rows] >= judged]
        if not len(unjudged):
            continue
        for index, shared in zip(*np.unique(holder[case.rows], return_counts=True), strict=True):
            if index < len(known) and _continues(case, known[index], shared):
                if index < judged:
                    grown = np.union1d(current[index].rows, unjudged)
                    current[index] = known[index]._replace(rows=grown, grown=True, signs=case.signs)
                    break
                if index not in current:
                    current[index] = case._replace(rows=unjudged, known=known[index].known)
                    break
        else:
            new.append(case._replace(rows=unjudged))
    return [current[index] for index in sorted(current)] + new


def _continues(case: Case, earlier: Case, shared: int) -> bool:
    if case.kind != earlier.kind:
        return False
    if earlier.verdict == "genuine":
        # Otherwise an attacker could shelter any number of votes under an old verdict.
        return shared >= GENUINE_SHARE * len(case.rows)
    return shared >= min(len(case.rows), len(earlier.rows)) / 4
