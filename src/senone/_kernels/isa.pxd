from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t


cdef extern from "loops.h" namespace "senone" nogil:
    enum:
        BLOCK "senone::kBlock"
        TILE "senone::kTile"

    cdef struct Mixtures:
        const float* rows
        const float* constants
        const int32_t* offsets
        int dim

    cdef struct Selection:
        const float* frames
        const int32_t* index
        const float* weights
        ptrdiff_t count

    cdef struct Selected:
        const float* centre
        const float* matrix
        float constant
        int dim, size, selected

    cdef struct Substates:
        const float* vectors
        const float* normalisers
        const float* biases
        int size, gaussians, selected, lanes

    cdef struct Bin:
        int32_t place
        float value, information

    cdef struct MfccPlan:
        int length, shift, fft_size, bands, cepstra, remove_offset
        float preemphasis, energy_scale, energy_noise
        const float* window
        const float* twiddles
        const int32_t* reversed
        const int32_t* band_bins
        const float* filters
        const float* band_noise
        const float* cosines

    cdef cppclass Loops:
        const char* name
        void transpose(const float*, ptrdiff_t, int, float*, ptrdiff_t) const
        void multiply(
            const float*, ptrdiff_t, ptrdiff_t, const float*, float*, ptrdiff_t, int, int
        ) const
        void add_scatter(
            const float*, ptrdiff_t, int, const float*, ptrdiff_t, ptrdiff_t, int, float*, double*
        ) const
        void mfcc(const MfccPlan*, const float*, ptrdiff_t, float*, float*) const
        void score_block(const Mixtures*, int, const float*, ptrdiff_t, float*, float*) const
        void rank_block(const Mixtures*, const float*, int, float*, int32_t*, float*) const
        void score_all(
            const Mixtures*, int, const float*, ptrdiff_t, float*, float*, ptrdiff_t
        ) const
        double accumulate(
            const Mixtures*, int, const Selection*, float*, double*, double*, double*, double*
        ) const
        void expect(const Mixtures*, int, const Selection*, const float*, int, float*, float*) const
        void top(const float*, int, int, float*, float*, int32_t*) const
        void project_selected(
            const Selected*, const float*, const int32_t*, int, float*, float*
        ) const
        void score_substates(
            const Substates*, int, int, const float*, const int32_t*, float*, float*
        ) const
        void log_sum(const float*, const float*, int, float*) const
        float substate_posteriors(
            const Substates*, int, int, const float*, const float*, const int32_t*, float*
        ) const
        float total(const float*, int) const
        void add_floats(const float*, double*, int) const
        void add_scaled(const float*, float, float*, int) const
        void add_moments(const Selection*, int, double*) const
        void add(const double*, const double*, double*, int) const
        void subtract(const double*, const double*, double*, int) const
        void* gaussian_score
        double (*entropy_score)(double, const double*, int, const double*) noexcept nogil
        float mixed_information(const float*, const float*, float, int) const
        void entropy_gaps(const Bin*, int, float, const float*, double*) const
        double divergence(const double*, const double*, int) const
        double excess(const double*, const double*, int) const


cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) nogil


cdef const Loops* loops() noexcept nogil


cdef class Scratch:
    cdef void* allocation
    cdef float* floats
    cdef double* doubles


cdef inline Py_ssize_t whole_blocks(Py_ssize_t count) noexcept nogil:
    return (count + BLOCK - 1) // BLOCK * BLOCK
