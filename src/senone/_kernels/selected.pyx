"""Work on each frame's few selected Gaussians, regrouped by Gaussian so that it is dense."""

import numpy as np

from libc.string cimport memcpy, memset

from senone._kernels.isa cimport BLOCK, TILE, Scratch, Selected, loops, whole_blocks

from senone.errors import InputError


def top(const float[:, ::1] scores not None, int wanted):
    """(frames, wanted): the columns of each row's highest scores, best first."""
    if not 0 < wanted <= scores.shape[1]:
        raise ValueError("there are not that many scores")
    result = np.empty(scores.shape[0] * wanted + 1, np.int32)
    cdef int32_t[::1] out = result
    cdef Scratch scratch = Scratch(2 * (scores.shape[1] + BLOCK))
    cdef float threshold = 0
    cdef Py_ssize_t t
    with nogil:
        for t in range(scores.shape[0]):
            loops().top(
                &scores[t, 0], scores.shape[1], wanted, &threshold, scratch.floats, &out[t * wanted]
            )
    return result[:len(result) - 1].reshape(-1, wanted)


cdef void group(
    const int32_t* gaussian_of, int entries, int gaussians, int32_t* ends, int32_t* order
) noexcept nogil:
    """Sort the entries by Gaussian. Gaussian i's end at ends[i + 1], and ends[0] is 0."""
    cdef int i
    memset(ends, 0, (gaussians + 2) * sizeof(int32_t))
    for i in range(entries):
        ends[gaussian_of[i] + 2] += 1
    for i in range(gaussians):
        ends[i + 2] += ends[i + 1]
    for i in range(entries):
        order[ends[gaussian_of[i] + 1]] = i
        ends[gaussian_of[i] + 1] += 1


cdef class Projector:
    """For Gaussian i and a frame x, with c = x - centres[i] and matrices[i] = [W, P, padding]: the
    `size` numbers c P, and then constants[i] - |c W|^2 / 2.
    """

    def __cinit__(self, matrices not None, centres not None, constants not None, int size):
        self.matrices, self.centres, self.constants, self.size = matrices, centres, constants, size
        self.gaussians, self.dim = self.centres.shape[0], self.centres.shape[1]
        if size < 0 or len(constants) != self.gaussians or not self.dim or (
            matrices.shape != (self.gaussians, self.dim, whole_blocks(self.dim + size))
        ):
            raise ValueError("the matrices, centres and constants do not fit each other")

    cdef int check(self, const float[:, ::1] frames, const int32_t[:, ::1] selection) except -1:
        if frames.shape[1] != self.dim:
            raise InputError(f"the frames have dimension {frames.shape[1]}, the model {self.dim}")
        if selection.shape[0] != frames.shape[0] or not selection.shape[1] or not (
            np.asarray(selection).view(np.uint32).max(initial=0) < self.gaussians
        ):
            raise InputError("the selected Gaussians do not fit the frames or the model")
        return 0

    cdef Py_ssize_t scratch_size(self, Py_ssize_t entries) noexcept nogil:
        return TILE * (self.dim + self.matrices.shape[2]) + self.gaussians + 2 + entries

    cdef void fill(
        self, const float* frames, const int32_t* selection, int count, int selected,
        float* scratch, float* out,
    ) noexcept nogil:
        cdef int32_t* ends = <int32_t*>(scratch + TILE * (self.dim + self.matrices.shape[2]))
        cdef int32_t* order = ends + self.gaussians + 2
        cdef Selected gaussian
        cdef int i
        group(selection, count * selected, self.gaussians, ends, order)
        for i in range(self.gaussians):
            gaussian = Selected(
                &self.centres[i, 0], &self.matrices[i, 0, 0], self.constants[i], self.dim,
                self.size, selected,
            )
            loops().project_selected(
                &gaussian, frames, order + ends[i], ends[i + 1] - ends[i], scratch, out
            )

    def __call__(
        self, const float[:, ::1] frames not None, const int32_t[:, ::1] selection not None
    ):
        """(frames, selected, size + 1)."""
        self.check(frames, selection)
        cdef Py_ssize_t count = frames.shape[0], selected = selection.shape[1]
        if count * selected >= 2**31:
            raise ValueError("give the frames in smaller pieces")
        result = np.empty((count, selected, self.size + 1), np.float32)
        cdef float[:, :, ::1] out = result
        cdef Scratch scratch = Scratch(self.scratch_size(count * selected))
        with nogil:
            self.fill(
                &frames[0, 0], &selection[0, 0], count, selected, scratch.floats, &out[0, 0, 0]
            )
        return result


def add_outer_products(
    const float[:, ::1] frames not None,
    const float[:, ::1] centres not None,
    const int32_t[::1] rows not None,
    const int32_t[::1] gaussians not None,
    const float[:, ::1] extras not None,
    double[:, ::1] first not None,
    double[:, :, ::1] second=None,
):
    """Entry e gives c = frames[rows[e]] - centres[g] to g = gaussians[e], with extras[e] = [u, w].

    Adds [w c, u, w] to first[g] and, if it is given, c [w c, u]' to second[g].
    """
    cdef Py_ssize_t count = rows.shape[0], dim = frames.shape[1], size = extras.shape[1] - 1
    cdef Py_ssize_t total = centres.shape[0], width = whole_blocks(dim + size)
    cdef bint full = second is not None
    if not (
        len(gaussians) == len(extras) == count < 2**31 and size >= 0 and centres.shape[1] == dim
        and np.shape(first) == (total, dim + size + 1)
        and (not full or np.shape(second) == (total, dim, dim + size))
        and (not count or np.asarray(rows).view(np.uint32).max() < len(frames))
        and (not count or np.asarray(gaussians).view(np.uint32).max() < total)
    ):
        raise ValueError("the entries and statistics do not fit the frames and Gaussians")
    cdef Scratch scratch = Scratch((TILE + dim + 1) * width + TILE * (dim + 1) + total + 2 + count)
    cdef float* right = scratch.floats
    cdef float* product = right + TILE * width
    cdef float* left = product + (dim + 1) * width
    cdef int32_t* ends = <int32_t*>(left + TILE * (dim + 1))
    cdef int32_t* order = ends + total + 2
    cdef Py_ssize_t g, start, held, i, d, skipped = 0 if full else dim
    cdef const float* x
    cdef const float* centre
    cdef const float* extra
    cdef float* own
    cdef float* weighted
    cdef float weight
    with nogil:
        group(&gaussians[0], count, total, ends, order)
        for g in range(total):
            start, centre = ends[g], &centres[g, 0]
            while start < ends[g + 1]:
                held = min(ends[g + 1] - start, <Py_ssize_t>TILE)
                for i in range(held):
                    x, extra = &frames[rows[order[start + i]], 0], &extras[order[start + i], 0]
                    own, weighted, weight = left + i * (dim + 1), right + i * width, extra[size]
                    for d in range(dim):
                        own[d] = x[d] - centre[d]
                        weighted[d] = weight * own[d]
                    own[dim] = 1
                    memcpy(weighted + dim, extra, size * sizeof(float))
                    first[g, dim + size] += weight
                loops().multiply(
                    left + skipped, 1, dim + 1, right, product + skipped * width,
                    dim + 1 - skipped, held, width,
                )
                for d in range(dim - skipped):
                    loops().add_floats(product + d * width, &second[g, d, 0], dim + size)
                loops().add_floats(product + dim * width, &first[g, 0], dim + size)
                start += held
