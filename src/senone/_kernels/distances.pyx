"""Distances between rows of statistics."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, M_LOG2E, log, log2
from libc.string cimport memset
from libcpp.vector cimport vector

from senone._kernels.criteria cimport Criterion
from senone._kernels.interrupts cimport worked
from senone._kernels.isa cimport BLOCK, Bin, Scratch, loops, prefetch, whole_blocks

ctypedef fused Real:
    float
    double

ctypedef double (*RowDistance)(const double*, const double*, int) noexcept nogil

cdef enum:
    BAND = 32  # rows that stay in cache while all the later ones go past


cdef class Space:
    """Copies of counts (size) and rows (size, width), which can be pooled, with a distance."""

    def __cinit__(self, counts, rows, *_):
        self.counts, self.rows = np.array(counts, float), np.array(rows, float, order="C")
        self.size, self.width = self.rows.shape[0], self.rows.shape[1]
        if self.counts.shape[0] != self.size or not self.width:
            raise ValueError("give one count for each row")

    cdef double exact(self, int a, int b, double* scratch) noexcept nogil:
        """`scratch` has room for a row."""
        return 0

    cdef double near(self, int a, int b, double* scratch) noexcept nogil:
        """Within one part in 10,000 of `exact`."""
        return self.exact(a, b, scratch)

    cdef void near_block(self, int a, int first, double* out, double* scratch) noexcept nogil:
        """out (BLOCK): `near`, for the rows after `a` in the block that starts at `first`."""
        cdef int b
        for b in range(max(first, a + 1), min(first + BLOCK, self.size)):
            out[b - first] = self.near(a, b, scratch)

    cdef void fetch(self, int a) noexcept nogil:
        """Start to bring into the cache what `near` reads of a row."""

    cdef void prepare(self, int a) noexcept nogil:
        """Work out whatever depends on one row alone."""

    cdef void pool(self, int a, int b) noexcept nogil:
        loops().add(&self.rows[a, 0], &self.rows[b, 0], &self.rows[a, 0], self.width)
        self.counts[a] += self.counts[b]
        self.prepare(a)

    def fill(self, int first, int last, Real[::1] out not None, bint exactly=False):
        """Write into a condensed matrix the distances from rows first to last - 1 to later ones."""
        if not 0 <= first <= last <= self.size or (
            out.shape[0] != <Py_ssize_t>self.size * (self.size - 1) // 2
        ):
            raise ValueError("the matrix does not fit the rows")
        cdef Scratch scratch = Scratch(2 * self.width)
        cdef size_t done = 0
        cdef int a, b, start
        cdef double[BLOCK] found
        with nogil:
            while first < last:
                start = first - first % BLOCK
                while start < self.size:
                    for a in range(first, min(first + BAND, last)):
                        if not exactly:
                            self.near_block(a, start, found, scratch.doubles)
                        for b in range(max(start, a + 1), min(start + BLOCK, self.size)):
                            out[row_start(a, self.size) + b] = (
                                self.exact(a, b, scratch.doubles) if exactly else found[b - start]
                            )
                    worked(&done, BLOCK * (self.width + 64))
                    start += BLOCK
                first += BAND

    def between(self, const int[::1] these not None, const int[::1] those not None):
        """(these, those): the distances between two lists of rows."""
        if np.append(these, those).view(np.uint32).max(initial=0) >= self.size:
            raise ValueError("no such row")
        result = np.empty((these.shape[0], those.shape[0]))
        cdef double[:, ::1] out = result
        cdef Scratch scratch = Scratch(2 * self.width)
        cdef size_t done = 0
        cdef int a, b
        with nogil:
            for a in range(these.shape[0]):
                for b in range(those.shape[0]):
                    out[a, b] = self.near(these[a], those[b], scratch.doubles)
                worked(&done, those.shape[0] * (self.width // 16 + 4))
        return result


cdef void prepare_all(Space space) noexcept:
    cdef int a
    with nogil:
        for a in range(space.size):
            space.prepare(a)


@cython.final
cdef class Loss(Space):
    """What a criterion loses when the two rows are pooled."""

    cdef Criterion criterion
    cdef double[::1] scores

    def __cinit__(self, counts, rows, Criterion criterion not None):
        self.criterion, self.scores = criterion, criterion(counts, rows)

    cdef void prepare(self, int a) noexcept nogil:
        self.scores[a] = self.criterion.score(self.counts[a], &self.rows[a, 0])

    cdef double exact(self, int a, int b, double* scratch) noexcept nogil:
        loops().add(&self.rows[a, 0], &self.rows[b, 0], scratch, self.width)
        cdef double pooled = self.criterion.score(self.counts[a] + self.counts[b], scratch)
        return self.scores[a] + self.scores[b] - pooled


@cython.final
cdef class Entropy(Space):
    """In bits: the entropy of the two histograms' mixture less the mean of their own. If it is
    `weighted`, each counts as often as it was seen. `counts` must be the rows' sums.
    """

    cdef bint weighted
    cdef int padded
    cdef Scratch shapes  # each histogram in single precision, scaled to a mean of 1
    cdef double[::1] information  # its divergence from the flat histogram, in nats
    # The same for `entropy_gaps`: each one's filled bins, and blocks of them as columns.
    cdef vector[vector[Bin]] bins
    cdef Scratch columns
    cdef double top_count

    def __cinit__(self, counts, rows, bint weighted):
        self.weighted, self.padded = weighted, whole_blocks(self.width)
        self.shapes = Scratch(<size_t>self.size * self.padded)
        self.information, self.top_count = np.empty(self.size), np.max(counts, initial=1e-100)
        self.bins.resize(self.size)
        cdef size_t floats = whole_blocks(self.size) * (1 + 2 * self.width)
        self.columns = Scratch(floats)
        memset(self.columns.floats, 0, floats * sizeof(float))
        prepare_all(self)

    cdef inline float* column(self, Py_ssize_t a) noexcept nogil:
        return self.columns.floats + (a - a % BLOCK) * (1 + 2 * self.width) + a % BLOCK

    cdef inline double divergence(self, const double* row, double total) noexcept nogil:
        return loops().entropy_score(0, row, self.width, NULL) / total + log(self.width)

    cdef void prepare(self, int a) noexcept nogil:
        cdef float* shape = self.shapes.floats + <size_t>a * self.padded
        cdef double total = max(self.counts[a], 1e-100)
        cdef int i
        for i in range(self.padded):
            shape[i] = max(self.rows[a, i] * self.width / total, 1e-20) if i < self.width else 1
        self.information[a] = self.divergence(&self.rows[a, 0], total)
        cdef float* column = self.column(a)
        cdef float information
        column[0] = total / self.top_count if self.weighted else 1
        self.bins[a].clear()
        for i in range(self.width):
            information = 0
            if self.rows[a, i]:
                information = shape[i] * log(shape[i])
                self.bins[a].push_back(Bin(i, shape[i], information))
            column[(1 + 2 * i) * BLOCK], column[(2 + 2 * i) * BLOCK] = shape[i], information

    cdef void fetch(self, int a) noexcept nogil:
        cdef int i
        for i in range(self.padded // BLOCK):
            prefetch(self.shapes.floats + <size_t>a * self.padded + i * BLOCK)

    cdef inline double share(self, int a, int b) noexcept nogil:
        return self.counts[a] / (self.counts[a] + self.counts[b]) if self.weighted else 0.5

    cdef inline double scale(self, int a, int b) noexcept nogil:
        return M_LOG2E * (self.counts[a] + self.counts[b] if self.weighted else 1)

    cdef inline double own(self, int a, int b, double share) noexcept nogil:
        return share * self.information[a] + (1 - share) * self.information[b]

    cdef double exact(self, int a, int b, double* scratch) noexcept nogil:
        if not (self.counts[a] and self.counts[b]):
            return 0
        cdef double share = self.share(a, b)
        cdef double of_a = share / self.counts[a], of_b = (1 - share) / self.counts[b]
        cdef const double* first = &self.rows[a, 0]
        cdef const double* second = &self.rows[b, 0]
        cdef int i
        for i in range(self.width):
            scratch[i] = of_a * first[i] + of_b * second[i]
        cdef double gap = self.own(a, b, share) - self.divergence(scratch, 1)
        return gap * self.scale(a, b) if gap > 1e-14 else 0

    cdef double near(self, int a, int b, double* scratch) noexcept nogil:
        cdef double share = self.share(a, b), own = self.own(a, b, share)
        cdef double gap = own - loops().mixed_information(
            self.shapes.floats + <size_t>a * self.padded,
            self.shapes.floats + <size_t>b * self.padded, share, self.padded,
        ) / self.width
        return self.checked(a, b, gap, own, scratch)

    cdef void near_block(self, int a, int first, double* out, double* scratch) noexcept nogil:
        cdef double own
        cdef int b
        if self.bins[a].size() > 0.8 * self.width:  # too few empty bins to gain by skipping them
            Space.near_block(self, a, first, out, scratch)
            return
        loops().entropy_gaps(
            self.bins[a].data(), self.bins[a].size(), self.column(a)[0], self.column(first), out
        )
        for b in range(max(first, a + 1), min(first + BLOCK, self.size)):
            own = self.own(a, b, self.share(a, b))
            out[b - first] = self.checked(a, b, out[b - first] / self.width, own, scratch)

    cdef inline double checked(
        self, int a, int b, double gap, double own, double* scratch
    ) noexcept nogil:
        # Single precision cannot be trusted with a small difference of large terms.
        if gap > 3e-3 * (own + 0.5):
            return gap * self.scale(a, b)
        return self.exact(a, b, scratch)


@cython.final
cdef class Shares(Space):
    """Between the histograms' shares: Kullback-Leibler's divergences both ways, summed, in bits;
    or else 1 less their overlap. `counts` must be the rows' sums.
    """

    cdef bint logarithmic
    cdef int padded
    cdef double[:, ::1] shares  # then their logarithms, if those are needed

    def __cinit__(self, counts, rows, bint logarithmic):
        self.logarithmic, self.padded = logarithmic, whole_blocks(self.width)
        self.shares = np.zeros((self.size, (1 + logarithmic) * self.padded))
        prepare_all(self)

    cdef void prepare(self, int a) noexcept nogil:
        cdef double share
        cdef int i
        for i in range(self.width):
            share = self.shares[a, i] = self.rows[a, i] / self.counts[a]
            if self.logarithmic:
                # Finite, so that a bin that is empty on both sides adds nothing.
                self.shares[a, self.padded + i] = log2(share) if share else -1e300

    cdef double exact(self, int a, int b, double* scratch) noexcept nogil:
        if not self.logarithmic:
            return loops().excess(&self.shares[a, 0], &self.shares[b, 0], self.padded)
        cdef double total = loops().divergence(&self.shares[a, 0], &self.shares[b, 0], self.padded)
        return total if total < 1e6 else INFINITY


@cython.final
cdef class Compiled(Space):
    """A function of two rows and their width, from an object that has its `address`."""

    cdef object owner
    cdef RowDistance function

    def __cinit__(self, counts, rows, compiled):
        self.owner, self.function = compiled, <RowDistance><size_t>compiled.address

    cdef double exact(self, int a, int b, double* scratch) noexcept nogil:
        return self.function(&self.rows[a, 0], &self.rows[b, 0], self.width)
