"""The statistics of each context that was seen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from senone._kernels.groups import sum_rows
from senone.arrays import Floats, Frames, Ints, int32, sum_by, unique_rows
from senone.emissions import Posteriors
from senone.errors import require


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
        require(
            (np.isfinite(self.counts) & (self.counts >= 0)).all(),
            "a count is negative, infinite or NaN",
        )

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
        more_counts, more_rows = other.pooled(places[len(self.counts) :], len(distinct))
        return ContextStats(distinct, counts + more_counts, rows + more_rows)

    def pooled(self, groups: Ints, size: int) -> tuple[Floats, Floats]:
        """The counts (size) and rows (size, width) of the contexts in each group; -1 is none."""
        return sum_by(groups + 1, self.counts, size + 1)[1:], sum_rows(
            int32(groups), self.rows, size
        )
