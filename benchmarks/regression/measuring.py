"""Timing a fit, and printing results as rows of a Markdown table."""

import time

import numpy as np


def seconds_to_fit(estimator, X, y, repeats: int = 3) -> float:
    """The median CPU time. A fit that takes over a second is not repeated."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < 1:
        start = time.process_time()
        estimator.fit(X, y)
        times.append(time.process_time() - start)
    return float(np.median(times))


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
