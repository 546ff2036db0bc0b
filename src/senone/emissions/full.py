"""One mixture of Gaussians with full covariances."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from senone.arrays import Floats, pack_triangles, unpack_triangles
from senone.errors import InputError, require

# Frames whose products fit in the second-level cache.
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class FullStats:
    """moments (gaussians, dim + 1, dim + 1): the weighted sums of [x, 1] [x, 1]'."""

    moments: Floats
    log_likelihood: float = 0.0

    def __add__(self, other: FullStats) -> FullStats:
        require(self.moments.shape == other.moments.shape, "the statistics are of different models")
        return FullStats(self.moments + other.moments, self.log_likelihood + other.log_likelihood)

    @property
    def occupancy(self) -> Floats:
        return self.moments[:, -1, -1]

    def gaussians(self) -> tuple[Floats, Floats]:
        """The means (gaussians, dim) and covariances (gaussians, dim, dim) of the frames."""
        average = self.moments / np.maximum(self.occupancy, 1e-20)[:, None, None]
        means = average[:, -1, :-1]
        return means, average[:, :-1, :-1] - means[:, :, None] * means[:, None]


def whitenings(covariances: Floats) -> Floats:
    """The lower-triangular W for which W covariance W' is the identity."""
    try:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(covariances)), float)
    except np.linalg.LinAlgError:
        raise InputError("a covariance is not positive definite") from None


def floored(covariances: Floats, least: ArrayLike, condition: float = np.inf) -> Floats:
    """With no eigenvalue under `least`, nor under the largest divided by `condition`."""
    values, axes = np.linalg.eigh(covariances)
    values = np.maximum(values, np.maximum(least, values[..., -1:] / condition))
    return np.asarray((axes * values[..., None, :]) @ axes.swapaxes(-1, -2))


def products(frames: Floats) -> Floats:
    """(packed size, frames): the lower triangle of each frame's [x, 1] [x, 1]'."""
    rows = np.vstack([frames.T, np.ones(len(frames))])
    out = np.empty((len(rows) * (len(rows) + 1) // 2, len(frames)))
    for i, row in enumerate(rows):
        np.multiply(rows[: i + 1], row, out=out[i * (i + 1) // 2 :][: i + 1])
    return out


@dataclass(frozen=True, eq=False)
class FullGmm:
    """weights (gaussians), means (gaussians, dim) and covariances (gaussians, dim, dim).

    A log-density is linear in the frame's `products`, so scoring all the Gaussians is one matrix
    product and accumulating them is another.
    """

    weights: Floats
    means: Floats
    covariances: Floats

    def __post_init__(self) -> None:
        count, dim = self.means.shape
        require(
            count * dim
            and self.weights.shape == (count,)
            and self.covariances.shape == (count, dim, dim),
            "the weights, means and covariances do not fit each other",
        )

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.covariances, 0, 1, 2)

    @cached_property
    def coefficients(self) -> Floats:
        """(gaussians, packed size): log(weight * density) is their product with `products`."""
        whitening = whitenings(self.covariances)
        affine = np.concatenate([whitening, -whitening @ self.means[..., None]], 2)
        form = affine.swapaxes(1, 2) @ affine * (np.eye(affine.shape[2]) / 2 - 1)
        spread = np.log(np.sqrt(2 * np.pi) / np.diagonal(whitening, 0, 1, 2)).sum(1)
        form[:, -1, -1] += np.log(self.weights + 1e-300) - spread
        return np.ascontiguousarray(pack_triangles(form))

    def scores(self, frames: Floats) -> Floats:
        """(frames, gaussians): log(weight * density)."""
        firsts = range(0, max(len(frames), 1), _BLOCK)
        return np.vstack([products(frames[i : i + _BLOCK]).T @ self.coefficients.T for i in firsts])

    def accumulate(self, frames: Floats, weights: Floats) -> FullStats:
        """Every Gaussian on every frame, in double precision."""
        total, log_likelihood = np.zeros(self.coefficients.shape), 0.0
        for first in range(0, len(frames), _BLOCK):
            terms, own = products(frames[first : first + _BLOCK]), weights[first : first + _BLOCK]
            shares = self.coefficients @ terms
            best = shares.max(0)
            # The floor keeps denormal numbers, which are slow, out of the product.
            np.exp(np.maximum(shares - best, -200, out=shares), out=shares)
            sums = shares.sum(0)
            total += (shares * (own / sums)) @ terms.T
            log_likelihood += float(own @ (best + np.log(sums)))
        return FullStats(unpack_triangles(total), log_likelihood)

    def update(
        self,
        stats: FullStats,
        min_occupancy: float = 100.0,
        variance_floor: float = 1e-3,
        max_condition: float = 1e4,
        remove_rare: bool = False,
    ) -> FullGmm:
        """A Gaussian with too few frames keeps its mean and covariance, or is removed."""
        require(
            stats.moments.shape[:2] == (len(self.means), self.means.shape[1] + 1),
            "the statistics are of another model",
        )
        means, covariances = stats.gaussians()
        common = stats.occupancy > min_occupancy
        weights = np.maximum(stats.occupancy / max(stats.occupancy.sum(), 1e-30), 1e-5)
        kept = common if remove_rare and common.any() else np.ones_like(common)
        return FullGmm(
            weights[kept] / weights[kept].sum(),
            np.where(common[:, None], means, self.means)[kept],
            np.where(
                common[:, None, None],
                floored(covariances, variance_floor, max_condition),
                self.covariances,
            )[kept],
        )
