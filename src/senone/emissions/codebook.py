"""States that share one codebook: semi-continuous and discrete emissions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from senone._kernels.codewords import CodewordScorer, count_codewords
from senone.arrays import Floats, Frames, Ints, float32, sum_by
from senone.emissions.background import cluster, pieces
from senone.emissions.diagonal import DiagonalGmms
from senone.emissions.interface import GRAIN, Posteriors
from senone.errors import require
from senone.parallel import each, over_ranges

Codes = NDArray[np.void]

# So that the product of a frame's streams cannot underflow.
_MOST_STREAMS = 16
_LEAST_WEIGHT = 1e-7
_FRAMES_A_CODEWORD = 100


@dataclass(frozen=True, eq=False)
class Codebook:
    """Dimension d belongs to stream d mod `streams`, and each stream has its own Gaussians.

    means and variances (size, dim): row k holds codeword k of every stream. A frame uses its `best`
    likeliest codewords in each. Codeword k of stream s is bin s * size + k of a histogram.
    """

    means: Floats
    variances: Floats
    streams: int = 1
    best: int = 4

    def __post_init__(self) -> None:
        require(
            self.means.ndim == 2
            and self.variances.shape == self.means.shape
            and 1 <= self.streams <= min(self.means.shape[1], _MOST_STREAMS)
            and 1 <= self.best <= len(self.means)
            and self.variances.min() > 0,
            "the codebook's arrays and sizes do not fit each other",
        )

    @staticmethod
    def train(
        frames: Frames, size: int, streams: int = 1, best: int = 4, jobs: int | None = None
    ) -> Codebook:
        """By k-means under likelihood, with at most `size` codewords in each stream."""
        require(np.isfinite(frames).all() and len(frames), "the frames must be finite numbers")
        sample = frames[:: max(1, len(frames) // (_FRAMES_A_CODEWORD * size))].astype(float)
        size = max(1, min(size, len(sample) // 10))
        means, variances = np.empty((2, size, frames.shape[1]))

        def fit(stream: int) -> None:
            own = sample[:, stream::streams]
            gmm = cluster(np.ones(len(own)), own, np.zeros_like(own), size)
            # Clusters that emptied leave copies of others, which do no harm.
            rows = np.arange(size) % len(gmm.means)
            means[:, stream::streams] = gmm.means[rows]
            variances[:, stream::streams] = gmm.variances[rows]

        each(fit, range(streams), jobs)
        return Codebook(means, variances, streams, min(best, size))

    @property
    def bins(self) -> int:
        return self.streams * len(self.means)

    @cached_property
    def _streams(self) -> list[DiagonalGmms]:
        own = [np.s_[:, stream :: self.streams] for stream in range(self.streams)]
        offsets, weights = np.array([0, len(self.means)]), np.ones(len(self.means))
        return [DiagonalGmms(offsets, weights, self.means[at], self.variances[at]) for at in own]

    def select(self, frames: Frames) -> Codes:
        """A record for each frame: `words` (streams, best), as bins; their `shares` of the density
        of the stream's best; and the `offset`, the logarithm of the bests' joint density.
        """
        require(frames.shape[1:] == self.means.shape[1:], "the frames do not fit the codebook")
        shape = (self.streams, self.best)
        codes = np.empty(
            len(frames), [("words", "i4", shape), ("shares", "f4", shape), ("offset", "f4")]
        )
        for piece in pieces(len(frames), 4096):
            self._fill(frames[piece], codes[piece])
        return codes

    def _fill(self, frames: Frames, codes: Codes) -> None:
        shape = (self.streams, self.best, len(frames))
        words, scores = np.empty(shape, np.int32), np.empty(shape, np.float32)
        for stream, gmms in enumerate(self._streams):
            own = float32(frames[:, stream :: self.streams])
            gmms.packed.rank(own, words[stream].T, scores[stream].T)
            words[stream] += stream * len(self.means)
        codes["offset"] = scores[:, 0].sum(0)
        require(np.isfinite(codes["offset"]).all(), "the frames hold NaN or far too large a value")
        codes["words"] = words.transpose(2, 0, 1)
        codes["shares"] = np.exp(np.maximum(scores - scores[:, :1], -60)).transpose(2, 0, 1)

    def histograms(self, codes: Codes, posteriors: Posteriors, jobs: int | None = None) -> Floats:
        """(states, bins): how often each state's frames were at each codeword."""
        return _count(codes, posteriors, None, self.bins, jobs).counts


