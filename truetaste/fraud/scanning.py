"""The scan: from everybody's feedback to each row's influence, trust and incidents."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import Feedback, Reason
from truetaste.fraud.axes import Axis, find_axes
from truetaste.fraud.campaigns import find_campaigns
from truetaste.fraud.crowds import CONVICTION, find_crowds
from truetaste.fraud.evidence import describe
from truetaste.fraud.incident import Incident
from truetaste.fraud.ledger import Ledger, channels, read_ledger, run_edges
from truetaste.fraud.lockstep import measure_lockstep
from truetaste.fraud.standing import Standing
from truetaste.fraud.tracking import Case, reopen, track
from truetaste.fraud.trust import CONVICTED_TRUST, account_trust, tainted_rows

EXTREME_REACH = 0.15
"""For lockstep and habit, a rating is extreme within this share of either end of the scale."""


class Findings(NamedTuple):
    """`influence` is each row's weight on other people, from 0 to 1."""

    influence: NDArray[np.float32]
    standing: Standing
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
        return Findings(np.empty(0, np.float32), Standing.empty(), judged)
    ledger = read_ledger(feedback, scale)
    earlier = reopen(ledger, known)
    cleared = _rows_in(ledger, [case for case in earlier if _is_genuine(case)])
    charged = _rows_in(ledger, earlier) & ~cleared

    polls = list(channels(ledger))
    voted = np.zeros(len(feedback), bool)
    for rows in polls:
        voted[rows] = True
    extreme = np.flatnonzero(voted & ~cleared & (abs(ledger.mark - 0.5) >= 0.5 - EXTREME_REACH))
    lockstep = measure_lockstep(ledger, extreme)
    axes = find_axes(ledger, lockstep)
    crowds = [crowd for rows in polls for crowd in find_crowds(ledger, axes, rows)]
    charges = find_campaigns(ledger, crowds, charged)

    found = [
        Case("push" if sign > 0 else "bury", rows, margin=evidence - CONVICTION)
        for sign, rows, evidence in charges.campaigns
    ]
    hijacked = feedback["reason"] == Reason.HIJACK
    cases = track(ledger, found + _hijacks(ledger, hijacked & ~cleared, found), earlier)

    trust = account_trust(ledger, extreme, lockstep)
    influence = np.minimum(2 * trust, 1)[ledger.account] * (1 - charges.doubt) * ~hijacked
    for case in cases:
        influence[case.rows] = 0
        if case.kind != "hijack" and len(case.rows) and not _is_genuine(case):
            tainted = tainted_rows(ledger, axes, case.rows)
            # The more of the site an incident would silence, the surer it has to be.
            needed = 1 + 50 * min(len(tainted) / len(feedback), 0.2)
            influence[tainted] *= max(1 - case.margin / needed, 0)
            np.minimum.at(trust, ledger.account[case.rows], CONVICTED_TRUST)
    influence[_rows_in(ledger, [case for case in cases if _is_genuine(case)])] = 1

    incidents = [_report(ledger, axes, case) for case in cases]
    standing = Standing.of(ledger.users, trust, incidents)
    return Findings(influence.astype(np.float32), standing, incidents)


def _hijacks(ledger: Ledger, hijacked: NDArray[np.bool_], campaigns: Sequence[Case]) -> list[Case]:
    """One case for each account with a run that its learner rejected, unless a campaign has it."""
    rows = np.flatnonzero(hijacked)
    rows = rows[~np.isin(ledger.account[rows], ledger.account[_rows_in(ledger, campaigns)])]
    runs = np.split(rows, run_edges(ledger.account[rows])[1:-1])
    return [Case("hijack", run) for run in runs if len(run)]


def _report(ledger: Ledger, axes: Sequence[Axis], case: Case) -> Incident:
    old = case.known
    if old is None:
        return describe(ledger, axes, case.kind, case.rows)
    if old.verdict and len(ledger.pairs(case.rows)) == len(
        ledger.pairs(ledger.rows_of_pairs(old.members))
    ):
        return old
    return replace(describe(ledger, axes, case.kind, case.rows), id=old.id, verdict=old.verdict)


def _is_genuine(case: Case) -> bool:
    return case.known is not None and case.known.verdict == "genuine"


def _rows_in(ledger: Ledger, cases: Sequence[Case]) -> NDArray[np.bool_]:
    inside = np.zeros(len(ledger.item), bool)
    for case in cases:
        inside[case.rows] = True
    return inside
