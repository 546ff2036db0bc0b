"""Nested classes of contexts, however they were found, and how well they fit other speech."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from senone._kernels.criteria import Criterion
from senone.arrays import Floats, Ints
from senone.errors import require
from senone.hmm import StateMap
from senone.tying.statistics import ContextStats

# Small enough to leave the estimates as they are. It is also the count that an empty bin gets.
_NUDGE = 0.01


@dataclass(frozen=True, eq=False)
class Forest:
    """Two-way splits, best first. tops (roots) and children (splits, 2) are each a later split or
    ~leaf. `leaf_of` gives contexts their leaves, or -1.

    An array over the nodes has the splits first and the leaves backwards from its end, so that
    those numbers index it.
    """

    tops: Ints
    children: Ints
    gains: Floats
    leaf_of: StateMap

    @property
    def leaves(self) -> int:
        return len(self.tops) + len(self.children)

    def _levels(self) -> list[Ints]:
        levels, nodes = [], self.tops
        while (nodes := nodes[nodes >= 0]).size:
            levels.append(nodes)
            nodes = self.children[nodes].ravel()
        return levels

    def sums(self, values: Floats) -> Floats:
        """(nodes, ...): the sum under each node of values (leaves, ...)."""
        totals = np.concatenate([np.zeros((len(self.children), *values.shape[1:])), values[::-1]])
        for level in reversed(self._levels()):
            totals[level] = totals[self.children[level, 0]] + totals[self.children[level, 1]]
        return totals

    def handed_down(self, labels: Ints) -> Ints:
        """(leaves): the label of the highest node above each leaf that has one; -1 is none."""
        labels = labels.copy()
        for level in self._levels():
            labelled = level[labels[level] >= 0]
            labels[self.children[labelled]] = labels[labelled, None]
        return labels[::-1][: self.leaves]

    def cut(self, splits: int) -> Ints:
        """(leaves): each leaf's class once the first `splits` are made."""
        ends = np.append(self.tops, self.children[:splits])
        ends = ends[(ends < 0) | (ends >= splits)]
        labels = np.full(len(self.children) + self.leaves, -1)
        labels[ends] = np.arange(len(ends))
        return self.handed_down(labels)

    def table(self, stats: ContextStats) -> Floats:
        """(leaves, 1 + width): the count and row of the contexts in each leaf."""
        return np.column_stack(stats.pooled(self.leaf_of(stats.contexts), self.leaves))

    def held_out_gains(
        self, train: ContextStats, test: ContextStats, criterion: Criterion
    ) -> Floats:
        """(splits): what each gains on `test`, with the classes estimated from `train`.

        A score is a maximised log-likelihood, so its slope as other frames are added is their
        log-likelihood under the estimate. That holds for any criterion.
        """
        known = self.sums(self.table(train))
        nudged = known + _NUDGE * self.sums(self.table(test))
        before, after = (criterion(table[:, 0], table[:, 1:]) for table in (known, nudged))
        fits = (after - before) / _NUDGE
        return np.asarray(fits[self.children].sum(1) - fits[: len(self.children)])


def cross_validate(
    folds: Iterable[tuple[ContextStats, ContextStats]],
    grow: Callable[[ContextStats], Forest],
    criterion: Criterion,
) -> Floats:
    """The gain, for each held-out count, of the first 0, 1, 2... splits. The best size is its peak.

    Each fold is statistics to grow a forest on, and others to try it on.
    """
    curves, total = [], 0.0
    for train, test in folds:
        curves.append(grow(train).held_out_gains(train, test, criterion))
        total += test.counts.sum()
    require(total > 0, "no counts were held out")
    longest = max(map(len, curves))
    gains = np.sum([np.pad(curve, (1, longest - len(curve))) for curve in curves], 0)
    return np.asarray(np.cumsum(gains) / total)
