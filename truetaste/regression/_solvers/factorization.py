"""Alternating least squares on a partly observed matrix: cell (r, c) ≈ <rows[r], columns[c]>.

A half step solves one ridge regression for each row, given the columns (or the reverse). Each
side keeps a variance beside every mean, and the other side's regression allows for it, as in
variational Bayes (Lim and Teh 2007). With those variances at zero it is plain ALS.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from truetaste.compiled import compiled

Floats = NDArray[np.floating]

LANES = 128
"""Systems solved side by side, so that the innermost loop fills the vector registers."""

BLOCK = 256
"""Cells copied together for one matrix product."""


class Factors(NamedTuple):
    """One side's vectors, and how uncertain each coordinate is."""

    means: Floats
    variances: Floats

    @classmethod
    def exact(cls, means: Floats) -> Self:
        return cls(means, np.zeros_like(means))


class Grouping(NamedTuple):
    """The observed cells, gathered by one side's index."""

    starts: NDArray[np.int64]
    others: NDArray[np.int32]
    """Each cell's index on the other side."""
    cells: NDArray[np.int64]
    """Each cell's position in the caller's order."""

    @classmethod
    def of(cls, own: NDArray[np.integer], other: NDArray[np.integer], size: int) -> Self:
        # SciPy's conversion is a counting sort, so this is linear.
        positions = np.arange(len(own) + 1)
        grouped = sparse.csr_array((other, own, positions), shape=(len(own), size)).tocsc()
        return cls(
            grouped.indptr.astype(np.int64),
            grouped.data.astype(np.int32),
            grouped.indices.astype(np.int64),
        )


def half_step(
    grouping: Grouping,
    values: Floats,
    weights: Floats,
    other: Factors,
    prior_means: Floats,
    prior_variances: Floats,
) -> Factors:
    """Solve one side, given the other. A weight is the precision of its cell, and may be 0.

    `prior_variances` has one entry a coordinate: the inverse of its ridge. Zeros at either end
    pin those coordinates to `prior_means`, which is how offsets and known features enter.
    The result has the precision of `other`.
    """
    dtype = other.means.dtype
    solved = Factors.exact(np.array(prior_means, dtype, order="C"))
    free = np.flatnonzero(prior_variances)
    _solve_groups(
        grouping,
        values.astype(dtype, copy=False).take(grouping.cells),
        weights.astype(dtype, copy=False).take(grouping.cells),
        other,
        free[0],
        (1 / prior_variances[free]).astype(dtype),
        solved,
    )
    return solved


@compiled(fastmath=True)
def predict_cells(rows: NDArray, columns: NDArray, left: Floats, right: Floats) -> Floats:
    """`(left[rows] * right[columns]).sum(axis=1)`, without the copies."""
    predictions = np.empty(len(rows), left.dtype)
    for cell in range(len(rows)):
        predictions[cell] = dot(left[rows[cell]], right[columns[cell]])
    return predictions


@compiled(fastmath=True)
def dot(left: Floats, right: Floats) -> np.floating:
    """An inner product too short to be worth a call to BLAS."""
    total = left.dtype.type(0)
    for axis in range(len(left)):
        total += left[axis] * right[axis]
    return total


@compiled(fastmath=True, error_model="numpy")
def _solve_groups(
    grouping: Grouping,
    values: Floats,
    weights: Floats,
    other: Factors,
    first_free: int,
    ridges: Floats,
    solved: Factors,
) -> None:
    """Move each group from its prior mean, which `solved` holds on entry, to its posterior."""
    size, dtype, groups = len(ridges), values.dtype, len(solved.means)
    means, variances = other
    design = np.empty((BLOCK, size + 1), dtype)  # the last column is the residual
    gram = np.empty((size + 1, size + 1), dtype)
    doubts = np.empty((LANES, size), dtype)
    systems = np.empty((size + 1, size + 1, LANES), dtype)
    for first_group in range(0, groups, LANES):
        lanes = min(LANES, groups - first_group)
        systems[:] = 0
        for lane in range(lanes):
            group = first_group + lane
            prior, end = solved.means[group], grouping.starts[group + 1]
            doubt = doubts[lane]
            doubt.fill(0)
            for start in range(grouping.starts[group], end, BLOCK):
                count = min(BLOCK, end - start)
                for row in range(count):
                    index, weight = grouping.others[start + row], weights[start + row]
                    root = np.sqrt(weight)
                    residual = values[start + row]
                    for axis in range(len(prior)):
                        residual -= prior[axis] * means[index, axis]
                    for axis in range(size):  # an unsigned index lets the loop vectorise
                        design[row, axis] = root * means[index, np.uint64(first_free + axis)]
                    for axis in range(size):
                        doubt[axis] += weight * variances[index, np.uint64(first_free + axis)]
                    design[row, size] = root * residual
                np.dot(design[:count].T, design[:count], gram)
                for row in range(size + 1):
                    for column in range(row + 1):
                        systems[row, column, lane] += gram[row, column]
            for axis in range(size):
                systems[axis, axis, lane] += doubt[axis]
                systems[size, axis, lane] -= doubt[axis] * prior[first_free + axis]
        _sweep(systems, ridges)
        for lane in range(lanes):
            for axis in range(size):
                solved.means[first_group + lane, first_free + axis] += systems[size, axis, lane]
                # The doubt damps the mean, but is no evidence: it must not narrow the variance.
                precision = max(-1 / systems[axis, axis, lane] - doubts[lane, axis], ridges[axis])
                solved.variances[first_group + lane, first_free + axis] = 1 / precision


@compiled(fastmath=True, error_model="numpy")
def _sweep(systems: Floats, ridges: Floats) -> None:
    """The sweep operator on the lower triangles of [[A + diag(ridges), b], [b', .]].

    It leaves minus the inverse in place of A, and the solution in place of b.
    """
    size, lanes = len(ridges), systems.shape[2]
    pivot_column = np.empty((size + 1, lanes), systems.dtype)
    scaled = np.empty((size + 1, lanes), systems.dtype)
    inverse = np.empty(lanes, systems.dtype)
    for pivot in range(size):
        for lane in range(lanes):
            # Rounding can push a pivot of a singular A below zero; the ridge is its true floor.
            inverse[lane] = 1 / (max(systems[pivot, pivot, lane], 0) + ridges[pivot])
        for row in range(size + 1):
            for lane in range(lanes):
                pivot_column[row, lane] = systems[max(row, pivot), min(row, pivot), lane]
                scaled[row, lane] = pivot_column[row, lane] * inverse[lane]
        for row in range(size + 1):
            for column in range(row + 1):
                for lane in range(lanes):
                    systems[row, column, lane] -= scaled[row, lane] * pivot_column[column, lane]
        for row in range(size + 1):
            for lane in range(lanes):
                systems[max(row, pivot), min(row, pivot), lane] = scaled[row, lane]
        for lane in range(lanes):
            systems[pivot, pivot, lane] = -inverse[lane]
