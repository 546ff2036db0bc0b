"""A second look at a finished path: how well it fits, and where its boundaries really lie."""

import numpy as np

from libc.math cimport expf
from libc.stdint cimport int32_t

from senone._kernels.isa cimport BLOCK
from senone._kernels.scorer cimport Scorer

cdef enum:
    REACH = 3  # frames that a boundary can move


def review(
    Scorer scorer not None,
    const int32_t[::1] states not None,
    const int32_t[::1] lengths not None,
    int rival,
    float sharpness,
):
    """Stays of these lengths in these states cover the scorer's frames.

    Returns each frame's margin, in nats, over the state `rival`; and for each stay, how many frames
    later it starts on average, if each start within reach has the odds exp(sharpness * score).
    """
    cdef int count = states.shape[0], frames = scorer.frames
    if (
        not count or lengths.shape[0] != count or np.min(lengths) < 1 or np.sum(lengths) != frames
        or np.append(states, np.int32(rival)).view(np.uint32).max() >= scorer.states
    ):
        raise ValueError("the path does not fit the frames and states")
    result = np.empty(frames, np.float32), np.zeros(count)
    cdef float[::1] margins = result[0]
    cdef double[::1] shifts = result[1]
    cdef float block[BLOCK]
    cdef float rivals[BLOCK]
    # Around the start of a stay: the scores of the state before, and its own; then around its end.
    cdef float earlier[2 * REACH]
    cdef float later[2 * REACH]
    cdef float onward[2 * REACH]
    cdef int start = 0, end, stay, t, first, rivals_first = -BLOCK
    with nogil:
        for stay in range(count):
            end, first = start + lengths[stay], -2 * BLOCK
            for t in range(max(start - REACH, 0), min(end + REACH, frames)):
                if t - first >= BLOCK:
                    first = scorer.score(states[stay], t, block)
                if t < start + REACH:
                    later[t - start + REACH] = block[t - first]
                if t >= end - REACH:
                    onward[t - end + REACH] = block[t - first]
                if start <= t < end:
                    if t - rivals_first >= BLOCK:
                        rivals_first = scorer.score(rival, t, rivals)
                    margins[t] = block[t - first] - rivals[t - rivals_first]
            if stay:
                shifts[stay] = mean_shift(earlier, later, lengths[stay - 1], end - start, sharpness)
            earlier, start = onward, end
    return result


cdef float mean_shift(
    const float* earlier, const float* later, int before, int after, float sharpness
) noexcept nogil:
    cdef float total = 1, moment = 0, score, odds
    cdef int side, k, at
    for side in range(-1, 2, 2):
        score = 0
        for k in range(1, min(<int>REACH, before if side < 0 else after) + 1):
            at = REACH - k if side < 0 else REACH + k - 1
            score += side * (earlier[at] - later[at])
            odds = expf(min(sharpness * score, 30))
            total, moment = total + odds, moment + side * k * odds
    return moment / total
