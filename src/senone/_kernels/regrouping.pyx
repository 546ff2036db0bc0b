"""Searches over the ways to group rows, with no questions to guide them."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint32_t

from senone._kernels.criteria cimport Criterion
from senone._kernels.interrupts cimport worked
from senone._kernels.isa cimport loops


cdef extern from *:
    int lowest_bit "__builtin_ctz"(unsigned) nogil


def split_exhaustively(const double[:, ::1] table not None, Criterion criterion not None, least):
    """The best of all two-way splits of the table's rows, each a count and then statistics.

    Returns the bits of the rows on one side, or 0 if no split leaves a count of `least` on both,
    and the sum of the sides' scores. In Gray's order, each split is one row away from the last.
    """
    cdef int size = table.shape[0], width = table.shape[1], row
    if not 1 < size <= 32 or width != criterion.width + 1:
        raise ValueError("the rows do not fit the criterion")
    cdef double[::1] total = np.sum(table, 0), one = np.zeros(width), other = np.zeros(width)
    cdef double best = -INFINITY, min_count = least, score
    cdef uint32_t step, side = 0, chosen = 0
    cdef size_t done = 0
    with nogil:
        for step in range(1, <uint32_t>1 << (size - 1)):
            row = lowest_bit(step)
            side ^= <uint32_t>1 << row
            if side >> row & 1:
                loops().add(&one[0], &table[row, 0], &one[0], width)
            else:
                loops().subtract(&one[0], &table[row, 0], &one[0], width)
            worked(&done, width // 4 + 8)
            if min(one[0], total[0] - one[0]) < min_count:
                continue
            loops().subtract(&total[0], &one[0], &other[0], width)
            score = criterion.score(one[0], &one[1]) + criterion.score(other[0], &other[1])
            if score > best:
                best, chosen = score, side
    return chosen, best


def move_rows(
    const double[:, ::1] table not None,
    int32_t[::1] classes not None,
    Criterion criterion not None,
    double min_count,
    int passes,
):
    """Move each row in turn to the class that gains most by it, until none moves.

    The table is as above. No class is emptied or left under `min_count`.
    """
    cdef int size = table.shape[0], width = table.shape[1], count = np.max(classes, initial=0) + 1
    if len(classes) != size or np.min(classes, initial=0) < 0 or width != criterion.width + 1:
        raise ValueError("the rows, classes and criterion do not fit each other")
    pooled = np.zeros((count, width))
    np.add.at(pooled, classes, table)
    cdef double[:, ::1] sums = pooled
    cdef double[::1] scores = criterion(pooled[:, 0], pooled[:, 1:]), trial = np.empty(width)
    cdef int32_t[::1] members = np.bincount(classes, None, count).astype(np.int32)
    # A row need not try a class again unless that or its own has changed since its last turn.
    cdef long long[::1] changed = np.zeros(count, np.longlong)
    cdef long long turn = 0, last_move = 0
    cdef int row, own, other, best
    cdef double without, joined, best_joined = 0, gain, best_gain
    cdef size_t done = 0
    with nogil:
        while turn - last_move < size and turn < <long long>passes * size:
            row, turn = turn % size, turn + 1
            own = best = classes[row]
            if members[own] == 1 or sums[own, 0] - table[row, 0] < min_count:
                continue
            loops().subtract(&sums[own, 0], &table[row, 0], &trial[0], width)
            without = criterion.score(trial[0], &trial[1])
            best_gain = scores[own] - without + 1e-10 * fabs(scores[own]) + 1e-12
            for other in range(count):
                if other == own or max(changed[own], changed[other]) < turn - size:
                    continue
                loops().add(&sums[other, 0], &table[row, 0], &trial[0], width)
                joined = criterion.score(trial[0], &trial[1])
                gain = joined - scores[other]
                if gain > best_gain:
                    best, best_gain, best_joined = other, gain, joined
            if best != own:
                loops().subtract(&sums[own, 0], &table[row, 0], &sums[own, 0], width)
                loops().add(&sums[best, 0], &table[row, 0], &sums[best, 0], width)
                scores[own], scores[best], classes[row] = without, best_joined, best
                members[own] -= 1
                members[best] += 1
                changed[own] = changed[best] = last_move = turn
            worked(&done, count * (width // 8 + 4))
