"""Forward-backward along a chain of phones that is far too long to align from a flat start."""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from senone._kernels.interrupts cimport worked

cdef enum:
    WIDEST = 1500  # places in the chain that one frame can be at

# Places less likely than this, beside the best, are dropped.
cdef float NEGLIGIBLE = 1e-25


def follow(const float[:, ::1] likelihoods not None, const int32_t[::1] chain not None, float move):
    """Frames start at the chain's first state, move on with the chance `move`, and end anywhere.

    likelihoods (frames, states) must not be under 1e-10. Returns the posteriors of the states, like
    them; each frame's mean place in the chain; and the log-likelihood.
    """
    cdef int frames = likelihoods.shape[0], size = chain.shape[0], t, i, low = 0, high = 1
    if not (frames and size and 0 < move < 1 and np.min(likelihoods) >= 1e-10) or (
        np.asarray(chain).view(np.uint32).max() >= likelihoods.shape[1]
    ):
        raise ValueError("the chain does not fit the likelihoods")
    result = np.zeros(np.shape(likelihoods), np.float32), np.zeros(frames)
    cdef float[:, ::1] posteriors = result[0]
    cdef double[::1] places = result[1]
    cdef vector[float] kept
    cdef vector[int] lows
    cdef vector[size_t] offsets = vector[size_t](1, 0)
    # Place i is at i + 1, so that every place has two neighbours.
    cdef vector[double] row = vector[double](size + 2)
    cdef double best, total, weight, log_likelihood = 0
    cdef size_t done = 0
    with nogil:
        row[1] = 1
        for t in range(frames):
            best, high = 0, min(high + (t > 0), size)
            for i in range(high - 1, low - 1, -1):
                row[i + 1] = ((1 - move) * row[i + 1] + move * row[i]) * likelihoods[t, chain[i]]
                best = max(best, row[i + 1])
            while min(row[low + 1], row[high]) < best * NEGLIGIBLE or high - low > WIDEST:
                if row[low + 1] < row[high]:
                    row[low + 1], low = 0, low + 1
                else:
                    row[high], high = 0, high - 1
            for i in range(low, high):
                row[i + 1] /= best
                kept.push_back(row[i + 1])
            lows.push_back(low)
            offsets.push_back(kept.size())
            log_likelihood += log(best)
            worked(&done, high - low)

        row.assign(size + 2, 0)
        for i in range(low, high):
            row[i + 1] = 1
        for t in range(frames - 1, -1, -1):
            for i in range(lows[t] + <int>(offsets[t + 1] - offsets[t]), high):
                row[i + 1] = 0
            low, high, total = lows[t], lows[t] + <int>(offsets[t + 1] - offsets[t]), 1e-300
            for i in range(low, high):
                total += kept[offsets[t] + i - low] * row[i + 1]
            for i in range(low, high):
                row[i + 1] = min(row[i + 1] / total, 1e200)
                weight = kept[offsets[t] + i - low] * row[i + 1]
                posteriors[t, chain[i]] += weight
                places[t] += weight * i
                row[i + 1] *= likelihoods[t, chain[i]]
            row[low] = row[high + 1] = 0
            for i in range(max(low - 1, 0), high):
                row[i + 1] = (1 - move) * row[i + 1] + move * row[i + 2]
            for i in range(lows[max(t - 1, 0)], low - 1):
                row[i + 1] = 0
    return *result, log_likelihood
