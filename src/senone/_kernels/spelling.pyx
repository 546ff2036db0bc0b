"""Turns a graph of words into a graph of phones, with pronunciations and optional silence."""

import numpy as np

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from senone._kernels.graph cimport NONE, Arc, Graph
from senone._kernels.interrupts cimport worked

# The columns of a pronunciation's costs.
cdef enum:
    OWN, PAUSE_AFTER, NO_PAUSE_AFTER, PAUSE_BEFORE, NO_PAUSE_BEFORE, COLUMNS


cdef struct Choice:
    int32_t pronunciation
    int32_t target  # in the word graph
    float cost


cdef class Speller:
    """A lexicon as arrays.

    Word w has pronunciations word_offsets[w:w + 2], and pronunciation p has the units
    units[unit_offsets[p]:unit_offsets[p + 1]]. The last pronunciation is the optional silence.
    `costs` (pronunciations, 5) are each one's own cost, those of a pause and of none after it, and
    those of a pause and of none before it. The last row stands for the ends of the utterance.
    """

    cdef const int32_t[::1] word_offsets, unit_offsets, units
    cdef const float[:, ::1] costs
    cdef int silence
    cdef bint looks_back

    def __cinit__(self, word_offsets, unit_offsets, units, costs):
        if (
            len(word_offsets) < 1 or word_offsets[0] != 0 or (np.diff(word_offsets) < 0).any()
            or word_offsets[len(word_offsets) - 1] >= len(costs)
            or costs.shape != (len(unit_offsets) - 1, COLUMNS) or not (costs > -np.inf).all()
            or unit_offsets[0] != 0 or (np.diff(unit_offsets) < 1).any()
            or unit_offsets[len(costs)] != len(units) or units.min() < 0
        ):
            raise ValueError("the lexicon's arrays do not fit each other")
        self.word_offsets = np.array(word_offsets, np.int32)
        self.unit_offsets = np.array(unit_offsets, np.int32)
        self.units = np.array(units, np.int32)
        self.costs = np.array(costs, np.float32, order="C")
        self.silence = len(costs) - 1
        self.looks_back = (costs[:, <int>PAUSE_BEFORE] != costs[:, <int>NO_PAUSE_BEFORE]).any()

    def spell(self, Graph words not None, float pause_cost=0):
        """The graph of units. The last arc of each pronunciation is labelled with its number.

        `pause_cost` is added for a pause after a word, unless the words can end there.
        """
        if words.symbols >= self.word_offsets.shape[0]:
            raise ValueError(f"word {words.symbols - 1} is not in the lexicon")
        cdef Spelling spelling = Spelling(self, words, pause_cost)
        with nogil:
            spelling.run()
        return spelling.phones


