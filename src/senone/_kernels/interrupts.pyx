"""How a long loop that runs without the GIL hears of Ctrl-C, on any thread."""

from cpython.exc cimport PyErr_CheckSignals

from senone.parallel import stop_if_abandoned


cdef int poll() except -1 nogil:
    with gil:
        PyErr_CheckSignals()
        stop_if_abandoned()
    return 0
