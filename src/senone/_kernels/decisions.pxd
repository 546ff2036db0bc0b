from libc.stdint cimport INT32_MIN, int32_t


cdef class Decisions:
    cdef const int32_t[:, ::1] nodes, partitions
    cdef const int32_t[::1] children
    cdef readonly int columns

    cdef inline int find(self, const int32_t* context) noexcept nogil:
        """The state of a context, or -1."""
        cdef int at = self.children[0]
        cdef unsigned value, other = self.partitions.shape[1] - 1
        while at >= 0:
            value = min(<unsigned>context[self.nodes[at, 0]], other)
            at = self.children[self.nodes[at, 2] + self.partitions[self.nodes[at, 1], value]]
        return -1 if at == INT32_MIN else ~at
