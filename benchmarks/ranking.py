"""Ranking quality and rating error beside the peers: `python -m benchmarks.ranking`."""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from truetaste.feedback import UNTIMED
from truetaste.simulation.ranking import PRODUCT, MethodScores, best_settings, compare

TIMED = ("movielens", "movietweetings", "ranklens")
RANDOMLY_SPLIT = ("movielens", "movietweetings", "lastfm", "beauty")


def untuned(outcome: MethodScores) -> MethodScores:
    """The defaults were tuned on the hidden rows of users with even keys, so leave those out."""
    odd = outcome.users % 2 == 1
    return outcome._replace(users=outcome.users[odd], figures=outcome.figures[odd])


def pooled(runs: list[list[MethodScores]]) -> list[MethodScores]:
    """Join each setting's cases across seeds."""
    return [
        same[0]._replace(
            users=np.concatenate([outcome.users for outcome in same]),
            figures=np.concatenate([outcome.figures for outcome in same]),
        )
        for same in zip(*runs, strict=True)
    ]


def ratio_with_spread(ours: MethodScores, rival: MethodScores, power: float = 1.0) -> str:
    """The ratio of two means over the same cases, and its deviation in a bootstrap over users."""
    owner = np.unique(ours.users, return_inverse=True)[1]
    totals = np.array([np.bincount(owner, outcome.figures) for outcome in (ours, rival)])
    draws = np.random.default_rng(0).poisson(size=(totals.shape[1], 500))
    spread = (np.divide(*totals @ draws) ** power).std()
    return f"{(ours.mean / rival.mean) ** power:.3f} ± {spread:.3f}"


def report(title: str, outcomes: list[MethodScores], *, is_error: bool) -> None:
    """Print each method's best setting, and the product's ratio to the best peer."""
    power = 0.5 if is_error else 1.0
    best = best_settings(outcomes, lowest=is_error)
    print(f"  {title}")
    for method, outcome in best.items():
        print(f"    {method:<14}{outcome.mean**power:.4f}  {outcome.setting}")
    ours = best.pop(PRODUCT)
    rival = (min if is_error else max)(best.values(), key=lambda outcome: outcome.mean)
    users = len(np.unique(ours.users))
    print(f"    ratio {ratio_with_spread(ours, rival, power)} (bootstrap over {users} users)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=sorted({*TIMED, *RANDOMLY_SPLIT}))
    parser.add_argument("--seeds", type=int, default=1, help="how many shuffles of ties")
    parser.add_argument("--untimed", action="store_true", help="drop the times: a random split")
    options = parser.parse_args()
    for name in options.data or (RANDOMLY_SPLIT if options.untimed else TIMED):
        data = getattr(datasets, name)()
        if options.untimed:
            data.feedback["time"] = UNTIMED
        runs = [
            compare(data.feedback, data.items, data.relevant_from, seed=seed)
            for seed in range(101, 101 + options.seeds)
        ]
        print(data.name)
        for title, column in zip(("nDCG@10", "RMSE"), zip(*runs, strict=True), strict=True):
            if outcomes := pooled(list(column)):
                is_error = title == "RMSE"
                report(f"{title}, untuned users", [*map(untuned, outcomes)], is_error=is_error)
                report(f"{title}, all users", outcomes, is_error=is_error)


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):  # as implicit asks
        main()
