from libc.stdint cimport int32_t


cdef class Projector:
    cdef const float[:, :, ::1] matrices
    cdef const float[:, ::1] centres
    cdef const float[::1] constants
    cdef readonly int gaussians, dim, size
    cdef int check(self, const float[:, ::1] frames, const int32_t[:, ::1] selection) except -1
    cdef Py_ssize_t scratch_size(self, Py_ssize_t entries) noexcept nogil
    cdef void fill(
        self, const float* frames, const int32_t* selection, int count, int selected,
        float* scratch, float* out,
    ) noexcept nogil
