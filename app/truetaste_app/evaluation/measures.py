"""The three measurements, each as a table of figures."""

from functools import partial
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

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
from truetaste.simulation.regret.replayed import Cast, ReplayedWorld
from truetaste_app.evaluation.data import Ratings

FAKE_SHARE = 0.15
TARGETS = 5
PANEL = 500
REPLAYED_PEOPLE = 300
METHODS = get_args(Method)


class Figures(NamedTuple):
    title: str
    caption: str
    rows: dict[str, dict[str, str]]


def ranking_quality(ratings: Ratings) -> Figures:
    rng = np.random.default_rng(0)
    targets = choose_targets(ratings.rows, TARGETS, "push", rng)
    gang = Campaign(_fake_accounts(ratings), filler="bestsellers")
    attacked = add_campaign(ratings.rows, targets, gang, rng).feedback
    rows: dict[str, dict[str, str]] = {}
    for world, feedback in [("clean", ratings.rows), ("attacked", attacked)]:
        ndcg, errors = (
            [_of_users(outcome, ratings.rows["user"].max()) for outcome in outcomes]
            for outcomes in ranking.compare(feedback, ratings.facts)
        )
        for method, best in ranking.best_settings(ndcg).items():
            rows.setdefault(method, {})[f"nDCG@10 {world}"] = _with_spread(best.figures, 3)
        for method, best in ranking.best_settings(errors, lowest=True).items():
            rows.setdefault(method, {})[f"RMSE {world}"] = f"{best.mean**0.5:.3f}"
    caption = (
        "On each real user's last fifth by time; peers at their best setting. Attacked: fake "
        f"accounts, {FAKE_SHARE:.0%} as many as the real, top-rate the bestsellers and "
        f"{TARGETS} poor items."
    )
    return Figures("Ranking quality", caption, rows)


def campaign_damage(ratings: Ratings) -> Figures:
    rng = np.random.default_rng(0)
    panel = np.sort(rng.permutation(np.unique(ratings.rows["user"]))[:PANEL])
    expose = {
        name: partial(Exposure, items=ratings.facts, panel=panel, defended=name == "TrueTaste")
        for name in ("TrueTaste", "undefended")
    }
    before = {name: exposure(ratings.rows) for name, exposure in expose.items()}
    accounts, rows = _fake_accounts(ratings), {}
    for name, campaign in {
        "push, burst": Campaign(accounts, "push", "popular"),
        "push, slow drip": Campaign(accounts, "push", "popular", start=0, length=1),
        "push, old accounts": Campaign(accounts, "push", taken_over=True),
        "bury, burst": Campaign(accounts, "bury", "popular"),
    }.items():
        targets = choose_targets(ratings.rows, TARGETS, campaign.direction, rng)
        feedback, added = add_campaign(ratings.rows, targets, campaign, rng)
        moved = {
            model: exposure(feedback).movement_since(
                before[model], targets, feedback["user"][added]
            )
            for model, exposure in expose.items()
        }
        rows[name] = {f"rating, {model}": f"{each.shift:.2f}" for model, each in moved.items()}
        rows[name] |= {f"lists, {model}": f"{each.gain:+.1%}" for model, each in moved.items()}
    caption = (
        f"{accounts:,} accounts attack {TARGETS} items. How far a target's predicted rating moves, "
        "and the change in the share of top-10 lists that hold it."
    )
    return Figures("Fake accounts", caption, rows)


def generated_regret(rounds: int, people: int) -> Curves:
    return compare_linear(LinearWorld(rounds=rounds, people=people), methods=METHODS).curves


def replayed_regret(ratings: Ratings) -> Curves:
    cast = Cast(ratings.rows, ratings.facts, REPLAYED_PEOPLE)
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
            rows.setdefault(policy, {})[attack] = _with_spread(curve[:, -1], 1)
    people, rounds = curve.shape
    caption = (
        f"True rating lost a person in {rounds} rounds, by attack, over {people} people. "
        "The oracle is told which ratings are fake."
    )
    return Figures("Regret", caption, rows)


def standard_error(figures: NDArray[np.float64]) -> NDArray[np.float64]:
    return figures.std(axis=0) / np.sqrt(max(1, len(figures) - 1))


def _with_spread(figures: NDArray[np.float64], digits: int) -> str:
    return f"{figures.mean():.{digits}f} ±{standard_error(figures):.{digits}f}"


def _fake_accounts(ratings: Ratings) -> int:
    return round(FAKE_SHARE * len(np.unique(ratings.rows["user"])))


def _of_users(outcome: ranking.MethodScores, last_real_user: int) -> ranking.MethodScores:
    real = outcome.users <= last_real_user
    return outcome._replace(users=outcome.users[real], figures=outcome.figures[real])
