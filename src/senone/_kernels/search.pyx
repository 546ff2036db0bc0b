"""Viterbi beam search over any graph and any scorer: the one loop that aligns and decodes."""

import numpy as np

cimport cython
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, fabsf
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset
from libcpp.vector cimport vector

from senone._kernels.graph cimport NONE, Arc, Graph, Node
from senone._kernels.interrupts cimport worked
from senone._kernels.isa cimport BLOCK, Scratch, prefetch
from senone._kernels.scorer cimport Scorer

cdef enum:
    AHEAD = 8  # moves fetched before they are needed
    BINS = 256  # of the histogram that limits the number of tokens
    FIRST_COLLECTION = 1 << 18  # steps

STEP = np.dtype(
    [("symbol", "i4"), ("label", "i4"), ("frame", "i4"), ("since", "i4"), ("slack", "f4")]
)


cdef struct Token:
    int32_t node
    int32_t step  # the last one on its path
    float cost


cdef struct Move:
    int32_t arc
    int32_t step
    float cost


# Either a labelled arc taken at a frame or, with no arc, the place where a rival path lost.
cdef struct Step:
    int32_t previous
    int32_t arc
    int32_t frame_or_rival
    float margin


cdef struct Reported:
    int32_t symbol, label, frame, since
    float slack


def beam_search(
    Graph graph not None,
    Scorer scorer not None,
    float acoustic_scale,
    float beam,
    int max_active=2**31 - 1,
    float rival_beam=0,
):
    """Returns whether the best path ends at a final node, its cost, its steps, and its rivals'.

    If no surviving path ends at a final node, the best of the others is reported. Steps are the
    labelled arcs, as STEP records: `frame` counts the frames before the arc, and `since` those
    before the step ahead of it. The rivals' steps (the best path's among them) lie on paths that
    cost at most `rival_beam` more than the best, and `slack` is the least such excess.
    """
    if graph.finals.empty() or graph.symbols > scorer.states:
        raise ValueError(f"the graph uses {graph.symbols} states, the model has {scorer.states}")
    if not (beam > 0 and max_active > 0 and acoustic_scale > 0):
        raise ValueError("the beam, the acoustic scale and the most active must be positive")
    cdef Search search = Search(graph, scorer, acoustic_scale, beam, max_active, rival_beam)
    with nogil:
        search.run()
    return search.complete, search.cost, as_records(search.best_path), as_records(search.rivals)


cdef as_records(vector[Reported]& steps):
    return np.frombuffer((<char*>steps.data())[:steps.size() * sizeof(Reported)], STEP)


