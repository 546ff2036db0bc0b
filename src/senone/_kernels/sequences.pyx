"""Dynamic programs that line up two sequences: words with a network, and letters with phones."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

from senone._kernels.interrupts cimport worked

cdef enum:
    BOTH, SLOT_ALONE, WORD_ALONE


def line_up(const int32_t[:, ::1] network not None, const int32_t[::1] words not None):
    """(steps, 2): the cheapest way to pair the network's slots with the words; -1 is neither.

    A slot (systems) holds each earlier system's word, or -1. As in NIST's scoring, a substitution
    costs 4, and an insertion or a deletion 3. Passing a slot that some system passed is nearly
    free.
    """
    cdef Py_ssize_t slots = network.shape[0], count = words.shape[0], i, j, k, at = slots + count
    cdef uint8_t[:, ::1] moves = np.full((slots + 1, count + 1), WORD_ALONE, np.uint8)
    cdef double[::1] costs = 3.0 * np.arange(count + 1)
    result = np.empty((at, 2), np.int32)
    cdef int32_t[:, ::1] steps = result
    cdef double passing, pairing, diagonal
    cdef size_t done = 0
    cdef int move
    with nogil:
        for i in range(slots):
            passing = 3
            for k in range(network.shape[1]):
                passing = 0.001 if network[i, k] < 0 else passing
            diagonal, costs[0], moves[i + 1, 0] = costs[0], costs[0] + passing, SLOT_ALONE
            for j in range(count):
                pairing = 4 if passing == 3 else 3
                for k in range(network.shape[1]):
                    pairing = 0 if network[i, k] == words[j] else pairing
                pairing, diagonal, move = diagonal + pairing, costs[j + 1], BOTH
                if diagonal + passing < pairing:
                    pairing, move = diagonal + passing, SLOT_ALONE
                if costs[j] + 3 < pairing:
                    pairing, move = costs[j] + 3, WORD_ALONE
                costs[j + 1], moves[i + 1, j + 1] = pairing, move
            worked(&done, count)
        i, j = slots, count
        while i or j:
            move, at = moves[i, j], at - 1
            i, j = i - (move != WORD_ALONE), j - (move != SLOT_ALONE)
            steps[at, 0] = -1 if move == WORD_ALONE else i
            steps[at, 1] = -1 if move == SLOT_ALONE else j
    return result[at:]


def share_out_phones(
    const int32_t[::1] letters not None,
    const int32_t[::1] letter_offsets not None,
    const int32_t[:, ::1] chunks not None,
    const int32_t[::1] phone_offsets not None,
    const double[:, ::1] probabilities not None,
):
    """One pass of EM for a model in which each letter says a chunk of phones, perhaps of none.

    chunks (phones, longest + 1) number the chunk of each length that starts at each phone.
    Returns the expected counts, like probabilities (letters, chunks), and each letter's likeliest
    chunk, which is -1 throughout a word that cannot be shared out.
    """
    cdef int words = letter_offsets.shape[0] - 1, lengths = chunks.shape[1]
    if (
        phone_offsets.shape[0] != words + 1 or words < 1
        or letter_offsets[0] or letter_offsets[words] != len(letters)
        or phone_offsets[0] or phone_offsets[words] != len(chunks)
        or np.diff(letter_offsets).min() < 1 or np.diff(phone_offsets).min() < 1
        or np.asarray(letters).view(np.uint32).max() >= probabilities.shape[0]
        or np.asarray(chunks).view(np.uint32).max() >= probabilities.shape[1]
    ):
        raise ValueError("the letters, chunks and probabilities do not fit each other")
    result = np.zeros(np.shape(probabilities)), np.full(len(letters), -1, np.int32)
    cdef double[:, ::1] counts = result[0]
    cdef int32_t[::1] said = result[1]
    cdef vector[double] forward, backward, best
    cdef vector[int32_t] choices
    cdef int word, n, m, i, j, k, letter, chunk, here, there
    cdef double step, total
    with nogil:
        for word in range(words):
            n = letter_offsets[word + 1] - letter_offsets[word]
            m = phone_offsets[word + 1] - phone_offsets[word]
            forward.assign((n + 1) * (m + 1), 0)
            backward, best = forward, forward
            choices.resize(forward.size())
            forward[0] = backward[backward.size() - 1] = best[best.size() - 1] = 1
            for i in range(n - 1, -1, -1):
                letter = letters[letter_offsets[word] + i]
                for j in range(m + 1):
                    here = i * (m + 1) + j
                    for k in range(min(lengths, m - j + 1)):
                        there = here + m + 1 + k
                        step = probabilities[letter, chunks[phone_offsets[word] + min(j, m - 1), k]]
                        backward[here] += step * backward[there]
                        if step * best[there] > best[here]:
                            best[here], choices[here] = step * best[there], k
            total = backward[0]
            if not best[0] > 1e-290:
                continue
            here = 0
            for i in range(n):
                letter = letters[letter_offsets[word] + i]
                j, k = here - i * (m + 1), choices[here]
                said[letter_offsets[word] + i] = chunks[phone_offsets[word] + min(j, m - 1), k]
                here += m + 1 + k
                for j in range(m + 1):
                    for k in range(min(lengths, m - j + 1)):
                        there = (i + 1) * (m + 1) + j + k
                        chunk = chunks[phone_offsets[word] + min(j, m - 1), k]
                        step = forward[i * (m + 1) + j] * probabilities[letter, chunk]
                        forward[there] += step
                        counts[letter, chunk] += step * backward[there] / total
    return result
