"""An incident told in plain language, and the picture that goes with it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED
from truetaste.fraud.features.axes import TRAITS, Axes, shared_traits
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.incidents.incident import About, Incident, Kind
from truetaste.fraud.incidents.tracking import Case

BARS = 40
UNITS = (("year", 31_557_600), ("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def describe(history: History, axes: Axes, case: Case) -> Incident:
    """The open incident that holds a case's rows, with its likeliest target first."""
    members, pairs = case.rows, history.pairs(case.rows)
    items, votes = np.unique(history.item[members], return_counts=True)
    # A target is better known by the share of its votes that are in the incident.
    shares = votes / (history.first_about[items + 1] - history.first_about[items])
    times = _known(history.time[members])
    rated = bool(history.rated[members].sum() >= len(pairs) / 2)
    if case.kind == "hijack":
        context = history.rows_of(history.account[members[:1]])
        context = context[history.rated[context] == rated]
        subject, evidence = "The account's", _hijack_evidence(history, members, context)
    else:
        context = history.rows_about(items)
        subject = "The target's" if len(items) == 1 else "The targets'"
        evidence = _campaign_evidence(history, axes, case, context, rated) + sorted(case.remarks)
        context = context[history.rated[context] == rated]
    about: About = "ratings" if rated else "clicks"
    return Incident(
        id=case.id,
        kind=case.kind,
        verdict=None,
        items=items[np.argsort(-shares, kind="stable")].tolist(),
        users=np.unique(pairs[:, 0]).tolist(),
        members=pairs,
        started=float(times.min()) if len(times) else None,
        ended=float(times.max()) if len(times) else None,
        evidence=evidence,
        chart=_chart(history, f"{subject} {about}", context, np.isin(context, members)),
        about=about,
    )


def _votes_cast(history: History, kind: Kind, members: Rows, others: Rows) -> str:
    """What the accounts did in one channel, beside everybody else."""
    targets = np.unique(history.item[members])
    others = others[np.isin(history.item[others], targets)]
    who = _count(len(np.unique(history.account[members])), "account")
    what = _count(len(targets), "item")
    if not history.rated[members[0]]:
        sent = f"{_count(len(members), 'click')} {'for' if kind == 'push' else 'on'} {what}"
        return f"{who} sent {sent}, beside {len(others):,} from everybody else."
    sentence = f"{who} rated {what} {history.value[members].mean():.1f} on average"
    if not len(others):
        return sentence + "."
    rest = f"the other {_count(len(others), 'rating')} of {'it' if len(targets) == 1 else 'them'}"
    return f"{sentence}, against {history.value[others].mean():.1f} in {rest}."


def _campaign_evidence(
    history: History, axes: Axes, case: Case, context: Rows, rated: bool
) -> list[str]:
    members, others = case.rows, np.setdiff1d(context, case.rows)
    accounts, rows_each = np.unique(history.account[members], return_counts=True)
    votes = np.unique(history.pairs(members)[:, 0], return_counts=True)[1]
    targets = len(np.unique(history.item[members]))
    who, them = _count(len(accounts), "account"), "it" if targets == 1 else "them"
    sentences = [
        _votes_cast(history, case.kind, cast, others[history.rated[others] == channel])
        for channel in (rated, not rated)
        if len(cast := members[history.rated[members] == channel])
    ]
    if len(sentences) > 1:
        sentences.insert(0, f"{who} took part, with both ratings and clicks.")
    others, noun = others[history.rated[others] == rated], "rating" if rated else "click"

    times = _known(history.time[members])
    if len(times) and np.ptp(times) < history.span / 10:
        meanwhile = (history.time[others] >= times.min()) & (history.time[others] <= times.max())
        sentences.append(
            f"They all came within {_duration(np.ptp(times))}, in which other accounts gave "
            f"{them} {_count(int(meanwhile.sum()), noun)}."
        )
    elif len(times):
        sentences.append(f"They came as a slow drip, over {_duration(np.ptp(times))}.")
    if targets > 1 and (votes > 1).any():
        sentences.append(
            f"The accounts move in lockstep: {(votes > 1).sum():,} of them voted on several "
            f"of the same {targets:,} items."
        )
    if idle := int((history.sizes[accounts] == rows_each).sum()):
        sentences.append(f"{idle:,} of the {who} did nothing else.")
    if len(times):
        older = history.first_seen[accounts] < times.min() - max(np.ptp(times), history.span / 100)
        if older.mean() > 0.5:
            sentences.append(f"{older.sum():,} of the {who} are older, and may have been stolen.")
    sentences += [
        f"Most of the accounts {TRAITS[trait].likeness}." for trait in shared_traits(axes, members)
    ]
    return sentences


def _hijack_evidence(history: History, members: Rows, own: Rows) -> list[str]:
    run, rest = _count(len(members), "rating"), _count(len(own) - len(members), "other")
    sentences = [f"A run of {run} on one account does not fit the taste shown by its {rest}."]
    if len(times := _known(history.time[members])):
        sentences.append(f"The run lasted {_duration(np.ptp(times))}.")
    if after := int((own > members[-1]).sum()):
        sentences.append(f"The account has given {_count(after, 'rating')} since.")
    else:
        sentences.append("It is still going on, and may yet prove to be a change of taste.")
    return sentences


def _chart(history: History, title: str, rows: Rows, inside: NDArray[np.bool_]) -> dict[str, Any]:
    timed = history.time[rows] != UNTIMED
    if timed[inside].all():
        axis, title, bars = "time", f"{title} over time", BARS
        position, inside = history.time[rows[timed]], inside[timed]
    else:
        axis, title, bars = "value", f"{title} by value", BARS // 2
        position = history.value[rows]
    centres, bar = np.unique(position, return_inverse=True)
    if len(centres) > bars or (axis == "time" and len(centres) > 1):
        edges = np.linspace(centres[0], centres[-1], bars + 1)
        centres, bar = (edges[1:] + edges[:-1]) / 2, np.digitize(position, edges[1:-1])
    return {
        "title": title,
        "axis": axis,
        "x": centres.tolist(),
        "incident": np.bincount(bar[inside], minlength=len(centres)).tolist(),
        "others": np.bincount(bar[~inside], minlength=len(centres)).tolist(),
    }


def _known(times: NDArray[np.float64]) -> NDArray[np.float64]:
    return times[times != UNTIMED]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _duration(seconds: float) -> str:
    unit, length = next((pair for pair in UNITS if seconds >= 2 * pair[1]), UNITS[-1])
    return _count(max(1, int(np.ceil(seconds / length))), unit)
