"""A second look at a finished path: how well it fits, and where its boundaries really lie."""

import numpy as np

from libc.math cimport ceil, exp, floor
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from senone._kernels.isa cimport BLOCK
from senone._kernels.scorer cimport Scorer

cdef enum:
    REACH = 10  # frames on each side of a boundary that are looked at


def margins_over(
    Scorer scorer not None,
    const int32_t[::1] states not None,
    const int32_t[::1] lengths not None,
    int rival,
):
    """(frames): the score of stays of these lengths in these states, less the state `rival`'s."""
    cdef int count = states.shape[0], start = 0, stay, t, first, rivals_first = -BLOCK
    cdef bint fits = lengths.shape[0] == count and 0 <= rival < scorer.states
    for stay in range(count if fits else 0):
        fits &= 0 <= states[stay] < scorer.states and 0 < lengths[stay] <= scorer.frames - start
        start += lengths[stay] if fits else 0
    if not fits or start != scorer.frames:
        raise ValueError("the path does not fit the frames and states")
    result = np.empty(scorer.frames, np.float32)
    cdef float[::1] margins = result
    cdef float block[BLOCK]
    cdef float rivals[BLOCK]
    with nogil:
        start = 0
        for stay in range(count):
            first = -BLOCK
            for t in range(start, start + lengths[stay]):
                if t - first >= BLOCK:
                    first = scorer.score(states[stay], t, block)
                if t - rivals_first >= BLOCK:
                    rivals_first = scorer.score(rival, t, rivals)
                margins[t] = block[t - first] - rivals[t - rivals_first]
            start += lengths[stay]
    return result


def refine(
    const float[:, ::1] spectra not None,
    const int32_t[::1] bounds not None,
    double sharpness,
    double spread,
):
    """The bounds (phones + 1) of frames (n, bands), moved towards where the spectrum changes most.

    Between the middles of two phones, each frame edge explains some share of the variance as a
    step. Its odds are exp(sharpness * share), times a Gaussian of `spread` frames about the bound,
    and the new bound is the mean under those.
    """
    cdef int count = bounds.shape[0], bands = spectra.shape[1], i, t, d, low, high
    cdef bint fits = count > 0 and bounds[0] == 0 and bounds[count - 1] == spectra.shape[0]
    for i in range(1, count):
        fits &= bounds[i] > bounds[i - 1]
    if not fits:
        raise ValueError("the bounds do not fit the frames")
    result = np.array(bounds, float)
    cdef double[::1] moved = result
    cdef vector[float] mean = vector[float](bands), sums = vector[float](bands)
    cdef float steps[2 * REACH]
    cdef float scatter, step, error
    cdef double before, after, odds, total, moment
    with nogil:
        for i in range(1, count - 1):
            before, after = (bounds[i - 1] + bounds[i]) / 2.0, (bounds[i] + bounds[i + 1]) / 2.0
            low = max(<int>ceil(before) - 1, bounds[i] - REACH, 0)
            high = min(<int>floor(after) + 1, bounds[i] + REACH, bounds[count - 1])
            mean.assign(bands, 0)
            sums.assign(bands, 0)
            for t in range(low, high):
                for d in range(bands):
                    mean[d] += spectra[t, d]
            for d in range(bands):
                mean[d] /= high - low
            scatter = 1e-20
            for t in range(low, high):
                step = 0
                for d in range(bands):
                    error = spectra[t, d] - mean[d]
                    sums[d] += error
                    scatter, step = scatter + error * error, step + sums[d] * sums[d]
                steps[t - low] = step
            total, moment = 1e-300, 0
            for t in range(low + 1, high):
                step = steps[t - 1 - low] * (high - low) / ((t - low) * (high - t)) / scatter
                odds = exp(sharpness * step - 0.5 * ((t - bounds[i]) / spread) ** 2)
                total, moment = total + odds, moment + odds * (t - bounds[i])
            # No phone is left with less than half a frame.
            moved[i] = min(max(bounds[i] + moment / total, before + 0.25), after - 0.25)
    return result
