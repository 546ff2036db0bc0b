"""fMLLR: the affine map of a speaker's features under which they are likeliest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from senone._kernels.transforms import optimise_rows
from senone.adaptation.scatter import diagonals, scatter, stable_inverses
from senone.arrays import Floats, Frames
from senone.emissions import DiagonalGmms, Posteriors
from senone.errors import require
from senone.features import Projection

# Frames. With under ten seconds, refining a transform would fit noise.
ENOUGH_TO_REFINE = 1000

_SWEEPS = 20
_MANY_SPEAKERS = 15


@dataclass(frozen=True, eq=False)
class FmllrStats:
    """With rows w_i of [A, b], the log-likelihood is, up to a constant,

        count * log|det A| + sum_i (w_i . linear_i - w_i' quadratic_i w_i / 2).

    linear (dim, dim + 1); quadratic (dim, dim + 1, dim + 1).
    """

    count: float
    linear: Floats
    quadratic: Floats

    @staticmethod
    def accumulate(
        gmms: DiagonalGmms, frames: Frames, posteriors: Posteriors, transform: Floats | None = None
    ) -> FmllrStats:
        """`transform`, the best so far, decides which Gaussians each frame belongs to."""
        seen = frames if transform is None else Projection(0, 0, transform)(frames)
        precisions, scaled_means = gmms.expected_precisions(seen, posteriors)
        linear = np.column_stack([scaled_means.T @ frames, scaled_means.sum(0, dtype=float)])
        used = precisions[:, 0] != 0
        return FmllrStats(posteriors.total, linear, scatter(frames[used], precisions[used]))

    def __add__(self, other: FmllrStats) -> FmllrStats:
        return FmllrStats(
            self.count + other.count, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def objective(self, transform: Floats) -> float:
        """In nats a frame."""
        spread = np.einsum("ij,ijk,ik", transform, self.quadratic, transform)
        fit = ((transform * self.linear).sum() - spread / 2) / self.count
        return float(np.linalg.slogdet(transform[:, :-1])[1] + fit)


@dataclass(frozen=True)
class Fmllr:
    """How many frames of speech each kind of transform needs, and how many frames' worth of
    evidence holds each of its elements to the identity's. A new speaker's speech is recognised at
    most `rounds` times to learn one, each time under the transform so far.
    """

    full_from: float = 300.0
    diagonal_from: float = 100.0
    offset_from: float = 20.0
    prior_count: float = 50.0
    rounds: int = 1

    def __post_init__(self) -> None:
        require(
            self.full_from >= self.diagonal_from >= self.offset_from > 0 <= self.prior_count
            and 1 <= self.rounds <= 100,
            f"these counts are out of range: {self}",
        )

    @staticmethod
    def after(speakers: float) -> Fmllr:
        """For a model that heard this many. After only a few, a first search goes far wrong."""
        return Fmllr(rounds=1 if speakers >= _MANY_SPEAKERS else 5)

    def kind(self, count: float) -> str:
        kinds = {"full": self.full_from, "diagonal": self.diagonal_from, "offset": self.offset_from}
        return next((kind for kind, least in kinds.items() if count >= least), "none")

    def fit(
        self, gmms: DiagonalGmms, frames: Frames, posteriors: Posteriors, passes: int = 3
    ) -> Floats | None:
        """EM, with the frames' states fixed."""
        transform = None
        for _ in range(passes if posteriors.total >= ENOUGH_TO_REFINE else 1):
            transform = self.estimate(FmllrStats.accumulate(gmms, frames, posteriors, transform))
        return transform

    def estimate(self, stats: FmllrStats) -> Floats | None:
        """[A, b] (dim, dim + 1), or None if there is too little speech or it never varies."""
        kind, dim = self.kind(stats.count), len(stats.linear)
        own = np.stack([np.arange(dim), np.full(dim, dim)], 1)  # each row's scale and offset
        corners = stats.quadratic[own[:, :1, None], own[:, :, None], own[:, None]]
        if kind == "none" or not (np.linalg.det(corners) > 1e-4 * diagonals(corners).prod(1)).all():
            return None
        transform, quadratic = np.eye(dim, dim + 1), stats.quadratic.copy()
        ridge = diagonals(stats.quadratic) * self.prior_count / stats.count
        diagonals(quadratic)[:] += ridge
        linear = stats.linear + ridge * transform
        if kind == "offset":
            transform[:, dim] = (linear[:, dim] - corners[:, 0, 1]) / quadratic[:, dim, dim]
            return transform
        if kind == "full":
            inverses = stable_inverses(quadratic)
        else:
            block = own[:, :1, None], own[:, :, None], own[:, None]
            inverses = np.zeros_like(quadratic)
            inverses[block] = stable_inverses(quadratic[block])
        optimise_rows(stats.count, inverses, linear, transform, _SWEEPS if kind == "full" else 1)
        return transform if np.isfinite(transform).all() else None
