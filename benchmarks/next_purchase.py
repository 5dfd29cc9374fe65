"""Amazon Beauty, each user's last purchase hidden: `python -m benchmarks.next_purchase`."""

import numpy as np

from benchmarks import datasets
from benchmarks.ranking import untuned
from truetaste.feedback import run_starts
from truetaste.simulation.ranking import Holdout
from truetaste.simulation.ranking_peers import most_popular

PUBLISHED = {"the best of the eSASRec paper's table": 0.053, "BSARec": 0.061}


def last_hidden(data: datasets.Dataset, in_file_order: bool = True) -> Holdout:
    """The papers' split. Their models read one day's purchases in the order of the file.

    So that ours can too, each purchase is dated a second after the one before it.
    """
    rows, last = data.feedback.copy(), np.zeros(len(data.feedback), bool)
    starts = run_starts(rows["user"])
    rows["time"] += in_file_order * (np.arange(len(rows)) - starts[:-1].repeat(np.diff(starts)))
    last[starts[1:] - 1] = True
    holdout = Holdout.of(rows, data.items, data.relevant_from)
    return holdout._replace(past=rows[~last], future=rows[last])


def main() -> None:
    data = datasets.beauty()
    for title, in_file_order in ("in the file's order", True), ("a day's purchases tied", False):
        holdout = last_hidden(data, in_file_order)
        print(f"nDCG@10, {title}")
        for outcome in holdout.rankings(holdout.replay(), {"most popular": most_popular}):
            for users, scores in ("all users", outcome), ("untuned users", untuned(outcome)):
                error = scores.figures.std() / len(scores.figures) ** 0.5
                print(f"  {outcome.method}, {users}: {scores.mean:.4f} ± {error:.4f}")
    for method, figure in PUBLISHED.items():
        print(f"{method}, as published: {figure}")


if __name__ == "__main__":
    main()
