"""Diagonal Gaussian mixtures: scoring and accumulation."""

from libc.math cimport M_LOG2E, M_PI, log, sqrt
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from senone._kernels.groups cimport Groups
from senone._kernels.isa cimport BLOCK, TILE, Mixtures, Scratch, Selection, loops, whole_blocks
from senone._kernels.scorer cimport Scorer

from senone.errors import InputError


cdef class PackedGmms:
    """The mixtures as the vector loops read them. State s owns Gaussians offsets[s:s + 2]."""

    cdef Mixtures mixtures
    cdef vector[float] rows, constants
    cdef vector[int32_t] offsets
    cdef readonly int states, gaussians, dim
    cdef Py_ssize_t largest

    def __cinit__(
        self,
        const int32_t[::1] offsets not None,
        const double[::1] weights not None,
        const double[:, ::1] means not None,
        const double[:, ::1] variances not None,
        PackedGmms like=None,
    ):
        """`like`, if it is given, has the same weights and variances, which saves most work."""
        cdef Py_ssize_t state
        self.states, self.gaussians, self.dim = offsets.shape[0] - 1, means.shape[0], means.shape[1]
        if (
            self.states < 1 or offsets[0] != 0 or offsets[self.states] != self.gaussians
            or not weights.shape[0] == variances.shape[0] == self.gaussians
            or variances.shape[1] != self.dim or self.dim < 1
        ):
            raise ValueError("the offsets, weights, means and variances do not fit each other")
        for state in range(self.states):
            if offsets[state + 1] <= offsets[state]:
                raise ValueError(f"state {state} has no Gaussians")
            self.largest = max(self.largest, offsets[state + 1] - offsets[state])
        self.offsets.assign(&offsets[0], &offsets[0] + self.states + 1)
        if like is not None and (like.gaussians, like.dim) == (self.gaussians, self.dim):
            self.rows, self.constants = like.rows, like.constants
            self.move_means(&means[0, 0])
        else:
            self.pack(weights, means, variances)
        self.mixtures = Mixtures(
            self.rows.data(), self.constants.data(), self.offsets.data(), self.dim
        )

    cdef void move_means(self, const double* means) noexcept:
        cdef float* rows = self.rows.data()
        cdef size_t i
        with nogil:
            for i in range(self.rows.size() // 2):
                rows[2 * i + 1] = -rows[2 * i] * means[i]

    cdef pack(
        self, const double[::1] weights, const double[:, ::1] means, const double[:, ::1] variances
    ):
        cdef Py_ssize_t g, d
        cdef double scale, product, constant
        self.rows.resize(<size_t>2 * self.gaussians * self.dim)
        self.constants.resize(self.gaussians)
        with nogil:
            for g in range(self.gaussians):
                for d in range(self.dim):
                    scale = sqrt(0.5 * M_LOG2E / variances[g, d])
                    self.rows[2 * (g * self.dim + d)] = scale
                    self.rows[2 * (g * self.dim + d) + 1] = -scale * means[g, d]
                constant, product = log(weights[g]), 1
                for d in range(self.dim):
                    product *= 2 * M_PI * variances[g, d]
                    if d == self.dim - 1 or not 1e-150 < product < 1e150:
                        constant, product = constant - 0.5 * log(product), 1
                self.constants[g] = max(M_LOG2E * constant, -1e30)

    cdef int check(self, const float[:, ::1] frames) except -1:
        if frames.shape[1] != self.dim:
            raise InputError(f"the frames have dimension {frames.shape[1]}, the model {self.dim}")
        return 0

    cdef int check_groups(
        self, const float[:, ::1] frames, Groups groups, int first, int last
    ) except -1:
        self.check(frames)
        groups.check(frames, first, last)
        if groups.size != self.states:
            raise ValueError(f"the posteriors have {groups.size} states, the model {self.states}")
        return 0

    def score(
        self,
        const float[:, ::1] frames not None,
        Py_ssize_t first,
        Py_ssize_t last,
        float[:, ::1] out not None,
    ):
        """Fill columns first to last - 1 of out (states, frames) with log-likelihoods."""
        self.check(frames)
        if not 0 <= first <= last <= frames.shape[0] == out.shape[1] or out.shape[0] != self.states:
            raise ValueError("the output does not fit the frames and states")
        cdef Scratch scratch = Scratch((4 * self.dim + self.largest + 1) * TILE)
        with nogil:
            loops().score_all(
                &self.mixtures, self.states, &frames[first, 0], last - first, scratch.floats,
                &out[0, first], out.shape[1],
            )

    def rank(
        self,
        const float[:, ::1] frames not None,
        int32_t[:, :] places not None,
        float[:, :] scores not None,
    ):
        """Fill places and scores (frames, wanted) with state 0's best Gaussians for each frame."""
        self.check(frames)
        cdef int wanted = places.shape[1], held, t, k
        if not (
            frames.shape[0] == places.shape[0] == scores.shape[0]
            and wanted == scores.shape[1] <= self.offsets[1]
        ):
            raise ValueError("the output does not fit the frames and Gaussians")
        cdef Scratch scratch = Scratch((self.dim + 2 * wanted + self.largest) * BLOCK)
        cdef float* best = scratch.floats + self.dim * BLOCK
        cdef int32_t* chosen = <int32_t*>(best + wanted * BLOCK)
        cdef Py_ssize_t first = 0
        with nogil:
            while first < frames.shape[0]:
                held = min(frames.shape[0] - first, <Py_ssize_t>BLOCK)
                loops().transpose(&frames[first, 0], held, self.dim, scratch.floats, BLOCK)
                loops().rank_block(
                    &self.mixtures, scratch.floats, wanted, best + 2 * wanted * BLOCK, chosen, best
                )
                for t in range(held):
                    for k in range(wanted):
                        places[first + t, k] = chosen[k * BLOCK + t]
                        scores[first + t, k] = best[k * BLOCK + t]
                first += BLOCK

    def accumulate(
        self,
        const float[:, ::1] frames not None,
        Groups groups not None,
        int first,
        int last,
        double[::1] log_likelihoods not None,
        double[::1] occupancy not None,
        double[:, ::1] sums not None,
        double[:, ::1] squares not None,
    ):
        """Add the frames of states first to last - 1 to those states' statistics."""
        self.check_groups(frames, groups, first, last)
        if not (
            log_likelihoods.shape[0] == self.states
            and occupancy.shape[0] == sums.shape[0] == squares.shape[0] == self.gaussians
            and sums.shape[1] == squares.shape[1] == self.dim
        ):
            raise ValueError("the statistics do not fit the model")
        cdef Py_ssize_t width = whole_blocks(2 * self.dim)
        cdef Scratch scratch = Scratch(
            (self.dim + width + self.largest) * TILE + self.largest * width
        )
        cdef Scratch totals = Scratch(2 * self.largest * (width + 1))
        cdef Selection chosen
        cdef int state
        with nogil:
            for state in range(first, last):
                chosen = groups.select(&frames[0, 0], state)
                log_likelihoods[state] += loops().accumulate(
                    &self.mixtures, state, &chosen, scratch.floats, totals.doubles,
                    &occupancy[0], &sums[0, 0], &squares[0, 0],
                )

    def expect(
        self,
        const float[:, ::1] frames not None,
        Groups groups not None,
        int first,
        int last,
        const float[:, ::1] table not None,
        float[:, ::1] out not None,
    ):
        """Add to out (frames, width) the posterior mean of table (gaussians, width)."""
        self.check_groups(frames, groups, first, last)
        cdef Py_ssize_t width = table.shape[1]
        if (
            width % BLOCK or table.shape[0] != self.gaussians
            or out.shape[0] != frames.shape[0] or out.shape[1] != width
        ):
            raise ValueError("the table and output do not fit the model and frames")
        cdef Scratch scratch = Scratch((self.dim + width + self.largest) * TILE)
        cdef Selection chosen
        cdef int state
        with nogil:
            for state in range(first, last):
                chosen = groups.select(&frames[0, 0], state)
                loops().expect(
                    &self.mixtures, state, &chosen, &table[0, 0], width, scratch.floats, &out[0, 0]
                )


cdef class DiagonalScorer(Scorer):
    cdef PackedGmms model
    cdef Scratch columns, scratch
    cdef Py_ssize_t stride

    def __cinit__(self, PackedGmms model not None, const float[:, ::1] frames not None):
        model.check(frames)
        self.model, self.frames, self.states = model, len(frames), model.states
        # Room for a block that starts on the last frame. An odd number of cache lines keeps the
        # dimensions from competing for one cache set.
        self.stride = (whole_blocks(self.frames) + BLOCK) | BLOCK
        self.columns = Scratch(self.stride * model.dim)
        self.scratch = Scratch(model.largest * BLOCK)
        with nogil:
            loops().transpose(
                &frames[0, 0], self.frames, model.dim, self.columns.floats, self.stride
            )

    cdef int score(self, int state, int first, float* out) noexcept nogil:
        loops().score_block(
            &self.model.mixtures, state, self.columns.floats + first, self.stride,
            self.scratch.floats, out,
        )
        return first
