"""Robust updates a second beside Vowpal Wabbit: `python -m benchmarks.learner_speed`."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from vowpalwabbit import Workspace

from benchmarks.datasets import movielens
from truetaste.feedback import Feedback
from truetaste.model.model import Model
from truetaste.model.taste.learner import Learner
from truetaste.model.trainer import train

REPEATS = 3
BATCH = 1000


def learn(model: Model, batches: list[Feedback], publish: bool = False) -> None:
    learner = Learner(model)
    for batch in batches:
        learner.learn(batch)
        if publish:
            learner.profiles(np.unique(batch["user"]))
            learner.relabelled()


def learn_with_vowpal_wabbit(lines: list[str]) -> None:
    workspace = Workspace("--quiet")
    for line in lines:
        workspace.learn(line)


def seconds(job: Callable[[], None]) -> float:
    """The least processor time of a few runs."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    data = movielens()
    model, _ = train(data.feedback, data.items)
    rows = data.feedback[np.argsort(data.feedback["time"], kind="stable")]
    columns = rows[["value", "user", "item"]].tolist()
    # The peer's lines are formatted beforehand. Two ids are its quickest case, but not personal.
    lines = [f"{value} |user {user} |item {item}" for value, user, item in columns]
    features = [" ".join(f"{i}:{x:.4f}" for i, x in enumerate(v)) for v in model.liking.vectors]
    personal = [f"{value} |u{user} {features[item]}" for value, user, item in columns]
    batches = np.split(rows, np.arange(BATCH, len(rows), BATCH))
    jobs = {
        "Vowpal Wabbit, same vectors": partial(learn_with_vowpal_wabbit, personal),
        "Vowpal Wabbit, two ids": partial(learn_with_vowpal_wabbit, lines),
        f"TrueTaste, batches of {BATCH}": partial(learn, model, batches),
        "  with profiles and labels": partial(learn, model, batches, publish=True),
        "TrueTaste, a row a call": partial(learn, model, np.split(rows, len(rows))),
    }
    print(f"{data.name} in time order, {model.liking.vectors.shape[1]} dimensions")
    rates = {name: len(rows) / seconds(job) for name, job in jobs.items()}
    peer = next(iter(rates.values()))
    for name, rate in rates.items():
        print(f"  {name:<30}{rate:>12,.0f} updates/s{rate / peer:>7.1f} ×")


if __name__ == "__main__":
    main()
