"""The search for the best questions under one root of a decision tree."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

from senone._kernels.criteria cimport Criterion
from senone._kernels.interrupts cimport worked
from senone._kernels.isa cimport Loops, Scratch, loops, prefetch

cdef enum:
    AHEAD = 4  # rows fetched before they are needed

NODE = np.dtype(
    [("gain", "f8"), ("count", "f8"), ("begin", "i4"), ("end", "i4"), ("column", "i4"),
     ("question", "i4"), ("yes", "i4"), ("no", "i4")]
)


cdef struct TreeNode:
    double gain, count  # of the best split, and of the node
    int32_t begin, end  # its range of the index
    int32_t column, question  # the best split, or -1
    int32_t yes, no  # the children, or -1


@cython.final
cdef class QuestionPlan:
    """One column's questions (questions, values), each as a union of disjoint smaller ones.

    A question's statistics then take an addition per part, not per value, and one that has only
    one part with any data in a node is known to split it as that part does.
    """

    cdef const uint8_t[:, ::1] members
    cdef readonly int values
    cdef vector[int32_t] order, offsets
    cdef vector[int32_t] parts  # a value v, or values + an earlier place in `order`

    def __cinit__(self, members):
        self.members = np.array(members, bool, order="C").view(np.uint8)
        self.values = self.members.shape[1]
        cdef int place, earlier, v
        cdef const uint8_t* other
        cdef vector[uint8_t] left
        self.order = np.argsort(np.sum(self.members, 1), kind="stable").tolist()
        self.offsets.push_back(0)
        for place in range(<int>self.order.size()):
            other = &self.members[self.order[place], 0]
            left.assign(other, other + self.values)
            for earlier in range(place - 1, -1, -1):
                other = &self.members[self.order[earlier], 0]
                for v in range(self.values):
                    if other[v] > left[v]:
                        break
                else:
                    self.parts.push_back(self.values + earlier)
                    for v in range(self.values):
                        left[v] -= other[v]
            for v in range(self.values):
                if left[v]:
                    self.parts.push_back(v)
            self.offsets.push_back(self.parts.size())


# A node's statistics for each value of each column: the criterion's row, then the count.
# A bin with no contexts holds rubbish.
cdef struct Histogram:
    double* rows
    int32_t* contexts


cdef struct Part:
    const double* row
    int32_t contexts


cdef struct Split:
    double gain
    int32_t column, question


cdef inline uint64_t scrambled(uint64_t x) noexcept nogil:
    """SplitMix64's output function."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL
    return x ^ x >> 31


