cdef class Space:
    cdef double[::1] counts
    cdef double[:, ::1] rows
    cdef readonly int size, width
    cdef double exact(self, int a, int b, double* scratch) noexcept nogil
    cdef double near(self, int a, int b, double* scratch) noexcept nogil
    cdef void near_block(self, int a, int first, double* out, double* scratch) noexcept nogil
    cdef void fetch(self, int a) noexcept nogil
    cdef void prepare(self, int a) noexcept nogil
    cdef void pool(self, int a, int b) noexcept nogil


cdef inline Py_ssize_t row_start(Py_ssize_t a, Py_ssize_t size) noexcept nogil:
    """In a condensed matrix, the pair of a and a later b is at this place plus b."""
    return a * (2 * size - a - 3) // 2 - 1
