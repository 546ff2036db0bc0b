"""MLLT: the square map of the features under which diagonal covariances lose least."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from senone._kernels.transforms import optimise_rows
from senone.adaptation.scatter import scatter, stable_inverses
from senone.arrays import Floats, Frames
from senone.emissions import DiagonalGmms, Posteriors
from senone.errors import require


@dataclass(frozen=True, eq=False)
class MlltStats:
    """quadratic (dim, dim, dim): the scatter of the frames about their Gaussians' means, weighted
    by each dimension's precision.
    """

    count: float
    quadratic: Floats
    log_likelihood: float

    @staticmethod
    def accumulate(
        gmms: DiagonalGmms, frames: Frames, posteriors: Posteriors, jobs: int | None = None
    ) -> MlltStats:
        """The scatter about the origin, moved to each Gaussian's centroid and then to its mean."""
        stats = gmms.accumulate(frames, posteriors, jobs)
        centroids = stats.sums / np.maximum(stats.occupancy, 1e-20)[:, None]
        weights = stats.occupancy[:, None] / gmms.variances
        precisions = gmms.expected_precisions(frames, posteriors, jobs)[0]
        quadratic = (
            scatter(frames, precisions, jobs)
            - scatter(centroids, weights, jobs)
            + scatter(centroids - gmms.means, weights, jobs)
        )
        return MlltStats(posteriors.total, quadratic[:, :-1, :-1], stats.log_likelihood)

    def __add__(self, other: MlltStats) -> MlltStats:
        return MlltStats(
            self.count + other.count,
            self.quadratic + other.quadratic,
            self.log_likelihood + other.log_likelihood,
        )


def mllt(stats: MlltStats, sweeps: int = 100) -> Floats:
    """(dim, dim), to be applied to the features and the means alike."""
    spreads = np.linalg.eigvalsh(stats.quadratic)
    require(
        (spreads[:, 0] > 1e-7 * abs(spreads[:, -1])).all(),
        "the frames do not vary in every direction",
    )
    transform = np.eye(len(stats.quadratic))
    optimise_rows(stats.count, stable_inverses(stats.quadratic), 0 * transform, transform, sweeps)
    return transform
