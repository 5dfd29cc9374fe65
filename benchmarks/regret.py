"""True regret beside the peers: `python -m benchmarks.regret [SECTION ...]`."""

import argparse
import csv
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import DATA
from benchmarks.datasets import jester
from truetaste.simulation.regret import comparison, matrix
from truetaste.simulation.regret.comparison import ORACLE, RIDGE, Curves, Setting
from truetaste.simulation.regret.game import Floats, play
from truetaste.simulation.regret.linear import ATTACKS, FlippedStartWorld, LinearWorld
from truetaste.simulation.regret.product import TrueTaste

PRODUCT = "TrueTaste"
JESTER_SCALE = (-10.0, 10.0)
LIBRARY_PEOPLE = 24
"""Vowpal Wabbit and River are slow and well behind, so fewer people play them."""


def mean_and_error(values: Floats) -> str:
    return f"{values.mean():.1f} ± {values.std(ddof=1) / np.sqrt(len(values)):.1f}"


def print_row(name: str, cells: list[str]) -> None:
    print(f"  {name:<18}" + "".join(f"{cell:>15}" for cell in cells), flush=True)


def print_table(curves: Curves) -> dict[str, dict[str, Floats]]:
    """Print each person's final regret, and return it by policy, then attack."""
    totalled = set(ATTACKS) <= set(curves)
    print_row("", [*curves, *["five attacks"] * totalled])
    finals = {}
    for policy in next(iter(curves.values())):
        row = {attack: by_policy[policy][:, -1] for attack, by_policy in curves.items()}
        if totalled:
            row["total"] = sum(row[attack] for attack in ATTACKS)
        print_row(policy, [mean_and_error(values) for values in row.values()])
        finals[policy] = row
    return finals


def tuned(noise: float, share: float, libraries: bool) -> dict[str, Setting]:
    peers = comparison.tune_linear(LinearWorld(noise=noise, share=share), libraries)
    for name, setting in peers.items():
        print(f"  {name}: {setting.keywords}")
    return peers


def linear(options: argparse.Namespace) -> None:
    world = LinearWorld(
        people=options.people, seed=options.seed, noise=options.noise, share=options.share
    )
    attacks, peers = (
        ("none", *ATTACKS, "adaptive"),
        tuned(world.noise, world.share, options.libraries),
    )
    quick = {name: peer for name, peer in peers.items() if peer.func not in comparison.LIBRARIES}
    asked = {"together": options.together, "objective": options.objective}
    curves = comparison.compare_linear(world, attacks, quick, **asked).curves
    slow = {name: peer for name, peer in peers.items() if name not in quick}
    few = comparison.compare_linear(replace(world, people=LIBRARY_PEOPLE), attacks, slow, ()).curves
    finals = print_table({attack: curves[attack] | few[attack] for attack in attacks})

    totals = {policy: row["total"].mean() for policy, row in finals.items()}
    ours, oracle = totals.pop(PRODUCT), totals.pop(ORACLE)
    print(f"  five attacks: {ours / totals['LinUCB']:.3f} of LinUCB's regret")
    excess = (ours - oracle) / (min(totals.values()) - oracle)
    print(f"  excess over the oracle: {excess:.2f} of the best peer's")
    clean = finals[PRODUCT]["none"].mean() / finals[ORACLE]["none"].mean()
    print(f"  no attack: {clean:.3f} × LinUCB tuned for clean ratings (the oracle's row)")


def flipped_start(options: argparse.Namespace) -> None:
    print_row("flipped rounds", [PRODUCT, "CW-OFUL paper"])
    with (DATA / "regression" / "cw-oful-regret.csv").open() as file:
        for row in csv.DictReader(file):
            share = int(row["flipped_rounds"]) / FlippedStartWorld.rounds
            world = FlippedStartWorld(share=share, people=4, seed=options.seed)
            ours = play(world, TrueTaste(world, objective=options.objective))[:, -1]
            print_row(row["flipped_rounds"], [mean_and_error(ours), f"{float(row['cw_oful']):.1f}"])


def jester_people(seed: int) -> list[Floats]:
    """2,000 people to train on, 500 to tune ridge on, and the other 1,100 to play."""
    return np.split(np.random.default_rng(seed).permutation(jester()), [2000, 2500])


def on_jester(options: argparse.Namespace) -> None:
    """Three splits of the people, pooled."""
    seeds = range(options.seed, options.seed + 3)
    runs = [
        comparison.compare_matrix(*jester_people(seed), JESTER_SCALE, objective=options.objective)
        for seed in seeds
    ]
    print(f"  ridge: {[run.settings[RIDGE] for run in runs]}")
    finals = print_table(
        {
            attack: {name: np.vstack([run.curves[attack][name] for run in runs]) for name in names}
            for attack, names in runs[0].curves.items()
        }
    )
    for attack in matrix.ATTACKS:
        ours, ridge, oracle = (
            finals[name][attack].reshape(len(runs), -1).mean(axis=1)
            for name in (PRODUCT, RIDGE, ORACLE)
        )
        figure = ours / ridge if attack == "none" else (ridge - ours) / (ridge - oracle)
        meaning = "× ridge" if attack == "none" else "of the damage undone"
        print(f"  {attack}: {figure.mean():.3f} {meaning}; by split {figure.round(3)}")


def recovery(options: argparse.Namespace) -> None:
    print_row("rounds to recover", ["after round", "median", "slowest"])
    cases = {"change of taste": (50, 250, 500), "fake start": (10, 50), "flipped start": (10, 50)}
    for scenario, moments in cases.items():
        for moment in moments:
            world = LinearWorld(scenario, moment / 1000, people=9, seed=options.seed)
            rounds = comparison.rounds_to_recover(
                play(world, TrueTaste(world, objective=options.objective)), moment
            )
            print_row(scenario, [str(moment), f"{np.median(rounds):.0f}", f"{rounds.max():.0f}"])


def methods(options: argparse.Namespace) -> None:
    for blur in 0.0, 0.5:
        print(f"  item vectors off by {blur}")
        world = LinearWorld(people=18, rounds=500, blur=blur, seed=options.seed)
        attacks, names = ("none", "flip", "promote", "hijack"), ("amrr", "irls", "minimax")
        print_table(
            comparison.compare_linear(
                world, attacks, {}, names, options.together, options.objective
            ).curves
        )


SECTIONS = {
    "linear": linear,
    "flipped-start": flipped_start,
    "jester": on_jester,
    "recovery": recovery,
    "methods": methods,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", choices=[[], *SECTIONS], metavar="SECTION", help=", ".join(SECTIONS)
    )
    parser.add_argument("--people", type=int, default=27, help="in the linear world")
    parser.add_argument("--together", type=int, default=27, help="people to a service")
    parser.add_argument("--objective", choices=("blend", "rating"), default="blend")
    parser.add_argument("--noise", type=float, default=0.1)
    parser.add_argument("--share", type=float, default=0.2, help="of rounds attacked")
    parser.add_argument(
        "--seed", type=int, default=100, help="defaults were tuned on seeds below 10"
    )
    parser.add_argument(
        "--no-libraries",
        dest="libraries",
        action="store_false",
        help="skip Vowpal Wabbit and River",
    )
    options = parser.parse_args()
    for name in options.sections or SECTIONS:
        print(name)
        SECTIONS[name](options)


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
