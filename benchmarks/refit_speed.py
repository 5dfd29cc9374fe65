"""A full refit beside implicit's ALS, and the cost of a list: `python -m benchmarks.refit_speed`.

Everything runs on one thread, except implicit's second run, which may use every core.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from truetaste.feedback import Feedback, ItemFacts, in_history_order, make_feedback
from truetaste.model.model import Model
from truetaste.model.ranking.ranker import Query, rank
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import train

BASE = {"users": 10_000, "items": 10_000, "history": 50}
GENRES = 20
YEAR = 365 * 86_400


def generate(users: int, items: int, history: int) -> tuple[Feedback, list[ItemFacts]]:
    """Stars from hidden tastes, on titled and tagged items with a long tail of popularity."""
    rng = np.random.default_rng(0)
    popularity = 1 / (np.arange(items) + 50)
    draws = rng.choice(items, (users, 2 * history), p=popularity / popularity.sum())
    item = np.concatenate([list(dict.fromkeys(row.tolist()))[:history] for row in draws])
    user = np.repeat(np.arange(users), history)
    tastes, vectors = rng.normal(0, 0.5, (users, 8)), rng.normal(0, 0.5, (items, 8))
    liking = np.einsum("ij,ij->i", tastes[user], vectors[item]) + rng.normal(3.5, 0.4, items)[item]
    stars = np.rint(rng.normal(liking, 0.6)).clip(1, 5)
    facts = [
        ItemFacts(f"word{first} word{second}", (f"genre{first % GENRES}", f"by{second % 500}"))
        for first, second in rng.integers(0, items, (items, 2))
    ]
    times = 1.7e9 + rng.uniform(0, YEAR, len(user))
    return in_history_order(make_feedback(user, item, stars, times)), facts


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The least elapsed time of a few runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def peer_seconds(rows: Feedback, model: Model, threads: int) -> float:
    """implicit's default 15 iterations, with as many factors as both our halves have."""
    factors = model.liking.vectors.shape[1] + model.interest.sources.shape[1]
    matrix = sparse.csr_matrix((rows["value"].astype(np.float32), (rows["user"], rows["item"])))
    return seconds(
        lambda: AlternatingLeastSquares(factors, num_threads=threads).fit(matrix, False),
        repeats=3,
    )


def list_microseconds(rows: Feedback, model: Model, batch: int) -> float:
    learner, users = Learner(model), np.arange(640)
    learner.load(rows[rows["user"] < len(users)])
    profiles, available = learner.profiles(users), np.ones(model.n_items, bool)

    def serve() -> None:
        for first in range(0, len(users), batch):
            rank(model, profiles[first : first + batch], [Query()] * batch, available)

    return seconds(serve, 7) / len(users) * 1e6


def measure(repeats: int, **size: int) -> tuple[Feedback, Model, dict[str, float]]:
    rows, facts = generate(**size)
    tracemalloc.start()
    model, _ = train(rows, facts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (
        rows,
        model,
        {
            "refit, s": seconds(partial(train, rows, facts), repeats),
            "refit's peak memory, MB": peak / 1e6,
            "a list in batches of 32, µs": list_microseconds(rows, model, 32),
            "a list alone, µs": list_microseconds(rows, model, 1),
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grow", nargs="*", choices=BASE, default=[*BASE], help="what to take ×10")
    options = parser.parse_args()
    train(*generate(200, 200, 20))  # compiles
    rows, model, base = measure(3, **BASE)
    print(BASE)
    for name, figure in base.items():
        print(f"  {name:<30}{figure:9.2f}")
    for name, threads in [("implicit ALS, one thread, s", 1), ("implicit ALS, every core, s", 0)]:
        peer = peer_seconds(rows, model, threads)
        print(f"  {name:<30}{peer:9.2f}  a refit takes {base['refit, s'] / peer:.2f}×")
    for grown in options.grow:
        print(f"ten times the {grown}")
        for name, figure in measure(1, **BASE | {grown: 10 * BASE[grown]})[2].items():
            print(f"  {name:<30}{figure:9.2f}  {figure / base[name]:.1f}×")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
