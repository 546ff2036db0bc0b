"""What every kind of emission model takes and offers."""

from __future__ import annotations

from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.groups import Groups
from senone._kernels.scorer import Scorer
from senone.arrays import Floats, Frames, Ints, float32, int32, owners, pack_triangles
from senone.errors import require
from senone.parallel import each, over_ranges

# Frames below which another thread costs more than it saves.
GRAIN = 4096


class Emissions(Protocol):
    kind: ClassVar[str]

    @property
    def states(self) -> int: ...

    @property
    def dim(self) -> int: ...

    def prepare(self, frames: Frames, speaker: Floats | None = None) -> Scorer:
        """Do the work that is per frame. `speaker` is a position in the model's speaker space."""

    def summary(self) -> dict[str, int]:
        """Its sizes, by name."""


class Posteriors:
    """Which frames belong to which of `size` states, grouped by state once for many passes.

    Entry i gives frame frames[i] (by default, frame i) and the lengths[i] - 1 after it to
    states[i], with the weight weights[i] (by default, 1). A frame may have several entries;
    `is_exclusive` is true if they come in order and none has.
    """

    def __init__(
        self,
        size: int,
        states: ArrayLike,
        frames: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
    ) -> None:
        count = len(states := int32(states))
        shares = None if weights is None else float32(weights)
        require(shares is None or np.isfinite(shares).all(), "a weight is NaN or infinite")
        spans = int32(np.ones(count) if lengths is None else lengths)
        starts = int32(np.arange(count) if frames is None else frames)
        self.groups = Groups(
            size,
            states,
            starts,
            spans,
            shares,
        )
        self.is_exclusive = bool((starts[:-1] + spans[:-1] <= starts[1:]).all())
        self.total = float(spans.sum() if shares is None else (spans * shares).sum(dtype=float))

    def states_of(self, frames: int) -> Ints:
        """Each frame's state, or -1, for posteriors that give no frame more than one."""
        bounds, states = self.groups.bounds(), np.full(frames, -1)
        states[self.groups.members(0, bounds[-1])[0]] = owners(bounds)
        return states

    def moments(self, frames: Frames, jobs: int | None = None) -> tuple[Floats, Floats]:
        """Each state's count (size), and its sums then sums of squares (size, 2 * dim)."""
        frames = float32(frames)
        counts, rows = np.zeros(self.groups.size), np.zeros((self.groups.size, 2 * frames.shape[1]))
        over_ranges(
            lambda first, last: self.groups.add_moments(frames, first, last, counts, rows),
            self.groups.bounds(),
            jobs,
            GRAIN,
        )
        return counts, rows

    def outer_products(self, frames: Frames, by_state: bool, jobs: int | None = None) -> Floats:
        """The weighted sums of x x', as packed lower triangles: one for each state, or
        one in all.
        """
        bounds = self.groups.bounds()
        index, weights = self.groups.members(0, bounds[-1])
        if not by_state:
            # In their own order, the frames need not be fetched from all over the memory.
            weights = float32(np.bincount(index, weights))
            index = np.flatnonzero(weights)
            weights, bounds = weights[index], np.array([0, len(index)])

        def total(state: int) -> Floats:
            result = np.zeros((frames.shape[1],) * 2)
            # Single precision is enough for the sum over one block.
            for first in range(bounds[state], bounds[state + 1], GRAIN):
                own = slice(first, min(first + GRAIN, bounds[state + 1]))
                block = frames.take(index[own], 0)
                result += (block * weights[own, None]).T @ block
            return pack_triangles(result)

        return np.array(each(total, range(len(bounds) - 1), jobs))
