from libc.stdint cimport int32_t
from libcpp.vector cimport vector


cdef enum:
    NONE = -1  # as a symbol, epsilon; as a label, none


cdef struct Arc:
    int32_t target
    int32_t symbol
    int32_t label
    float cost


cdef struct Node:
    int32_t first_arc
    int32_t first_epsilon  # a node's epsilon arcs follow its others


cdef class Graph:
    cdef vector[Node] nodes  # with one more than there are, to end the last one's arcs
    cdef vector[Arc] arcs
    cdef vector[float] finals
    cdef vector[int32_t] sources  # only until finish()
    cdef readonly int symbols
    cdef int add_node(self) except -1 nogil
    cdef int add_arc(
        self, int source, int target, int symbol, int label, float cost
    ) except -1 nogil
    cdef int finish(self) except -1 nogil
    cdef bint has_epsilon_cycle(self) except -1 nogil
