"""The statistics of each context that was seen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.criteria import Criterion
from senone._kernels.groups import add_rows
from senone.arrays import Floats, Frames, Ints, Mask, int32, sum_by, unique_rows
from senone.emissions import Posteriors
from senone.errors import require
from senone.tying.distances import checked_counts


@dataclass(frozen=True, eq=False)
class ContextStats:
    """contexts (n, columns), with -1 for an absent key; their counts (n); and the rows (n, width)
    that a criterion scores.
    """

    contexts: Ints
    counts: Floats
    rows: Floats

    def __post_init__(self) -> None:
        require(
            self.contexts.ndim == self.rows.ndim == 2
            and self.counts.shape == self.contexts.shape[:1] == self.rows.shape[:1],
            "give one count and one row of statistics for each context",
        )
        checked_counts(self.counts, len(self.rows))

    @staticmethod
    def accumulate(
        frames: Frames, contexts: Ints, starts: Ints, lengths: Ints, jobs: int | None = None
    ) -> ContextStats:
        """Gaussian statistics, where contexts[i] has the lengths[i] frames from starts[i] on."""
        distinct, places = unique_rows(contexts)
        posteriors = Posteriors(len(distinct), places, starts, lengths=lengths)
        return ContextStats(int32(distinct), *posteriors.moments(frames, jobs))

    def __add__(self, other: ContextStats) -> ContextStats:
        require(
            self.contexts.shape[1] == other.contexts.shape[1]
            and self.rows.shape[1] == other.rows.shape[1],
            "the statistics have different contexts or dimensions",
        )
        distinct, places = unique_rows(np.concatenate([self.contexts, other.contexts]))
        counts, rows = self.pooled(places[: len(self.counts)], len(distinct))
        add_rows(int32(theirs := places[len(self.counts) :]), other.rows, rows)
        return ContextStats(distinct, counts + sum_by(theirs, other.counts, len(distinct)), rows)

    def narrowed(self, columns: list[int], kept: Mask | None = None) -> ContextStats:
        """The `kept` contexts, by default all, pooled where they agree in these columns."""
        chosen = slice(None) if kept is None else kept
        distinct, places = unique_rows(self.contexts[chosen][:, columns])
        groups = np.full(len(self.counts), -1)
        groups[chosen] = places
        return ContextStats(distinct, *self.pooled(groups, len(distinct)))

    def side_by_side(self, column: int, parts: int) -> ContextStats:
        """Contexts that differ only in `column`, where they have 0 to parts - 1, joined into one
        row for `Criterion.summed`. The column is left holding 0.
        """
        blanked = self.contexts * (np.arange(self.contexts.shape[1]) != column)
        distinct, places = unique_rows(blanked)
        groups = places * parts + self.contexts[:, column]
        table = np.column_stack(self.pooled(groups, len(distinct) * parts))
        counts = table[:, 0].reshape(-1, parts).sum(1)
        return ContextStats(distinct, counts, table.reshape(len(distinct), -1))

    def pooled(self, groups: Ints, size: int) -> tuple[Floats, Floats]:
        """The counts (size) and rows (size, width) of the contexts in each group; -1 is none."""
        add_rows(int32(groups), self.rows, rows := np.zeros((size, self.rows.shape[1])))
        return sum_by(groups + 1, self.counts, size + 1)[1:], rows


def counted_rows(rows: ArrayLike, counts: ArrayLike | None, criterion: Criterion) -> Floats:
    """(n, 1 + width): each checked count, by default its row's sum, and then the row."""
    table = np.asarray(rows, float)
    require(table.shape[1:] == (criterion.width,), "the criterion is for rows of another width")
    require(np.isfinite(table).all(), "a count or a statistic is NaN or infinite")
    require(counts is not None or (table >= 0).all(), "a count is negative")
    totals = checked_counts(table.sum(1) if counts is None else counts, len(table))
    return np.column_stack([totals, table])
