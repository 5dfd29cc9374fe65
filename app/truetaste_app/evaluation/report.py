"""Tables for the terminal, and regret curves for files."""

import csv
import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rich import box
from rich.table import Table

from truetaste.simulation.regret.comparison import Curves
from truetaste_app.evaluation.measures import Figures, standard_error


def as_table(figures: Figures) -> Table:
    table = Table(
        "",
        title=figures.title,
        caption=figures.caption,
        box=box.SIMPLE_HEAD,
        title_justify="left",
        caption_justify="left",
        collapse_padding=True,
    )
    columns = list(dict.fromkeys(column for row in figures.rows.values() for column in row))
    for column in columns:
        table.add_column(column, justify="right", overflow="fold")
    for name, row in figures.rows.items():
        table.add_row(name, *(row.get(column, "") for column in columns))
    return table


def save_curves(curves: Curves, folder: Path) -> None:
    """regret.png and regret.csv: the mean over people, and its standard error."""
    lines = math.ceil(len(curves) / 3)
    figure = Figure(figsize=(13, 3.6 * lines + 0.6), layout="constrained")
    with (folder / "regret.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["attack", "policy", "round", "regret", "standard_error"])
        for place, (attack, by_policy) in enumerate(curves.items(), 1):
            title = "no attack" if attack == "none" else attack
            axes = figure.add_subplot(lines, 3, place, title=title, xlabel="round")
            for policy, curve in by_policy.items():
                mean, error = curve.mean(axis=0), standard_error(curve)
                rounds = np.arange(len(mean)) + 1
                axes.plot(rounds, mean, label=policy, linewidth=2.5 if policy == "TrueTaste" else 1)
                axes.fill_between(rounds, mean - error, mean + error, alpha=0.15)
                table.writerows(
                    (attack, policy, *row) for row in zip(rounds, mean, error, strict=True)
                )
    figure.supylabel("cumulative regret ± standard error")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(folder / "regret.png", dpi=110)
