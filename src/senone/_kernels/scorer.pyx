"""What a search asks of any kind of emission model."""

import numpy as np

from libcpp.vector cimport vector

from senone._kernels.isa cimport BLOCK


cdef class Scorer:
    """One utterance's log-likelihoods, worked out on demand. It serves one search at a time."""

    cdef int score(self, int state, int first, float* out) noexcept nogil:
        """Fill out (BLOCK) for frames that include `first`, and return where they start.

        Any past the end may get any value.
        """
        return first

    def table(self):
        """(frames, states): every score."""
        result = np.empty((self.frames, self.states), np.float32)
        cdef float[:, ::1] out = result
        cdef float block[BLOCK]
        cdef int first = 0, state, t
        with nogil:
            while first < self.frames:
                for state in range(self.states):
                    self.score(state, first, block)
                    for t in range(min(<int>BLOCK, self.frames - first)):
                        out[first + t, state] = block[t]
                first += BLOCK
        return result


cdef class TableScorer(Scorer):
    """Log-likelihoods (frames, states) that were worked out elsewhere."""

    cdef const float[:, :] scores

    def __cinit__(self, const float[:, :] table not None):
        self.scores = table
        self.frames = table.shape[0]
        self.states = table.shape[1]

    cdef int score(self, int state, int first, float* out) noexcept nogil:
        cdef int t
        for t in range(min(<int>BLOCK, self.frames - first)):
            out[t] = self.scores[first + t, state]
        return first


cdef class FlooredScorer(Scorer):
    """Another's scores, except that those of the `chosen` states are at least floors (frames)."""

    cdef Scorer inner
    cdef vector[bint] is_chosen
    cdef const float[::1] floors

    def __cinit__(self, Scorer inner not None, chosen, const float[::1] floors not None):
        self.inner, self.floors = inner, floors
        self.frames, self.states = inner.frames, inner.states
        if floors.shape[0] != self.frames:
            raise ValueError("give a floor for each frame")
        self.is_chosen.resize(self.states)
        for state in chosen:
            if not 0 <= state < self.states:
                raise ValueError("no such state")
            self.is_chosen[state] = True

    cdef int score(self, int state, int first, float* out) noexcept nogil:
        cdef int t
        first = self.inner.score(state, first, out)
        if self.is_chosen[state]:
            for t in range(min(<int>BLOCK, self.frames - first)):
                out[t] = max(out[t], self.floors[first + t])
        return first
