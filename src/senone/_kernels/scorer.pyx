"""What a search asks of any kind of emission model."""

from senone._kernels.isa cimport BLOCK


cdef class Scorer:
    """One utterance's log-likelihoods, worked out on demand. It serves one search at a time."""

    cdef void score(self, int state, int first, float* out) noexcept nogil:
        """Fill out (BLOCK) for the frames from `first` on; any past the end may get any value."""


cdef class TableScorer(Scorer):
    """Log-likelihoods (frames, states) that were worked out elsewhere."""

    cdef const float[:, :] table

    def __cinit__(self, const float[:, :] table not None):
        self.table = table
        self.frames = table.shape[0]
        self.states = table.shape[1]

    cdef void score(self, int state, int first, float* out) noexcept nogil:
        cdef int t
        for t in range(min(<int>BLOCK, self.frames - first)):
            out[t] = self.table[first + t, state]
