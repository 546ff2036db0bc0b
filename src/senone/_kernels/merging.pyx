"""Bottom-up clustering under any distance."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, isnan
from libcpp.vector cimport vector

from senone._kernels.distances cimport Space, row_start
from senone._kernels.interrupts cimport worked
from senone._kernels.isa cimport Scratch, prefetch

from senone.errors import InputError

cdef enum:
    AHEAD = 8  # cells of a column fetched before they are needed


def merge_greedily(Space space not None, float[::1] matrix not None, double max_loss, int extra):
    """Pool the nearest pair while it is within `max_loss`, then `extra` more.

    `matrix` is as `space.fill` left it, and both are used up. Returns a SciPy linkage (merges, 4):
    the two clusters, their distance, and the rows in their union.
    """
    if matrix.shape[0] != <Py_ssize_t>space.size * (space.size - 1) // 2:
        raise ValueError("the matrix does not fit the rows")
    cdef Merger merger = Merger(space, matrix)
    cdef int merges
    with nogil:
        merges = merger.run(max_loss, extra)
    return np.asarray(merger.linkage)[:merges]


@cython.final
cdef class Merger:
    """Each cluster keeps a lower bound on its distance to any later one. A bound goes stale when
    its partner changes, and is worked out again only if it comes up as the least, so the result is
    exact even though these distances can shrink as clusters grow.

    The matrix only rules pairs out. Any that might be the nearest is measured again, exactly.
    """

    cdef Space space
    cdef float[::1] matrix
    cdef double[:, ::1] linkage
    cdef Scratch scratch
    cdef vector[double] bounds
    cdef vector[int] alive, partners, names, sizes  # a stale bound's partner is -1
    cdef size_t done

    def __cinit__(self, Space space, float[::1] matrix):
        self.space, self.matrix, self.scratch = space, matrix, Scratch(2 * space.width)
        self.linkage = np.empty((space.size, 4))
        self.bounds.assign(space.size, -INFINITY)
        self.partners.assign(space.size, -1)
        self.sizes.assign(space.size, 1)
        self.names = self.alive = range(space.size)

    cdef inline int offer(self, int a, int b, double rough) except -1 nogil:
        if rough - 3e-4 * fabs(rough) > self.bounds[a]:
            return 0
        cdef double distance = self.space.exact(a, b, self.scratch.doubles)
        if isnan(distance):
            with gil:
                raise InputError("a distance is NaN")
        if distance < self.bounds[a] or (distance == INFINITY == self.bounds[a]):
            self.bounds[a], self.partners[a] = distance, b
        return 0

    cdef int refresh(self, int place) except -1 nogil:
        cdef int a = self.alive[place], count = self.alive.size(), i
        cdef const float* row = &self.matrix[0] + row_start(a, self.space.size)
        cdef float least = INFINITY
        for i in range(place + 1, count):
            least = min(least, row[self.alive[i]])
        least += 6e-4 * fabs(least)
        self.bounds[a] = INFINITY
        for i in range(place + 1, count):
            if not row[self.alive[i]] > least:
                self.offer(a, self.alive[i], row[self.alive[i]])
        return worked(&self.done, count)

    cdef int run(self, double max_loss, int extra) except -1 nogil:
        cdef int merges = 0, place, a, i
        cdef double least
        for place in range(self.space.size - 1):
            self.refresh(place)
        while self.alive.size() > 1:
            place, least = 0, INFINITY
            for i in range(<int>self.alive.size() - 1):
                if self.bounds[self.alive[i]] < least:
                    place, least = i, self.bounds[self.alive[i]]
            a = self.alive[place]
            if least > max_loss and extra <= 0:
                break
            if self.partners[a] < 0:
                self.refresh(place)
                continue
            if least > max_loss:
                max_loss, extra = -INFINITY, extra - 1
            self.merge(a, self.partners[a], merges)
            merges += 1
        return merges

    cdef int merge(self, int a, int b, int number) except -1 nogil:
        cdef int size = self.space.size, count = self.alive.size(), kept = 0, other, ahead, i
        cdef float* matrix = &self.matrix[0]
        cdef double rough
        self.linkage[number, 0] = min(self.names[a], self.names[b])
        self.linkage[number, 1] = max(self.names[a], self.names[b])
        self.linkage[number, 2] = self.bounds[a]
        self.linkage[number, 3] = self.sizes[a] = self.sizes[a] + self.sizes[b]
        self.names[a] = size + number
        self.space.pool(a, b)
        for i in range(count):
            other = self.alive[i]
            self.alive[kept] = other
            kept += other != b
            if self.partners[other] == a or self.partners[other] == b:
                self.partners[other] = -1
            self.space.fetch(self.alive[min(i + AHEAD // 2, count - 1)])
            if other < a:
                ahead = min(self.alive[min(i + AHEAD, count - 1)], a)
                prefetch(matrix + row_start(ahead, size) + a)
                rough = self.space.near(other, a, self.scratch.doubles)
                matrix[row_start(other, size) + a] = rough
                self.offer(other, a, rough)
            elif a != other != b:
                matrix[row_start(a, size) + other] = self.space.near(a, other, self.scratch.doubles)
        self.alive.resize(kept)
        self.bounds[a] = -INFINITY
        return worked(&self.done, count * (self.space.width // 16 + 4))
