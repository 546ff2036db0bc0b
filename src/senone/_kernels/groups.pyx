"""Frames grouped by the state (or context, or class) that they belong to."""

import numpy as np

from libc.string cimport memcpy

from senone._kernels.isa cimport loops


cdef class Groups:
    """Run i gives the lengths[i] frames from starts[i] on to groups[i], with weights[i]."""

    def __cinit__(
        self,
        int size,
        const int32_t[::1] groups not None,
        const int32_t[::1] starts not None,
        const int32_t[::1] lengths not None,
        const float[::1] weights=None,
    ):
        cdef Py_ssize_t runs = groups.shape[0], run, at
        cdef bint weighted = weights is not None, valid = True
        cdef int group, t
        cdef vector[int64_t] cursor
        if (
            size < 0 or starts.shape[0] != runs or lengths.shape[0] != runs
            or (weighted and weights.shape[0] != runs)
        ):
            raise ValueError("states, frames and weights must have one length")
        self.size = size
        self.offsets.resize(<size_t>size + 1)
        with nogil:
            for run in range(runs):
                if not 0 <= groups[run] < size or starts[run] < 0 or lengths[run] < 0:
                    valid = False
                    break
                self.offsets[groups[run] + 1] += lengths[run]
                self.frames_needed = max(self.frames_needed, <Py_ssize_t>starts[run] + lengths[run])
        if not valid or self.frames_needed >= 2**31:
            raise ValueError(f"a frame is out of range, or a state is not among the {size}")
        with nogil:
            for group in range(size):
                self.offsets[group + 1] += self.offsets[group]
            cursor = self.offsets
            self.index.resize(self.offsets[size])
            self.weights.resize(self.offsets[size] if weighted else 0)
            for run in range(runs):
                at = cursor[groups[run]]
                cursor[groups[run]] += lengths[run]
                for t in range(lengths[run]):
                    self.index[at + t] = starts[run] + t
                    if weighted:
                        self.weights[at + t] = weights[run]

    def bounds(self):
        """(size + 1): how many frames come before each group."""
        return np.array(<int64_t[:self.size + 1]>self.offsets.data())

    def members(self, Py_ssize_t first, Py_ssize_t last):
        """The frames and weights at these places of the order that `bounds` refers to."""
        if not 0 <= first <= last <= self.index.size():
            raise ValueError("no such range of frames")
        result = np.empty(last - first, np.int32), np.ones(last - first, np.float32)
        cdef int32_t[::1] frames = result[0]
        cdef float[::1] weights = result[1]
        memcpy(&frames[0], self.index.data() + first, (last - first) * sizeof(int32_t))
        if not self.weights.empty():
            memcpy(&weights[0], self.weights.data() + first, (last - first) * sizeof(float))
        return result

    cdef int check(self, const float[:, ::1] frames, int first, int last) except -1:
        if self.frames_needed > frames.shape[0]:
            raise ValueError(f"frame {self.frames_needed - 1} is not among the {frames.shape[0]}")
        if not 0 <= first <= last <= self.size:
            raise ValueError("no such range of groups")
        return 0

    cdef Selection select(self, const float* frames, int group) noexcept nogil:
        cdef Selection chosen
        cdef int64_t at = self.offsets[group]
        chosen.frames = frames
        chosen.index = self.index.data() + at
        chosen.weights = <float*>NULL if self.weights.empty() else self.weights.data() + at
        chosen.count = self.offsets[group + 1] - at
        return chosen

    def add_moments(
        self,
        const float[:, ::1] frames not None,
        int first,
        int last,
        double[::1] counts not None,
        double[:, ::1] moments not None,
    ):
        """Add groups first to last - 1 to counts (size) and moments (size, 2 * dim)."""
        self.check(frames, first, last)
        if not counts.shape[0] == moments.shape[0] == self.size or (
            moments.shape[1] != 2 * frames.shape[1]
        ):
            raise ValueError("the statistics do not fit the groups and frames")
        cdef Selection chosen
        cdef Py_ssize_t t
        cdef int group
        with nogil:
            for group in range(first, last):
                chosen = self.select(&frames[0, 0], group)
                loops().add_moments(&chosen, frames.shape[1], &moments[group, 0])
                for t in range(chosen.count):
                    counts[group] += chosen.weights[t] if chosen.weights else 1


def add_rows(const int32_t[::1] groups not None, rows, double[:, ::1] out not None):
    """Add each row to its group's row of `out`. A negative group is none."""
    cdef const double[:, :] source = with_dense_rows(rows)
    cdef Py_ssize_t i
    if np.shape(source) != (len(groups), out.shape[1]) or np.max(groups, initial=-1) >= len(out):
        raise ValueError("the groups do not fit the rows")
    with nogil:
        for i in range(groups.shape[0]):
            if groups[i] >= 0:
                loops().add(&out[groups[i], 0], &source[i, 0], &out[groups[i], 0], out.shape[1])


def with_dense_rows(rows):
    """`rows` as doubles with each row contiguous. A view of a file's records is not copied."""
    if rows.dtype == float and rows.strides[1] == sizeof(double):
        return rows
    return np.ascontiguousarray(rows, float)
