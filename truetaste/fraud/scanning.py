"""The scan: from everybody's feedback to each row's influence, trust and incidents."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, Reason, run_starts
from truetaste.fraud.decision.reputation import Reputation
from truetaste.fraud.decision.rulings import GENUINE, UNRULED
from truetaste.fraud.decision.trust import FLAGGED_TRUST, FULL_TRUST, attack_rows
from truetaste.fraud.detectors.groups import THRESHOLD
from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.history import History, read_history
from truetaste.fraud.incidents.evidence import describe
from truetaste.fraud.incidents.incident import Incident, Kind
from truetaste.fraud.incidents.tracking import Case, locate, track
from truetaste.fraud.search import search

SHORTEST_HIJACK = 5
"""A shorter run stays distrusted, but is not worth an operator's attention."""

AIMS: dict[Kind, bool] = {"push": True, "bury": False}


class Findings(NamedTuple):
    """`influence` is each row's weight on other people, from 0 to 1."""

    influence: NDArray[np.float32]
    reputation: Reputation
    incidents: list[Incident]


def scan(
    feedback: Feedback, scale: tuple[float, float], known: Sequence[Incident] = ()
) -> Findings:
    """Weigh a history, which is in history order, and bring the `known` incidents up to date.

    Incidents with a verdict always stay, and the verdict applies. Open ones stay while their
    evidence holds. The result depends on the arguments alone.
    """
    if not len(feedback):
        judged = [incident for incident in known if incident.verdict]
        return Findings(np.empty(0, np.float32), Reputation.empty(), judged)
    history = read_history(feedback, scale)
    earlier = locate(history, known)
    cleared = _rows_in(history, (case for case in earlier if case.verdict == "genuine"))
    reported = _rows_in(history, (case for case in earlier if case.kind != "hijack")) & ~cleared
    campaigns, doubt, trust, axes = search(history, cleared, reported)

    found = [
        Case(kind, votes, margin=evidence - THRESHOLD, signs=signs)
        for rows, evidence, signs in campaigns
        for kind, upward in AIMS.items()
        if len(votes := rows[(history.level[rows] > 0.5) == upward])
    ]
    hijacked = (feedback["reason"] == Reason.HIJACK) & ~cleared
    cases = track(history, found + _hijacks(history, hijacked, found), earlier)

    influence = np.minimum(trust / FULL_TRUST, 1)[history.account] * (1 - doubt) * ~hijacked
    for case in cases:
        if case.kind != "hijack" and case.verdict != "genuine" and len(case.rows):
            touched = attack_rows(history, axes, case.rows)
            # The more of the site an incident would silence, the surer it has to be.
            needed = 1 + 50 * min(len(touched) / len(feedback), 0.2)
            influence[touched] *= max(1 - case.margin / needed, 0)
            np.minimum.at(trust, history.account[case.rows], FLAGGED_TRUST)

    incidents = [_report(history, axes, case) for case in cases]
    reputation = Reputation.of(history.users, trust, incidents)
    involved = history.rows_of(np.unique(history.account[_rows_in(history, cases)]))
    rulings = reputation.rulings(feedback.take(involved))
    influence[involved[rulings != UNRULED]] = rulings[rulings != UNRULED] == GENUINE
    return Findings(influence.astype(np.float32), reputation, incidents)


def _hijacks(
    history: History, hijacked: NDArray[np.bool_], campaigns: Sequence[Case]
) -> list[Case]:
    """One case for each account with a run that its learner rejected, unless a campaign has it."""
    rows = np.flatnonzero(hijacked)
    rows = rows[~np.isin(history.account[rows], history.account[_rows_in(history, campaigns)])]
    runs = np.split(rows, run_starts(history.account[rows])[1:-1])
    return [Case("hijack", run) for run in runs if len(run) >= SHORTEST_HIJACK]


def _report(history: History, axes: Sequence[Axis], case: Case) -> Incident:
    if case.known and case.verdict and not case.grown:
        return case.known
    incident = describe(history, axes, case.kind, case.rows, case.signs)
    return replace(incident, id=case.known.id, verdict=case.verdict) if case.known else incident


def _rows_in(history: History, cases: Iterable[Case]) -> NDArray[np.bool_]:
    inside = np.zeros(len(history.item), bool)
    for case in cases:
        inside[case.rows] = True
    return inside
