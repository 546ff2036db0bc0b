ctypedef double (*RowScore)(double, const double*, int, const double*) noexcept nogil


cdef class Criterion:
    cdef RowScore function
    cdef const double[::1] parameters
    cdef object owner
    cdef int part_width
    cdef readonly int width, parts

    cdef inline double score(self, double count, const double* row) noexcept nogil:
        if not self.parts:
            return self.function(count, row, self.width, &self.parameters[0])
        cdef double total = 0
        cdef int part
        for part in range(self.parts):
            total += self.function(row[0], row + 1, self.part_width, &self.parameters[0])
            row += self.part_width + 1
        return total
