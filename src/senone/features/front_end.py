"""Cepstra, less the speaker's mean, through one linear map of neighbouring frames."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.cepstra import project
from senone.arrays import Floats, Frames, float32
from senone.errors import require
from senone.features.mfcc import Mfcc

# C0 this far above digital silence is about one 16-bit step of noise.
_AUDIBLE = 0.5
# Single precision can sum this many frames.
_PIECE = 1 << 13


@dataclass(frozen=True, eq=False)
class Projection:
    """y[t] = matrix @ [x[t - left], ..., x[t + right], 1], with the end frames repeated.

    Deltas, splicing, LDA and a speaker's transform are all of this form, and compose into one.
    """

    left: int
    right: int
    matrix: Floats

    def __post_init__(self) -> None:
        require(
            min(self.left, self.right) >= 0
            and self.matrix.ndim == 2
            and self.matrix.shape[1] > 1
            and (self.matrix.shape[1] - 1) % (self.left + self.right + 1) == 0,
            "the feature transform does not fit its window of frames",
        )

    @property
    def inputs(self) -> int:
        return int(self.matrix.shape[1] - 1) // (self.left + self.right + 1)

    @property
    def outputs(self) -> int:
        return len(self.matrix)

    def then(self, affine: Floats) -> Projection:
        """This map followed by a matrix (new outputs, outputs), or one with a last
        column to add.
        """
        require(
            affine.shape[1] - self.outputs in (0, 1),
            f"a transform with {affine.shape[1]} columns does not fit {self.outputs} dimensions",
        )
        matrix = affine[:, : self.outputs] @ self.matrix
        matrix[:, -1] += affine[:, self.outputs :].sum(1)
        return Projection(self.left, self.right, matrix)

    @cached_property
    def _transposed(self) -> Frames:
        return float32(self.matrix.T)

    def __call__(self, frames: Frames, mean: ArrayLike = 0.0, out: Frames | None = None) -> Frames:
        """(frames, outputs) for frames (frames, inputs), once `mean` is taken from them."""
        if out is None:
            out = np.empty((len(frames), self.outputs), np.float32)
        centre = np.full(self.inputs, mean, np.float32)
        project(float32(frames), centre, self.left, self.right, self._transposed, out)
        return out


def deltas(dim: int, order: int = 2, window: int = 2) -> Projection:
    """The frame, its regression slope over `window` frames each side, that slope's, and so on."""
    slope = np.arange(-window, window + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], slope / (slope @ slope)))
    reach = order * window
    taps = np.array([np.pad(weights, reach - len(weights) // 2) for weights in filters])
    return Projection(reach, reach, np.pad(np.kron(taps, np.eye(dim)), ((0, 0), (0, 1))))


def splice(dim: int, left: int, right: int) -> Projection:
    """The frames of the window, side by side."""
    size = (left + right + 1) * dim
    return Projection(left, right, np.eye(size, size + 1))


@dataclass(frozen=True, eq=False)
class FrontEnd:
    mfcc: Mfcc = field(default_factory=Mfcc)
    projection: Projection = field(default_factory=lambda: deltas(13))
    subtract_mean: bool = True

    def __post_init__(self) -> None:
        require(
            self.projection.inputs == self.mfcc.cepstra,
            f"the feature transform takes {self.projection.inputs} cepstra, "
            f"but there are {self.mfcc.cepstra}",
        )

    @property
    def dim(self) -> int:
        return self.projection.outputs

    def audible(self, cepstra: Frames) -> np.ndarray:
        """Which frames are more than digital silence."""
        return cepstra[:, 0] > self.mfcc.silence_level + _AUDIBLE

    def total(self, cepstra: Frames) -> Floats:
        """(1 + cepstra): the number of audible frames, and their sum."""
        sums = np.zeros(1 + self.mfcc.cepstra)
        for first in range(0, len(cepstra), _PIECE):
            weights = float32(self.audible(part := cepstra[first : first + _PIECE]))
            sums[0] += weights.sum()
            sums[1:] += weights @ part
        return sums

    def mean_from(self, total: Floats) -> Floats:
        """A speaker's mean cepstrum. Digital silence says nothing of the voice or the channel."""
        return np.asarray(total[1:] * (self.subtract_mean / max(total[0], 1)))

    def mean(self, recordings: Iterable[Frames]) -> Floats:
        return self.mean_from(sum(map(self.total, recordings), np.zeros(1 + self.mfcc.cepstra)))

    def __call__(self, samples: ArrayLike, sample_rate: int) -> Frames:
        """(frames, dim) for one recording, normalised by its own mean."""
        cepstra = self.mfcc(samples, sample_rate)
        return self.projection(cepstra, self.mean([cepstra]))
