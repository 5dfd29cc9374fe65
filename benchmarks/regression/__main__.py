"""Measure the estimators: `python -m benchmarks.regression [SECTION ...]`."""

import argparse
import warnings

from threadpoolctl import threadpool_limits

from benchmarks.regression import chart, methods, targets

SECTIONS = {
    "classic": targets.classic,
    "recovery": targets.recovery,
    "large": targets.large,
    "timing": methods.timing,
    "minimax": methods.minimax,
    "features": methods.features,
    "solvers": methods.solvers,
    "streaming": methods.streaming,
    "chart": chart.draw,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    chosen = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    # The peers warn whenever they fail, which here is often.
    warnings.filterwarnings("ignore", module="sklearn|statsmodels")
    with threadpool_limits(1):
        for name in chosen:
            print(f"\n## {name}\n")
            SECTIONS[name]()


if __name__ == "__main__":
    main()
