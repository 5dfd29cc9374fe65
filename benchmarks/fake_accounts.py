"""Fake accounts, click farms and review spam against the product's default settings.

python -m benchmarks.fake_accounts [--data movielens] [--seeds 1] [PART ...]
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from rich.console import Console
from rich.table import Table
from sklearn.metrics import roc_auc_score

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.tables import FIRST_SEED
from truetaste.feedback import RATING, UNTIMED, Feedback, ItemFacts, in_history_order, make_feedback
from truetaste.fraud import Findings, scan
from truetaste.model.scale import learn_scale
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import train
from truetaste.simulation.campaign_damage import Exposure, Movement
from truetaste.simulation.fake_accounts import (
    FILLERS,
    Campaign,
    Injected,
    add_campaign,
    add_hit,
    add_keen_newcomer,
    choose_targets,
)
from truetaste.simulation.review_spam import review_site

DATASETS = {
    "movielens": datasets.movielens,
    "movietweetings": datasets.movietweetings,
    "ranklens": datasets.ranklens,
}
PANEL = 300
FEWEST_FOR_A_RATIO = 3
SHARES = (0.01, 0.05, 0.15)
PACES = {"burst": {}, "drip": {"start": 0.0, "length": 1.0}, "taken over": {"taken_over": True}}
DRIP = Campaign(0, filler="popular", start=0.0, length=1.0)
EVASIONS = {
    "plain drip, for comparison": DRIP,
    "drip from stolen accounts": replace(DRIP, filler="none", taken_over=True),
    "burst, copies of the target's fans": Campaign(0, filler="copy", like_fans=True),
    "drip, copies of the target's fans": replace(DRIP, filler="copy", like_fans=True),
    "a bought hit: every vote a decoy": Campaign(0, filler="popular", decoys=1.0),
    "burst, half the votes decoys": Campaign(0, filler="popular", decoys=0.5),
    "drip, half the votes decoys": replace(DRIP, decoys=0.5),
    "burst, votes anywhere in the top 25%": Campaign(0, filler="popular", reach=0.25),
    "burst, votes anywhere in the top 45%": Campaign(0, filler="popular", reach=0.45),
    "drip, votes anywhere in the top 25%": replace(DRIP, reach=0.25),
    "drip, votes anywhere in the top 45%": replace(DRIP, reach=0.45),
}
Rows = Iterator[Sequence[str]]


class Site:
    """A data set, and how a panel of its users sees it before anything is added."""

    def __init__(self, data: Dataset) -> None:
        self.feedback = data.feedback
        self.items = [*data.items, ItemFacts()]  # the last is a release yet to come
        self.users = np.unique(data.feedback["user"])
        self.rated = bool((data.feedback["kind"] == RATING).any())
        self.panel = np.sort(np.random.default_rng(0).permutation(self.users)[:PANEL])
        self.before = self._exposures(data.feedback)

    def _exposures(self, history: Feedback) -> list[Exposure]:
        return [Exposure(history, self.items, self.panel, defended=on) for on in (True, False)]

    def movement(self, injected: Injected, targets: np.ndarray) -> list[Movement]:
        """With the defences, and without."""
        involved = injected.feedback["user"][injected.added]
        pairs = zip(self._exposures(injected.feedback), self.before, strict=True)
        return [after.movement_since(before, targets, involved) for after, before in pairs]

    def attack(self, campaign: Campaign, share: float, count: int, rng) -> list[Movement]:
        targets = choose_targets(self.feedback, count, campaign.direction, rng)
        sized = replace(campaign, accounts=round(share * len(self.users)))
        return self.movement(add_campaign(self.feedback, targets, sized, rng), targets)


def findings(feedback: Feedback) -> Findings:
    scale = learn_scale(feedback)
    return scan(feedback, (scale.low, scale.high))


def generators(seeds: int, *case: int) -> Iterator[np.random.Generator]:
    return (np.random.default_rng([FIRST_SEED + seed, *case]) for seed in range(seeds))


def summary(site: Site, runs: list[list[Movement]]) -> list[str]:
    shifts, gains = np.array(runs).transpose(2, 1, 0)
    moved = [f"{shifts[0].mean():.3f} ({shifts[0].max():.2f})", f"{shifts[1].mean():.2f}"]
    return [*(moved if site.rated else "--"), *(f"{gain.mean():+.2%}" for gain in gains)]


def gain_kept(runs: list[list[Movement]]) -> str:
    """The defended gain as a share of the undefended one, with its standard error."""
    ours, undefended = np.array(runs)[:, :, 1].T
    if len(runs) < FEWEST_FOR_A_RATIO or undefended.mean() <= 0:
        return "-"
    ratio = ours.mean() / undefended.mean()
    error = np.std(ours - ratio * undefended) / len(runs) ** 0.5 / undefended.mean()
    return f"{round(100 * ratio)} ± {error:.0%}"


MOVEMENT = ["shift (worst)", "undefended", "top-10 gain", "undefended"]


def campaigns(site: Site, seeds: int, paces: Sequence[str] = tuple(PACES)) -> Rows:
    """Every filler in each row; 1, 3 or 10 targets; exact or jittered votes; at any time.

    Stolen accounts that click one target and nothing else make the same rows as an honest hit,
    so their rows are also given in two parts.
    """
    yield ["pace", "aim", "accounts", *MOVEMENT, "gain kept"]
    aims = ["push", "bury"] if site.rated else ["push"]
    for case, (pace, aim, share) in enumerate(product(PACES, aims, SHARES)):
        if pace not in paces:
            continue
        runs, like_a_hit, others = [], [], []
        for number, filler in enumerate(FILLERS):
            for rng in generators(seeds, case, number):
                varied = Campaign(
                    0, aim, filler, start=rng.choice([0.6, 1.0, 1.3]), reach=rng.choice([0, 0.12])
                )
                campaign, targets = replace(varied, **PACES[pace]), rng.choice([1, 3, 10])
                runs.append(site.attack(campaign, share, targets, rng))
                (like_a_hit if filler == "none" and targets == 1 else others).append(runs[-1])
        parts = {pace: runs}
        if pace == "taken over" and not site.rated and like_a_hit:
            parts |= {f"  {len(like_a_hit)} like a hit": like_a_hit, "  the others": others}
        for name, part in parts.items():
            kept = gain_kept(part) if aim == "push" else "-"
            yield [name, aim, f"{share:.0%}", *summary(site, part), kept]


def evasions(site: Site, seeds: int) -> Rows:
    """Attackers who know the defence: 5% more accounts push a single item."""
    yield ["attack", *MOVEMENT]
    for case, (name, campaign) in enumerate(EVASIONS.items()):
        runs = [site.attack(campaign, 0.05, 1, rng) for rng in generators(3 * seeds, case)]
        yield [name, *summary(site, runs)]


def crowds(site: Site, seeds: int) -> Rows:
    """Honest crowds should keep their influence, and rise as they do undefended."""
    yield ["who", "influence kept (least)", *MOVEMENT]
    feedback, release = site.feedback, len(site.items) - 1
    for case, name in enumerate(["hit", "new release", "keen newcomer"]):
        runs, kept = [], []
        for rng in generators(3 * seeds, case):
            (item,) = choose_targets(feedback, 1, "bury", rng)
            if name == "hit":
                injected = add_hit(feedback, item, 20 * (feedback["item"] == item).sum(), rng)
            elif name == "new release":
                injected, item = add_hit(feedback, release, 200, rng, rated_like=item), release
            else:
                injected = add_keen_newcomer(feedback, 100, rng)
            kept.append(findings(injected.feedback).influence[injected.added].mean())
            runs.append(site.movement(injected, np.array([item])))
        yield [name, f"{np.mean(kept):.1%} ({min(kept):.1%})", *summary(site, runs)]


def false_alarms() -> Rows:
    """Untouched public data, with the labels that the learner gives it, and a scan's CPU time."""
    yield ["data", "times", "campaigns", "rows", "hijacks", "rows", "influence lost", "seconds"]
    jokes = datasets.jester()
    rows = make_feedback(*np.indices(jokes.shape).reshape(2, -1), jokes.ravel())
    shops = [datasets.all_beauty(), datasets.magazines(), datasets.beauty()]
    sets = [*(load() for load in DATASETS.values()), *shops, Dataset("Jester", rows, [], 0)]
    for data, timed in product(sets, (True, False)):
        feedback = data.feedback.copy()
        if not timed:
            feedback["time"] = UNTIMED
        elif (feedback["time"] == UNTIMED).all():
            continue
        feedback = labelled(in_history_order(feedback), data.items)
        started = time.process_time()
        influence, _, incidents = findings(feedback)
        seconds = time.process_time() - started
        figures = []
        for hijack in (False, True):
            sizes = [len(each.members) for each in incidents if (each.kind == "hijack") == hijack]
            figures += [str(len(sizes)), f"{sum(sizes) / len(feedback):.3%}"]
        lost = f"{1 - influence.mean():.2%}"
        yield [data.name, "yes" if timed else "no", *figures, lost, f"{seconds:.2f}"]


