"""Chooses, at import, the instruction set whose vector loops every kernel calls."""

import os

from libc.stdlib cimport calloc, free

from senone.errors import InputError


cdef extern from "loops.h" namespace "senone":
    const Loops** runnable_loops "const_cast<const senone::Loops**>(senone::runnable_loops())"


cdef const Loops** runnable = runnable_loops
cdef const Loops* chosen = runnable[0]


cdef const Loops* loops() noexcept nogil:
    return chosen


def available():
    """The instruction sets that this processor runs, best first."""
    names = []
    while runnable[len(names)] != NULL:
        names.append(runnable[len(names)].name.decode())
    return names


def current():
    return chosen.name.decode()


def select(name):
    global chosen
    names = available()
    if name not in names:
        raise InputError(f"SENONE_ISA is {name!r}, but this processor runs {', '.join(names)}")
    chosen = runnable[<int>names.index(name)]


cdef class Scratch:
    """Zeroed memory that starts on a cache line, as floats or as half as many doubles."""

    def __cinit__(self, size_t floats):
        self.allocation = calloc(floats + 16, sizeof(float))
        if self.allocation == NULL:
            raise MemoryError
        self.floats = <float*>((<size_t>self.allocation + 63) & ~<size_t>63)
        self.doubles = <double*>self.floats

    def __dealloc__(self):
        free(self.allocation)


select(os.environ.get("SENONE_ISA") or current())