cdef class Spelling:
    """The words that leave a node share their first phones, in a tree with the costs pushed
    towards its root. Those that reach a node share their last phones. That is the graph that
    determinising and minimising would give, built directly.
    """

    cdef Speller lexicon
    cdef Graph words, phones
    cdef float pause_cost
    cdef vector[Choice] choices
    cdef vector[pair[int32_t, int32_t]] order  # (unit at the current depth, choice)
    cdef unordered_map[int64_t, int32_t] tails

    def __cinit__(self, Speller lexicon, Graph words, float pause_cost):
        self.pause_cost = pause_cost
        self.lexicon, self.words, self.phones = lexicon, words, Graph.__new__(Graph)

    cdef inline int root(self, int node, bint after_pause) noexcept nogil:
        """A pause must be remembered only if what follows it has a different cost."""
        return 1 + (2 * node + after_pause if self.lexicon.looks_back else node)

    cdef int run(self) except -1 nogil:
        cdef int count = self.words.finals.size(), node, after_pause
        cdef size_t done = 0
        for node in range(self.root(count, False)):
            self.phones.add_node()
        self.add_optional_pause(0, self.lexicon.silence, 0)
        for node in range(count):
            for after_pause in range(1 + self.lexicon.looks_back):
                self.add_words(node, after_pause)
                worked(&done, 64 * (1 + self.choices.size()))
        return self.phones.finish()

    cdef int add_optional_pause(self, int source, int pronunciation, int node) except -1 nogil:
        cdef const float* costs = &self.lexicon.costs[pronunciation, 0]
        cdef int silence = self.lexicon.silence
        self.phones.add_arc(source, self.root(node, False), NONE, NONE, costs[<int>NO_PAUSE_AFTER])
        cdef float cost = costs[<int>PAUSE_AFTER]
        if source and self.words.finals[node] == INFINITY:
            cost += self.pause_cost
        return self.phones.add_arc(
            source, self.root(node, True), self.unit(silence, 0), silence, cost
        )

    cdef int add_words(self, int node, bint after_pause) except -1 nogil:
        cdef int source = self.root(node, after_pause), i, p
        cdef int before = PAUSE_BEFORE if after_pause else NO_PAUSE_BEFORE
        cdef Arc arc
        cdef float cost
        self.phones.finals[source] = (
            self.words.finals[node] + self.lexicon.costs[self.lexicon.silence, before]
        )
        self.choices.clear()
        self.order.clear()
        for i in range(self.words.nodes[node].first_arc, self.words.nodes[node + 1].first_arc):
            arc = self.words.arcs[i]
            if arc.symbol == NONE:
                arc.target = self.root(arc.target, after_pause)
                self.phones.add_arc(source, arc.target, NONE, NONE, arc.cost)
                continue
            for p in range(
                self.lexicon.word_offsets[arc.symbol], self.lexicon.word_offsets[arc.symbol + 1]
            ):
                cost = arc.cost + self.lexicon.costs[p, <int>OWN] + self.lexicon.costs[p, before]
                if cost < INFINITY:
                    self.order.push_back(pair[int32_t, int32_t](0, self.choices.size()))
                    self.choices.push_back(Choice(p, arc.target, cost))
        return self.branch(source, 0, self.order.size(), 0, 0)

    cdef inline int length(self, int p) noexcept nogil:
        return self.lexicon.unit_offsets[p + 1] - self.lexicon.unit_offsets[p]

    cdef inline int unit(self, int pronunciation, int depth) noexcept nogil:
        return self.lexicon.units[self.lexicon.unit_offsets[pronunciation] + depth]

    cdef int branch(self, int source, int begin, int end, int depth, float paid) except -1 nogil:
        """Continue the choices order[begin:end], which share `depth` units and have cost `paid`."""
        cdef int i, last, p, node
        cdef float cost
        for i in range(begin, end):
            p = self.choices[self.order[i].second].pronunciation
            # A word's last arc carries its label, so it is never shared.
            self.order[i].first = self.unit(p, depth) if depth + 1 < self.length(p) else NONE
        sort(self.order.begin() + begin, self.order.begin() + end)
        while begin < end:
            last = begin + 1
            while last < end and NONE != self.order[last].first == self.order[begin].first:
                last += 1
            if last == begin + 1:
                self.join_tail(source, self.choices[self.order[begin].second], depth, paid)
            else:
                node, cost = self.phones.add_node(), self.total_cost(begin, last)
                self.phones.add_arc(source, node, self.order[begin].first, NONE, cost - paid)
                self.branch(node, begin, last, depth + 1, cost)
            begin = last
        return 0

    cdef float total_cost(self, int begin, int end) noexcept nogil:
        cdef double least = INFINITY, total = 0
        cdef int i
        for i in range(begin, end):
            least = min(least, <double>self.choices[self.order[i].second].cost)
        for i in range(begin, end):
            total += exp(least - self.choices[self.order[i].second].cost)
        return least - log(total)

    cdef int join_tail(self, int source, Choice choice, int depth, float paid) except -1 nogil:
        """A tail has one node after each unit of a pronunciation, numbered in order."""
        cdef int p = choice.pronunciation, last = self.length(p) - 1, i
        cdef int32_t* known = &self.tails[<int64_t>choice.target << 32 | p]
        if known[0] == 0:
            known[0] = self.phones.add_node()
            for i in range(1, last + 1):
                self.phones.add_arc(
                    known[0] + i - 1, self.phones.add_node(), self.unit(p, i),
                    p if i == last else NONE, 0,
                )
            self.add_optional_pause(known[0] + last, p, choice.target)
        return self.phones.add_arc(
            source, known[0] + depth, self.unit(p, depth), p if depth == last else NONE,
            choice.cost - paid,
        )
