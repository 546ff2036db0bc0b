"""The parameters, and what scoring derives from them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from senone._kernels.selected import Projector
from senone._kernels.substates import PackedSubstates, SubspaceScorer
from senone.arrays import (
    Floats,
    Frames,
    Ints,
    are_offsets,
    float32,
    int32,
    offsets_of,
    owners,
    pack_triangles,
    ranges,
    sum_by,
)
from senone.emissions.background import Background, packed_matrices, pieces
from senone.emissions.full import floored, whitenings
from senone.errors import require


class SpeakerView(NamedTuple):
    """The model as one speaker's frames see it. `centres` (gaussians, dim) are taken from them,
    `boosts` (gaussians) multiply the weights, and `totals` (substates) are the boosted weights'
    sums.
    """

    projector: Projector
    substates: PackedSubstates
    centres: Frames
    boosts: Floats
    totals: Floats


def softmax(scores: Floats) -> Floats:
    """Along rows, in place."""
    scores -= scores.max(-1, keepdims=True)
    np.exp(np.maximum(scores, -60, out=scores), out=scores)
    scores /= scores.sum(-1, keepdims=True)
    return scores


def outer_rows(vectors: Floats) -> Floats:
    """Each row's outer product with itself, as a packed lower triangle."""
    first, second = np.tril_indices(vectors.shape[1])
    return np.asarray(np.take(vectors, first, 1) * np.take(vectors, second, 1))


