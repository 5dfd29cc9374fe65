"""An incident told in plain language, and the picture that goes with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED, run_starts
from truetaste.fraud.features.axes import Axis
from truetaste.fraud.features.runs import CHARTS, DRAWN, REPLAYED
from truetaste.fraud.features.votes import Ledger, Rows
from truetaste.fraud.incidents.incident import Incident, Kind

BARS = 40
UNITS = (("year", 31_557_600), ("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
LIKENESSES = {
    "birth": "first appeared at about the same time",
    "size": "have about the same, unusual, amount of feedback",
    "reach": "fill their profiles with items of the same, unusual, popularity",
    "conformity": "rate other items unusually close to those items' averages",
    "copying": "have nearly the same profile as some other account",
    "incoherence": "go from item to item in an order that other people do not follow",
    "lockstep": "pick the same items as each other far more often than chance allows",
}
FILLERS = {
    DRAWN: "also clicked a run of items that have nothing to do with each other",
    REPLAYED: "also repeated the clicks of some other account",
    CHARTS: "also clicked a run of nothing but the most popular items",
}


def shared_traits(ledger: Ledger, axes: Sequence[Axis], members: Rows) -> list[str]:
    """The traits in which two thirds of the accounts fall within a small part of the site."""
    one_each = members[run_starts(ledger.account[members])[:-1]]
    most = int(np.ceil(2 * len(one_each) / 3))
    if most < 3:
        return []
    shared = []
    for axis in axes:
        if axis.accounts is not None:
            places = np.sort(axis.place[one_each])
            spans = axis.accounts[places[most - 1 :] + 1] - axis.accounts[places[: 1 - most]]
            others = len(ledger.users) - len(one_each)
            if spans.min() - most <= min(0.15, 0.005 * most) * others + len(one_each) - most:
                shared.append(axis.name)
    return shared


def describe(
    ledger: Ledger, axes: Sequence[Axis], kind: Kind, members: Rows, signs: frozenset[str]
) -> Incident:
    """A new incident that holds these rows, with its likeliest target first."""
    items, votes = np.unique(ledger.item[members], return_counts=True)
    # A target is better known by the share of its votes that are in the incident.
    shares = votes / (ledger.first_about[items + 1] - ledger.first_about[items])
    times = _known(ledger.time[members])
    # Where the accounts both rated and clicked, the ratings tell the story.
    told = members[ledger.rated[members] == ledger.rated[members].any()]
    hijack = kind == "hijack"
    context = ledger.rows_of(ledger.account[told[:1]]) if hijack else ledger.rows_about(items)
    context = context[ledger.rated[context] == ledger.rated[told[0]]]
    if hijack:
        subject, evidence = "The account's", _hijack_evidence(ledger, told, context)
    else:
        subject = "The target's" if len(items) == 1 else "The targets'"
        evidence = _campaign_evidence(ledger, axes, kind, told, context)
        evidence += [f"Far more of them than usual {FILLERS[sign]}." for sign in sorted(signs)]
    inside = np.isin(context, members)
    return Incident(
        id=None,
        kind=kind,
        verdict=None,
        items=items[np.argsort(-shares, kind="stable")].tolist(),
        users=ledger.users[np.unique(ledger.account[members])].tolist(),
        members=ledger.pairs(members),
        started=float(times.min()) if len(times) else None,
        ended=float(times.max()) if len(times) else None,
        evidence=evidence,
        chart=_chart(ledger, f"{subject} {_noun(ledger, told)}s", context, inside),
    )


def _campaign_evidence(
    ledger: Ledger, axes: Sequence[Axis], kind: Kind, members: Rows, context: Rows
) -> list[str]:
    accounts, votes = np.unique(ledger.account[members], return_counts=True)
    targets = len(np.unique(ledger.item[members]))
    others = np.setdiff1d(context, members)
    noun, them = _noun(ledger, members), "it" if targets == 1 else "them"
    who, what = _count(len(accounts), "account"), _count(targets, "item")
    if ledger.rated[members[0]]:
        opening = f"{who} rated {what} {ledger.value[members].mean():.1f} on average"
        if len(others):
            rest = f"the other {_count(len(others), noun)} of {them}"
            opening += f", against {ledger.value[others].mean():.1f} in {rest}"
    else:
        opening = f"{who} sent {_count(len(members), noun)} "
        opening += f"{'for' if kind == 'push' else 'against'} {what}"
        opening += f", beside {len(others):,} from everybody else"
    sentences = [opening + "."]

    times = _known(ledger.time[members])
    if len(times) and np.ptp(times) < ledger.span / 10:
        meanwhile = (ledger.time[others] >= times.min()) & (ledger.time[others] <= times.max())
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
    if idle := int((ledger.sizes[accounts] == votes).sum()):
        sentences.append(f"{idle:,} of the {who} did nothing else.")
    if len(times):
        older = ledger.births[accounts] < times.min() - max(np.ptp(times), ledger.span / 100)
        if older.mean() > 0.5:
            sentences.append(f"{older.sum():,} of the {who} are older, and may have been stolen.")
    sentences += [
        f"Most of the accounts {LIKENESSES[trait]}."
        for trait in shared_traits(ledger, axes, members)
    ]
    return sentences


def _hijack_evidence(ledger: Ledger, members: Rows, history: Rows) -> list[str]:
    run, rest = _count(len(members), "rating"), _count(len(history) - len(members), "other")
    sentences = [f"A run of {run} on one account does not fit the taste shown by its {rest}."]
    if len(times := _known(ledger.time[members])):
        sentences.append(f"The run lasted {_duration(np.ptp(times))}.")
    if after := int((history > members[-1]).sum()):
        sentences.append(f"The account has given {_count(after, 'rating')} since.")
    else:
        sentences.append("It is still going on, and may yet prove to be a change of taste.")
    return sentences


def _chart(ledger: Ledger, title: str, rows: Rows, inside: NDArray[np.bool_]) -> dict[str, Any]:
    timed = ledger.time[rows] != UNTIMED
    if timed[inside].all():
        axis, title, bars = "time", f"{title} over time", BARS
        position, inside = ledger.time[rows[timed]], inside[timed]
    else:
        axis, title, bars = "value", f"{title} by value", BARS // 2
        position = ledger.value[rows]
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


def _noun(ledger: Ledger, members: Rows) -> str:
    return "rating" if ledger.rated[members[0]] else "event"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _duration(seconds: float) -> str:
    unit, length = next((pair for pair in UNITS if seconds >= 2 * pair[1]), UNITS[-1])
    return _count(max(1, int(np.ceil(seconds / length))), unit)
