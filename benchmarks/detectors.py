"""What each detector of the fraud scan adds, and how often the scan cries wolf.

python -m benchmarks.detectors [--attacks 24] [--without NAME ...] [calibration] [ablation]
"""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks import datasets
from benchmarks.fake_accounts import PACES, generators
from truetaste.feedback import RATING, UNTIMED, Feedback, in_history_order
from truetaste.fraud import scan
from truetaste.fraud.decision.campaigns import find_campaigns
from truetaste.fraud.detectors import DETECTORS
from truetaste.fraud.detectors.group import FALSE_ALARM_RATE, THRESHOLD, Detector
from truetaste.fraud.earned_influence import account_credit, earned_influence
from truetaste.fraud.features.axes import Axes
from truetaste.fraud.features.clustering import SMALLEST_GROUP
from truetaste.fraud.features.history import read_history
from truetaste.fraud.search import find_groups
from truetaste.model.scale import learn_scale
from truetaste.simulation.fake_accounts import FILLERS, Campaign, add_campaign, choose_targets

ATTACKED = datasets.movielens, datasets.movietweetings, datasets.all_beauty, datasets.ranklens
UNTOUCHED = (*ATTACKED, datasets.magazines, datasets.beauty)
THRESHOLDS = THRESHOLD + np.arange(-3, 3)

TWISTS: list[dict] = [
    {"filler": "spliced"},
    {"filler": "segment"},
    {"filler": "spliced", "aged": 0.1},
    {"filler": "popular", "aged": 0.1},
    {"coverage": 0.4},
    {"start": 0.8, "length": 0.15},
]
RATING_TWISTS: list[dict] = [{"decoys": 0.3}, {"reach": 0.3}]
"""Ways of attacking for which no detector was written."""

Rows = Iterator[Sequence[str]]


def scale_of(feedback: Feedback) -> tuple[float, float]:
    scale = learn_scale(feedback)
    return scale.low, scale.high


def strongest_evidence(feedback: Feedback, detectors: Sequence[Detector]) -> np.ndarray:
    """For each item with enough votes to be tested."""
    history = read_history(feedback, scale_of(feedback))
    groups = find_groups(Axes(history), detectors)
    found = find_campaigns(history, groups, np.zeros(len(feedback), bool)).evidence
    tested = np.flatnonzero(np.bincount(feedback["item"]) >= SMALLEST_GROUP)
    return np.array([found.get(item, 0.0) for item in tested.tolist()])


def calibration(detectors: dict[str, Detector], _: Namespace) -> Rows:
    """Items flagged in untouched data, taking every one for a false alarm."""
    yield ["data", "times", "items tested", *(f"{each:.0f} nats" for each in THRESHOLDS)]
    everything = []
    for load in UNTOUCHED:
        data = load()
        for timed in (True, False):
            feedback = data.feedback.copy()
            if not timed:
                feedback["time"] = UNTIMED
            evidence = strongest_evidence(in_history_order(feedback), list(detectors.values()))
            everything.append(flagged := evidence[:, None] >= THRESHOLDS)
            counts = map(str, flagged.sum(axis=0))
            yield [data.name, "yes" if timed else "no", f"{len(evidence):,}", *counts]
    rates = 10_000 * np.vstack(everything).mean(axis=0)
    yield [
        "in 10,000",
        "",
        f"{10_000 * FALSE_ALARM_RATE:.0f} allowed",
        *(f"{r:.1f}" for r in rates),
    ]


def random_attack(
    feedback: Feedback, twist: dict, rng: np.random.Generator
) -> tuple[Feedback, np.ndarray]:
    """An attacked history, and which of its rows are the fake votes on targets."""
    rated = (feedback["kind"] == RATING).any()
    aim = rng.choice(["push", "bury"]) if rated else "push"
    accounts = round(rng.choice([0.01, 0.05]) * len(np.unique(feedback["user"])))
    usual = Campaign(accounts, aim, rng.choice(FILLERS), start=rng.choice([0.6, 1.0]))
    campaign = replace(usual, **PACES[rng.choice(list(PACES))] | twist)
    targets = choose_targets(feedback, rng.choice([1, 3, 10]), aim, rng)
    attacked, fake = add_campaign(feedback, targets, campaign, rng)
    return attacked, fake & np.isin(attacked["item"], targets)


def weight_kept(feedback: Feedback, votes: np.ndarray, detectors: dict[str, Detector]) -> dict:
    """The votes' mean influence, earned and scanned: with all, none, and all but each detector."""
    scale, credit, targets = scale_of(feedback), account_credit(feedback), feedback["item"][votes]
    spoke = set()

    def watched(name: str) -> Detector:
        def detect(*arguments):
            groups = list(detectors[name](*arguments))
            if np.isin([group.item for group in groups], targets).any():
                spoke.add(name)
            return groups

        return detect

    def kept(chosen: list[Detector]) -> float:
        influence = scan(feedback, scale, detectors=chosen).influence
        return earned_influence(feedback, credit, influence)[votes].mean()

    every = kept([watched(name) for name in detectors])
    weights = {"every detector": every, "no detector": kept([])}
    for name in detectors:
        # One that said nothing of the targets changes nothing by leaving.
        others = [detector for other, detector in detectors.items() if other != name]
        weights[f"all but {name}"] = kept(others) if name in spoke else every
    return weights


def ablation(detectors: dict[str, Detector], options: Namespace) -> Rows:
    """The share of fake votes' weight that reaches other people, under usual attacks and new."""
    columns, results = [], defaultdict(list)
    for case, load in enumerate(ATTACKED):
        if options.data not in (None, load.__name__):
            continue
        data = load()
        rated = (data.feedback["kind"] == RATING).any()
        for family, twists in ("usual", [{}]), ("new", TWISTS + RATING_TWISTS * int(rated)):
            columns.append(f"{data.name}, {family}")
            runs = [
                weight_kept(*random_attack(data.feedback, twists[n % len(twists)], rng), detectors)
                for n, rng in enumerate(generators(options.attacks, case, len(twists)))
            ]
            for name in runs[0]:
                results[name].append(f"{np.mean([run[name] for run in runs]):.1%}")
    yield ["with", *columns]
    yield from ([name, *figures] for name, figures in results.items())


def main() -> None:
    parts = {part.__name__: part for part in (calibration, ablation)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=" or ".join(parts))
    parser.add_argument("--attacks", type=int, default=24, help="for each column")
    parser.add_argument("--data", choices=[load.__name__ for load in ATTACKED], help="to attack")
    parser.add_argument("--without", nargs="+", choices=DETECTORS, default=[])
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part named {unknown.pop()}")
    detectors = {name: each for name, each in DETECTORS.items() if name not in options.without}
    for name in options.parts or parts:
        rows = parts[name](detectors, options)
        table = Table(*next(rows), title=name)
        for row in rows:
            table.add_row(*row)
        Console(width=150).print(table)


if __name__ == "__main__":
    main()
