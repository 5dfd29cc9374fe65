"""Corrupted regression problems whose truth is known. The corrupted rows are shuffled in."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

Attack = Callable[[np.ndarray, np.ndarray, np.ndarray, int, np.random.Generator], np.ndarray]
"""`attack(X, y, w, count, rng)` changes X and y in place, and returns the rows that it chose."""


class Corrupted(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    w: np.ndarray
    clean: np.ndarray

    def error(self, fit) -> float:
        """The distance of a fit from the truth, whose intercept is 0."""
        return float(np.linalg.norm(np.append(fit.coef_ - self.w, fit.intercept_)))


def unit_vector(size: int, rng: np.random.Generator) -> np.ndarray:
    vector = rng.standard_normal(size)
    return vector / np.linalg.norm(vector)


def scattered(X, y, w, count, rng):
    """Uniform within five times the largest clean response, as in TORRENT's experiments."""
    rows = rng.permutation(len(y))[:count]
    y[rows] += 5 * np.abs(y).max() * rng.uniform(-1, 1, count)
    return rows


def one_sided(X, y, w, count, rng):
    rows = rng.permutation(len(y))[:count]
    y[rows] += rng.uniform(0, 10, count)
    return rows


def rival(X, y, w, count, rng):
    """The rows follow another model, with the same noise."""
    rows = rng.permutation(len(y))[:count]
    y[rows] += X[rows] @ (unit_vector(len(w), rng) - w)
    return rows


def high_leverage(X, y, w, count, rng):
    """A rival model on rows that are moved five times as far out."""
    rows = rng.permutation(len(y))[:count]
    y[rows] += X[rows] @ (5 * unit_vector(len(w), rng) - w)
    X[rows] *= 5
    return rows


def flip_the_largest(X, y, w, count, rng):
    """It sees the data and the truth, and negates the responses that say most about it."""
    rows = np.argsort(-np.abs(X @ w))[:count]
    y[rows] *= -1
    return rows


def corrupted(
    attack: Attack, n_rows: int, n_features: int, share: float, noise: float = 0.1, seed=0
) -> Corrupted:
    """Gaussian X and a unit w, with a share of the rows attacked."""
    rng = np.random.default_rng(seed)
    X, w = rng.standard_normal((n_rows, n_features)), unit_vector(n_features, rng)
    y = X @ w + noise * rng.standard_normal(n_rows)
    clean = np.ones(n_rows, bool)
    clean[attack(X, y, w, round(share * n_rows), rng)] = False
    return Corrupted(X, y, w, clean)


def sparse_corrupted(
    n_rows: int, n_features: int, n_nonzero: int, share: float, noise: float = 0.0, seed=0
) -> Corrupted:
    """Weights of ±1 on a few columns, and `scattered` corruption."""
    rng = np.random.default_rng(seed)
    X, w = rng.standard_normal((n_rows, n_features)), np.zeros(n_features)
    w[rng.permutation(n_features)[:n_nonzero]] = rng.choice([-1, 1], n_nonzero)
    y = X @ w + noise * rng.standard_normal(n_rows)
    clean = np.ones(n_rows, bool)
    clean[scattered(X, y, w, round(share * n_rows), rng)] = False
    return Corrupted(X, y, w, clean)


def with_corrupted_features(whole_rows: bool, share: float, seed=0) -> Corrupted:
    """600 rows, 1,000 columns and 5 that matter; a share of the rows, or of the cells, is wrong.

    Whole rows are replaced by ones that argue for other columns. Cells are thrown far out.
    """
    X, y, w, clean = sparse_corrupted(600, 1000, 5, 0, noise=0.1, seed=seed)
    rng = np.random.default_rng([1, seed])
    if whole_rows:
        clean = rng.permutation(len(y)) >= share * len(y)
        X[~clean] *= 5
        y[~clean] = X[~clean] @ (np.roll(w, 1) - w)
    else:
        cells = rng.random(X.shape) < share
        X[cells] = 30 * rng.standard_normal(cells.sum())
        clean = ~cells[:, w != 0].any(axis=1)
    return Corrupted(X, y, w, clean)


class Classic(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray
    n_kept: int
    published: float

    def trimmed_squares(self, fit) -> float:
        residuals = self.y - self.X @ fit.coef_ - fit.intercept_
        return float(np.sort(residuals**2)[: self.n_kept].sum())


def classic_sets(folder: Path) -> Iterator[Classic]:
    for name, answer in json.loads((folder / "answers.json").read_text()).items():
        table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        published = answer["rss_on_published_subset"]
        yield Classic(name, table[:, :-1], table[:, -1], answer["kept_rows"], published)
