"""The front end's loops: mel cepstra, and linear maps of a sliding window of frames."""

import numpy as np

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from senone._kernels.isa cimport BLOCK, TILE, MfccPlan, Scratch, loops, whole_blocks


cdef class Mfcc:
    """Window (length), mel filters (bands, FFT size / 2), noise (bands), DCT (cepstra, bands).

    `energy`, unless None, is the scale and the noise of the frame energy that replaces C0.
    """

    cdef MfccPlan plan
    cdef list tables

    def __init__(
        self, window, shift, preemphasis, remove_offset, filters, band_noise, cosines, energy
    ):
        bands, bins = filters.shape
        if (
            bins < 2 or bins & (bins - 1) or not 0 < len(window) <= 2 * bins or shift < 1
            or len(band_noise) != bands or cosines.shape[1] != bands or not cosines.size
        ):
            raise ValueError("the MFCC tables do not fit each other")
        angles = -np.pi * np.arange(bins) / bins
        reversal = np.zeros(1, int)
        while len(reversal) < bins:
            reversal = np.concatenate([2 * reversal, 2 * reversal + 1])
        used = filters != 0
        self.tables = []
        self.plan = MfccPlan(
            length=len(window), shift=shift, fft_size=2 * bins, bands=bands, cepstra=len(cosines),
            remove_offset=remove_offset, preemphasis=preemphasis,
            energy_scale=energy[0] if energy else 0, energy_noise=energy[1] if energy else 0,
            window=self.floats(window),
            twiddles=self.floats(np.stack([np.cos(angles), np.sin(angles)], 1)),
            reversed=self.integers(reversal),
            band_bins=self.integers(np.stack([used.argmax(1), bins - used[:, ::-1].argmax(1)], 1)),
            filters=self.floats(filters),
            band_noise=self.floats(band_noise),
            cosines=self.floats(cosines),
        )

    cdef const float* floats(self, table) except NULL:
        cdef const float[::1] kept = np.array(table, np.float32).ravel()
        self.tables.append(kept)
        return &kept[0]

    cdef const int32_t* integers(self, table) except NULL:
        cdef const int32_t[::1] kept = np.array(table, np.int32).ravel()
        self.tables.append(kept)
        return &kept[0]

    def __call__(self, const float[::1] samples not None):
        """The cepstra (frames, cepstra) of every window that lies wholly within the samples."""
        cdef Py_ssize_t frames = 0
        if self.tables and samples.shape[0] >= self.plan.length:
            frames = 1 + (samples.shape[0] - self.plan.length) // self.plan.shift
        result = np.empty((frames, self.plan.cepstra), np.float32)
        cdef float[:, ::1] out = result
        cdef Scratch scratch = Scratch((2 * self.plan.fft_size + self.plan.bands) * BLOCK)
        with nogil:
            loops().mfcc(&self.plan, &samples[0], frames, scratch.floats, &out[0, 0])
        return result


def project(
    const float[:, ::1] frames not None,
    const float[::1] mean not None,
    int left,
    int right,
    const float[:, ::1] matrix not None,
    float[:, ::1] out not None,
):
    """out[t] = [frames[t - left] - mean, ..., frames[t + right] - mean, 1] @ matrix.

    The first and last frames stand in for those beyond the ends. Neighbouring frames are
    neighbours in memory, so the spliced vectors are never copied out.
    """
    cdef Py_ssize_t count = frames.shape[0], dim = frames.shape[1], outputs = out.shape[1]
    cdef Py_ssize_t inner = (<Py_ssize_t>left + right + 1) * dim, width = whole_blocks(outputs)
    if (
        left < 0 or right < 0 or mean.shape[0] != dim or out.shape[0] != count
        or matrix.shape[0] != inner + 1 or matrix.shape[1] != outputs
    ):
        raise ValueError("the frames, mean, matrix and output do not fit each other")
    cdef Scratch scratch = Scratch((inner + TILE) * width + TILE * dim + inner)
    cdef float* padded = scratch.floats
    cdef float* product = padded + inner * width
    cdef float* window = product + TILE * width
    cdef Py_ssize_t first = 0, held, t, i
    cdef const float* source
    cdef float* target
    with nogil:
        for i in range(inner):
            memcpy(padded + i * width, &matrix[i, 0], outputs * sizeof(float))
        while first < count:
            held = min(count - first, <Py_ssize_t>TILE)
            for t in range(held + left + right):
                source = &frames[min(max(first + t - left, 0), count - 1), 0]
                for i in range(dim):
                    window[t * dim + i] = source[i] - mean[i]
            loops().multiply(window, dim, 1, padded, product, held, inner, width)
            source = &matrix[inner, 0]
            for t in range(held):
                target = &out[first + t, 0]
                for i in range(outputs):
                    target[i] = product[t * width + i] + source[i]
            first += held