@cython.final
cdef class RootSplitter:
    """Grows the tree of the contexts `index`. A negative value in a context is an absent key.

    `rows` may be a strided, unaligned view, such as one of a file. A node takes any one of its
    `choices` best splits that gain over `min_gain`; the seed and the node decide which.
    """

    cdef const int32_t[:, ::1] contexts
    cdef const double[::1] counts
    cdef const double[:, :] rows
    cdef int32_t[::1] index
    cdef list plans
    cdef vector[void*] plan_of  # the same, for use without the GIL
    cdef Criterion criterion
    cdef double min_count, min_gain
    cdef size_t choices, done
    cdef uint64_t seed
    cdef vector[Split] leaders  # best first
    cdef int columns, width, stride
    cdef vector[int] first_bins  # each column's; its first bin is for absent keys
    cdef vector[TreeNode] tree
    cdef vector[int32_t] refused
    cdef const Loops* loops
    # Valid only during deepen().
    cdef vector[Histogram] histograms
    cdef vector[Part] parts
    cdef double* total
    cdef double* rest
    cdef double* unions

    def __cinit__(
        self, contexts not None, counts not None, rows not None, index, plans,
        Criterion criterion not None, min_count, min_gain, int choices, seed,
    ):
        self.min_gain, self.choices, self.seed = min_gain, max(choices, 1), seed
        self.leaders.reserve(self.choices + 1)
        self.contexts, self.counts, self.rows = contexts, counts, rows
        self.index = np.array(index, np.int32)
        self.plans, self.criterion, self.min_count = list(plans), criterion, min_count
        self.columns, self.width, self.loops = len(plans), criterion.width, loops()
        self.stride = (self.width + 8) // 8 * 8
        if not (
            self.contexts.shape[0] == self.counts.shape[0] == self.rows.shape[0]
            and self.contexts.shape[1] == self.columns > 0
            and self.rows.shape[1] == self.width > 0
            and (self.width == 1 or not len(rows) or self.rows.strides[1] == sizeof(double))
            and all([isinstance(given, QuestionPlan) for given in self.plans])
        ):
            raise ValueError("the contexts, statistics, questions and criterion do not fit")
        cdef QuestionPlan plan
        cdef int i, column, bins
        self.first_bins.push_back(0)
        for plan in self.plans:
            self.plan_of.push_back(<void*>plan)
            self.first_bins.push_back(self.first_bins.back() + plan.values + 1)
        for i in range(self.index.shape[0]):
            if not 0 <= self.index[i] < self.contexts.shape[0]:
                raise ValueError("no such context")
            for column in range(self.columns):
                bins = self.first_bins[column + 1] - self.first_bins[column]
                if self.contexts[self.index[i], column] >= bins - 1:
                    raise ValueError("a context has a value that the questions do not cover")

    def nodes(self):
        """The tree so far, as NODE records, with the root first."""
        return np.frombuffer((<char*>self.tree.data())[:self.tree.size() * sizeof(TreeNode)], NODE)

    def pooled(self, const int32_t[::1] nodes not None):
        """The counts (nodes) and rows (nodes, width) of these nodes."""
        counts, rows = np.zeros(nodes.shape[0]), np.zeros((nodes.shape[0], self.width))
        cdef double[::1] count = counts
        cdef double[:, ::1] row = rows
        cdef int n, i, end
        if len(nodes) and not 0 <= np.min(nodes) <= np.max(nodes) < self.tree.size():
            raise ValueError("no such node")
        with nogil:
            for n in range(nodes.shape[0]):
                count[n], end = self.tree[nodes[n]].count, self.tree[nodes[n]].end
                for i in range(self.tree[nodes[n]].begin, end):
                    self.fetch(self.index[min(i + AHEAD, end - 1)])
                    self.loops.add(&row[n, 0], &self.rows[self.index[i], 0], &row[n, 0], self.width)
        return counts, rows

    def deepen(self, double threshold):
        """Make every split that gains at least `threshold`, and find each new leaf's best."""
        cdef QuestionPlan plan
        cdef size_t most = 0, bins = self.first_bins.back(), first
        for plan in self.plans:
            most = max(most, plan.values + plan.order.size())
        # Recursion goes only into the smaller child, which bounds its depth.
        cdef size_t levels = 1 + (<object>self.index.shape[0]).bit_length()
        cdef Scratch memory = Scratch(2 * (2 + most + levels * bins) * self.stride)
        cdef vector[int32_t] contexts = vector[int32_t](levels * bins)
        self.total, self.rest = memory.doubles, memory.doubles + self.stride
        self.unions = self.rest + self.stride
        self.parts.resize(most)
        self.histograms.clear()
        for first in range(0, levels * bins, bins):
            self.histograms.push_back(
                Histogram(self.unions + (most + first) * self.stride, &contexts[first])
            )
        cdef int node, known = self.tree.size()
        with nogil:
            if not known:
                self.add_node(0, self.index.shape[0])
                self.fill(0, self.histograms[0])
                self.choose(0, self.histograms[0])
                self.descend(0, 0, threshold)
            for node in range(known):
                if self.tree[node].yes < 0 and self.worth_splitting(node, threshold):
                    self.fill(node, self.histograms[0])
                    self.descend(node, 0, threshold)

    cdef inline bint worth_splitting(self, int node, double threshold) noexcept nogil:
        return self.tree[node].column >= 0 and self.tree[node].gain >= threshold

    cdef int add_node(self, int begin, int end) except -1 nogil:
        self.tree.push_back(TreeNode(-INFINITY, 0, begin, end, -1, -1, -1, -1))
        return self.tree.size() - 1

    cdef int descend(self, int node, int level, double threshold) except -1 nogil:
        """Split a node, whose histogram is at `level`, and then its descendants."""
        cdef int small, large
        while self.worth_splitting(node, threshold):
            worked(&self.done, (self.tree[node].end - self.tree[node].begin + 64) * self.stride)
            self.split(node)
            small, large = self.tree[node].yes, self.tree[node].no
            if 2 * self.tree[small].end > self.tree[node].begin + self.tree[node].end:
                small, large = large, small
            self.fill(small, self.histograms[level + 1])
            self.take_away(self.histograms[level], self.histograms[level + 1])
            self.choose(large, self.histograms[level])
            self.choose(small, self.histograms[level + 1])
            self.descend(small, level + 1, threshold)
            node = large
        return 0

    cdef int split(self, int node) except -1 nogil:
        cdef TreeNode parent = self.tree[node]
        cdef const uint8_t* yes = &(<QuestionPlan>self.plan_of[parent.column]).members[
            parent.question, 0
        ]
        cdef int middle = parent.begin, i
        self.refused.clear()
        for i in range(parent.begin, parent.end):
            if yes[self.contexts[self.index[i], parent.column]]:
                self.index[middle] = self.index[i]
                middle += 1
            else:
                self.refused.push_back(self.index[i])
        memcpy(&self.index[middle], self.refused.data(), self.refused.size() * sizeof(int32_t))
        parent.yes = self.add_node(parent.begin, middle)
        parent.no = self.add_node(middle, parent.end)
        self.tree[node] = parent
        return 0

    cdef inline void fetch(self, int context) noexcept nogil:
        cdef int byte
        prefetch(&self.contexts[context, 0])
        prefetch(&self.counts[context])
        for byte in range(0, self.width * 8 + 63, 64):
            prefetch(<const char*>&self.rows[context, 0] + byte)

    cdef void fill(self, int node, Histogram histogram) noexcept nogil:
        cdef int end = self.tree[node].end, i, column, context
        cdef size_t bin
        cdef double* row
        memset(histogram.contexts, 0, self.first_bins.back() * sizeof(int32_t))
        for i in range(self.tree[node].begin, end):
            self.fetch(self.index[min(i + AHEAD, end - 1)])
            context = self.index[i]
            for column in range(self.columns):
                bin = self.first_bins[column] + 1 + max(self.contexts[context, column], -1)
                row = histogram.rows + bin * self.stride
                if histogram.contexts[bin]:
                    self.loops.add(row, &self.rows[context, 0], row, self.width)
                    row[self.width] += self.counts[context]
                else:
                    memcpy(row, <const char*>&self.rows[context, 0], self.width * sizeof(double))
                    row[self.width] = self.counts[context]
                histogram.contexts[bin] += 1

    cdef void take_away(self, Histogram parent, Histogram child) noexcept nogil:
        cdef size_t bin
        cdef double* row
        for bin in range(<size_t>self.first_bins.back()):
            parent.contexts[bin] -= child.contexts[bin]
            if child.contexts[bin] and parent.contexts[bin]:
                row = parent.rows + bin * self.stride
                self.loops.subtract(row, child.rows + bin * self.stride, row, self.stride)

    cdef void choose(self, int node, Histogram histogram) noexcept nogil:
        """Find the node's best split. Among equals, the first column and question win."""
        cdef TreeNode* best = &self.tree[node]
        cdef size_t bin
        cdef int column
        memset(self.total, 0, self.stride * sizeof(double))
        for bin in range(<size_t>self.first_bins[1]):
            if histogram.contexts[bin]:
                self.loops.add(
                    self.total, histogram.rows + bin * self.stride, self.total, self.stride
                )
        best.count = self.total[self.width]
        cdef double unsplit = self.criterion.score(best.count, self.total)
        self.leaders.clear()
        for column in range(self.columns):
            # A key that some context lacks cannot be asked about.
            if not histogram.contexts[self.first_bins[column]]:
                self.try_column(
                    best, column, <QuestionPlan>self.plan_of[column], histogram, unsplit
                )
        if self.leaders.empty():
            return
        while self.leaders.size() > 1 and self.leaders.back().gain <= self.min_gain:
            self.leaders.pop_back()
        cdef uint64_t draw = scrambled(scrambled(self.seed + best.begin) + best.end)
        cdef Split chosen = self.leaders[draw % self.leaders.size()]
        best.gain, best.column = chosen.gain, chosen.column
        best.question = self.first_alike(
            chosen.question, <QuestionPlan>self.plan_of[best.column],
            histogram.contexts + self.first_bins[best.column] + 1,
        )

    cdef inline void rank(self, Split split, double tolerance) noexcept nogil:
        """Gains within the tolerance are those of one split, reached by two questions."""
        cdef size_t place = self.leaders.size()
        while place and split.gain - tolerance > self.leaders[place - 1].gain:
            place -= 1
        if place == self.choices or (
            place and split.gain + tolerance >= self.leaders[place - 1].gain
        ):
            return
        self.leaders.insert(self.leaders.begin() + place, split)
        if self.leaders.size() > self.choices:
            self.leaders.pop_back()

    cdef void try_column(
        self, TreeNode* best, int column, QuestionPlan plan, Histogram histogram, double unsplit
    ) noexcept nogil:
        cdef size_t first = self.first_bins[column] + 1
        cdef int v, place, i, joined
        cdef Part* parts = self.parts.data()
        cdef Part whole, part
        cdef double* row
        cdef double count, gain
        for v in range(plan.values):
            parts[v].row = histogram.rows + (first + v) * self.stride
            parts[v].contexts = histogram.contexts[first + v]
        for place in range(<int>plan.order.size()):
            whole, joined = Part(NULL, 0), 0
            row = self.unions + <size_t>place * self.stride
            for i in range(plan.offsets[place], plan.offsets[place + 1]):
                part = parts[plan.parts[i]]
                if not part.contexts:
                    continue
                if whole.contexts:
                    self.loops.add(whole.row, part.row, row, self.stride)
                    part.row = row
                # A lone value has not been tried yet; a lone question has.
                joined += 1 + (plan.parts[i] < plan.values)
                whole = Part(part.row, whole.contexts + part.contexts)
            parts[plan.values + place] = whole
            if joined < 2 or whole.contexts == best.end - best.begin:
                continue
            count = whole.row[self.width]
            if min(count, best.count - count) < self.min_count:
                continue
            self.loops.subtract(self.total, whole.row, self.rest, self.stride)
            gain = (
                self.criterion.score(count, whole.row)
                + self.criterion.score(best.count - count, self.rest) - unsplit
            )
            if gain > -INFINITY:
                self.rank(Split(gain, column, plan.order[place]), 1e-12 * fabs(unsplit))

    cdef int first_alike(self, int chosen, QuestionPlan plan, const int32_t* seen) noexcept nogil:
        """The first question that parts the seen values as the chosen one does, or its opposite."""
        cdef int question, v, outcomes
        for question in range(chosen):
            outcomes = 0
            for v in range(plan.values):
                if seen[v]:
                    outcomes |= 1 << (plan.members[question, v] != plan.members[chosen, v])
                    if outcomes == 3:
                        break
            else:
                return question
        return chosen
