cdef class Scorer:
    cdef readonly int frames, states
    cdef void score(self, int state, int first, float* out) noexcept nogil
