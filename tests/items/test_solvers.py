"""The compiled kernels against plain statements of their maths."""

import numpy as np
import pytest

from truetaste.model.interest import audiences, neighbours
from truetaste.model.interest.audiences import Trails
from truetaste.regression._solvers.factorization import Factors, Grouping, half_step


def test_a_half_step_is_a_ridge_regression_for_each_row():
    rng = np.random.default_rng(0)
    rows = np.r_[rng.integers(0, 150, 900), np.zeros(600, int)]  # some rows empty, one long
    columns, values = rng.integers(0, 40, len(rows)), rng.normal(size=len(rows))
    weights = rng.random(len(rows)) * (rng.random(len(rows)) > 0.2)
    other = Factors(rng.normal(size=(40, 5)).astype("f4"), rng.random((40, 5), np.float32) / 10)
    means, variances, free = rng.normal(size=(160, 5)), np.array([0, 1, 0.5, 2, 0]), slice(1, 4)
    solved = half_step(Grouping.of(rows, columns, 160), values, weights, other, means, variances)
    for row, prior in enumerate(means):
        own = rows == row
        design, weight = other.means[columns[own]], weights[own]
        doubt = weight @ other.variances[columns[own], free]
        precision = design[:, free].T * weight @ design[:, free] + np.diag(
            doubt + 1 / variances[free]
        )
        pull = design[:, free].T * weight @ (values[own] - design @ prior) - doubt * prior[free]
        expected = prior + np.pad(np.linalg.solve(precision, pull), 1)
        assert solved.means[row] == pytest.approx(expected, abs=1e-4)
        spread = 1 / (1 / np.linalg.inv(precision).diagonal() - doubt)
        assert solved.variances[row] == pytest.approx(np.pad(spread, 1), abs=1e-4)


def trails_and_pairs(n_items):
    """Random histories; for each pair of rows, its weight and how far the second comes later."""
    rng = np.random.default_rng(1)
    users = np.sort(rng.integers(0, 30, 1000))
    trails = Trails.of(users, rng.integers(0, n_items, 1000, np.int32), rng.random(1000))
    weights = np.outer(trails.strengths, trails.strengths) * (users[:, None] == users)
    return (
        trails,
        weights,
        np.arange(1000) - np.arange(1000)[:, None],
        np.eye(n_items)[trails.items],
    )


def test_audiences_are_the_eigenvectors_of_the_co_occurrences():
    trails, weights, gaps, one_hot = trails_and_pairs(40)
    lengths, near = np.repeat(np.diff(trails.starts), np.diff(trails.starts)), audiences.NEARNESS
    whole = audiences.WHOLE_HISTORY * 2 * near / (lengths + 2 * near)
    together = one_hot.T @ (weights * (np.exp(-abs(gaps) / near) + whole)) @ one_hot
    sources, targets, *_ = audiences.shared_audiences(trails, trails.sizes(40))
    together -= np.diag(audiences.SELF_PAIRS * trails.sizes(40))
    balance = sources[:, 0] / targets[:, 0]
    leading = np.linalg.eigh(together * np.outer(balance, balance))[1][:, :-6:-1]
    cosines = (leading * sources[:, :5]).sum(axis=0) / np.linalg.norm(sources[:, :5], axis=0)
    assert abs(cosines) == pytest.approx(1, abs=1e-3)


def test_neighbours_are_the_items_most_often_around_and_soon_after():
    trails, weights, gaps, one_hot = trails_and_pairs(120)
    sizes = trails.sizes(120)
    shrunk, broad = sizes + audiences.SHRINKAGE, audiences.shared_audiences(trails, sizes)
    usual = neighbours.EXPECTED_SHARE * (broad.expected @ broad.targets.T).clip(0)
    found = neighbours.neighbours(trails, sizes, np.ones(120, np.float32), broad)
    reaches = neighbours.AROUND, neighbours.AFTER
    for (items, strengths), reach, known in zip(found, reaches, (usual, 0), strict=True):
        near = np.pad(reach.weights, 1000)[gaps + 1000 + reach.behind]
        expected = one_hot.T @ (weights * near) @ one_hot - known - reach.discount
        expected *= np.outer(shrunk**-reach.source_power, shrunk**-reach.target_power)
        np.fill_diagonal(expected, 0)
        assert strengths == pytest.approx(
            np.take_along_axis(expected, items, 1) * (strengths > 0), 1e-3, 1e-6
        )
        best = np.sort(expected.clip(0))[:, -neighbours.NEIGHBOURS :]
        assert strengths.sum(axis=1) == pytest.approx(best.sum(axis=1), rel=1e-2)
