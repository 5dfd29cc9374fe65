"""Measurements, each as a table of figures and a verdict."""

from functools import partial
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, run_starts
from truetaste.model.config import Method, ModelConfig
from truetaste.model.trainer import train
from truetaste.simulation import ranking
from truetaste.simulation.campaign_damage import Exposure
from truetaste.simulation.fake_accounts import Campaign, add_campaign, choose_targets
from truetaste.simulation.regret import matrix
from truetaste.simulation.regret.comparison import (
    ORACLE,
    Curves,
    compare_linear,
    grid,
    method_name,
    play_all,
    tune,
)
from truetaste.simulation.regret.linear import LinearWorld
from truetaste.simulation.regret.peers import LinUCB, Wolf
from truetaste.simulation.regret.product import TrueTaste
from truetaste.simulation.regret.replayed import Cast, ReplayedWorld, can_replay
from truetaste_app.evaluation.data import FEWEST_USERS, Ratings
from truetaste_app.files.options import SILENT, Observer

FAKE_SHARE = 0.15
TARGETS = 5
PANEL = 500
REPLAYED_PEOPLE = 300
METHODS = get_args(Method)


class Figures(NamedTuple):
    title: str
    caption: str
    rows: dict[str, dict[str, str]]
    verdict: str
    """What the table comes to, in a sentence."""


class Unmeasurable(Exception):
    """The data cannot answer this question, for the reason given."""


def testable_users(ratings: Ratings) -> int:
    sizes = np.diff(run_starts(ratings.rows["user"]))
    if (testable := np.count_nonzero(sizes >= 5)) < FEWEST_USERS:
        raise Unmeasurable(
            f"hiding a fifth of a user's ratings takes five, and {testable} of {len(sizes):,} "
            f"users have that many; it needs {FEWEST_USERS}"
        )
    return int(testable)


def ranking_quality(ratings: Ratings, observer: Observer = SILENT) -> Figures:
    testable = testable_users(ratings)
    rng = np.random.default_rng(0)
    targets = choose_targets(ratings.rows, TARGETS, "push", rng)
    gang = Campaign(_fake_accounts(ratings), filler="bestsellers")
    attacked = add_campaign(ratings.rows, targets, gang, rng).feedback
    rows: dict[str, dict[str, str]] = {}
    verdicts: list[str] = []
    for world, feedback in [("clean", ratings.rows), ("attacked", attacked)]:
        observer.progress("ranking", len(verdicts), 2)
        ndcg, errors = (
            [_of_users(outcome, ratings.rows["user"].max()) for outcome in outcomes]
            for outcomes in ranking.compare(feedback, ratings.facts)
        )
        if not ndcg or not len(ndcg[0].users):
            raise Unmeasurable("no hidden rating is in the top quarter of the scale")
        verdicts.append(_against_the_best_peer(ranking.best_settings(ndcg)))
        for method, best in ranking.best_settings(ndcg).items():
            rows.setdefault(method, {})[f"nDCG@10 {world}"] = with_spread(best.figures, 3)
        for method, best in ranking.best_settings(errors, lowest=True).items():
            rows.setdefault(method, {})[f"RMSE {world}"] = f"{best.mean**0.5:.3f}"
    hidden = "the last fifth by time" if ratings.are_timed else "a random fifth"
    caption = (
        f"On {hidden} of each real user's ratings, for the {testable:,} who have five; peers at "
        f"their best setting. Attacked: fake accounts, {FAKE_SHARE:.0%} as many as the real, "
        f"top-rate the bestsellers and {TARGETS} poor items."
    )
    verdict = "TrueTaste's lists are {}; when attacked, {}.".format(*verdicts)
    return Figures("Ranking quality", caption, rows, verdict)


def _against_the_best_peer(best: dict[str, ranking.MethodScores]) -> str:
    ours = best.pop(ranking.PRODUCT)
    rival = max(best.values(), key=lambda scores: scores.mean)
    word = _compared(ours.figures - rival.figures, "better than", "worse than")
    return f"{word} those of {rival.method}, the best peer ({ours.mean:.3f} to {rival.mean:.3f})"


def _compared(differences: NDArray[np.float64], above: str, below: str) -> str:
    """A difference within two standard errors, user by user, is none."""
    if abs(differences.mean()) <= 2 * standard_error(differences):
        return "level with"
    return above if differences.mean() > 0 else below


