"""The scan: from everybody's feedback to each row's influence, trust and incidents."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, Reason, run_starts
from truetaste.fraud.decision.investigation import investigate
from truetaste.fraud.decision.reputation import GENUINE, UNRULED, Reputation
from truetaste.fraud.decision.trust import CONVICTED_TRUST, FULL_TRUST, tainted_rows
from truetaste.fraud.detectors.crowds import CONVICTION
from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.votes import Ledger, read_ledger
from truetaste.fraud.incidents.evidence import describe
from truetaste.fraud.incidents.incident import Incident, Kind
from truetaste.fraud.incidents.tracking import Case, reopen, track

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
    ledger = read_ledger(feedback, scale)
    earlier = reopen(ledger, known)
    cleared = _rows_in(ledger, (case for case in earlier if case.verdict == "genuine"))
    charged = _rows_in(ledger, (case for case in earlier if case.kind != "hijack")) & ~cleared
    campaigns, doubt, trust, axes = investigate(ledger, cleared, charged)

    found = [
        Case(kind, votes, margin=evidence - CONVICTION, signs=signs)
        for rows, evidence, signs in campaigns
        for kind, upward in AIMS.items()
        if len(votes := rows[(ledger.mark[rows] > 0.5) == upward])
    ]
    hijacked = (feedback["reason"] == Reason.HIJACK) & ~cleared
    cases = track(ledger, found + _hijacks(ledger, hijacked, found), earlier)

    influence = np.minimum(trust / FULL_TRUST, 1)[ledger.account] * (1 - doubt) * ~hijacked
    for case in cases:
        if case.kind != "hijack" and case.verdict != "genuine" and len(case.rows):
            tainted = tainted_rows(ledger, axes, case.rows)
            # The more of the site an incident would silence, the surer it has to be.
            needed = 1 + 50 * min(len(tainted) / len(feedback), 0.2)
            influence[tainted] *= max(1 - case.margin / needed, 0)
            np.minimum.at(trust, ledger.account[case.rows], CONVICTED_TRUST)

    incidents = [_report(ledger, axes, case) for case in cases]
    reputation = Reputation.of(ledger.users, trust, incidents)
    involved = ledger.rows_of(np.unique(ledger.account[_rows_in(ledger, cases)]))
    rulings = reputation.rulings(feedback.take(involved))
    influence[involved[rulings != UNRULED]] = rulings[rulings != UNRULED] == GENUINE
    return Findings(influence.astype(np.float32), reputation, incidents)


def _hijacks(ledger: Ledger, hijacked: NDArray[np.bool_], campaigns: Sequence[Case]) -> list[Case]:
    """One case for each account with a run that its learner rejected, unless a campaign has it."""
    rows = np.flatnonzero(hijacked)
    rows = rows[~np.isin(ledger.account[rows], ledger.account[_rows_in(ledger, campaigns)])]
    runs = np.split(rows, run_starts(ledger.account[rows])[1:-1])
    return [Case("hijack", run) for run in runs if len(run) >= SHORTEST_HIJACK]


def _report(ledger: Ledger, axes: Sequence[Axis], case: Case) -> Incident:
    if case.known and case.verdict and not case.grown:
        return case.known
    incident = describe(ledger, axes, case.kind, case.rows, case.signs)
    return replace(incident, id=case.known.id, verdict=case.verdict) if case.known else incident


def _rows_in(ledger: Ledger, cases: Iterable[Case]) -> NDArray[np.bool_]:
    inside = np.zeros(len(ledger.item), bool)
    for case in cases:
        inside[case.rows] = True
    return inside
