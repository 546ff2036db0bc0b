"""Projections that keep what tells classes apart: LDA, and its heteroscedastic form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from senone._kernels.transforms import optimise_rows
from senone.adaptation.scatter import stable_inverses
from senone.arrays import Floats, Frames, pack_triangles, unpack_triangles
from senone.emissions import Posteriors
from senone.errors import require


@dataclass(frozen=True, eq=False)
class LdaStats:
    """counts (classes), sums (classes, dim), and the packed lower triangles of the sums of x x':
    one for all the frames or, as HLDA needs, one for each class.
    """

    counts: Floats
    sums: Floats
    squares: Floats

    @staticmethod
    def accumulate(
        frames: Frames, posteriors: Posteriors, by_class: bool = False, jobs: int | None = None
    ) -> LdaStats:
        counts, moments = posteriors.moments(frames, jobs)
        squares = posteriors.outer_products(frames, by_class, jobs)
        return LdaStats(counts, moments[:, : frames.shape[1]], squares)

    def __add__(self, other: LdaStats) -> LdaStats:
        return LdaStats(
            self.counts + other.counts, self.sums + other.sums, self.squares + other.squares
        )

    def covariances(self) -> tuple[Floats, Floats]:
        """Within the classes, and of all the frames."""
        total = self.counts.sum()
        second, mean = unpack_triangles(self.squares.sum(0)) / total, self.sums.sum(0) / total
        means = self.sums / np.maximum(self.counts, 1e-20)[:, None]
        return second - means.T @ self.sums / total, second - np.outer(mean, mean)


def lda(stats: LdaStats, dim: int | None = None) -> Floats:
    """(dim, inputs), best row first. The classes have unit covariance on average under it."""
    require(stats.counts.sum() > 0, "there are no frames to estimate LDA from")
    within, total = stats.covariances()
    spreads, axes = np.linalg.eigh(within)
    require(spreads[-1] > 1e-9 * np.trace(total) > 0, "the frames do not vary within their classes")
    whitening = axes / np.sqrt(np.maximum(spreads, 1e-7 * spreads[-1]))
    rows = (whitening @ np.linalg.eigh(whitening.T @ (total - within) @ whitening)[1]).T[::-1]
    # An eigenvector's sign is arbitrary, so fix one.
    signs = np.sign(rows[np.arange(len(rows)), abs(rows).argmax(1)])
    return np.asarray((rows * signs[:, None])[:dim])


def hlda(stats: LdaStats, dim: int, smoothing: float = 100.0, passes: int = 10) -> Floats:
    """(dim, inputs): maximum likelihood when each class has its own diagonal Gaussian in the kept
    dimensions, and all share one in the rest. It starts from LDA.

    `smoothing` adds that many frames of the average covariance to each class's.
    """
    require(len(stats.squares) == len(stats.counts), "HLDA needs statistics by class")
    rows, (within, total) = np.ascontiguousarray(lda(stats)), stats.covariances()
    inputs, counts = len(rows), stats.counts[:, None]
    first, second = np.tril_indices(inputs)
    centred = stats.squares - stats.sums[:, first] * stats.sums[:, second] / np.maximum(
        counts, 1e-20
    )
    covariances = (centred + smoothing * pack_triangles(within)) / (counts + smoothing + 1e-20)
    shared = stable_inverses(total * counts.sum())
    for _ in range(passes):
        pairs = rows[:dim, first] * rows[:dim, second] * np.where(first == second, 1, 2)
        weights = counts / np.maximum(covariances @ pairs.T, 1e-6)
        kept = stable_inverses(unpack_triangles(weights.T @ covariances))
        spreads = np.maximum(np.einsum("ij,jk,ik->i", rows[dim:], total, rows[dim:]), 1e-6)
        inverses = np.concatenate([kept, spreads[:, None, None] * shared])
        optimise_rows(counts.sum(), inverses, 0 * rows, rows, 5)
    return rows[:dim]
