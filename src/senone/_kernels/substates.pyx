"""The subspace model's states: scoring them for a search, and their posteriors for training."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

from senone._kernels.isa cimport BLOCK, Scratch, Substates, loops, whole_blocks
from senone._kernels.scorer cimport Scorer
from senone._kernels.selected cimport Projector

from senone.errors import InputError

cdef enum:
    CHUNK = 1024  # frames that a scorer projects at a time; a multiple of BLOCK


@cython.final
cdef class PackedSubstates:
    """One speaker's view of the model.

    State j mixes the substates group_offsets[g:g + 2] of its group g = groups[j]; the states'
    log_weights lie end to end. A substate's score on a selected Gaussian is the product of its
    vector with the projector's row, plus its normaliser and its bias.
    """

    cdef Projector projector
    cdef const float[:, ::1] vectors, normalisers
    cdef const float[::1] biases, log_weights
    cdef vector[int32_t] groups, group_offsets, weight_offsets
    cdef int largest

    def __cinit__(
        self, Projector projector not None, vectors not None, normalisers not None,
        biases not None, log_weights not None, groups, group_offsets,
    ):
        sizes = np.diff(group_offsets)
        if not (
            group_offsets[0] == 0 and sizes.min() > 0 and 0 <= groups.min()
            and groups.max() < len(sizes) and sizes[groups].sum() == len(log_weights)
            and vectors.shape == (sizes.sum(), projector.size + 1) and len(biases) == len(vectors)
            and normalisers.shape == (len(vectors), projector.gaussians)
        ):
            raise ValueError("the substates' arrays do not fit each other")
        self.projector, self.vectors, self.normalisers = projector, vectors, normalisers
        self.biases, self.log_weights, self.largest = biases, log_weights, sizes.max()
        self.groups, self.group_offsets = groups.tolist(), group_offsets.tolist()
        self.weight_offsets = [0, *np.cumsum(sizes[groups]).tolist()]

    cdef Substates view(self, int selected) noexcept nogil:
        return Substates(
            &self.vectors[0, 0], &self.normalisers[0, 0], &self.biases[0], self.vectors.shape[1],
            self.normalisers.shape[1], selected, whole_blocks(selected),
        )

    def widths(self, const int32_t[::1] states not None):
        """How many substates each of these states has."""
        result = np.empty(states.shape[0], np.int32)
        cdef int32_t[::1] out = result
        cdef Py_ssize_t i
        for i in range(states.shape[0]):
            if not 0 <= states[i] < <int>self.groups.size():
                raise InputError(f"state {states[i]} is not in the model")
            out[i] = self.weight_offsets[states[i] + 1] - self.weight_offsets[states[i]]
        return result

    def posteriors(
        self,
        const float[:, :, ::1] projected not None,
        const int32_t[:, ::1] selection not None,
        const int32_t[::1] rows not None,
        const int32_t[::1] states not None,
        const float[::1] weights not None,
    ):
        """Entry e gives frame rows[e] to states[e]. Returns the entries' matrices (selected,
        substates) of weighted posteriors, end to end, and the log-likelihood.
        """
        cdef const int32_t[::1] widths = self.checked_widths(projected, selection, rows, states)
        if weights.shape[0] != rows.shape[0]:
            raise ValueError("each entry needs a weight")
        cdef Substates s = self.view(selection.shape[1])
        result = np.empty(s.selected * np.sum(widths, dtype=np.int64), np.float32)
        cdef float[::1] flat = result
        cdef Scratch scratch = Scratch((s.size + self.largest) * s.lanes)
        cdef float* shares = scratch.floats + s.size * s.lanes
        cdef float* out = &flat[0]
        cdef double total = 0
        cdef Py_ssize_t e
        cdef int k, m
        with nogil:
            for e in range(rows.shape[0]):
                loops().transpose(
                    &projected[rows[e], 0, 0], s.selected, s.size, scratch.floats, s.lanes
                )
                total += weights[e] * loops().substate_posteriors(
                    &s, self.group_offsets[self.groups[states[e]]], widths[e],
                    &self.log_weights[self.weight_offsets[states[e]]], scratch.floats,
                    &selection[rows[e], 0], shares,
                )
                for m in range(widths[e]):
                    for k in range(s.selected):
                        out[k * widths[e] + m] = weights[e] * shares[m * s.lanes + k]
                out += s.selected * widths[e]
        return result, total

    cdef checked_widths(self, projected, selection, rows, states):
        if not (
            np.shape(projected) == (*np.shape(selection), self.vectors.shape[1])
            and np.shape(selection)[1] and len(rows) == len(states)
            and np.asarray(selection).view(np.uint32).max(initial=0) < self.normalisers.shape[1]
            and (not len(rows) or np.asarray(rows).view(np.uint32).max() < len(selection))
        ):
            raise ValueError("the entries do not fit the frames and the model")
        return self.widths(states)

    def accumulate(
        self,
        const float[:, :, ::1] projected not None,
        const int32_t[:, ::1] selection not None,
        const int32_t[::1] rows not None,
        const int32_t[::1] states not None,
        const float[::1] posteriors not None,
        float prune,
        double[:, ::1] occupancy not None,
        double[:, ::1] pulls not None,
        double[::1] weight_counts not None,
        double[::1] substate_counts not None,
    ):
        """Add to the statistics of the substates. Posteriors under `prune` of their entry's total
        go to the others. Returns, for `add_outer_products`, the rows, Gaussians and extras.
        """
        cdef const int32_t[::1] widths = self.checked_widths(projected, selection, rows, states)
        cdef Substates s = self.view(selection.shape[1])
        if not (
            len(posteriors) == s.selected * np.sum(widths, dtype=np.int64)
            and np.shape(occupancy) == np.shape(self.normalisers)
            and np.shape(pulls) == (len(self.vectors), s.size - 1)
            and len(weight_counts) == len(self.log_weights)
            and len(substate_counts) == len(self.vectors)
        ):
            raise InputError("the posteriors or the statistics are of another model")
        cdef Py_ssize_t most = rows.shape[0] * s.selected, used = 0, e
        result = np.empty(most, np.int32), np.empty(most, np.int32), np.empty((most, s.size), "f")
        cdef int32_t[::1] out_rows = result[0], out_gaussians = result[1]
        cdef float[:, ::1] extras = result[2]
        cdef Scratch scratch = Scratch(self.largest * (s.size + 1))
        cdef float* sums = scratch.floats + self.largest
        cdef float* counts = scratch.floats
        cdef const float* given = &posteriors[0]
        cdef float whole, least, kept, share
        cdef vector[int] places = vector[int](<size_t>s.selected * self.largest + 1)
        cdef int first, width, count, found, last, i, k, m
        cdef float* extra
        with nogil:
            for e in range(rows.shape[0]):
                first, width = self.group_offsets[self.groups[states[e]]], widths[e]
                count = s.selected * width
                whole, kept = loops().total(given, count), 0
                least = abs(whole) * min(prune, <float>0.5 / count)
                found = 0
                for i in range(count):
                    places[found] = i
                    found += abs(given[i]) > least
                for i in range(found):
                    kept += given[places[i]]
                memset(counts, 0, width * sizeof(float))
                memset(sums, 0, width * s.size * sizeof(float))
                last = -1
                for i in range(found if kept else 0):
                    k, m = places[i] // width, places[i] % width
                    if k != last:
                        last, extra = k, &extras[used, 0]
                        out_rows[used], out_gaussians[used] = rows[e], selection[rows[e], k]
                        memset(extra, 0, s.size * sizeof(float))
                        used += 1
                    share = given[places[i]] * (whole / kept)
                    occupancy[first + m, selection[rows[e], k]] += share
                    counts[m] += share
                    loops().add_scaled(&projected[rows[e], k, 0], share, sums + m * s.size, s.size)
                    loops().add_scaled(&self.vectors[first + m, 0], share, extra, s.size)
                for m in range(width):
                    if counts[m]:
                        loops().add_floats(sums + m * s.size, &pulls[first + m, 0], s.size - 1)
                        weight_counts[self.weight_offsets[states[e]] + m] += counts[m]
                        substate_counts[first + m] += counts[m]
                given += count
        return result[0][:used], result[1][:used], result[2][:used]


cdef class SubspaceScorer(Scorer):
    """Scores aligned blocks, so that the states of a group can share its substates' scores."""

    cdef PackedSubstates model
    cdef const float[:, ::1] features
    cdef vector[int32_t] selection, scored_block
    cdef Substates view
    cdef Scratch rows, columns, scratch, substate_scores
    cdef int chunk, block

    def __cinit__(
        self,
        PackedSubstates model not None,
        const float[:, ::1] frames not None,
        const int32_t[:, ::1] selection not None,
    ):
        model.projector.check(frames, selection)
        cdef Py_ssize_t selected = selection.shape[1], held
        self.model, self.features, self.view = model, frames, model.view(selected)
        self.frames, self.states, self.chunk, self.block = len(frames), model.groups.size(), -1, -1
        self.selection.resize(whole_blocks(self.frames) * selected)
        memcpy(self.selection.data(), &selection[0, 0], self.frames * selected * sizeof(int32_t))
        held = min(whole_blocks(self.frames), <Py_ssize_t>CHUNK) * selected
        self.rows = Scratch(held * self.view.size)
        self.columns = Scratch(BLOCK * self.view.size * self.view.lanes)
        self.scratch = Scratch(model.projector.scratch_size(held) + 2 * BLOCK * self.view.lanes)
        self.substate_scores = Scratch(len(model.vectors) * BLOCK)
        self.scored_block.assign(model.group_offsets.size(), -1)

    cdef void move_to(self, int block) noexcept nogil:
        cdef Py_ssize_t first = block * BLOCK // CHUNK * CHUNK, selected = self.view.selected, t
        if first != self.chunk:
            self.chunk = first
            self.model.projector.fill(
                &self.features[first, 0], &self.selection[first * selected],
                min(self.frames - first, <Py_ssize_t>CHUNK), selected, self.scratch.floats,
                self.rows.floats,
            )
        self.block = block
        for t in range(BLOCK):
            loops().transpose(
                self.rows.floats + (block * BLOCK - first + t) * selected * self.view.size,
                selected, self.view.size,
                self.columns.floats + t * self.view.size * self.view.lanes, self.view.lanes,
            )

    cdef int score(self, int state, int frame, float* out) noexcept nogil:
        cdef int block = frame // BLOCK, group = self.model.groups[state]
        cdef int first = self.model.group_offsets[group]
        cdef int count = self.model.group_offsets[group + 1] - first
        cdef float* scores = self.substate_scores.floats + <size_t>first * BLOCK
        if self.scored_block[group] != block:
            if block != self.block:
                self.move_to(block)
            self.scored_block[group] = block
            loops().score_substates(
                &self.view, first, count, self.columns.floats,
                &self.selection[<size_t>block * BLOCK * self.view.selected], self.scratch.floats,
                scores,
            )
        loops().log_sum(
            scores, &self.model.log_weights[self.model.weight_offsets[state]], count, out
        )
        return block * BLOCK
