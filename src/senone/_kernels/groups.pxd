from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from senone._kernels.isa cimport Selection


cdef class Groups:
    cdef readonly int size
    cdef readonly Py_ssize_t frames_needed
    cdef vector[int64_t] offsets
    cdef vector[int32_t] index
    cdef vector[float] weights
    cdef int check(self, const float[:, ::1] frames, int first, int last) except -1
    cdef Selection select(self, const float* frames, int group) noexcept nogil
