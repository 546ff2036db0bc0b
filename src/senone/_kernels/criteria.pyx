"""What tying maximises: a score for one count and row of statistics."""

import numpy as np

from senone._kernels.isa cimport loops

from senone.errors import InputError


cdef class Criterion:
    """Pooling two rows must never raise the sum of their scores."""

    def __init__(self):
        raise TypeError("use one of Criterion's static methods")

    @staticmethod
    def gaussian(variance_floors):
        """The log-likelihood, in nats, of frames under their own diagonal Gaussian.

        A row holds the frames' sums and then their sums of squares; the floors are (dim).
        """
        floors = np.asarray(variance_floors, float)
        if floors.ndim != 1 or not len(floors) or not (np.isfinite(floors) & (floors > 0)).all():
            raise InputError("give one positive variance floor for each dimension")
        cdef Criterion criterion = Criterion.__new__(Criterion)
        criterion.function = <RowScore>loops().gaussian_score
        criterion.parameters = np.append(1 / floors, np.log(2 * np.pi * floors).sum())
        criterion.width = 2 * len(floors)
        return criterion

    def __call__(self, counts, rows):
        """The scores of counts (n) and rows (n, width)."""
        cdef const double[::1] count = np.ascontiguousarray(counts, float)
        cdef const double[:, ::1] row = np.ascontiguousarray(rows, float)
        if not self.width or row.shape[1] != self.width or row.shape[0] != count.shape[0]:
            raise InputError(f"the criterion takes one count for each row of {self.width} numbers")
        result = np.empty(count.shape[0])
        cdef double[::1] scores = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(count.shape[0]):
                scores[i] = self.score(count[i], &row[i, 0])
        return result
