"""Which tied state each context has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.decisions import Decisions
from senone.arrays import Ints, Mask, int32, offsets_of, unique_rows
from senone.errors import require

ABSENT = -1
NO_STATE = -(2**31)


@dataclass(frozen=True)
class Window:
    """A context is `width` phones, of which number `centre` is spoken; then the class of its HMM
    state; then its tags, the first being its position in the word.
    """

    width: int = 3
    centre: int = 1

    def __post_init__(self) -> None:
        require(0 <= self.centre < self.width <= 16, f"no such context window: {self}")

    @property
    def neighbours(self) -> list[int]:
        return [column for column in range(self.width) if column != self.centre]

    def around(self, phones: Ints, utterances: Ints, alone: Mask) -> Ints:
        """(n, width): each of a run of phones with its neighbours, which are 0 outside its
        utterance and ABSENT if it stands `alone`.
        """
        places = np.arange(len(phones))[:, None] + np.arange(self.width) - self.centre
        inside = places.clip(0, len(phones) - 1)
        within = (places == inside) & (utterances[inside] == utterances[:, None])
        windows = np.where(within, phones[inside], 0)
        windows[np.flatnonzero(alone)[:, None], self.neighbours] = ABSENT
        return windows


@dataclass(frozen=True, eq=False)
class StateMap:
    """A decision diagram over rows of integers: a tree, a table, or any mixture of the two.

    nodes (nodes, 3): a column of the context, a row of `partitions`, and a place in `children`.
    partitions (rows, values + 1): the branch for each value; the last is for any other value,
    ABSENT included. A question has the branches 0 for no and 1 for yes.
    children: a later node, ~state, or NO_STATE. The first is where a look-up starts.
    """

    nodes: Ints
    partitions: Ints
    children: Ints

    def __post_init__(self) -> None:
        require(self.decisions.columns >= 0 and self.states, "the state map has no states")

    @staticmethod
    def single() -> StateMap:
        """Every context has state 0."""
        return StateMap(np.zeros((0, 3), np.int32), np.zeros((0, 1), np.int32), int32([~0]))

    @staticmethod
    def from_table(contexts: Ints, states: Ints, columns: list[int]) -> StateMap:
        """Distinct contexts (n, len(columns)) have states (n); any other context has none."""
        values = int(contexts.max()) + 1
        nodes, children = [], [int32([0])]
        parents, first_node = np.zeros(len(contexts), int), 0
        for depth, column in enumerate(columns):
            count = int(parents.max()) + 1
            firsts = sum(map(len, children)) + np.arange(count) * (values + 1)
            nodes.append(np.stack([np.full(count, column), np.zeros(count, int), firsts], 1))
            first_node += count
            prefixes = unique_rows(contexts[:, : depth + 1])[1]
            level = np.full((count, values + 1), NO_STATE, np.int32)
            last = depth == len(columns) - 1
            level[parents, contexts[:, depth]] = ~states if last else first_node + prefixes
            children.append(level.ravel())
            parents = prefixes
        partitions = int32(np.arange(values + 1))[None]
        return StateMap(int32(np.concatenate(nodes)), partitions, np.concatenate(children))

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions(self.nodes, self.partitions, self.children)

    @cached_property
    def states(self) -> int:
        leaves = self.children[self.children != NO_STATE]
        return int((~leaves).max(initial=-1)) + 1

    def __call__(self, contexts: ArrayLike) -> Ints:
        """The states (n) of contexts (n, columns), with -1 for any that has none."""
        return self.decisions.lookup(int32(contexts))

    def widened(self, values: int) -> Ints:
        """`partitions`, spelt out for at least `values` values."""
        extra = max(0, values + 1 - self.partitions.shape[1])
        return np.pad(self.partitions, ((0, 0), (0, extra)), "edge")

    @cached_property
    def _lists(self) -> tuple[list[list[int]], list[int], list[int]]:
        return self.nodes.tolist(), self.children.tolist(), (self.partitions.max(1) + 1).tolist()

    def reachable(self, known: Mapping[int, int]) -> Iterator[int]:
        """The nodes and ~states open to contexts that have these values in these columns."""
        nodes, children, branches = self._lists
        other = self.partitions.shape[1] - 1
        waiting, seen = [children[0]], {NO_STATE}
        while waiting:
            if (at := waiting.pop()) in seen:
                continue
            seen.add(at)
            yield at
            if at >= 0:
                column, row, first = nodes[at]
                if column in known:
                    value = known[column] if 0 <= known[column] < other else other
                    waiting.append(children[first + self.partitions[row, value]])
                else:
                    waiting += children[first : first + branches[row]]

    def ignores_neighbours(self, phone: int, window: Window) -> bool:
        nodes, neighbours = self._lists[0], window.neighbours
        walk = self.reachable({window.centre: phone})
        return not any(at >= 0 and nodes[at][0] in neighbours for at in walk)

    def renumbered(self, states: Ints) -> StateMap:
        """With states[s] in place of each state s, or no state where that is -1."""
        return replace(self, children=self._with_leaves(np.where(states < 0, NO_STATE, ~states)))

    def otherwise(self, other: StateMap) -> StateMap:
        """Contexts that have no state here have the other map's."""
        start, before = int(other.children[0]), len(self.nodes)
        missed = start + before if start >= 0 else start
        children = np.where(self.children == NO_STATE, missed, self.children)
        places = other.nodes[:, 2] - 1
        return self._extended(children, other.nodes, places, other.partitions, other.children[1:])

    def graft(self, tops: Ints, nodes: Ints, partitions: Ints, branches: Ints) -> StateMap:
        """Put a tree in the place of each state.

        nodes (n, 2) are columns and rows of `partitions`. tops (states), and the nodes' branches
        end to end, are each a later one of those nodes, or ~state.
        """
        children = self._with_leaves(np.where(tops >= 0, tops + len(self.nodes), tops))
        places = offsets_of(np.maximum(partitions.max(1, initial=0), 1)[nodes[:, 1]] + 1)[:-1]
        return self._extended(children, nodes, places, partitions, branches.ravel())

    def branched(self, column: int, ways: int) -> StateMap:
        """Each state s gives way to s * ways + the context's value in a column."""
        states, partition = np.arange(self.states), np.arange(ways + 1).clip(0, ways - 1)
        nodes = np.tile([column, 0], (self.states, 1))
        return self.graft(states, nodes, partition[None], ~np.arange(self.states * ways))

    def _with_leaves(self, replacements: Ints) -> Ints:
        children = self.children.copy()
        is_leaf = (children < 0) & (children != NO_STATE)
        children[is_leaf] = replacements[~children[is_leaf]]
        return children

    def _extended(
        self, children: Ints, nodes: Ints, places: Ints, partitions: Ints, branches: Ints
    ) -> StateMap:
        """With these children, and with more nodes, whose `branches` start at `places`."""
        values = max(self.partitions.shape[1], partitions.shape[1]) - 1
        partitions = np.pad(partitions, ((0, 0), (0, values + 1 - partitions.shape[1])), "edge")
        added = [nodes[:, 0], nodes[:, 1] + len(self.partitions), places + len(children)]
        return StateMap(
            int32(np.concatenate([self.nodes, np.column_stack(added)])),
            int32(np.concatenate([self.widened(values), partitions])),
            int32(
                np.append(children, np.where(branches >= 0, branches + len(self.nodes), branches))
            ),
        )
