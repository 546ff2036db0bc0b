"""States that share their root's mixture, each moved by a shift of its own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from senone.arrays import Floats, Ints, ranges, sum_by
from senone.emissions.diagonal import DiagonalGmms, GmmStats


@dataclass(frozen=True, eq=False)
class ShiftedGmms:
    """State s is mixture roots[s] of `shared`, with shifts[s] added to its means."""

    shared: DiagonalGmms
    roots: Ints
    shifts: Floats

    @cached_property
    def gmms(self) -> DiagonalGmms:
        return self.shared.take(self.roots).moved(self.shifts)

    def pooled(self, stats: GmmStats) -> GmmStats:
        """The statistics of `shared`, from those of `gmms`."""
        sizes, count = np.diff(self.gmms.offsets), len(self.shared.weights)
        used = np.flatnonzero(stats.occupancy > 0)
        gaussians = ranges(self.shared.offsets[self.roots], sizes)[used]
        shifts, occupancy = self.shifts.repeat(sizes, 0)[used], stats.occupancy[used]
        sums = stats.sums[used] - occupancy[:, None] * shifts
        squares = stats.squares[used] - shifts * (stats.sums[used] + sums)
        totals = (sum_by(gaussians, own, count) for own in (occupancy, sums, squares))
        return GmmStats(next(totals), next(totals), next(totals), stats.log_likelihood)
