"""A mixture of diagonal Gaussians for each state."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.gaussians import DiagonalScorer, PackedGmms
from senone.arrays import (
    Floats,
    Frames,
    Ints,
    are_offsets,
    float32,
    int32,
    offsets_of,
    owners,
    ranges,
)
from senone.emissions.interface import GRAIN, Posteriors
from senone.errors import require
from senone.parallel import over_ranges

_LEAST_WEIGHT = 1e-5


@dataclass(frozen=True, eq=False)
class GmmStats:
    """occupancy (gaussians), sums and squares (gaussians, dim), and the log-likelihood in nats."""

    occupancy: Floats
    sums: Floats
    squares: Floats
    log_likelihood: float = 0.0

    def __add__(self, other: GmmStats) -> GmmStats:
        require(self.sums.shape == other.sums.shape, "the statistics are of different models")
        return GmmStats(
            self.occupancy + other.occupancy,
            self.sums + other.sums,
            self.squares + other.squares,
            self.log_likelihood + other.log_likelihood,
        )

    @property
    def per_frame(self) -> float:
        return self.log_likelihood / max(float(self.occupancy.sum()), 1e-30)


@dataclass(frozen=True, eq=False)
class DiagonalGmms:
    """State s has Gaussians offsets[s] to offsets[s + 1] - 1.

    weights (gaussians); means and variances (gaussians, dim).
    """

    kind: ClassVar[str] = "gmm"

    offsets: Ints
    weights: Floats
    means: Floats
    variances: Floats

    def __post_init__(self) -> None:
        require(
            self.means.ndim == 2
            and self.means.size
            and self.variances.shape == self.means.shape
            and self.weights.shape == self.means.shape[:1]
            and are_offsets(self.offsets, len(self.weights)),
            "the offsets, weights, means and variances do not fit each other",
        )
        require(
            np.isfinite([self.means.sum(), self.variances.sum(), self.weights.sum()]).all()
            and self.variances.min() > 0
            and self.weights.min() >= 0,
            "means must be finite, variances positive and weights not negative",
        )

    @staticmethod
    def from_moments(
        counts: Floats, rows: Floats, variance_floor: ArrayLike, prior_count: float = 0.0
    ) -> DiagonalGmms:
        """One Gaussian a state, from counts (states) and sums then squares (states, 2 * dim).

        Each state also gets `prior_count` frames like the average; one with none is the average.
        """
        require(counts.sum() > 0, "there are no frames")
        extra = np.where(counts > 0, prior_count, 1.0)[:, None]
        moments = (rows + extra * rows.sum(0) / counts.sum()) / (counts[:, None] + extra)
        means, squares = np.split(moments, 2, axis=1)
        variances = np.maximum(squares - means**2, variance_floor)
        return DiagonalGmms(np.arange(len(counts) + 1), np.ones(len(counts)), means, variances)

    @staticmethod
    def standard(states: int, dim: int) -> DiagonalGmms:
        """Each state is the standard normal distribution."""
        ones = np.ones((states, dim))
        return DiagonalGmms(np.arange(states + 1), np.ones(states), 0 * ones, ones)

    @property
    def states(self) -> int:
        return len(self.offsets) - 1

    @property
    def dim(self) -> int:
        return int(self.means.shape[1])

    def summary(self) -> dict[str, int]:
        return {
            "gaussians": len(self.weights),
            "parameters": self.weights.size + 2 * self.means.size,
        }

    @cached_property
    def packed(self) -> PackedGmms:
        return self._pack(None)

    def _pack(self, like: PackedGmms | None) -> PackedGmms:
        weights, means, variances = (
            np.ascontiguousarray(a, float) for a in (self.weights, self.means, self.variances)
        )
        return PackedGmms(int32(self.offsets), weights, means, variances, like)

    def moved(self, steps: Floats) -> DiagonalGmms:
        """With each state's means moved by its row of steps (states, dim), and ready to score."""
        means = steps.repeat(np.diff(self.offsets), 0)
        gmms = replace(self, means=np.add(means, self.means, out=means))
        vars(gmms)["packed"] = gmms._pack(self.packed)
        return gmms

    def take(self, states: Ints) -> DiagonalGmms:
        """Copies of these states, in this order."""
        sizes = np.diff(self.offsets)[states]
        own = ranges(self.offsets[states], sizes)
        return DiagonalGmms(
            offsets_of(sizes), self.weights[own], self.means[own], self.variances[own]
        )

    def followed_by(self, other: DiagonalGmms) -> DiagonalGmms:
        """These states, and then the other's."""
        return DiagonalGmms(
            np.append(self.offsets, other.offsets[1:] + self.offsets[-1]),
            np.append(self.weights, other.weights),
            np.vstack([self.means, other.means]),
            np.vstack([self.variances, other.variances]),
        )

    @cached_property
    def typical_variance(self) -> Floats:
        return np.asarray(self.variances[:: len(self.weights) // 500 + 1].mean(0))

    def state_means(self) -> Floats:
        return self.per_state(self.weights[:, None] * self.means)

    def per_state(self, values: Floats) -> Floats:
        """Sums over each state's Gaussians."""
        return np.add.reduceat(values, self.offsets[:-1])

    def prepare(self, frames: Frames, speaker: Floats | None = None) -> DiagonalScorer:
        return DiagonalScorer(self.packed, float32(frames))

    def log_likelihoods(self, frames: Frames, jobs: int | None = None) -> Frames:
        """(frames, states), in nats. Each state's column is contiguous."""
        frames, packed = float32(frames), self.packed
        out = np.empty((self.states, len(frames)), np.float32)
        # Ranges of whole tiles waste no lanes.
        edges = np.append(np.arange(0, len(frames), 256), len(frames))
        over_ranges(
            lambda first, last: packed.score(frames, edges[first], edges[last], out),
            edges * len(self.weights),
            jobs,
            grain=2**20,
        )
        return out.T

    def no_stats(self) -> GmmStats:
        return GmmStats(
            np.zeros(len(self.weights)), np.zeros(self.means.shape), np.zeros(self.means.shape)
        )

    def accumulate(
        self,
        frames: Frames,
        posteriors: Posteriors,
        jobs: int | None = None,
        onto: GmmStats | None = None,
    ) -> GmmStats:
        """With `onto`, the result is the sum of the two, and it takes over that one's arrays."""
        frames, packed, groups = float32(frames), self.packed, posteriors.groups
        require(groups.size == self.states, "the posteriors are for another number of states")
        stats, scores = onto or self.no_stats(), np.zeros(self.states)
        occupancy, sums, squares = stats.occupancy, stats.sums, stats.squares
        over_ranges(
            lambda first, last: packed.accumulate(
                frames, groups, first, last, scores, occupancy, sums, squares
            ),
            offsets_of(np.diff(groups.bounds()) * (np.diff(self.offsets) + 4)),
            jobs,
            8 * GRAIN,
        )
        require(np.isfinite(scores).all(), "the frames hold NaN or far too large a value")
        return GmmStats(occupancy, sums, squares, stats.log_likelihood + float(scores.sum()))

    def scatter(self, stats: GmmStats) -> Floats:
        """(gaussians, dim): the sums of the frames' squared distances from these means."""
        return stats.squares - self.means * (2 * stats.sums - stats.occupancy[:, None] * self.means)

    def auxiliary(self, stats: GmmStats) -> float:
        """What an update raises: the log-likelihood of the frames, given their Gaussians."""
        constants = np.log(self.weights + 1e-300) - 0.5 * np.log(2 * np.pi * self.variances).sum(1)
        return float(
            stats.occupancy @ constants - 0.5 * (self.scatter(stats) / self.variances).sum()
        )

    @cached_property
    def _precision_table(self) -> Frames:
        dim = self.dim
        table = np.zeros((len(self.weights), 2 * dim + -2 * dim % 16), np.float32)
        np.divide(1, self.variances, table[:, :dim])
        np.divide(self.means, self.variances, table[:, dim : 2 * dim])
        return table

    def expected_precisions(
        self, frames: Frames, posteriors: Posteriors, jobs: int | None = 1
    ) -> tuple[Frames, Frames]:
        """For each frame, the sums of 1 / variance and of mean / variance (frames, dim) over the
        Gaussians, weighted by their posteriors.
        """
        out = np.zeros((len(frames), self._precision_table.shape[1]), np.float32)
        frames, packed, groups, table = (
            float32(frames),
            self.packed,
            posteriors.groups,
            self._precision_table,
        )
        over_ranges(
            lambda first, last: packed.expect(frames, groups, first, last, table, out),
            groups.bounds(),
            # Two threads must not add to one frame's row.
            jobs if posteriors.is_exclusive else 1,
            GRAIN,
        )
        return out[:, : self.dim], out[:, self.dim : 2 * self.dim]

    def update(
        self,
        stats: GmmStats,
        variance_floor: ArrayLike = 1e-3,
        min_occupancy: float | Floats = 1e-3,
        smoothing: float = 0.0,
        move_means: bool = True,
    ) -> DiagonalGmms:
        """The maximum-likelihood step. A Gaussian under `min_occupancy` keeps its mean and
        variance.

        `smoothing` adds that many frames of the state's average variance to each Gaussian's.
        """
        require(stats.sums.shape == self.means.shape, "the statistics are of another model")
        state = owners(self.offsets)
        totals = self.per_state(stats.occupancy)
        counts = np.maximum(stats.occupancy, 1e-30)[:, None]
        means = stats.sums / counts
        scatter = stats.squares - means * stats.sums
        if not move_means:
            scatter, means = scatter + counts * (means - self.means) ** 2, self.means.copy()
        if smoothing:
            within = self.per_state(scatter) + smoothing * scatter.sum(0) / counts.sum()
            scatter += (within * (smoothing / (totals + smoothing))[:, None])[state]
        scatter /= counts + smoothing
        variances = np.maximum(scatter, variance_floor, out=scatter)
        rare = stats.occupancy < min_occupancy
        means[rare], variances[rare] = self.means[rare], self.variances[rare]
        shares = np.maximum(stats.occupancy / np.maximum(totals, 1e-30)[state], _LEAST_WEIGHT)
        weights = np.where(totals[state] > 0, shares / self.per_state(shares)[state], self.weights)
        return DiagonalGmms(self.offsets, weights, means, variances)
