"""An open incident's identity from one scan to the next."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.incidents.incident import Incident, Kind

LEAST_OVERLAP = 1 / 4
"""Of the smaller of two cases. By judgement: a few shared bystanders do not make them one."""


class Case(NamedTuple):
    """The rows of an open incident, before it is put into words."""

    kind: Kind
    rows: Rows
    margin: float = 0.0  # the evidence beyond what an incident needs
    remarks: frozenset[str] = frozenset()  # sentences of evidence from whatever found it
    id: int | None = None


def locate(history: History, incident: Incident) -> Case:
    return Case(incident.kind, history.rows_of_pairs(incident.members), id=incident.id)


def track(history: History, found: Sequence[Case], known: Sequence[Case]) -> list[Case]:
    """The found cases, under the ids of the known ones that they continue. No two share a row.

    Known cases neither merge nor split: each keeps those of its rows that were found again, and
    new rows go to the one with the most. A known case with no rows left is not returned.
    """
    if not found:
        return []
    holder = np.full(len(history.item), -1, np.int32)
    for index, case in enumerate(known):
        holder[case.rows] = index
    parts: dict[int, list[Case]] = defaultdict(list)
    owner = np.full(len(history.item), -1, np.int32)
    earlier = list(known)
    for case in sorted(found, key=lambda case: -len(case.rows)):
        held = holder[case.rows]
        heirs = _continued(case, held, earlier)
        if not heirs:
            heirs = [len(earlier)]
            earlier.append(case)
        rows = case.rows[owner[case.rows] < 0]
        owner[rows] = holder[rows] = np.where(np.isin(holder[rows], heirs), holder[rows], heirs[0])
        for heir in heirs:
            parts[heir].append(case._replace(rows=rows[owner[rows] == heir]))
    cases = [_merged(parts[index], earlier[index].id) for index in sorted(parts)]
    return [case for case in cases if len(case.rows)]


def _continued(case: Case, held: np.ndarray, known: Sequence[Case]) -> list[int]:
    """The positions of the known cases that this one continues, by how much they share."""
    indexes, shared = np.unique(held[held >= 0], return_counts=True)
    return [
        int(index)
        for count, index in sorted(zip(shared, indexes, strict=True), key=lambda pair: -pair[0])
        if known[index].kind == case.kind
        and count >= LEAST_OVERLAP * min(len(case.rows), len(known[index].rows))
    ]


def _merged(parts: Sequence[Case], incident_id: int | None) -> Case:
    return Case(
        parts[0].kind,
        np.sort(np.concatenate([part.rows for part in parts])),
        max(part.margin for part in parts),
        frozenset().union(*(part.remarks for part in parts)),
        incident_id,
    )
