"""Looks contexts up in a decision diagram; `senone.hmm.StateMap` describes the arrays."""

import numpy as np

from senone.errors import InputError


cdef class Decisions:
    def __cinit__(self, nodes, partitions, children):
        self.nodes = np.array(nodes, np.int32, order="C")
        self.partitions = np.array(partitions, np.int32, order="C")
        self.children = np.array(children, np.int32)
        cdef int count = self.nodes.shape[0], node, first, child, i
        if (
            self.nodes.shape[1] != 3 or not self.partitions.shape[1] or not self.children.shape[0]
            or self.children[0] >= count or np.min(partitions, initial=0) < 0
        ):
            raise InputError("the state map's arrays do not fit each other")
        cdef const int32_t[::1] last_class = np.asarray(self.partitions).max(1)
        for node in range(count):
            first = self.nodes[node, 2]
            if not (
                0 <= self.nodes[node, 0] < 2**16 and 0 <= self.nodes[node, 1] < last_class.shape[0]
                and 0 < first < self.children.shape[0] - last_class[self.nodes[node, 1]]
            ):
                raise InputError(f"node {node} of the state map is out of range")
            for i in range(last_class[self.nodes[node, 1]] + 1):
                child = self.children[first + i]
                if 0 <= child <= node or child >= count:
                    raise InputError(f"node {node} of the state map has a child out of order")
            self.columns = max(self.columns, self.nodes[node, 0] + 1)

    def lookup(self, const int32_t[:, ::1] contexts not None):
        if contexts.shape[1] < self.columns:
            raise InputError(f"the contexts have {contexts.shape[1]} columns, not {self.columns}")
        result = np.empty(contexts.shape[0], np.int32)
        cdef int32_t[::1] states = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(contexts.shape[0]):
                states[i] = self.find(&contexts[i, 0])
        return result
