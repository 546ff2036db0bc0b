"""The universal background model: how it is made, and how it selects Gaussians for a frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from senone._kernels.selected import Projector, add_outer_products, top
from senone.arrays import Floats, Frames, Ints, float32, int32, owners, sum_by
from senone.emissions.diagonal import DiagonalGmms
from senone.emissions.full import FullGmm, FullStats, whitenings
from senone.errors import require
from senone.features import Projection

# Frames at a time: enough that each Gaussian gets a dense block of them, in cache.
CHUNK = 4096


def pieces(count: int, size: int = CHUNK) -> list[slice]:
    return [slice(first, first + size) for first in range(0, max(count, 1), size)]


def packed_matrices(covariances: Floats, projections: Floats) -> Frames:
    """What a Projector takes: each Gaussian's whitening, then its projections (gaussians,
    dim, n).
    """
    matrices = np.concatenate([whitenings(covariances).swapaxes(1, 2), projections], 2)
    return float32(np.pad(matrices, ((0, 0), (0, 0), (0, -matrices.shape[2] % 16))))


class DiagonalSelector:
    """Ranks the Gaussians of one diagonal mixture for each frame."""

    def __init__(self, weights: Floats, means: Floats, variances: Floats) -> None:
        self._centre = weights @ means / weights.sum()
        means = means - self._centre
        spreads = (np.log(2 * np.pi * variances) + means**2 / variances).sum(1)
        terms = [means / variances, -0.5 / variances, np.log(weights + 1e-300) - spreads / 2]
        self._scores = Projection(0, 0, np.column_stack(terms))

    def scores(self, frames: Frames) -> Frames:
        """(frames, gaussians): log(weight * density)."""
        dim = len(self._centre)
        require(
            frames.shape[1] == dim, f"the frames have dimension {frames.shape[1]}, the model {dim}"
        )
        centred = float32(frames) - float32(self._centre)
        return self._scores(np.hstack([centred, centred**2]))

    def best(self, frames: Frames, count: int) -> Ints:
        count = min(count, self._scores.outputs)
        return np.vstack(
            [top(self.scores(frames[piece]), count) for piece in pieces(len(frames), 256)]
        )


def narrowed(selection: Ints, scores: Frames, count: int) -> Ints:
    """The best `count` of each row of a selection, given its scores."""
    return np.take_along_axis(selection, top(float32(scores), min(count, selection.shape[1])), 1)


@dataclass(frozen=True, eq=False)
class Background:
    """A frame's `shortlist` best Gaussians by their diagonals are scored in full, and the best
    `selected` of those are all that the frame then uses.
    """

    gmm: FullGmm
    shortlist: int = 50
    selected: int = 15

    def __post_init__(self) -> None:
        require(self.shortlist >= self.selected > 0, "the shortlist must be at least the selection")

    @property
    def means(self) -> Floats:
        return self.gmm.means

    @cached_property
    def diagonal(self) -> DiagonalSelector:
        return DiagonalSelector(self.gmm.weights, self.gmm.means, self.gmm.variances)

    @cached_property
    def _projector(self) -> Projector:
        gmm = self.gmm
        constants = (
            np.log(gmm.weights + 1e-300) - np.linalg.slogdet(2 * np.pi * gmm.covariances)[1] / 2
        )
        matrices = packed_matrices(gmm.covariances, gmm.covariances[..., :0])
        return Projector(matrices, float32(gmm.means), float32(constants), 0)

    def scores(self, frames: Frames, selection: Ints) -> Frames:
        """(frames, selected): log(weight * density)."""
        return self._projector(float32(frames), int32(selection))[..., 0]

    def select(self, frames: Frames) -> Ints:
        """(frames, selected), best first."""
        chosen = []
        for piece in pieces(len(frames)):
            shortlist = self.diagonal.best(frames[piece], self.shortlist)
            chosen.append(narrowed(shortlist, self.scores(frames[piece], shortlist), self.selected))
        return np.vstack(chosen)

    def accumulate(
        self, frames: Frames, selection: Ints, weights: Frames | None = None
    ) -> FullStats:
        count, dim = self.gmm.means.shape
        first, second, total = np.zeros((count, dim + 1)), np.zeros((count, dim, dim)), 0.0
        weights = np.ones(len(frames), np.float32) if weights is None else weights
        for piece in pieces(len(frames), 4 * CHUNK):
            own, scores = float32(frames[piece]), self.scores(frames[piece], selection[piece])
            best = scores.max(1, keepdims=True)
            shares = np.exp(np.maximum(scores - best, -30))
            sums = shares.sum(1, keepdims=True)
            total += float(weights[piece].astype(float) @ (best + np.log(sums))[:, 0])
            rows, places = np.nonzero(shares > 1e-6)
            extras = float32(shares * (weights[piece, None] / sums))[rows, places, None]
            gaussians = int32(selection[piece][rows, places])
            add_outer_products(
                own, float32(self.gmm.means), int32(rows), gaussians, extras, first, second
            )
        # The sums were taken about each mean, for precision; this moves them to the origin.
        centred = np.concatenate(
            [np.concatenate([second, first[:, :dim, None]], 2), first[:, None]], 1
        )
        shift = np.tile(np.eye(dim + 1), (count, 1, 1))
        shift[:, :dim, dim] = float32(self.gmm.means)
        return FullStats(shift @ centred @ shift.swapaxes(1, 2), total)


def cluster(
    weights: Floats, means: Floats, variances: Floats, size: int, floor: float = 0.01
) -> FullGmm:
    """At most `size` Gaussians that cover these weighted diagonal ones: k-means under likelihood.

    Frames are Gaussians with no variance. `floor` is a share of the overall variance.
    """
    require(size > 0 and weights.sum() > 0, "there is nothing to make a background model from")
    moments = np.column_stack([np.ones(len(means)), means, means**2 + variances]) * weights[:, None]
    seeds = np.unique(
        np.searchsorted(np.cumsum(weights), (np.arange(size) + 0.5) / size * weights.sum())
    )
    overall = DiagonalGmms.from_moments(
        weights.sum()[None], moments[:, 1:].sum(0)[None], 1e-6
    ).variances
    centres, spreads = means[seeds], overall.repeat(len(seeds), 0)
    for _ in range(10):
        constants = (np.log(spreads) + centres**2 / spreads).sum(1)
        costs = float32(np.column_stack([constants, -2 * centres / spreads, 1 / spreads]).T)
        nearest = np.concatenate(
            [(float32(moments[p]) @ costs).argmin(1) for p in pieces(len(means))]
        )
        totals = sum_by(nearest, moments, len(centres))
        totals = totals[totals[:, 0] > 0]
        # Smoothing keeps a cluster of one frame from becoming a spike.
        fitted = DiagonalGmms.from_moments(
            totals[:, 0], totals[:, 1:], floor * overall, weights.mean() / 2
        )
        centres, spreads = fitted.means, fitted.variances
    return FullGmm(
        totals[:, 0] / totals[:, 0].sum(), centres, spreads[:, None] * np.eye(means.shape[1])
    )


def from_hmm(gmms: DiagonalGmms, occupancy: Floats, size: int) -> FullGmm:
    """A start for EM, from an HMM's mixtures and its states' occupancies."""
    require(
        len(occupancy) == gmms.states and occupancy.min() >= 0,
        "the occupancies are of another model",
    )
    return cluster(gmms.weights * occupancy[owners(gmms.offsets)], gmms.means, gmms.variances, size)


def from_frames(frames: Frames, size: int, passes: int = 5) -> FullGmm:
    """From frames with no labels."""
    sample = frames[:: max(1, len(frames) // (200 * size))].astype(float)
    gmm = cluster(np.ones(len(sample)), sample, np.zeros_like(sample), size)
    for _ in range(passes):
        background = Background(gmm)
        gmm = gmm.update(background.accumulate(frames, background.select(frames)))
    return gmm
