cdef class Scorer:
    cdef readonly int frames, states
    cdef int score(self, int state, int first, float* out) noexcept nogil
