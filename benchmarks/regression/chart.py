"""Error against the corrupted share, for an oblivious and for adaptive adversaries."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from benchmarks.regression import problems
from benchmarks.regression.peers import PEERS
from truetaste.regression import AMRRRegressor, CRRRegressor, IRLSRegressor, L1RelaxationRegressor

PATH = Path(__file__).parents[2] / "docs" / "images" / "regression-breakdown.png"
SHARES = np.arange(0, 0.46, 0.05)
SEEDS = range(2000, 2009)
ATTACKS = {
    "Oblivious: adds 0 to 10": problems.one_sided,
    "Adaptive: negates the largest responses": problems.flip_the_largest,
    "Adaptive: a rival model at high leverage": problems.high_leverage,
}
OURS = {
    "AM-RR": [AMRRRegressor()],
    "CRR": [CRRRegressor()],
    "IRLS": [IRLSRegressor()],
    "L1 relaxation": [L1RelaxationRegressor()],
}
COLOURS = ["#0050b3", "#009e73", "#56b4e9", "#8e6bbf", "#e69f00", "#cc79a7", "#d55e00", "#777777"]


def errors(attack: problems.Attack, estimator) -> np.ndarray:
    """A row a share, a column a seed."""
    draws = (
        [problems.corrupted(attack, 1000, 20, share, seed=s) for s in SEEDS] for share in SHARES
    )
    return np.array([[data.error(estimator.fit(data.X, data.y)) for data in row] for row in draws])


def draw() -> None:
    figure = Figure(figsize=(10.5, 3.9), layout="constrained")
    panels = figure.subplots(1, len(ATTACKS), sharey=True)
    grids = OURS | PEERS | {"least squares": [LinearRegression()]}
    for axes, (title, attack) in zip(panels, ATTACKS.items(), strict=True):
        for (name, grid), colour in zip(grids.items(), COLOURS, strict=True):
            best = min((errors(attack, each) for each in grid), key=lambda e: np.log(e).mean())
            low, median, high = np.percentile(best, [25, 50, 75], axis=1)
            style = {"ls": "-" if name in OURS else "--", "lw": 2.6 if name == "AM-RR" else 1.3}
            axes.plot(100 * SHARES, median, color=colour, label=name, **style)
            axes.fill_between(100 * SHARES, low, high, color=colour, alpha=0.12, lw=0)
            print(f"{title}; {name}:", *(f"{error:.3f}" for error in median))
        axes.set_title(title, fontsize=10)
        axes.set(xlabel="corrupted rows, %", yscale="log")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("distance from the true weights")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(grids), frameon=False)
    figure.savefig(PATH, dpi=90)
    print(f"Saved {PATH}")
