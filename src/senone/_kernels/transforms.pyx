"""Statistics and updates for the linear transforms of features."""

import numpy as np

from libc.math cimport sqrt

from senone._kernels.isa cimport BLOCK, TILE, Scratch, loops, whole_blocks


def weighted_scatter(const float[:, ::1] frames not None, const float[:, :] weights not None):
    """(columns, (dim + 1) * (dim + 2) / 2): for each column of weights (frames, columns), the lower
    triangle of the weighted sum of [x, 1] [x, 1]', row by row.
    """
    cdef Py_ssize_t dim = frames.shape[1], columns = weights.shape[1]
    cdef Py_ssize_t packed = (dim + 1) * (dim + 2) // 2, width = whole_blocks(packed)
    if weights.shape[0] != frames.shape[0]:
        raise ValueError("each frame needs a row of weights")
    result = np.zeros((columns, width))
    cdef double[:, ::1] out = result
    cdef Scratch scratch = Scratch((2 * TILE + columns) * width + dim + 3 * BLOCK)
    with nogil:
        loops().add_scatter(
            &frames[0, 0], frames.shape[0], dim, &weights[0, 0],
            weights.strides[0] // <Py_ssize_t>sizeof(float),
            weights.strides[1] // <Py_ssize_t>sizeof(float), columns, scratch.floats, &out[0, 0],
        )
    return result[:, :packed]


def optimise_rows(
    double count,
    const double[:, :, ::1] inverses not None,
    const double[:, ::1] linear not None,
    double[:, ::1] rows not None,
    int sweeps,
):
    """Raise count * log|det A| + sum_i (w_i . k_i - w_i' G_i w_i / 2) in place, a row at a time.

    rows (dim, width) are the w_i, whose first dim columns are A; linear holds the k_i, and
    inverses (dim, width, width) the inverses of the G_i. Each step is exact for its row.
    """
    cdef int dim = rows.shape[0], width = rows.shape[1], sweep, i, j, k
    if not (
        inverses.shape[0] == linear.shape[0] == dim <= width
        and inverses.shape[1] == inverses.shape[2] == linear.shape[1] == width
    ):
        raise ValueError("the statistics do not fit the transform")
    # Row i of the inverse's transpose is proportional to row i's cofactors.
    cdef double[:, ::1] cofactors = np.linalg.inv(np.asarray(rows)[:, :dim]).T.copy()
    cdef double[:, ::1] free = np.einsum("ijk,ik->ij", inverses, linear, order="C")
    cdef double[::1] pull = np.empty(width), own = np.empty(dim)
    cdef double curve, slope, root, step, other, ratio, share
    with nogil:
        for sweep in range(sweeps):
            for i in range(dim):
                for k in range(width):
                    pull[k] = 0
                for j in range(dim):
                    own[j] = cofactors[i, j]
                    for k in range(width):
                        pull[k] += own[j] * inverses[i, j, k]
                curve = slope = 0
                for j in range(dim):
                    curve += own[j] * pull[j]
                    slope += own[j] * free[i, j]
                # Of the two stationary points, the one nearer to zero is the higher.
                root = sqrt(slope * slope + 4 * curve * count)
                step, other = (root - slope) / (2 * curve), -(root + slope) / (2 * curve)
                if slope < 0:
                    step = other
                for k in range(width):
                    rows[i, k] = free[i, k] + step * pull[k]
                ratio = slope + step * curve
                for j in range(dim):
                    share = -1 if j == i else 0
                    for k in range(dim):
                        share += cofactors[j, k] * rows[i, k]
                    share /= ratio
                    for k in range(dim):
                        cofactors[j, k] -= share * own[k]