def labelled(feedback: Feedback, items: list[ItemFacts]) -> Feedback:
    """The rows as a service would store them after one refit. Revisions are unique here."""
    learner = Learner(train(feedback, items)[0])
    learner.load(feedback)
    changed = learner.relabelled()
    reasons = np.zeros(feedback["revision"].max() + 1, np.uint8)
    reasons[changed["revision"]] = changed["reason"]
    feedback["reason"] = reasons[feedback["revision"]]
    return feedback


def review_spam(seeds: int) -> Rows:
    """Trust as a detector of paid reviewers."""
    yield ["spammers", "one-review people", "items", "AUC (least)", "AUC of top marks alone"]
    for case, (spam, lone, items) in enumerate(
        [(0.1, 0.7, 1500), (0.2, 0.5, 8000), (0.4, 0.1, 20000)]
    ):
        ours, plain = [], []
        for rng in generators(3 * seeds, case):
            feedback, spammer = review_site(
                rng, items=items, spam_share=spam, one_review_share=lone
            )
            trust = findings(feedback).reputation.trust(np.arange(len(spammer)))
            tops = np.bincount(feedback["user"], feedback["value"] == 5)
            ours.append(roc_auc_score(spammer, -trust))
            plain.append(roc_auc_score(spammer, (tops + 1) / (np.bincount(feedback["user"]) + 2)))
        scores = [f"{np.mean(ours):.3f} ({min(ours):.3f})", f"{np.mean(plain):.3f}"]
        yield [f"{spam:.0%}", f"{lone:.0%}", f"{items:,}", *scores]


def main() -> None:
    on_site = {part.__name__: part for part in (campaigns, crowds, evasions)}
    parts = ["false_alarms", "review_spam", *on_site]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--data", choices=DATASETS, default="movielens")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--pace", choices=PACES, help="only these campaigns")
    options = parser.parse_args()
    if options.pace:
        on_site["campaigns"] = partial(campaigns, paces=[options.pace])
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part named {unknown.pop()}")
    chosen = options.parts or parts
    site = Site(DATASETS[options.data]()) if set(chosen) & set(on_site) else None
    for part in chosen:
        if part in on_site:
            rows, title = on_site[part](site, options.seeds), f"{part}: {options.data}"
        else:
            rows, title = false_alarms() if part == parts[0] else review_spam(options.seeds), part
        table = Table(*next(rows), title=title)
        for row in rows:
            table.add_row(*row)
        Console(width=120).print(table)


if __name__ == "__main__":
    main()