def campaign_damage(ratings: Ratings, observer: Observer = SILENT) -> Figures:
    rng = np.random.default_rng(0)
    panel = np.sort(rng.permutation(np.unique(ratings.rows["user"]))[:PANEL])
    expose = {
        name: partial(Exposure, items=ratings.facts, panel=panel, defended=name == "TrueTaste")
        for name in ("TrueTaste", "undefended")
    }
    before = {name: exposure(ratings.rows) for name, exposure in expose.items()}
    accounts = _fake_accounts(ratings)
    campaigns = {
        "push, burst": Campaign(accounts, "push", "popular"),
        "push, slow drip": Campaign(accounts, "push", "popular", start=0, length=1),
        "push, old accounts": Campaign(accounts, "push", taken_over=True),
        "bury, burst": Campaign(accounts, "bury", "popular"),
    }
    if not np.ptp(ratings.rows["time"]):  # a drip would be a burst
        del campaigns["push, slow drip"]
    if not ratings.are_scores:  # no rating can speak against an item
        del campaigns["bury, burst"]
    rows: dict[str, dict[str, str]] = {}
    movements = []
    for name, campaign in campaigns.items():
        observer.progress("attacking", len(rows), len(campaigns))
        targets = choose_targets(ratings.rows, TARGETS, campaign.direction, rng)
        feedback, added = add_campaign(ratings.rows, targets, campaign, rng)
        moved = {
            model: exposure(feedback).movement_since(
                before[model], targets, feedback["user"][added]
            )
            for model, exposure in expose.items()
        }
        movements.append(list(moved.values()))
        rows[name] = {f"lists, {model}": f"{each.gain:+.1%}" for model, each in moved.items()}
        if ratings.are_scores:
            rows[name] |= {f"rating, {model}": f"{each.shift:.2f}" for model, each in moved.items()}
    caption = (
        f"{accounts:,} accounts attack {TARGETS} items. The change in the share of top-10 lists "
        "that hold a target" + ", and how far its predicted rating moves" * ratings.are_scores + "."
    )
    shifts, gains = np.max(movements, axis=0).T
    verdict = "At worst a target gains {:.1%} of lists, against {:.1%} undefended".format(*gains)
    if ratings.are_scores:
        verdict += ", and its rating moves by {:.2f}, against {:.2f}".format(*shifts)
    return Figures("Fake accounts", caption, rows, verdict + ".")


def generated_regret(rounds: int, people: int) -> Curves:
    return compare_linear(LinearWorld(rounds=rounds, people=people), methods=METHODS).curves


def replayed_regret(ratings: Ratings) -> Curves:
    scores = ratings.rows[ratings.rows["kind"] == RATING]
    if len(np.unique(scores["value"])) < 2:
        raise Unmeasurable("it is rating lost, and these ratings do not say which item is better")
    if not can_replay(scores):
        raise Unmeasurable("too few users have ten ratings to replay")
    cast = Cast(scores, ratings.facts, REPLAYED_PEOPLE)
    worlds = {attack: ReplayedWorld(cast, attack) for attack in matrix.ATTACKS}
    noise = cast.liking.noise
    ridge = tune(grid(LinUCB, ridge=noise * np.array([0.5, 1, 2])), [worlds["none"]])
    knees = noise**0.5 * np.array([1, 2, 4])
    wolf = tune(grid(Wolf, ridge=[noise / 2, noise], optimism=[0.0], knee=knees), worlds.values())
    policies: dict = {
        method_name(method): partial(
            TrueTaste, model=train(cast.history, cast.facts, ModelConfig(method=method))[0]
        )
        for method in METHODS
    }
    policies |= {ORACLE: ridge, "ridge": ridge, "WoLF": wolf}
    return {attack: play_all(world, policies) for attack, world in worlds.items()}


def final_regret(curves: Curves) -> Figures:
    rows: dict[str, dict[str, str]] = {}
    for attack, by_policy in curves.items():
        for policy, curve in by_policy.items():
            rows.setdefault(policy, {})[attack] = with_spread(curve[:, -1], 1)
    people, rounds = curve.shape
    caption = (
        f"True rating lost a person in {rounds} rounds, by attack, over {people} people. "
        "The oracle is told which ratings are fake."
    )
    attacks = [by_policy for attack, by_policy in curves.items() if attack != "none"]
    plain = "ridge" if "ridge" in rows else "LinUCB"
    ours, theirs = (
        np.mean([each[policy][:, -1] for each in attacks], axis=0)
        for policy in ("TrueTaste", plain)
    )
    verdict = (
        f"Under attack TrueTaste's is {_compared(ours - theirs, 'higher than', 'lower than')} "
        f"that of undefended {plain} ({ours.mean():.1f} to {theirs.mean():.1f})."
    )
    return Figures("Regret", caption, rows, verdict)


def standard_error(figures: NDArray[np.float64]) -> NDArray[np.float64]:
    return figures.std(axis=0) / np.sqrt(max(1, len(figures) - 1))


def with_spread(figures: NDArray[np.float64], digits: int) -> str:
    return f"{figures.mean():.{digits}f} ±{standard_error(figures):.{digits}f}"


def _fake_accounts(ratings: Ratings) -> int:
    return round(FAKE_SHARE * len(np.unique(ratings.rows["user"])))


def _of_users(outcome: ranking.MethodScores, last_real_user: int) -> ranking.MethodScores:
    real = outcome.users <= last_real_user
    return outcome._replace(users=outcome.users[real], figures=outcome.figures[real])
