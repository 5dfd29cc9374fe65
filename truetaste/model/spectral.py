"""Leading directions of a large matrix, from a few products with it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

SPARE_DIRECTIONS = 16


def leading_directions(
    multiply: Callable[[Matrix], Matrix], size: int, rank: int, rounds: int = 4
) -> tuple[Matrix, Matrix]:
    """The largest eigenvalues and their vectors, of a symmetric operator.

    This is seeded subspace iteration (Halko, Martinsson and Tropp 2011). Past the last positive
    eigenvalue, values and vectors are zero.
    """
    shape = (size, rank + SPARE_DIRECTIONS)
    image = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(rounds):
        basis = _orthonormal(image)
        image = multiply(basis)
    values, rotation = np.linalg.eigh((basis.T @ image).astype(np.float64))
    values, rotation = values[::-1][:rank], rotation[:, ::-1][:, :rank]
    real = values > 1e-5 * np.abs(values).max()
    return (values * real).astype(np.float32), basis @ (rotation * real).astype(np.float32)


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale each row to length 1; a row of zeros stays."""
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), np.float32(1e-12))


def _orthonormal(columns: Matrix) -> Matrix:
    values, rotation = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    real = values > 1e-7 * values[-1]
    return columns @ (rotation * real / np.sqrt(np.where(real, values, 1))).astype(np.float32)
