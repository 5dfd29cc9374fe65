"""What each method costs, and the trade-offs of some."""

import numpy as np
from sklearn.linear_model import HuberRegressor, LinearRegression, OrthogonalMatchingPursuit

from benchmarks.regression import problems
from benchmarks.regression.measuring import print_header, print_row, seconds_to_fit
from truetaste import regression

SHAPES = [(100, 5), (2_000, 20), (50_000, 100), (500_000, 10), (2_000, 500)]
WIDE_SHAPES = [(200, 1_000), (500, 10_000)]


def timing() -> None:
    """Milliseconds to fit, with a fifth of the rows corrupted."""
    for_tall = {name: getattr(regression, name)() for name in regression.__all__}
    del for_tall["StreamingAMRRRegressor"]  # it fits only its window
    for_tall |= {"AMRRRegressor(0.2)": regression.AMRRRegressor(0.2), "Huber": HuberRegressor()}
    for_wide = {
        "AMRRClassifier": regression.AMRRClassifier(),
        "AMRRRegressor": regression.AMRRRegressor(alpha=1.0),
    }
    any_shape = ["Kernel", "LowRank", "Sparse", "Trimmed"]
    for_wide |= {name: each for name, each in for_tall.items() if name.startswith(tuple(any_shape))}
    data = [problems.corrupted(problems.scattered, *shape, 0.2) for shape in SHAPES]
    data += [problems.sparse_corrupted(*shape, 10, 0.2, 0.1) for shape in WIDE_SHAPES]
    print_header(
        "estimator", *(f"{rows:,} × {columns:,}" for rows, columns in SHAPES + WIDE_SHAPES)
    )
    for name in for_tall:
        cells = []
        for X, y, *_ in data:
            estimator = (for_tall if len(X) > X.shape[1] else for_wide).get(name)
            if name == "LowRankPlusSparse":
                X = np.outer(X[:, 0], X[0]) + 0.1 * X + 10 * (X > 1.3)
            target = y > 0 if name == "AMRRClassifier" else y
            cells.append(f"{1e3 * seconds_to_fit(estimator, X, target):,.0f}" if estimator else "")
        print_row(name, *cells)


def solvers() -> None:
    """Each fit step from slopes of zero: 20,000 by 100, no noise, 30% from a rival model."""
    data = problems.corrupted(problems.rival, 20_000, 100, 0.3, noise=0)
    print_header("solver", "rounds", "exact solves", "error", "ms")
    for solver in "exact", "hybrid", "conjugate", "gradient", "stochastic":
        fit = regression.AMRRRegressor(0.3, solver=solver, init=np.zeros(100))
        seconds = seconds_to_fit(fit, data.X, data.y)
        print_row(
            solver, fit.n_iter_, fit.n_solves_, f"{data.error(fit):.0e}", f"{1e3 * seconds:.0f}"
        )


def streaming() -> None:
    """Error as a multiple of that of least squares on the clean rows: 1,000 by 10, 20 seeds."""
    print_header("corrupted", "median", "worst")
    attacks = ["scattered", "one_sided", "rival", "high_leverage", "flip_the_largest"]
    for attack, share in [("scattered", 0.0), *((name, 0.2) for name in attacks)]:
        ratios = []
        for seed in range(20):
            data = problems.corrupted(getattr(problems, attack), 1_000, 10, share, seed=seed)
            oracle = LinearRegression().fit(data.X[data.clean], data.y[data.clean])
            fit = regression.StreamingAMRRRegressor().fit(data.X, data.y)
            ratios.append(data.error(fit) / data.error(oracle))
        print_row(f"{share:.0%} {attack}", f"{np.median(ratios):.2f}", f"{max(ratios):.2f}")


def minimax() -> None:
    """Squared error on new rows, as they are and when each x is moved by η to do most harm."""
    print_header(
        "η", "least squares", "minimax", "least squares, worst case", "minimax, worst case"
    )
    for length in 0.03, 0.1, 0.3:
        errors = []
        for seed in range(20):
            rng = np.random.default_rng(seed)
            X = rng.standard_normal((5_100, 10)) * np.logspace(0, -1.5, 10)
            y = X @ problems.unit_vector(10, rng) + 0.1 * rng.standard_normal(len(X))
            fits = LinearRegression(), regression.MinimaxRegressor(length)
            sizes = [np.abs(fit.fit(X[:100], y[:100]).predict(X[100:]) - y[100:]) for fit in fits]
            worst = [r + length * np.linalg.norm(f.coef_) for r, f in zip(sizes, fits, strict=True)]
            errors.append(np.mean(np.square(sizes + worst), axis=1))
        print_row(length, *(f"{error:.3f}" for error in np.mean(errors, axis=0)))


def features() -> None:
    """Of 20 problems with corrupted features, those in which all 5 true columns are found."""
    estimators = {
        "trimmed correlation": lambda share: regression.TrimmedCorrelationRegressor(
            share, n_nonzero=5
        ),
        "sparse AM-RR": lambda share: regression.SparseAMRRRegressor(n_nonzero=5),
        "matching pursuit": lambda share: OrthogonalMatchingPursuit(n_nonzero_coefs=5),
    }
    print_header("corrupted", *estimators)
    for whole_rows, share in (True, 0.05), (True, 0.1), (True, 0.2), (False, 0.02), (False, 0.1):
        found = np.zeros(len(estimators), int)
        for seed in range(20):
            X, y, w, _ = problems.with_corrupted_features(whole_rows, share, seed)
            found += [make(share).fit(X, y).coef_[w != 0].all() for make in estimators.values()]
        print_row(f"{share:.0%} of {'rows' if whole_rows else 'cells'}", *found)
