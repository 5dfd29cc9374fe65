"""The default list with fake rows in real accounts: `python -m benchmarks.fake_rows`."""

import argparse
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.ranking import pooled, ratio_with_spread
from truetaste.simulation.fake_rows import ATTACKS, CLEAN, lists_under_attack
from truetaste.simulation.ranking import PRODUCT, Holdout, MethodScores, best_settings
from truetaste.simulation.ranking_peers import ease

DATASETS = ("movielens", "ranklens", "beauty")
EASE = partial(ease, ridges=(30, 120, 500))
"""The best ridge of the ranking benchmark is one of these on every set."""


def victims_of(holdout: Holdout, seed: int) -> np.ndarray:
    """A third of the users, all with odd keys: the defaults were tuned on the even ones."""
    draws = np.random.default_rng(seed).permutation(len(holdout.keys))
    return (holdout.keys % 2 == 1) & (draws % 3 > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=DATASETS, default=DATASETS)
    parser.add_argument("--seeds", type=int, default=1, help="draws of victims, fakes and ties")
    options = parser.parse_args()
    for name in options.data:
        data = getattr(datasets, name)()
        has_ratings = (data.feedback["kind"] != datasets.CLICK).any()
        attacks = [attack for attack in ATTACKS if has_ratings or "clicks" not in attack]
        runs: list[dict[str, list[MethodScores]]] = []
        for seed in range(101, 101 + options.seeds):
            holdout = Holdout.of(data.feedback, data.items, data.relevant_from, seed=seed)
            victims = victims_of(holdout, seed)
            runs.append(dict(lists_under_attack(holdout, attacks, {"EASE": EASE}, victims, seed)))
        best = {row: best_settings(pooled([run[row] for run in runs])) for row in runs[0]}
        print(f"{data.name + ', nDCG@10':<32}{PRODUCT:>10}{'EASE':>8}{'× EASE':>16}{'× clean':>16}")
        for row, methods in best.items():
            ours, peer = methods[PRODUCT], methods["EASE"]
            ratios = (ratio_with_spread(ours, other) for other in (peer, best[CLEAN][PRODUCT]))
            print(
                f"  {row:<30}{ours.mean:10.4f}{peer.mean:8.4f}"
                + "".join(f"{ratio:>16}" for ratio in ratios)
            )


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
