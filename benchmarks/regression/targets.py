"""AMRRRegressor, with its default settings, beside the peers at their best."""

import csv
from collections import defaultdict

import numpy as np
from sklearn.linear_model import LinearRegression

from benchmarks.data import DATA
from benchmarks.regression import problems
from benchmarks.regression.measuring import print_header, print_row, seconds_to_fit
from benchmarks.regression.peers import PEERS
from truetaste.regression import AMRRRegressor, L1RelaxationRegressor

GRID = [(n_rows, count) for n_rows in range(110, 201, 10) for count in range(10, 101, 10)]
SEEDS = range(2000, 2010)
PEER_SEEDS = SEEDS[:2]


def classic() -> None:
    """The trimmed sum of squares, as a multiple of the published one."""
    print_header("set", "published", "AM-RR, worst of 20 seeds", *PEERS)
    for data in problems.classic_sets(DATA / "regression"):
        count = len(data.y) - data.n_kept
        ours = [AMRRRegressor(count, random_state=seed) for seed in range(20)]
        sums = [
            pick(data.trimmed_squares(each.fit(data.X, data.y)) for each in estimators)
            for pick, estimators in [(max, ours), *((min, grid) for grid in PEERS.values())]
        ]
        print_row(data.name, f"{data.published:.4g}", *(f"{s / data.published:.3f}" for s in sums))


def recovery() -> None:
    """TORRENT's grid: the share of noiseless problems in 50 dimensions that are solved exactly."""

    def rates(make, seeds) -> np.ndarray:
        def solved(n_rows: int, count: int, seed: int) -> bool:
            if n_rows - count <= 50:  # any 50 rows fit exactly, so no method can know which
                return False
            data = problems.corrupted(
                problems.scattered, n_rows, 50, count / n_rows, 0, [seed, n_rows, count]
            )
            return np.linalg.norm(make(count).fit(data.X, data.y).coef_ - data.w) < 1e-4

        return np.array([100 * np.mean([solved(*cell, seed) for cell in GRID]) for seed in seeds])

    def report(name: str, found: np.ndarray) -> None:
        error = found.std(ddof=1) / np.sqrt(len(found))
        print_row(name, f"{found.mean():.1f} ± {error:.1f}", len(found))

    print_header("method", "recovered, %", "trials a cell")
    report("AM-RR, defaults", rates(lambda count: AMRRRegressor(), SEEDS))
    report("AM-RR, told k", rates(lambda count: AMRRRegressor(count, fit_intercept=False), SEEDS))
    report("L1 relaxation", rates(lambda _: L1RelaxationRegressor(fit_intercept=False), PEER_SEEDS))
    for name, grid in PEERS.items():
        found = (rates(lambda _, peer=peer: peer, PEER_SEEDS) for peer in grid)
        report(name, max(found, key=np.mean))
    published = defaultdict(list)
    with (DATA / "regression" / "torrent-recovery.csv").open() as file:
        for row in csv.DictReader(file):
            published[row["method"]].append(float(row["success_pct"]))
    for name, cells in published.items():
        print_row(f"{name}, published", f"{np.mean(cells):.1f}", "")


def large() -> None:
    """50,000 by 100 with 30% corrupted. Error is a multiple of least squares' on the clean rows."""
    print_header("attack", "method", "error", "seconds", "times ours")
    for attack in problems.one_sided, problems.rival, problems.high_leverage:
        errors, times = defaultdict(list), defaultdict(list)
        for seed in SEEDS[:5]:
            data = problems.corrupted(attack, 50_000, 100, 0.3, seed=seed)
            ideal = data.error(LinearRegression().fit(data.X[data.clean], data.y[data.clean]))
            grids = {"AM-RR": [AMRRRegressor()], "Huber": PEERS["Huber"]}
            for name, grid in (grids | PEERS if seed == SEEDS[0] else grids).items():
                times[name].append(min(seconds_to_fit(each, data.X, data.y) for each in grid))
                errors[name].append(min(data.error(each) for each in grid) / ideal)
        for name in errors:
            ends = dict.fromkeys(f"{end(errors[name]):.2f}" for end in (min, max))
            seconds = np.median(times[name])
            ratio = f"{seconds / np.median(times['AM-RR']):.1f}"
            print_row(attack.__name__, name, " to ".join(ends), f"{seconds:.3f}", ratio)
