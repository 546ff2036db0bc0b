cdef enum:
    # A few hundredths of a second's work, in units of a few nanoseconds.
    BETWEEN_POLLS = 1 << 23


cdef int poll() except -1 nogil


cdef inline int worked(size_t* done, size_t amount) except -1 nogil:
    """Count work, and now and then raise if it has been interrupted."""
    done[0] += amount
    if done[0] < BETWEEN_POLLS:
        return 0
    done[0] = 0
    return poll()
