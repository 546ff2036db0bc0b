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
        parameters = np.append(1 / floors, np.log(2 * np.pi * floors).sum())
        return make(<RowScore>loops().gaussian_score, 2 * len(floors), parameters)

    @staticmethod
    def entropy(int bins):
        """The log-likelihood, in nats, of a histogram under its own shares."""
        return make(loops().entropy_score, bins, np.zeros(1))

    @staticmethod
    def compiled(function, int width):
        """From an object with the `address` of a C function like those above."""
        cdef Criterion criterion = make(<RowScore><size_t>function.address, width, np.zeros(1))
        criterion.owner = function
        return criterion

    def summed(self, int parts):
        """The sum of this criterion over the parts of a row, each a count and then statistics."""
        if self.parts or not self.width:
            raise InputError("this criterion cannot be summed")
        cdef Criterion total = make(self.function, parts * (self.width + 1), self.parameters)
        total.parts, total.part_width, total.owner = parts, self.width, self.owner
        return total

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


cdef Criterion make(RowScore function, int width, parameters):
    if width < 1:
        raise InputError("a row needs at least one number")
    cdef Criterion criterion = Criterion.__new__(Criterion)
    criterion.function, criterion.width, criterion.parameters = function, width, parameters
    return criterion
