"""Bottom-up clustering under any criterion, in memory linear in the number of rows."""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy
from libcpp.vector cimport vector

from senone._kernels.criteria cimport Criterion
from senone._kernels.isa cimport loops


def merge_greedily(counts, rows, Criterion criterion not None, double max_loss, int extra):
    """Pool the pair that loses least while the loss is at most `max_loss`, then `extra` more.

    Returns a SciPy linkage (merges, 4): the two clusters, the loss, and the rows in their union.
    """
    cdef Merger merger = Merger(counts, rows, criterion)
    cdef int merges
    with nogil:
        merges = merger.run(max_loss, extra)
    return np.asarray(merger.linkage)[:merges]


@cython.final
cdef class Merger:
    """Each cluster keeps a lower bound on its loss with any later one. A bound goes stale when its
    partner changes, and is worked out again only if it comes up as the least, so the result is
    exact even though these losses can shrink as clusters grow.
    """

    cdef Criterion criterion
    cdef double[::1] counts, scores, pooled
    cdef double[:, ::1] rows, linkage
    cdef vector[double] bounds
    cdef vector[int] partners, names, sizes  # a stale bound's partner is -1; a merged row's size, 0
    cdef int size

    def __cinit__(self, counts, rows, Criterion criterion):
        self.criterion, self.scores = criterion, criterion(counts, rows)
        self.counts, self.rows = np.array(counts, float), np.array(rows, float, order="C")
        self.size = len(counts)
        self.pooled, self.linkage = np.empty(criterion.width), np.empty((self.size, 4))
        self.bounds.assign(self.size, -INFINITY)
        self.partners.assign(self.size, -1)
        self.sizes.assign(self.size, 1)
        self.names = range(self.size)

    cdef double pool(self, int a, int b) noexcept nogil:
        loops().add(&self.rows[a, 0], &self.rows[b, 0], &self.pooled[0], self.criterion.width)
        return self.criterion.score(self.counts[a] + self.counts[b], &self.pooled[0])

    cdef void offer(self, int a, int b) noexcept nogil:
        cdef double loss = self.scores[a] + self.scores[b] - self.pool(a, b)
        if loss < self.bounds[a]:
            self.bounds[a], self.partners[a] = loss, b

    cdef int run(self, double max_loss, int extra) noexcept nogil:
        cdef int merges = 0, a, i
        while merges + 1 < self.size:
            a = 0
            for i in range(self.size):
                if self.bounds[i] < self.bounds[a]:
                    a = i
            if (self.bounds[a] > max_loss and extra <= 0) or self.bounds[a] == INFINITY:
                break
            if self.partners[a] >= 0:
                if self.bounds[a] > max_loss:
                    max_loss, extra = -INFINITY, extra - 1
                self.merge(a, self.partners[a], merges)
                merges += 1
                continue
            self.bounds[a] = INFINITY
            for i in range(a + 1, self.size):
                if self.sizes[i]:
                    self.offer(a, i)
        return merges

    cdef void merge(self, int a, int b, int number) noexcept nogil:
        cdef int i
        self.linkage[number, 0] = min(self.names[a], self.names[b])
        self.linkage[number, 1] = max(self.names[a], self.names[b])
        self.linkage[number, 2] = self.bounds[a]
        self.linkage[number, 3] = self.sizes[a] + self.sizes[b]
        self.scores[a] = self.pool(a, b)
        memcpy(&self.rows[a, 0], &self.pooled[0], self.criterion.width * sizeof(double))
        self.counts[a] += self.counts[b]
        self.sizes[a] += self.sizes[b]
        self.names[a] = self.size + number
        self.sizes[b], self.bounds[b] = 0, INFINITY
        for i in range(b):
            if self.partners[i] == a or self.partners[i] == b:
                self.partners[i] = -1
            if i < a and self.sizes[i]:
                self.offer(i, a)
        self.bounds[a] = -INFINITY
