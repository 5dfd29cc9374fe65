"""Regret curves of TrueTaste beside its peers, each peer at the best setting of a small grid.

Peers are tuned on other people than those reported, and keep one setting across the attacks.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from truetaste.model.config import ModelConfig
from truetaste.model.ranking.query import Objective
from truetaste.model.trainer import train
from truetaste.simulation.regret import matrix
from truetaste.simulation.regret.game import Floats, Policy, World, play
from truetaste.simulation.regret.libraries import RiverHuber, VowpalWabbit
from truetaste.simulation.regret.linear import ATTACKS, LinearWorld
from truetaste.simulation.regret.matrix import MatrixWorld
from truetaste.simulation.regret.peers import CwOful, LinUCB, TextbookAmrr, Thompson, Wolf
from truetaste.simulation.regret.product import TrueTaste

ORACLE, RIDGE = "oracle", "ridge"
LIBRARIES = (RiverHuber, VowpalWabbit)

Curves = dict[str, dict[str, Floats]]
"""Cumulative regret by attack, then policy: a row a person, a column a round."""

Setting = partial[Policy]


class Comparison(NamedTuple):
    curves: Curves
    settings: dict[str, dict[str, Any]]
    """What tuning chose for each peer."""


def grid(peer: Callable[..., Policy], **choices: Sequence) -> list[Setting]:
    rows = product(*choices.values())
    return [partial(peer, **dict(zip(choices, row, strict=True))) for row in rows]


def linear_grids(noise: float, libraries: bool) -> dict[str, list[Setting]]:
    """Grids around the settings that suit the true noise, which TrueTaste is not told."""
    ridges = [round(multiple * noise**2, 6) for multiple in (3, 10, 100)]
    knees = [round(multiple * noise, 6) for multiple in (1.5, 2, 3)]
    bonus = (0.0, noise, 5 * noise)
    grids = {
        "LinUCB": grid(LinUCB, ridge=ridges, optimism=bonus),
        "Thompson": grid(Thompson, ridge=ridges[1:], spread=(noise / 3, noise, 3 * noise)),
        "CW-OFUL": grid(CwOful, ridge=ridges[1:], optimism=bonus[1:], threshold=(0.1, 0.5)),
        "WoLF": grid(Wolf, ridge=ridges[:2], optimism=(noise, 2 * noise), knee=knees),
        "AM-RR told k": grid(TextbookAmrr, ridge=ridges[1:], optimism=bonus[1:2]),
    }
    if libraries and find_spec("river"):
        grids["River Huber"] = grid(
            RiverHuber, rate=(2.0, 6.0, 20.0, 60.0), knee=(0.03, 0.1, 0.3), decay=(0.5, 0.7, 1.0)
        )
    if libraries and find_spec("vowpalwabbit"):
        options = [
            f"{explorer} --loss_function {loss} -l {rate}"
            for explorer in ("--epsilon 0", "--squarecb --gamma_scale 1000")
            for loss in ("squared", "quantile")
            for rate in (0.5, 1, 2, 4)
        ]
        grids["Vowpal Wabbit"] = grid(VowpalWabbit, options=options)
    return grids


def tune(settings: Sequence[Setting], worlds: Iterable[World]) -> Setting:
    """The setting with the least regret over these worlds."""
    totals = np.zeros(len(settings))
    for world in worlds:
        totals += [play(world, setting(world))[:, -1].mean() for setting in settings]
    return settings[int(totals.argmin())]


def tune_linear(world: LinearWorld, libraries: bool = False) -> dict[str, Setting]:
    """Each peer's best setting over the five attacks, and the oracle's on clean ratings."""
    other = replace(world, seed=world.seed + 1000, people=24)
    attacked = [replace(other, attack=attack) for attack in ATTACKS]
    few = [replace(each, people=4) for each in attacked]
    grids = linear_grids(world.noise, libraries)
    chosen = {ORACLE: tune(grids["LinUCB"], [replace(other, attack="none", people=100)])}
    for name, settings in grids.items():
        slow = settings[0].func in LIBRARIES
        chosen[name] = tune(settings, few if slow else attacked)
    return chosen


def compare_linear(
    world: LinearWorld,
    attacks: Sequence[str] = ("none", *ATTACKS),
    peers: Mapping[str, Setting] | None = None,
    methods: Sequence[Any] = ("amrr",),
    together: int = 1,
    objective: Objective = "blend",
) -> Comparison:
    """Play `world` under each attack. TrueTaste starts blank, `together` people to a service.

    `peers` defaults to `tune_linear(world)`. `methods` are values of `ModelConfig.method`.
    """
    peers = tune_linear(world) if peers is None else peers
    policies: dict[str, Callable[..., Policy]] = {
        method_name(method): partial(
            TrueTaste, config=ModelConfig(method=method), together=together, objective=objective
        )
        for method in methods
    }
    curves = {
        attack: play_all(replace(world, attack=attack), policies | dict(peers))
        for attack in attacks
    }
    return Comparison(curves, {name: setting.keywords for name, setting in peers.items()})


def compare_matrix(
    known: Floats,
    tuning: Floats,
    testing: Floats,
    scale: tuple[float, float],
    rounds: int = 40,
    methods: Sequence[Any] = ("amrr",),
    objective: Objective = "blend",
) -> Comparison:
    """Train on `known`, tune greedy ridge on the clean `tuning` people, and play `testing`."""
    practice = MatrixWorld(known, tuning, scale, rounds=rounds)
    ridges = grid(LinUCB, ridge=known.var() * np.array([0.3, 0.45, 0.6, 0.8, 1.2]))
    trials = [replace(practice, factors=factors) for factors in (5, 10, 20)]
    basis, ridge = min(
        product(trials, ridges), key=lambda pair: play(pair[0], pair[1](pair[0]))[:, -1].mean()
    )
    policies: dict[str, Callable[..., Policy]] = {
        method_name(method): partial(
            TrueTaste,
            model=train(basis.history, basis.facts, ModelConfig(method=method))[0],
            objective=objective,
        )
        for method in methods
    }
    policies |= {RIDGE: ridge, ORACLE: ridge}
    curves = {
        attack: play_all(replace(basis, ratings=testing, attack=attack, seed=1), policies)
        for attack in matrix.ATTACKS
    }
    chosen = {"factors": basis.factors, "ridge": round(float(ridge.keywords["ridge"]), 1)}
    return Comparison(curves, {RIDGE: chosen})


def rounds_to_recover(curves: Floats, since: int, within: float = 0.1, span: int = 10) -> Floats:
    """For each person, the rounds after `since` until `span` in a row lose under `within` each.

    That is on average. Infinity stands for never.
    """
    calm = curves[:, since + span :] - curves[:, since:-span] < within * span
    return np.where(calm.any(axis=1), calm.argmax(axis=1) + 1, np.inf)


def method_name(method: str) -> str:
    return "TrueTaste" if method == "amrr" else f"TrueTaste {method}"


def play_all(world: World, policies: Mapping[str, Callable[..., Policy]]) -> dict[str, Floats]:
    return {
        name: play(world, policy(world), oracle=name == ORACLE) for name, policy in policies.items()
    }
