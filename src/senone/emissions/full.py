"""One mixture of Gaussians with full covariances."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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

    @cached_property
    def coefficients(self) -> Floats:
        """(gaussians, packed size): log(weight * density) is their product with `products`."""
        try:
            roots = np.linalg.cholesky(self.covariances)
        except np.linalg.LinAlgError:
            raise InputError("a covariance is not positive definite") from None
        whitening = np.linalg.inv(roots)
        affine = np.concatenate([whitening, -whitening @ self.means[..., None]], 2)
        form = affine.swapaxes(1, 2) @ affine * (np.eye(affine.shape[2]) / 2 - 1)
        spread = np.log(np.sqrt(2 * np.pi) * np.diagonal(roots, 0, 1, 2)).sum(1)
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
