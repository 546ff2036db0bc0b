ctypedef double (*RowScore)(double, const double*, int, const double*) noexcept nogil


cdef class Criterion:
    cdef RowScore function
    cdef const double[::1] parameters
    cdef readonly int width

    cdef inline double score(self, double count, const double* row) noexcept nogil:
        return self.function(count, row, self.width, &self.parameters[0])
