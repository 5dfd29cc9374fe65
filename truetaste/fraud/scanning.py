"""The scan: from everybody's feedback to each row's influence, trust and incidents."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, Reason, run_starts
from truetaste.fraud.decision.histograms import count_ratings
from truetaste.fraud.decision.reputation import NEWCOMER_TRUST, Reputation
from truetaste.fraud.decision.rulings import GENUINE, UNRULED
from truetaste.fraud.decision.trust import FLAGGED_TRUST, FULL_TRUST, attack_rows
from truetaste.fraud.detectors import DETECTORS
from truetaste.fraud.detectors.group import THRESHOLD, Detector
from truetaste.fraud.features.clustering import SMALLEST_GROUP
from truetaste.fraud.features.history import History, Rows, most_counted, read_history
from truetaste.fraud.incidents.evidence import describe
from truetaste.fraud.incidents.incident import Incident
from truetaste.fraud.incidents.tracking import Case, locate, track
from truetaste.fraud.incidents.verdicts import settle
from truetaste.fraud.search import search

SHORTEST_HIJACK = 5
"""By judgement: a shorter run stays distrusted, but is not worth an operator's attention."""

ALWAYS_READ = 1000
"""By judgement: the rows that a keen person may have, however small the site."""


class Report(NamedTuple):
    """Votes suspected on outside evidence. Pass it to every scan while that evidence holds."""

    rows: Rows
    """Positions in the feedback."""
    evidence: str
    """A sentence that names no item or user."""


class Findings(NamedTuple):
    """`influence` is each row's weight on other people, from 0 to 1."""

    influence: NDArray[np.float32]
    reputation: Reputation
    incidents: list[Incident]


def scan(
    feedback: Feedback,
    scale: tuple[float, float],
    known: Sequence[Incident] = (),
    reports: Sequence[Report] = (),
    detectors: Sequence[Detector] = tuple(DETECTORS.values()),
) -> Findings:
    """Weigh a history, which is in history order, and bring the `known` incidents up to date.

    An incident with a verdict stays as it is, and the verdict applies. An open one is returned
    while its evidence holds. The result depends on the arguments alone.
    """
    ruled = [incident for incident in known if incident.verdict]
    if not len(feedback):
        return Findings(np.empty(0, np.float32), Reputation.empty(), ruled)
    history = read_history(feedback, scale)
    settled = settle(history, ruled)
    unread = _unread(history)
    skipped = settled.rows | unread
    influence, trust = 1.0 - unread, np.full(len(history.users), NEWCOMER_TRUST)
    incidents: list[Incident] = []
    if len(rest := np.flatnonzero(~skipped)):
        part = history.part(rest) if len(rest) < len(feedback) else history
        influence[rest], trust[np.searchsorted(history.users, part.users)], incidents = _examine(
            part,
            feedback["reason"][rest] == Reason.HIJACK,
            [incident for incident in known if not incident.verdict],
            [each for report in reports for each in _unsettled(report, skipped, rest)],
            detectors,
        )
    incidents = ruled + incidents
    influence[settled.silenced], trust[settled.frauds] = 0, FLAGGED_TRUST

    reputation = Reputation.of(history.users, trust, incidents, history.users[settled.taken_over])
    accused = np.isin(history.users, [user for each in incidents for user in each.users])
    involved = history.rows_of(np.flatnonzero(accused))
    rulings = reputation.rulings(feedback.take(involved))
    influence[involved[rulings != UNRULED]] = rulings[rulings != UNRULED] == GENUINE

    passed = (feedback["kind"] == RATING) & (influence > 1 / 2)
    keys, counts = count_ratings(history.item[passed], history.value[passed], scale)
    reputation = replace(reputation, rating_keys=keys, rating_counts=counts)
    return Findings(influence.astype(np.float32), reputation, incidents)


def _examine(
    history: History,
    hijacked: NDArray[np.bool_],
    known: Sequence[Incident],
    reports: Sequence[Report],
    detectors: Sequence[Detector],
) -> tuple[NDArray[np.float64], NDArray[np.float64], list[Incident]]:
    """The influence, trust and open incidents of rows that no verdict has settled."""
    # Where two hold a row the later has it, so an incident still open goes after a lapsed one.
    known = sorted(known, key=lambda incident: not incident.lapsed)
    earlier = [locate(history, incident) for incident in known]
    standing = [
        case
        for case, incident in zip(earlier, known, strict=True)
        if case.kind != "hijack" and not incident.lapsed
    ]
    campaigns, doubt, trust, axes = search(history, _rows_in(history, standing), detectors)

    suspects = [(rows, evidence - THRESHOLD, remarks) for rows, evidence, remarks in campaigns]
    suspects += [(rows, 0.0, frozenset([sentence])) for rows, sentence in reports]
    found = [case for each in suspects for case in _by_aim(history, *each)]
    cases = track(history, found + _hijacks(history, hijacked, found), earlier)

    influence = np.minimum(trust / FULL_TRUST, 1)[history.account] * (1 - doubt) * ~hijacked
    for case in cases:
        if case.kind != "hijack":
            touched = attack_rows(history, case.rows)
            # The more of the site an incident would silence, the surer it has to be.
            needed = 1 + 50 * min(len(touched) / len(influence), 0.2)
            influence[touched] *= max(1 - case.margin / needed, 0)
            np.minimum.at(trust, history.account[case.rows], FLAGGED_TRUST)
    return influence, trust, [describe(history, axes, case) for case in cases]


def _unread(history: History) -> NDArray[np.bool_]:
    """The oldest rows of an account so loud that it would set the site's norms."""
    unread = np.zeros(len(history.item), bool)
    most = max(int(most_counted(history.sizes)), ALWAYS_READ)
    for account in np.flatnonzero(history.sizes > most):
        unread[history.first_row[account] : history.first_row[account + 1] - most] = True
    return unread


def _unsettled(report: Report, settled: NDArray[np.bool_], rest: Rows) -> Iterator[Report]:
    """The report as positions in `rest`, unless a verdict has left only a remnant of it."""
    rows = np.unique(report.rows)
    left = rows[~settled[rows]]
    if len(left) >= max(min(len(rows), SMALLEST_GROUP), 1):
        yield report._replace(rows=np.searchsorted(rest, left))


def _by_aim(history: History, rows: Rows, margin: float, remarks: frozenset[str]) -> list[Case]:
    """A push and a bury, each with every row of its pairs: a verdict covers a pair whole."""
    upward = history.level[rows] > 0.5
    cases = [
        Case("push", rows[upward], margin, remarks),
        Case("bury", rows[~upward], margin, remarks),
    ]
    return [
        case._replace(rows=history.rows_of_pairs(history.pairs(case.rows)))
        for case in cases
        if len(case.rows)
    ]


def _hijacks(
    history: History, hijacked: NDArray[np.bool_], campaigns: Sequence[Case]
) -> list[Case]:
    """One case for each account with a run that its learner rejected, unless a campaign has it."""
    rows = np.flatnonzero(hijacked)
    rows = rows[~np.isin(history.account[rows], history.account[_rows_in(history, campaigns)])]
    runs = np.split(rows, run_starts(history.account[rows])[1:-1])
    return [Case("hijack", run) for run in runs if len(run) >= SHORTEST_HIJACK]


def _rows_in(history: History, cases: Iterable[Case]) -> NDArray[np.bool_]:
    inside = np.zeros(len(history.item), bool)
    for case in cases:
        inside[case.rows] = True
    return inside