@dataclass(frozen=True, eq=False)
class CodewordStats:
    """counts (states, bins), and the log-likelihood in nats, less the frames' offsets."""

    counts: Floats
    log_likelihood: float

    def __add__(self, other: CodewordStats) -> CodewordStats:
        return CodewordStats(self.counts + other.counts, self.log_likelihood + other.log_likelihood)


def _fields(codes: Codes) -> tuple[NDArray[Any], Frames]:
    return np.ascontiguousarray(codes["words"]), float32(codes["shares"])


def _count(
    codes: Codes, posteriors: Posteriors, weights: Frames | None, bins: int, jobs: int | None
) -> CodewordStats:
    groups, (words, shares) = posteriors.groups, _fields(codes)
    counts, scores = np.zeros((groups.size, bins)), np.zeros(groups.size)
    over_ranges(
        lambda a, b: count_codewords(words, shares, groups, weights, a, b, counts, scores),
        groups.bounds(),
        jobs,
        GRAIN,
    )
    return CodewordStats(counts, float(scores.sum()))


@dataclass(frozen=True, eq=False)
class SemiContinuous:
    """Each state mixes each stream's codewords with its own weights (states, bins)."""

    kind: ClassVar[str] = "semi-continuous"

    codebook: Codebook
    weights: Frames

    def __post_init__(self) -> None:
        require(
            self.weights.shape[1:] == (self.codebook.bins,) and self.weights.min() > 0,
            "each state needs a positive weight for each codeword",
        )

    @classmethod
    def flat(cls, codebook: Codebook, states: int) -> SemiContinuous:
        return cls(codebook, np.full((states, codebook.bins), 1 / len(codebook.means), np.float32))

    @property
    def states(self) -> int:
        return len(self.weights)

    @property
    def dim(self) -> int:
        return int(self.codebook.means.shape[1])

    @property
    def selector(self) -> Codebook:
        return self.codebook

    def summary(self) -> dict[str, int]:
        return {
            "streams": self.codebook.streams,
            "codewords": len(self.codebook.means),
            "parameters": self.weights.size + 2 * self.codebook.means.size,
        }

    def take(self, states: Ints) -> SemiContinuous:
        return replace(self, weights=self.weights[states])

    def _offsets(self, codes: Codes) -> Frames:
        return float32(codes["offset"])

    def prepare(
        self, frames: Frames, speaker: Floats | None = None, selection: Codes | None = None
    ) -> CodewordScorer:
        """`selection` is `codebook.select(frames)`, if that was kept."""
        codes = self.codebook.select(float32(frames)) if selection is None else selection
        return CodewordScorer(float32(self.weights), *_fields(codes), self._offsets(codes))

    def log_likelihoods(self, frames: Frames) -> Frames:
        """(frames, states), in nats."""
        return self.prepare(frames).table()

    def accumulate(
        self, codes: Codes, posteriors: Posteriors, jobs: int | None = None
    ) -> CodewordStats:
        return _count(codes, posteriors, float32(self.weights), self.codebook.bins, jobs)

    def update(
        self, stats: CodewordStats, parents: Ints | None = None, prior_count: float = 0.0
    ) -> SemiContinuous:
        """The relative frequencies, with `prior_count` frames of those of each state's parent.

        The states that have one number in parents (states) make up a parent, which leans on all the
        states in the same way. By default there is one.
        """
        shape = (-1, self.codebook.streams, len(self.codebook.means))
        counts = stats.counts.reshape(shape)
        parents = np.zeros(self.states, int) if parents is None else parents

        def smoothed(own: Floats, prior: Floats | float) -> Floats:
            own = own + max(prior_count, 1e-6) * prior
            return np.asarray(own / own.sum(2, keepdims=True))

        overall = smoothed(counts.sum(0, keepdims=True), 1 / shape[2])
        priors = smoothed(sum_by(parents, counts, parents.max() + 1), overall)
        weights = np.maximum(smoothed(counts, priors[parents]), _LEAST_WEIGHT)
        return replace(self, weights=float32(weights.reshape(self.states, -1)))


class Discrete(SemiContinuous):
    """A frame is no more than its nearest codeword in each stream."""

    kind: ClassVar[str] = "discrete"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.codebook.best == 1, "a discrete model's codebook gives one codeword a stream")

    def _offsets(self, codes: Codes) -> Frames:
        return np.zeros(len(codes), np.float32)
