"""Play counts, or all 1s, given as ratings, beside the same pairs as clicks.

`python -m benchmarks.counts`
"""

import numpy as np
from numpy.typing import NDArray

from benchmarks.data import DATA
from benchmarks.datasets import CLICK
from truetaste.feedback import Feedback, ItemFacts, make_feedback
from truetaste.simulation.replay import Replay, hold_out_latest

SEEDS = (101, 102, 103)


def ways_to_give_lastfm() -> dict[str, Feedback]:
    """Last.fm (HetRec 2011; Cantador, Brusilovsky and Kuflik)."""
    users, artists, plays = np.loadtxt(DATA / "lastfm" / "user_artists.dat", skiprows=1).T
    items = np.unique(artists, return_inverse=True)[1]
    return {
        "clicks": make_feedback(users, items, 1.0, kind=CLICK),
        "counts as ratings": make_feedback(users, items, plays),
        "1s as ratings": make_feedback(users, items, 1.0),
    }


def precision(feedback: Feedback, seed: int) -> NDArray[np.float64]:
    """Each user's precision@10 on a random fifth of their rows."""
    past, future = hold_out_latest(feedback, seed=seed)
    users = np.unique(future["user"])
    lists = Replay.of(past, [ItemFacts()] * (feedback["item"].max() + 1)).lists(users, 10)
    return np.isin(users[:, None] << 32 | lists, future["user"] << 32 | future["item"]).mean(axis=1)


def main() -> None:
    figures = {
        name: np.array([precision(feedback, seed).mean() for seed in SEEDS])
        for name, feedback in ways_to_give_lastfm().items()
    }
    print(f"Last.fm, precision@10, mean and standard deviation over {len(SEEDS)} splits")
    for name, each in figures.items():
        ratio = each.mean() / figures["clicks"].mean()
        print(f"  {name:<20}{each.mean():.4f} ± {each.std(ddof=1):.4f}{ratio:>7.3f} ×")


if __name__ == "__main__":
    main()
