"""Turns a graph of phones into a graph of tied states, at any context width."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from senone._kernels.decisions cimport Decisions
from senone._kernels.graph cimport NONE, Arc, Graph, Node
from senone._kernels.interrupts cimport worked

from senone.errors import InputError

cdef enum:
    MOST_STATES = 16  # in one phone's HMM
    MOST_COLUMNS = 32
    END = -1  # the phone-graph node of paths that have ended but still owe phones
    # An epsilon arc to a node with this few arcs is followed at once, so that the phone before it
    # is spoken once for both sides. One to a larger node stays, so that the node is shared.
    FEW_ARCS = 8

MOST_HMM_STATES = MOST_STATES


cdef struct Place:
    int32_t node  # in the phone graph
    int32_t junction  # in the state graph
    uint64_t history  # the last width - 1 units, each plus one, the oldest in the low bits


cdef struct Way:
    int32_t phone, junction, label
    float cost
    int32_t states[MOST_STATES]


cdef struct Copy:
    int32_t hmm_state, way, node
    const float* costs


cdef class Expander:
    """The arrays that say how each phone in each context is spoken.

    units (units, 1 + tags): each unit's phone (from 1) and tags. A context is the `width` phones
    around `centre`, then the HMM state's class, then the centre's tags.
    classes (phones, longest): each HMM state's class, and -1 past the last.
    default_costs (phones, longest, longest + 1): of each transition, the last being the exit.
    keys (rows, 3) and costs (rows, longest + 1): replace the defaults for a tied state, phone and
    HMM state; sorted by tied state.
    context_free (phones): whether the phone's states ignore its neighbours.
    """

    cdef Decisions decisions
    cdef const int32_t[:, ::1] units, classes, keys, horizons
    cdef const int32_t[::1] first_keys, lengths, stand_ins
    cdef const float[:, :, ::1] default_costs
    cdef const float[:, ::1] costs
    cdef const uint8_t[::1] context_free
    cdef int width, centre, bits, longest

    def __cinit__(
        self, Decisions decisions not None, int width, int centre, units, classes, default_costs,
        keys, costs, context_free,
    ):
        phones, longest = classes.shape
        if (
            not 0 <= centre < width or not 0 < longest <= MOST_STATES
            or not decisions.columns <= width + units.shape[1] <= MOST_COLUMNS
            or units[:, 0].min() < 1 or units[:, 0].max() >= phones
            or (classes[units[:, 0], 0] < 0).any()
            or default_costs.shape != (phones, longest, longest + 1)
            or costs.shape != (len(keys), longest + 1) or keys.shape[1] != 3
            or (np.diff(keys[:, 0], prepend=0) < 0).any() or len(context_free) != phones
        ):
            raise InputError("the phones, HMMs and state map do not fit each other")
        self.decisions, self.width, self.centre, self.longest = decisions, width, centre, longest
        self.bits = len(units).bit_length()
        if self.bits * width > 64:
            raise InputError(f"this many phones allow a context width of {64 // self.bits} at most")
        self.units = np.array(units, np.int32, order="C")
        self.classes = np.array(classes, np.int32, order="C")
        self.keys = np.array(keys, np.int32, order="C")
        self.default_costs = np.array(default_costs, np.float32, order="C")
        self.costs = np.array(costs, np.float32, order="C")
        self.context_free = np.array(context_free, np.uint8)
        self.lengths = (classes >= 0).sum(1, dtype=np.int32)
        tied = np.arange(keys[:, 0].max(initial=0) + 2)
        self.first_keys = np.searchsorted(keys[:, 0], tied).astype(np.int32)
        # To its neighbours a unit is only its phone, so the phone's first unit stands in for it.
        _, first, inverse = np.unique(units[:, 0], return_index=True, return_inverse=True)
        self.stand_ins = np.concatenate([[0], first[inverse] + 1]).astype(np.int32)
        # Two contexts can share an HMM state if they agree up to the last state that leads to it.
        leads = np.isfinite(default_costs[:, :, :longest]) | np.eye(longest, dtype=bool)
        for _ in range(longest):
            leads = leads @ leads
        self.horizons = (leads * np.arange(longest)[:, None]).max(1).astype(np.int32)

    def expand(self, Graph phones not None, bint label_states):
        """The graph of tied states, with the phone graph's labels on epsilon arcs.

        With `label_states`, the arc into a phone has label 0, and an arc within one to HMM state
        k has label k + 1. Self-loops have none.
        """
        if phones.symbols > self.units.shape[0]:
            raise ValueError(f"unit {phones.symbols - 1} is not in the model")
        cdef Expansion expansion = Expansion(self, phones, label_states)
        with nogil:
            expansion.run()
        return expansion.states

    cdef const float* transition_costs(self, int tied, int phone, int hmm_state) noexcept nogil:
        cdef int row
        if tied + 1 < self.first_keys.shape[0]:
            for row in range(self.first_keys[tied], self.first_keys[tied + 1]):
                if self.keys[row, 1] == phone and self.keys[row, 2] == hmm_state:
                    return &self.costs[row, 0]
        return &self.default_costs[phone, hmm_state, 0]


cdef class Expansion:
    """A phone is spoken once its right context has been read, so the state graph runs that many
    phones behind. Each place (node and history) becomes a junction, from which the ways onward
    share their leading states.
    """

    cdef Expander model
    cdef Graph phones, states
    cdef bint label_states
    cdef vector[Place] waiting
    cdef unordered_map[uint64_t, int32_t] histories
    cdef unordered_map[int64_t, int32_t] junctions
    cdef vector[Way] ways
    cdef vector[pair[float, int32_t]] order
    cdef vector[Copy] copies

    def __cinit__(self, Expander model, Graph phones, bint label_states):
        self.model, self.phones, self.label_states = model, phones, label_states
        self.states = Graph.__new__(Graph)

    cdef int run(self) except -1 nogil:
        cdef Place place
        cdef size_t i, done = 0
        self.junction(0, 0)
        while not self.waiting.empty():
            place = self.waiting.back()
            self.waiting.pop_back()
            self.ways.clear()
            self.order.clear()
            self.copies.clear()
            if place.node == END:
                self.end(place, 0)
            else:
                self.leave(place, place.node, 0, True)
            # Cheapest first: the way that makes a shared state pays its cost on entering it.
            sort(self.order.begin(), self.order.end())
            for i in range(self.order.size()):
                self.speak(place.junction, self.order[i].second)
            worked(&done, 64 * (1 + self.order.size()))
        return self.states.finish()

    cdef int junction(self, int node, uint64_t history) except -1 nogil:
        cdef int32_t* number = &self.histories[history]
        if number[0] == 0:
            number[0] = self.histories.size()
        cdef int32_t* known = &self.junctions[<int64_t>number[0] << 32 | (node + 1)]
        if known[0] == 0:
            known[0] = self.states.add_node() + 1
            self.waiting.push_back(Place(node, known[0] - 1, history))
        return known[0] - 1

    cdef inline int unit_at(self, uint64_t window, int position) noexcept nogil:
        return <int>(window >> position * self.model.bits & (1ULL << self.model.bits) - 1) - 1

    cdef int leave(self, Place place, int node, float paid, bint follow) except -1 nogil:
        cdef Arc arc
        cdef int i, onward
        cdef const Node* nodes = self.phones.nodes.data()
        if self.phones.finals[node] < INFINITY:
            self.end(place, paid + self.phones.finals[node])
        for i in range(nodes[node].first_arc, nodes[node + 1].first_arc):
            arc = self.phones.arcs[i]
            arc.cost += paid
            if arc.symbol != NONE:
                self.read(place, arc)
                continue
            onward = nodes[arc.target + 1].first_arc - nodes[arc.target].first_arc
            if follow and arc.label == NONE and onward <= FEW_ARCS:
                self.leave(place, arc.target, arc.cost, False)
            else:
                self.states.add_arc(
                    place.junction, self.junction(arc.target, place.history), NONE, arc.label,
                    arc.cost,
                )
        return 0

    cdef int end(self, Place place, float cost) except -1 nogil:
        if place.history >> self.model.centre * self.model.bits:
            return self.read(place, Arc(END, NONE, NONE, cost))
        self.states.finals[place.junction] = min(self.states.finals[place.junction], cost)
        return 0

    cdef uint64_t shorten(self, uint64_t history) noexcept nogil:
        """Forget what no later context can ask about, so that more places are the same."""
        cdef int centre = self.model.centre, bits = self.model.bits, unit
        if centre == 0:
            return history
        unit = self.unit_at(history, centre - 1)
        history -= <uint64_t>(unit + 1 - self.model.stand_ins[unit + 1]) << (centre - 1) * bits
        unit = self.unit_at(history, centre)
        if unit != NONE and self.model.context_free[self.model.units[unit, 0]]:
            return history >> bits << bits
        return history

    cdef int read(self, Place place, Arc arc) except -1 nogil:
        """Note the way onward that reading the arc's unit opens."""
        cdef int width = self.model.width, bits = self.model.bits, unit, i
        cdef uint64_t window = place.history | <uint64_t>(arc.symbol + 1) << (width - 1) * bits
        cdef int spoken = self.unit_at(window, self.model.centre)
        cdef int32_t context[MOST_COLUMNS]
        cdef Way way
        way.junction = self.junction(arc.target, self.shorten(window >> bits))
        if spoken == NONE:
            return self.states.add_arc(place.junction, way.junction, NONE, arc.label, arc.cost)
        way.phone, way.label, way.cost = self.model.units[spoken, 0], arc.label, arc.cost
        for i in range(width):
            unit = self.unit_at(window, i)
            context[i] = 0 if unit == NONE else self.model.units[unit, 0]
        for i in range(1, self.model.units.shape[1]):
            context[width + i] = self.model.units[spoken, i]
        for i in range(self.model.lengths[way.phone]):
            context[width] = self.model.classes[way.phone, i]
            way.states[i] = self.model.decisions.find(context)
            if way.states[i] < 0:
                with gil:
                    phones = [context[unit] for unit in range(width)]
                    raise InputError(f"the model has no state for the phones numbered {phones}")
        self.order.push_back(pair[float, int32_t](way.cost, self.ways.size()))
        self.ways.push_back(way)
        return 0

    cdef int copy_of(self, int number, int hmm_state) except -1 nogil:
        """The copy of one HMM state for a way: an earlier way's, if they agree so far."""
        cdef const Way* way = &self.ways[number]
        cdef size_t shared = (self.model.horizons[way.phone, hmm_state] + 1) * sizeof(int32_t), i
        cdef const Way* other
        cdef Copy copy
        for i in range(self.copies.size()):
            other = &self.ways[self.copies[i].way]
            if (
                self.copies[i].hmm_state == hmm_state and other.phone == way.phone
                and other.states[hmm_state] == way.states[hmm_state]
                and not memcmp(other.states, way.states, shared)
            ):
                return i
        copy.hmm_state, copy.way, copy.node = hmm_state, number, self.states.add_node()
        copy.costs = self.model.transition_costs(way.states[hmm_state], way.phone, hmm_state)
        self.copies.push_back(copy)
        return self.copies.size() - 1

    cdef int speak(self, int junction, int number) except -1 nogil:
        cdef const Way* way = &self.ways[number]
        cdef int length = self.model.lengths[way.phone], j, k
        cdef Copy copies[MOST_STATES]
        cdef float owed
        for k in range(length):
            j = self.copy_of(number, k)
            copies[k] = self.copies[j]
        if copies[0].way == number:
            self.states.add_arc(
                junction, copies[0].node, way.states[0], 0 if self.label_states else NONE, way.cost
            )
        for j in range(length):
            owed = way.cost - self.ways[copies[j].way].cost
            for k in range(length):
                if copies[k].way == number:
                    self.states.add_arc(
                        copies[j].node, copies[k].node, way.states[k],
                        k + 1 if self.label_states and j != k else NONE, owed + copies[j].costs[k],
                    )
            self.states.add_arc(
                copies[j].node, way.junction, NONE, way.label,
                owed + copies[j].costs[self.model.longest],
            )
        return 0
