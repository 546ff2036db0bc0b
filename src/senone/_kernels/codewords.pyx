"""States that share a codebook. Each frame comes as its best few codewords in each stream."""

import numpy as np

from libc.math cimport log, logf
from libc.stdint cimport int32_t

from senone._kernels.groups cimport Groups
from senone._kernels.isa cimport BLOCK
from senone._kernels.scorer cimport Scorer


cdef int check(const int32_t[:, :, ::1] words, const float[:, :, ::1] shares, bins) except -1:
    if np.shape(words) != np.shape(shares) or (
        np.asarray(words).view(np.uint32).max(initial=0) >= bins
    ):
        raise ValueError("the codewords do not fit the codebook")
    return 0


cdef class CodewordScorer(Scorer):
    """offsets[t] + the sum over streams of log(sum of weights[state, words[t]] * shares[t])."""

    cdef const float[:, ::1] weights
    cdef const int32_t[:, :, ::1] words
    cdef const float[:, :, ::1] shares
    cdef const float[::1] offsets

    def __cinit__(self, weights not None, words not None, shares not None, offsets not None):
        self.weights, self.words, self.shares, self.offsets = weights, words, shares, offsets
        self.frames, self.states = len(words), len(weights)
        check(self.words, self.shares, self.weights.shape[1])
        if len(offsets) != self.frames:
            raise ValueError("give an offset for each frame")

    cdef int score(self, int state, int first, float* out) noexcept nogil:
        cdef const float* weights = &self.weights[state, 0]
        cdef const int32_t* word = &self.words[first, 0, 0]
        cdef const float* share = &self.shares[first, 0, 0]
        cdef int streams = self.words.shape[1], best = self.words.shape[2], t, stream, k
        cdef double product
        cdef float total
        for t in range(min(<int>BLOCK, self.frames - first)):
            product = 1
            for stream in range(streams):
                total = 0
                for k in range(best):
                    total += weights[word[k]] * share[k]
                word, share, product = word + best, share + best, product * total
            out[t] = self.offsets[first + t] + (logf(product) if product > 1e-37 else log(product))
        return first


def count_codewords(
    const int32_t[:, :, ::1] words not None,
    const float[:, :, ::1] shares not None,
    Groups groups not None,
    const float[:, ::1] weights,
    int first,
    int last,
    double[:, ::1] counts not None,
    double[::1] log_likelihoods not None,
):
    """Add the posteriors of the codewords in groups first to last - 1 to counts (groups, bins).

    With no weights (groups, bins), all codewords are equally likely beforehand.
    """
    cdef bint weighted = weights is not None
    if (
        groups.frames_needed > words.shape[0] or not 0 <= first <= last <= groups.size
        or np.shape(words) != np.shape(shares)
        or not counts.shape[0] == log_likelihoods.shape[0] == groups.size
        or (weighted and np.shape(weights) != np.shape(counts))
    ):
        raise ValueError("the groups do not fit the frames and counts")
    cdef int streams = words.shape[1], best = words.shape[2], group, stream, k
    cdef unsigned bins = counts.shape[1]
    cdef const int32_t* word
    cdef const float* share
    cdef Py_ssize_t i
    cdef double weight, product, total
    with nogil:
        for group in range(first, last):
            for i in range(groups.offsets[group], groups.offsets[group + 1]):
                word, share = &words[groups.index[i], 0, 0], &shares[groups.index[i], 0, 0]
                weight, product = 1 if groups.weights.empty() else groups.weights[i], 1
                for stream in range(streams):
                    total = 0
                    for k in range(best):
                        if <unsigned>word[k] >= bins:
                            with gil:
                                raise ValueError("a codeword is not in the codebook")
                        total += share[k] * (weights[group, word[k]] if weighted else 1)
                    product, total = product * total, weight / total
                    for k in range(best):
                        counts[group, word[k]] += (
                            total * share[k] * (weights[group, word[k]] if weighted else 1)
                        )
                    word, share = word + best, share + best
                log_likelihoods[group] += weight * log(product)
