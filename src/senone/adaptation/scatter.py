"""Weighted scatter matrices, which fMLLR, MLLT and MLLR are all estimated from."""

from __future__ import annotations

import numpy as np

from senone._kernels.transforms import weighted_scatter
from senone.arrays import Floats, Frames, float32, unpack_triangles
from senone.parallel import stream

_PIECE = 1 << 15


def scatter(points: Frames | Floats, weights: Frames | Floats, jobs: int | None = 1) -> Floats:
    """(columns, dim + 1, dim + 1): for each column of weights (n, columns), the weighted sum of
    [x, 1] [x, 1]' over points (n, dim).
    """
    rows, shares = float32(points), np.asarray(weights, np.float32)
    firsts = range(0, max(len(rows), 1), _PIECE)
    pieces = stream(
        lambda i: weighted_scatter(rows[i : i + _PIECE], shares[i : i + _PIECE]), firsts, jobs
    )
    return unpack_triangles(sum(pieces, next(pieces)))


def diagonals(matrices: Floats) -> Floats:
    """A view, for reading or writing, of the diagonals of matrices (..., n, n)."""
    return np.asarray(np.einsum("...ii->...i", matrices))


def stable_inverses(matrices: Floats) -> Floats:
    """Inverses of positive semi-definite matrices, which a trace of ridge keeps finite."""
    ridged = matrices.copy()
    diagonals(ridged)[:] = diagonals(matrices) * (1 + 1e-6) + 1e-9 * diagonals(matrices).max()
    return np.linalg.inv(ridged).astype(float, copy=False)
