"""Weighted graphs over words, phones or tied states."""

import numpy as np

from libc.math cimport INFINITY, isnan
from libc.stdint cimport INT32_MAX
from libcpp.deque cimport deque

from senone.errors import InputError

cdef enum:
    MOST_ARCS = 400_000_000


cdef class Graph:
    """An immutable graph that starts at node 0.

    Each arc reads a symbol (-1 for epsilon), at a cost in nats. A search reports the arcs on its
    path that have a label (-1 for none). `finals` is the cost of ending at each node, or infinity.
    """

    @staticmethod
    def from_arrays(sources, targets, symbols, labels, costs, finals):
        cdef const int32_t[:] source = np.asarray(sources, np.int32)
        cdef const int32_t[:] target = np.asarray(targets, np.int32)
        cdef const int32_t[:] symbol = np.asarray(symbols, np.int32)
        cdef const int32_t[:] label = np.asarray(labels, np.int32)
        cdef const float[:] cost = np.asarray(costs, np.float32)
        cdef const float[:] final = np.asarray(finals, np.float32)
        cdef Py_ssize_t nodes = final.shape[0], count = source.shape[0], i
        if not nodes or not count == len(target) == len(symbol) == len(label) == len(cost):
            raise InputError("a graph needs a node, and arrays of one length for its arcs")
        cdef Graph graph = Graph.__new__(Graph)
        for i in range(nodes):
            if isnan(final[i]) or final[i] == -INFINITY:
                raise InputError(f"node {i} of the graph has the final cost {final[i]}")
            graph.finals.push_back(final[i])
        for i in range(count):
            if not (
                0 <= source[i] < nodes and 0 <= target[i] < nodes
                and NONE <= symbol[i] < INT32_MAX and label[i] >= NONE and cost[i] > -INFINITY
            ):
                raise InputError(f"arc {i} of the graph has a node, symbol or cost out of range")
            graph.add_arc(source[i], target[i], symbol[i], label[i], cost[i])
        graph.finish()
        if graph.has_epsilon_cycle():
            raise InputError("the graph has a cycle of epsilon arcs")
        return graph

    @staticmethod
    def chain(const int32_t[::1] symbols not None):
        """The graph whose one path reads these symbols."""
        cdef Graph graph = Graph.__new__(Graph)
        cdef int i
        graph.add_node()
        for i in range(symbols.shape[0]):
            if not 0 <= symbols[i] < INT32_MAX:
                raise InputError(f"symbol {symbols[i]} is out of range")
            graph.add_arc(i, graph.add_node(), symbols[i], NONE, 0)
        graph.finals[symbols.shape[0]] = 0
        graph.finish()
        return graph

    def __init__(self):
        raise TypeError("use Graph.from_arrays or Graph.chain")

    def __reduce__(self):
        return _rebuild, self.arrays()

    @property
    def size(self):
        """The numbers of nodes and of arcs."""
        return self.finals.size(), self.arcs.size()

    def arrays(self):
        """The arguments of `from_arrays`, with the arcs ordered by source."""
        arcs = np.empty((5, self.arcs.size()), np.int32)
        cdef int32_t[:, ::1] out = arcs
        cdef float[::1] costs = arcs[4].view(np.float32)
        cdef int node, i
        for node in range(<int>self.finals.size()):
            for i in range(self.nodes[node].first_arc, self.nodes[node + 1].first_arc):
                out[0, i], out[1, i] = node, self.arcs[i].target
                out[2, i], out[3, i] = self.arcs[i].symbol, self.arcs[i].label
                costs[i] = self.arcs[i].cost
        finals = np.array(<float[:self.finals.size()]>self.finals.data())
        return *arcs[:4], arcs[4].view(np.float32), finals

    def fewest_symbols(self):
        """The length of the shortest complete path, or None if there is no such path."""
        cdef vector[int] distance = vector[int](self.finals.size(), INT32_MAX)
        cdef deque[int] waiting
        cdef int node, i, step
        distance[0] = 0
        waiting.push_back(0)
        while not waiting.empty():
            node = waiting.front()
            waiting.pop_front()
            if self.finals[node] < INFINITY:
                return distance[node]
            for i in range(self.nodes[node].first_arc, self.nodes[node + 1].first_arc):
                step = self.arcs[i].symbol != NONE
                if distance[node] + step < distance[self.arcs[i].target]:
                    distance[self.arcs[i].target] = distance[node] + step
                    if step:
                        waiting.push_back(self.arcs[i].target)
                    else:
                        waiting.push_front(self.arcs[i].target)
        return None

    cdef int add_node(self) except -1 nogil:
        self.finals.push_back(INFINITY)
        return self.finals.size() - 1

    cdef int add_arc(
        self, int source, int target, int symbol, int label, float cost
    ) except -1 nogil:
        if self.arcs.size() >= MOST_ARCS:
            with gil:
                raise InputError(
                    f"the graph needs over {<int>MOST_ARCS:,} arcs; prune the language model"
                )
        if cost < INFINITY:
            self.sources.push_back(source)
            self.arcs.push_back(Arc(target, symbol, label, cost))
            self.symbols = max(self.symbols, symbol + 1)
        return 0

    cdef int finish(self) except -1 nogil:
        """Order the arcs by source, epsilons last."""
        cdef size_t count = self.finals.size(), i
        cdef vector[int32_t] cursor, spent
        cdef vector[Arc] ordered
        cdef size_t bucket
        cursor.resize(2 * count + 2)
        for i in range(self.arcs.size()):
            cursor[2 * <size_t>self.sources[i] + (self.arcs[i].symbol == NONE) + 1] += 1
        for i in range(2 * count + 1):
            cursor[i + 1] += cursor[i]
        self.nodes.resize(count + 1)
        for i in range(count + 1):
            self.nodes[i] = Node(cursor[2 * i], cursor[2 * i + 1])
        ordered.resize(self.arcs.size())
        for i in range(self.arcs.size()):
            bucket = 2 * <size_t>self.sources[i] + (self.arcs[i].symbol == NONE)
            ordered[cursor[bucket]] = self.arcs[i]
            cursor[bucket] += 1
        self.arcs.swap(ordered)
        self.sources.swap(spent)
        return 0

    cdef bint has_epsilon_cycle(self) except -1 nogil:
        cdef vector[int] entering, free
        cdef int count = self.finals.size(), removed = 0, node, i
        entering.resize(count)
        for i in range(<int>self.arcs.size()):
            entering[self.arcs[i].target] += self.arcs[i].symbol == NONE
        for node in range(count):
            if not entering[node]:
                free.push_back(node)
        while not free.empty():
            node = free.back()
            free.pop_back()
            removed += 1
            for i in range(self.nodes[node].first_epsilon, self.nodes[node + 1].first_arc):
                entering[self.arcs[i].target] -= 1
                if not entering[self.arcs[i].target]:
                    free.push_back(self.arcs[i].target)
        return removed < count


def _rebuild(*arrays):
    return Graph.from_arrays(*arrays)