@cython.final
cdef class Search:
    cdef Graph graph
    cdef Scorer scorer
    cdef float acoustic_scale, beam, rival_beam
    cdef int max_active
    cdef vector[Token] tokens
    cdef vector[Move] moves
    cdef vector[Step] steps
    cdef vector[int32_t] waiting
    cdef vector[uint8_t] is_waiting
    # A node's token is tokens[slots[node]] if that token names the node, so slots is never cleared.
    cdef Scratch slot_memory
    cdef uint32_t* slots
    # Each state's log-likelihoods for BLOCK frames from its `scored_from`.
    cdef Scratch scores
    cdef vector[int32_t] scored_from
    cdef float best, cutoff
    cdef bint complete
    cdef double cost
    cdef vector[Reported] best_path, rivals

    def __cinit__(self, Graph graph, Scorer scorer, acoustic_scale, beam, max_active, rival_beam):
        self.graph, self.scorer, self.acoustic_scale = graph, scorer, acoustic_scale
        self.beam, self.max_active, self.rival_beam = beam, max_active, rival_beam
        self.slot_memory = Scratch(graph.finals.size())
        self.slots = <uint32_t*>self.slot_memory.floats
        self.scores = Scratch(<size_t>graph.symbols * BLOCK)
        self.scored_from.assign(graph.symbols, -BLOCK)

    cdef int run(self) except -1 nogil:
        cdef size_t collect_at = FIRST_COLLECTION, done = 0
        cdef int frame
        self.steps.push_back(Step(0, NONE, 0, 0))  # where all paths begin
        self.tokens.push_back(Token(0, 0, 0))
        self.cutoff = INFINITY
        self.follow_epsilons(0)
        for frame in range(self.scorer.frames):
            worked(&done, 8 * self.tokens.size())
            self.consume(frame)
            self.follow_epsilons(frame + 1)
            if self.tokens.empty():
                self.cost = INFINITY
                return 0
            if self.steps.size() > collect_at:
                self.collect()
                collect_at = max(collect_at, 4 * self.steps.size())
        return self.report()

    cdef inline int arrive(self, Move move, int frame) except -2 nogil:
        """Returns the token that the move made or changed, or -1."""
        cdef const Arc* arc = &self.graph.arcs[move.arc]
        cdef uint32_t slot = self.slots[arc.target]
        cdef bint known = slot < self.tokens.size() and self.tokens[slot].node == arc.target
        cdef float margin = self.tokens[slot].cost - move.cost if known else INFINITY
        cdef int step = move.step
        if margin <= -self.rival_beam:
            return -1
        if arc.label != NONE:
            self.steps.push_back(Step(step, move.arc, frame, 0))
            step = self.steps.size() - 1
        if not known:
            self.slots[arc.target] = self.tokens.size()
            self.tokens.push_back(Token(arc.target, step, move.cost))
            return self.tokens.size() - 1
        cdef Token* token = &self.tokens[slot]
        cdef int rival = token.step if margin > 0 else step
        token.step = step if margin > 0 else token.step
        token.cost = min(token.cost, move.cost)
        if (fabsf(margin) < self.rival_beam) & (rival != token.step):
            self.steps.push_back(Step(token.step, NONE, rival, fabsf(margin)))
            token.step = self.steps.size() - 1
            return slot
        return <int>slot if margin > 0 else -1

    cdef float narrowed_beam(self, size_t count, float best) noexcept nogil:
        """The beam that keeps about as many of the first `count` moves as max_active allows."""
        # A token is reached by about one move and a half.
        cdef size_t allowed = <size_t>self.max_active * 3 // 2, kept = 0, i
        if count <= allowed or not 1e-6 < self.beam < INFINITY:
            return self.beam
        cdef int histogram[BINS + 1]
        cdef float per_cost = BINS / self.beam
        memset(histogram, 0, sizeof(histogram))
        for i in range(count):
            histogram[<int>min((self.moves[i].cost - best) * per_cost, <float>BINS)] += 1
        for i in range(BINS):
            kept += histogram[i]
            if kept >= allowed:
                return (i + 1) / per_cost
        return self.beam

    cdef int consume(self, int frame) except -1 nogil:
        """Whether a move survives is a coin toss to the processor, so the moves are listed and
        filtered without branches, and only the survivors look for their tokens.
        """
        cdef const Node* nodes = self.graph.nodes.data()
        cdef const Arc* arcs = self.graph.arcs.data()
        cdef int32_t* scored_from = self.scored_from.data()
        cdef Move* moves = self.moves.data()
        cdef float* scores
        cdef float best = INFINITY, scale = self.acoustic_scale, beam = self.beam, paid, cost
        cdef size_t count = 0, kept = 0, i
        cdef int first, last, arc, age, state
        cdef Token token
        for i in range(self.tokens.size()):
            token = self.tokens[i]
            first, last = nodes[token.node].first_arc, nodes[token.node].first_epsilon
            if count + last - first > self.moves.size():
                self.moves.resize(2 * (count + last - first))
                moves = self.moves.data()
            # Costs are kept relative to the best, so that hours of frames lose no precision.
            paid = token.cost - self.best
            for arc in range(first, last):
                state = arcs[arc].symbol
                scores = self.scores.floats + <size_t>state * BLOCK
                age = frame - scored_from[state]
                if age >= BLOCK:
                    scored_from[state] = self.scorer.score(state, frame, scores)
                    age = frame - scored_from[state]
                cost = paid + arcs[arc].cost - scale * scores[age]
                moves[count] = Move(arc, token.step, cost)
                best = cost if cost < best else best
                count += cost <= best + beam
        self.cost += self.best
        self.tokens.clear()
        if not -INFINITY < best < INFINITY:
            return 0
        self.best, self.cutoff = best, min(best + self.narrowed_beam(count, best), FLT_MAX)
        for i in range(count):
            moves[kept] = moves[i]
            kept += moves[i].cost <= self.cutoff
        for i in range(kept):
            arc = arcs[moves[min(i + AHEAD, kept - 1)].arc].target
            prefetch(self.slots + arc)
            prefetch(nodes + arc)
            self.arrive(moves[i], frame)
        return 0

    cdef int follow_epsilons(self, int frame) except -1 nogil:
        """Tokens wait in line, and join it again if they change after their turn."""
        cdef const Node* nodes = self.graph.nodes.data()
        cdef const Arc* arcs = self.graph.arcs.data()
        cdef size_t count = 0, i
        cdef int arc, node, changed
        cdef Token token
        cdef float cost
        self.waiting.resize(self.tokens.size())
        self.is_waiting.assign(self.tokens.size(), True)
        for i in range(self.tokens.size()):
            node = self.tokens[i].node
            prefetch(arcs + nodes[node].first_arc)
            self.waiting[count] = i
            count += nodes[node].first_epsilon < nodes[node + 1].first_arc
        self.waiting.resize(count)
        i = 0
        while i < self.waiting.size():
            token = self.tokens[self.waiting[i]]
            self.is_waiting[self.waiting[i]] = False
            i += 1
            for arc in range(nodes[token.node].first_epsilon, nodes[token.node + 1].first_arc):
                cost = token.cost + arcs[arc].cost
                if not -INFINITY < cost <= self.cutoff:
                    continue
                changed, node = self.arrive(Move(arc, token.step, cost), frame), arcs[arc].target
                if (changed >= 0) & (nodes[node].first_epsilon < nodes[node + 1].first_arc):
                    self.is_waiting.resize(self.tokens.size())
                    if not self.is_waiting[changed]:
                        self.is_waiting[changed] = True
                        self.waiting.push_back(changed)
        return 0

    cdef void spread_slack(self, vector[float]& slack) noexcept nogil:
        """From the slack of the paths' last steps, work out that of every step before them."""
        cdef int i
        cdef Step step
        for i in range(<int>self.steps.size() - 1, 0, -1):
            if slack[i] < INFINITY:
                step = self.steps[i]
                slack[step.previous] = min(slack[step.previous], slack[i])
                if step.arc == NONE and slack[i] + step.margin < self.rival_beam:
                    slack[step.frame_or_rival] = min(
                        slack[step.frame_or_rival], slack[i] + step.margin
                    )

    cdef int collect(self) except -1 nogil:
        """Drop the steps that no token can still use, which bounds memory on long recordings."""
        cdef vector[float] slack
        cdef vector[int32_t] moved
        cdef size_t i, kept = 1
        cdef Step step
        slack.assign(self.steps.size(), INFINITY)
        moved.resize(self.steps.size())
        for i in range(self.tokens.size()):
            slack[self.tokens[i].step] = 0
        self.spread_slack(slack)
        for i in range(1, self.steps.size()):
            if slack[i] == INFINITY:
                continue
            step = self.steps[i]
            step.previous = moved[step.previous]
            if step.arc == NONE:
                if not slack[i] + step.margin < self.rival_beam:
                    moved[i] = step.previous
                    continue
                step.frame_or_rival = moved[step.frame_or_rival]
            self.steps[kept], moved[i] = step, kept
            kept += 1
        self.steps.resize(kept)
        for i in range(self.tokens.size()):
            self.tokens[i].step = moved[self.tokens[i].step]
        return 0

    cdef Reported describe(self, int index, float slack) noexcept nogil:
        cdef Step step = self.steps[index]
        cdef Arc arc = self.graph.arcs[step.arc]
        index = step.previous
        while index and self.steps[index].arc == NONE:
            index = self.steps[index].previous
        return Reported(
            arc.symbol, arc.label, step.frame_or_rival, self.steps[index].frame_or_rival, slack
        )

    cdef int report(self) except -1 nogil:
        cdef size_t i, leader = 0
        cdef vector[float] slack
        cdef vector[Reported] backwards
        for i in range(self.tokens.size()):
            self.complete |= self.graph.finals[self.tokens[i].node] < INFINITY
        for i in range(self.tokens.size()):
            if self.complete:
                self.tokens[i].cost += self.graph.finals[self.tokens[i].node]
            if self.tokens[i].cost < self.tokens[leader].cost:
                leader = i
        cdef float best = self.tokens[leader].cost
        cdef int step = self.tokens[leader].step
        self.cost += best
        while step:
            if self.steps[step].arc != NONE:
                backwards.push_back(self.describe(step, 0))
            step = self.steps[step].previous
        self.best_path.assign(backwards.rbegin(), backwards.rend())
        if self.rival_beam > 0:
            slack.assign(self.steps.size(), INFINITY)
            for i in range(self.tokens.size()):
                step = self.tokens[i].step
                if self.tokens[i].cost - best < self.rival_beam:
                    slack[step] = min(slack[step], self.tokens[i].cost - best)
            self.spread_slack(slack)
            for i in range(1, self.steps.size()):
                if slack[i] < INFINITY and self.steps[i].arc != NONE:
                    self.rivals.push_back(self.describe(i, slack[i]))
        return 0
