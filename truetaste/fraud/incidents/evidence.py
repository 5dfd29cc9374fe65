"""An incident told in plain language, and the picture that goes with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import UNTIMED
from truetaste.fraud.features.axes import Axis, shared_traits
from truetaste.fraud.features.history import History, Rows
from truetaste.fraud.features.runs import BANDWAGON, COPIED, RANDOM
from truetaste.fraud.incidents.incident import Incident, Kind

BARS = 40
UNITS = (("year", 31_557_600), ("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
LIKENESSES = {
    "first_seen": "first appeared at about the same time",
    "size": "have about the same, unusual, amount of feedback",
    "popularity": "fill their profiles with items of the same, unusual, popularity",
    "conformity": "rate other items unusually close to those items' averages",
    "copying": "have nearly the same profile as some other account",
    "incoherence": "go from item to item in an order that other people do not follow",
    "lockstep": "pick the same items as each other far more often than chance allows",
}
FILLERS = {
    RANDOM: "also clicked a run of items that have nothing to do with each other",
    COPIED: "also repeated the clicks of some other account",
    BANDWAGON: "also clicked a run of nothing but the most popular items",
}


def describe(
    history: History, axes: Sequence[Axis], kind: Kind, members: Rows, signs: frozenset[str]
) -> Incident:
    """A new incident that holds these rows, with its likeliest target first."""
    items, votes = np.unique(history.item[members], return_counts=True)
    # A target is better known by the share of its votes that are in the incident.
    shares = votes / (history.first_about[items + 1] - history.first_about[items])
    times = _known(history.time[members])
    # Where the accounts both rated and clicked, the ratings tell the story.
    told = members[history.rated[members] == history.rated[members].any()]
    hijack = kind == "hijack"
    context = history.rows_of(history.account[told[:1]]) if hijack else history.rows_about(items)
    context = context[history.rated[context] == history.rated[told[0]]]
    if hijack:
        subject, evidence = "The account's", _hijack_evidence(history, told, context)
    else:
        subject = "The target's" if len(items) == 1 else "The targets'"
        evidence = _campaign_evidence(history, axes, kind, told, context)
        evidence += [f"Far more of them than usual {FILLERS[sign]}." for sign in sorted(signs)]
    inside = np.isin(context, members)
    return Incident(
        id=None,
        kind=kind,
        verdict=None,
        items=items[np.argsort(-shares, kind="stable")].tolist(),
        users=history.users[np.unique(history.account[members])].tolist(),
        members=history.pairs(members),
        started=float(times.min()) if len(times) else None,
        ended=float(times.max()) if len(times) else None,
        evidence=evidence,
        chart=_chart(history, f"{subject} {_noun(history, told)}s", context, inside),
    )


def _campaign_evidence(
    history: History, axes: Sequence[Axis], kind: Kind, members: Rows, context: Rows
) -> list[str]:
    accounts, votes = np.unique(history.account[members], return_counts=True)
    targets = len(np.unique(history.item[members]))
    others = np.setdiff1d(context, members)
    noun, them = _noun(history, members), "it" if targets == 1 else "them"
    who, what = _count(len(accounts), "account"), _count(targets, "item")
    if history.rated[members[0]]:
        opening = f"{who} rated {what} {history.value[members].mean():.1f} on average"
        if len(others):
            rest = f"the other {_count(len(others), noun)} of {them}"
            opening += f", against {history.value[others].mean():.1f} in {rest}"
    else:
        opening = f"{who} sent {_count(len(members), noun)} "
        opening += f"{'for' if kind == 'push' else 'against'} {what}"
        opening += f", beside {len(others):,} from everybody else"
    sentences = [opening + "."]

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
    if idle := int((history.sizes[accounts] == votes).sum()):
        sentences.append(f"{idle:,} of the {who} did nothing else.")
    if len(times):
        older = history.first_seen[accounts] < times.min() - max(np.ptp(times), history.span / 100)
        if older.mean() > 0.5:
            sentences.append(f"{older.sum():,} of the {who} are older, and may have been stolen.")
    sentences += [
        f"Most of the accounts {LIKENESSES[trait]}."
        for trait in shared_traits(history, axes, members)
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


def _noun(history: History, members: Rows) -> str:
    return "rating" if history.rated[members[0]] else "event"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _duration(seconds: float) -> str:
    unit, length = next((pair for pair in UNITS if seconds >= 2 * pair[1]), UNITS[-1])
    return _count(max(1, int(np.ceil(seconds / length))), unit)