@dataclass(frozen=True, eq=False)
class SubspaceGmm:
    """For a speaker at position s, a substate with vector v is a mixture of all the Gaussians i:

        mean = projections[i] v + speaker_projections[i] s,  covariance = covariances[i],
        weight = softmax over i of (weight_projections[i] . v + speaker_weights[i] . s).

    projections (gaussians, dim, size); speaker_projections (gaussians, dim, speaker size), which
    may be 0; speaker_weights likewise, or (0, 0) for none. vectors (substates, size) are in groups,
    from `group_offsets`; state j mixes those of groups[j], and the states' `substate_weights` lie
    end to end.
    """

    kind: ClassVar[str] = "subspace"

    background: Background
    projections: Floats
    weight_projections: Floats
    covariances: Floats
    speaker_projections: Floats
    speaker_weights: Floats
    vectors: Floats
    group_offsets: Ints
    groups: Ints
    substate_weights: Floats

    def __post_init__(self) -> None:
        count, dim, size = self.projections.shape
        require(
            self.background.gmm.covariances.shape == self.covariances.shape == (count, dim, dim)
            and self.weight_projections.shape == (count, size)
            and self.speaker_projections.shape[:-1] == (count, dim)
            and self.speaker_weights.shape in ((0, 0), (count, self.speaker_size))
            and self.vectors.shape[1:] == (size,)
            and are_offsets(self.group_offsets, len(self.vectors))
            and np.array_equal(np.unique(self.groups), np.arange(len(self.group_offsets) - 1))
            and self.substate_weights.shape == (self.weight_offsets[-1],)
            and self.substate_weights.min() >= 0,
            "the subspace model's arrays do not fit each other",
        )

    @staticmethod
    def initial(
        background: Background,
        groups: Ints,
        size: int,
        speaker_size: int = 0,
        own_weight: float = 1.0,
        speaker_weights: bool = True,
    ) -> SubspaceGmm:
        """Every state is the background model with equal weights. The subspaces start along the
        directions in which its means differ most.

        With `own_weight` under 1, each state of a group gets a substate, and shares the others'.
        """
        gmm, count, dim = background.gmm, *background.gmm.means.shape
        require(
            1 <= size <= dim + 1 and 0 <= speaker_size <= dim,
            f"a subspace can have {dim} + 1 dimensions at most",
        )
        whitening = whitenings(np.tensordot(gmm.weights, gmm.covariances, 1))
        white = (gmm.means - gmm.weights @ gmm.means) @ whitening.T
        axes = np.linalg.solve(
            whitening, np.linalg.eigh((white.T * gmm.weights) @ white)[1][:, ::-1]
        )
        axes = np.broadcast_to(axes, (count, dim, dim))
        sizes = np.bincount(groups) if own_weight < 1 else np.ones(groups.max() + 1, int)
        turns = np.empty(len(groups), int)
        turns[np.argsort(groups, kind="stable")] = ranges(0 * sizes, np.bincount(groups))
        weights = ((1 - own_weight) / np.maximum(sizes[groups] - 1, 1)).repeat(sizes[groups])
        weights[offsets_of(sizes[groups])[:-1] + turns % sizes[groups]] = np.where(
            sizes[groups] > 1, own_weight, 1
        )
        return SubspaceGmm(
            background,
            np.concatenate([gmm.means[..., None], axes[..., : size - 1]], 2),
            np.zeros((count, size)),
            gmm.covariances,
            axes[..., :speaker_size].copy(),
            np.zeros((count, speaker_size) if speaker_size and speaker_weights else (0, 0)),
            np.eye(1, size).repeat(sizes.sum(), 0),
            offsets_of(sizes),
            groups,
            weights,
        )

    @property
    def states(self) -> int:
        return len(self.groups)

    @property
    def dim(self) -> int:
        return int(self.projections.shape[1])

    @property
    def selector(self) -> Background:
        return self.background

    @property
    def speaker_size(self) -> int:
        return int(self.speaker_projections.shape[2])

    @cached_property
    def weight_offsets(self) -> Ints:
        return offsets_of(np.diff(self.group_offsets)[self.groups])

    @cached_property
    def weighted_substates(self) -> Ints:
        """The substate that each of `substate_weights` is for."""
        return ranges(self.group_offsets[self.groups], np.diff(self.weight_offsets))

    def summary(self) -> dict[str, int]:
        linear = (
            self.projections,
            self.weight_projections,
            self.speaker_projections,
            self.speaker_weights,
        )
        shared = sum(array.size for array in linear) + pack_triangles(self.covariances).size
        own = self.vectors.size + self.substate_weights.size
        return {
            "gaussians": len(self.projections),
            "substates": len(self.vectors),
            "subspace": self.vectors.shape[1],
            "speaker_subspace": self.speaker_size,
            "shared_parameters": shared,
            "state_parameters": own,
            "parameters": shared + own,
        }

    def take(self, states: Ints) -> SubspaceGmm:
        """Copies of these states, in this order, each with substates of its own."""
        sizes = np.diff(self.weight_offsets)[states]
        own = ranges(self.weight_offsets[states], sizes)
        return replace(
            self,
            vectors=self.vectors[self.weighted_substates[own]],
            group_offsets=offsets_of(sizes),
            groups=np.arange(len(states)),
            substate_weights=self.substate_weights[own],
        )

    def without_speakers(self) -> SubspaceGmm:
        return replace(
            self,
            speaker_projections=self.speaker_projections[..., :0],
            speaker_weights=np.zeros((0, 0)),
        )

    @cached_property
    def precisions(self) -> Floats:
        whitening = whitenings(self.covariances)
        return whitening.swapaxes(1, 2) @ whitening

    @cached_property
    def metrics(self) -> Floats:
        """(gaussians, size, size): a step d in a vector moves Gaussian i by sqrt(d' metrics[i] d)
        standard deviations.
        """
        return self.projections.swapaxes(1, 2) @ self.precisions @ self.projections

    @cached_property
    def speaker_terms(self) -> tuple[Floats, Floats]:
        """The precisions times `speaker_projections`, and the metrics of a speaker's position."""
        pulled = self.precisions @ self.speaker_projections
        return pulled, self.speaker_projections.swapaxes(1, 2) @ pulled

    @cached_property
    def average_metric(self) -> Floats:
        return floored(np.tensordot(self.background.gmm.weights, self.metrics, 1), 1e-12, 1e8)

    @cached_property
    def _tables(self) -> tuple[Frames, Frames]:
        """(substates, gaussians): the weights, and all of a score that no frame changes."""
        weights, normalisers = np.empty((2, len(self.vectors), len(self.projections)), np.float32)
        doubled = pack_triangles(self.metrics * (2 - np.eye(self.vectors.shape[1]))).T
        spreads = np.linalg.slogdet(2 * np.pi * self.covariances)[1]
        for piece in pieces(len(self.vectors), 512):
            own = softmax(self.vectors[piece] @ self.weight_projections.T)
            weights[piece] = own
            normalisers[piece] = (
                np.log(own) - (outer_rows(self.vectors[piece]) @ doubled + spreads) / 2
            )
        return weights, normalisers

    @property
    def weights(self) -> Frames:
        """(substates, gaussians), for a speaker at the origin."""
        return self._tables[0]

    @property
    def normalisers(self) -> Frames:
        return self._tables[1]

    @cached_property
    def _packed(self) -> tuple[Frames, Frames, Frames]:
        return (
            packed_matrices(self.covariances, self.precisions @ self.projections),
            float32(np.column_stack([self.vectors, np.ones(len(self.vectors))])),
            float32(np.log(self.substate_weights + 1e-30)),
        )

    @cached_property
    def _views(self) -> dict[bytes, SpeakerView]:
        return {}

    def view(self, position: Floats | None = None) -> SpeakerView:
        """The last few are kept, since a speaker's utterances come together."""
        position = np.zeros(self.speaker_size) if position is None else position
        require(position.shape == (self.speaker_size,), "the speaker vector is of another model")
        if known := self._views.get(position.tobytes()):
            return known
        (weights, normalisers), (matrices, vectors, log_weights) = self._tables, self._packed
        boosts, totals = np.ones(len(matrices)), np.ones(len(vectors))
        if self.speaker_weights.size and position.any():
            boosts = np.exp((self.speaker_weights @ position).clip(-40, 40))
            totals = (weights @ float32(boosts)).astype(float)
        centres = float32(self.speaker_projections @ position)
        projector = Projector(matrices, centres, float32(np.log(boosts)), self.vectors.shape[1])
        substates = PackedSubstates(
            projector,
            vectors,
            normalisers,
            float32(-np.log(totals)),
            log_weights,
            self.groups,
            self.group_offsets,
        )
        if len(self._views) > 16:
            self._views.clear()
        view = self._views[position.tobytes()] = SpeakerView(
            projector, substates, centres, boosts, totals
        )
        return view

    def prepare(
        self, frames: Frames, speaker: Floats | None = None, selection: Ints | None = None
    ) -> SubspaceScorer:
        """`selection` is `background.select(frames)`, if that was kept."""
        selection = self.background.select(frames) if selection is None else selection
        return SubspaceScorer(self.view(speaker).substates, float32(frames), int32(selection))

    def log_likelihoods(self, frames: Frames, speaker: Floats | None = None) -> Frames:
        """(frames, states), in nats."""
        return self.prepare(frames, speaker).table()

    def state_vectors(self) -> Floats:
        """(states, size): each state's mean vector, about the states' mean. Distances are in the
        Gaussians' standard deviations, and the axes come in order of how much the states vary.
        """
        weighted = self.vectors[self.weighted_substates] * self.substate_weights[:, None]
        vectors = sum_by(owners(self.weight_offsets), weighted, self.states)
        scaled = (vectors - vectors.mean(0)) @ np.linalg.cholesky(self.average_metric)
        return np.asarray(scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1])
