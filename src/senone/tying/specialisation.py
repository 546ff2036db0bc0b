"""Polyphone decision tree specialisation: one language's tree, cut down to another's contexts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from senone.arrays import Floats, Ints, int32
from senone.errors import require
from senone.hmm import StateMap
from senone.hmm.state_map import NO_STATE


def prune_tree(
    source: StateMap,
    translations: Sequence[Ints],
    roots: StateMap,
    examples: Ints,
    contexts: Ints,
    counts: Floats,
    min_count: float = 1.0,
) -> tuple[StateMap, Ints]:
    """Give each root a copy of the part of `source` that its contexts reach.

    translations: for each column of the source, what it calls each of the target's values.
    examples (roots, columns): the values that a root's contexts share, and -1 where they differ.
    contexts (n, columns) were seen counts (n) times. A branch that they take under `min_count`
    times goes, and its contexts take the commonest. A root with no contexts keeps all its branches.

    Returns the target's map, for `grow_tree` to regrow, and the source's state for each state.
    """
    require(
        len(translations) >= source.decisions.columns and len(examples) == roots.states,
        "give a translation for each column and an example for each root",
    )
    pruner, root_of = _Pruner(source, translations, contexts, counts, min_count), roots(contexts)
    tops = [
        pruner.copy_root(example, np.flatnonzero(root_of == root))
        for root, example in enumerate(examples.tolist())
    ]
    return pruner.under(roots, tops), np.array(pruner.origins)


class _Pruner:
    """Nodes are made children first, and turned round at the end."""

    def __init__(
        self,
        source: StateMap,
        translations: Sequence[Ints],
        contexts: Ints,
        counts: Floats,
        min_count: float,
    ) -> None:
        self._source, self._contexts, self._counts = source, contexts, counts
        self._min_count, self._values = min_count, max(map(len, translations)) + 1
        other = source.partitions.shape[1] - 1
        self._translations = [
            np.pad(np.minimum(own, other), (0, self._values - len(own)), constant_values=other)
            for own in translations
        ]
        self._nodes: list[tuple[int, Ints, list[int]]] = []
        self.origins: list[int] = []

    def copy_root(self, example: list[int], members: Ints) -> int:
        self._example, self._copies = example, dict[int, int]()
        return self._copy(int(self._source.children[0]), members)

    def _copy(self, at: int, members: Ints) -> int:
        require(at != NO_STATE, "the source has no state for one of the target's contexts")
        if at >= 0 and len(members):
            return self._copy_node(at, members)
        if at not in self._copies:
            if at < 0:
                self.origins.append(~at)
            self._copies[at] = -len(self.origins) if at < 0 else self._copy_node(at, members)
        return self._copies[at]

    def _copy_node(self, at: int, members: Ints) -> int:
        column, row, first = self._source.nodes[at].tolist()
        branches = self._source.partitions[row, self._translations[column]]
        onward = self._source.children[first : first + branches.max() + 1].tolist()
        if (known := self._example[column]) >= 0:
            return self._copy(onward[branches[known]], members)
        values = self._contexts[members, column]
        taken = np.bincount(branches[values], self._counts[members], len(onward))
        if len(members):
            open_branches = taken >= self._min_count
        else:
            open_branches = np.bincount(branches) * np.not_equal(onward, NO_STATE) > 0
        branches = np.where(open_branches[branches], branches, (taken + open_branches).argmax())
        kept, branches = np.unique(branches, return_inverse=True)
        children = [
            self._copy(onward[old], members[branches[values] == new])
            for new, old in enumerate(kept.tolist())
        ]
        if len(set(children)) == 1:
            return children[0]
        self._nodes.append((column, branches, children))
        return len(self._nodes) - 1

    def under(self, roots: StateMap, tops: list[int]) -> StateMap:
        """The copies, in the places of the roots' states."""
        if not self._nodes:
            return roots.renumbered(~np.array(tops))
        columns, branches, children = zip(*reversed(self._nodes), strict=True)
        partitions, rows = np.unique(branches, axis=0, return_inverse=True)
        last, joined = len(self._nodes) - 1, np.concatenate(children)
        turned, starts = (np.where(x >= 0, last - x, x) for x in (joined, np.array(tops)))
        return roots.graft(starts, int32(np.column_stack([columns, rows])), partitions, turned)
