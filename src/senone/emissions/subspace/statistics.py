"""Accumulation, one speaker at a time."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from senone._kernels.selected import add_outer_products
from senone.arrays import Floats, Frames, Ints, float32, int32
from senone.emissions.background import CHUNK
from senone.emissions.subspace.model import SubspaceGmm
from senone.errors import require

# Posteriors this small change no estimate, and most are smaller.
PRUNE = 0.005


class Labelled(NamedTuple):
    """Frames and their selected Gaussians. Entry e gives frame rows[e] to states[e] with the weight
    weights[e]; the rows never fall.
    """

    frames: Frames
    selection: Ints
    rows: Ints
    states: Ints
    weights: Frames

    @staticmethod
    def aligned(frames: Frames, selection: Ints, states: Ints) -> Labelled:
        """From each frame's state, or -1 to leave it out."""
        rows = np.flatnonzero(states >= 0)
        return Labelled(frames, selection, rows, states[rows], np.ones(len(rows), np.float32))

    def pieces(self) -> list[Labelled]:
        firsts = range(0, len(self.frames), CHUNK)
        bounds = np.searchsorted(self.rows, [*firsts, len(self.frames)])
        return [
            Labelled(
                float32(self.frames[first : first + CHUNK]),
                int32(self.selection[first : first + CHUNK]),
                int32(self.rows[a:b] - first),
                int32(self.states[a:b]),
                float32(self.weights[a:b]),
            )
            for first, a, b in zip(firsts, bounds, bounds[1:], strict=False)
        ]


@dataclass(frozen=True, eq=False)
class SubspaceStats:
    """With x a frame less its speaker's offset, v a substate's vector, s the speaker's position and
    g a posterior, these are the sums of:

    occupancy (substates, gaussians): g. weight_counts: g, for each substate weight.
    pulls (substates, size): g projections' precision x.
    cross (gaussians, dim, size): g x v'. scatter (gaussians, dim, dim): g x x'.
    speaker_cross (gaussians, dim, speaker size): g (frame - projections v) s'.
    speaker_scatter (gaussians, speaker size, speaker size): g s s'.
    boosts (substates, gaussians): g times the speaker's factor on each weight, over their total.
    weight_slopes (gaussians, speaker size) and weight_curvatures: those of the objective in
    `speaker_weights`.

    Any but the first three may be empty.
    """

    occupancy: Floats
    weight_counts: Floats
    pulls: Floats
    cross: Floats
    scatter: Floats
    speaker_cross: Floats
    speaker_scatter: Floats
    boosts: Floats
    weight_slopes: Floats
    weight_curvatures: Floats
    log_likelihood: float

    def __add__(self, other: SubspaceStats) -> SubspaceStats:
        pairs = [(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)]
        require(
            all(np.shape(a) == np.shape(b) for a, b in pairs),
            "the statistics are of different models",
        )
        return SubspaceStats(*(a + b for a, b in pairs))

    @property
    def per_frame(self) -> float:
        return self.log_likelihood / max(float(self.weight_counts.sum()), 1e-30)


class SpeakerStats(NamedTuple):
    """counts (gaussians); residuals (gaussians, dim), the sums of frames less their substates'
    means; and expected (gaussians), the counts that the weights would give with no boosts.
    """

    counts: Floats
    residuals: Floats
    expected: Floats


class Accumulator:
    """Call `begin` for each speaker, `add` for its speech, and `end`; then `total`.

    Posteriors under `prune` of their frame's go to the others. Without `second_order`, it gathers
    only what `end` returns.
    """

    def __init__(self, model: SubspaceGmm, prune: float = 0.0, second_order: bool = True) -> None:
        count, dim, size = model.projections.shape
        self.model, self._prune, self.log_likelihood = model, prune, 0.0
        self._own = (
            np.zeros((len(model.vectors), count)),
            np.zeros(model.vectors.shape),
            np.zeros(len(model.substate_weights)),
        )
        self._second = np.zeros((count, dim, dim + size)) if second_order else None
        self._speakers: list[tuple[Floats, ...]] = []
        self._by_speakers: list[Floats] = []
        self.begin(None)

    def begin(self, position: Floats | None) -> None:
        count, dim, size = self.model.projections.shape
        self._position, self._view = position, self.model.view(position)
        self._first, self._substate_counts = (
            np.zeros((count, dim + size + 1)),
            np.zeros(len(self.model.vectors)),
        )

    def add(self, speech: Labelled, given: Frames | None = None) -> None:
        """`given` are `posteriors` under another model, to be used in place of this one's."""
        view, used = self._view, 0
        for frames, selection, rows, states, weights in speech.pieces():
            projected = view.projector(frames, selection)
            if given is None:
                shares, log_likelihood = view.substates.posteriors(
                    projected, selection, rows, states, weights
                )
                require(np.isfinite(log_likelihood), "the frames hold NaN or far too large a value")
                self.log_likelihood += log_likelihood
            else:
                shares = given[used:][
                    : selection.shape[1] * int(view.substates.widths(states).sum())
                ]
                used += len(shares)
            entries = view.substates.accumulate(
                projected,
                selection,
                rows,
                states,
                shares,
                self._prune,
                *self._own,
                self._substate_counts,
            )
            add_outer_products(frames, view.centres, *entries, self._first, self._second)

    def end(self) -> SpeakerStats:
        model, view, counts = self.model, self._view, self._first[:, -1]
        means = (model.projections @ self._first[:, model.dim : -1, None])[..., 0]
        residuals = self._first[:, : model.dim] + counts[:, None] * view.centres - means
        shares = self._substate_counts / view.totals
        stats = SpeakerStats(counts, residuals, (float32(shares) @ model.weights).astype(float))
        if self._second is not None and model.speaker_size:
            position = np.zeros(model.speaker_size) if self._position is None else self._position
            self._speakers.append((position, *stats, shares, view.boosts))
            if len(self._speakers) >= 64:
                self._fold_speakers()
        return stats

    def _fold_speakers(self) -> None:
        """Many speakers at a time make their outer products into matrix products."""
        if not self._speakers:
            return
        columns = (np.array(column) for column in zip(*self._speakers, strict=True))
        positions, counts, residuals, expected, shares, boosts = columns
        squares, expected = positions[:, :, None] * positions[:, None], expected * boosts
        parts = [np.tensordot(residuals, positions, (0, 0)), np.tensordot(counts, squares, (0, 0))]
        if self.model.speaker_weights.size:
            parts += [
                shares.T @ boosts,
                (counts - expected).T @ positions,
                np.tensordot(expected, squares, (0, 0)),
            ]
        self._by_speakers = (
            [a + b for a, b in zip(parts, self._by_speakers, strict=True)]
            if self._by_speakers
            else parts
        )
        self._speakers = []

    def total(self) -> SubspaceStats:
        assert self._second is not None
        self._fold_speakers()
        (occupancy, pulls, weight_counts), dim = self._own, self.model.dim
        cross, scatter, boosts, slopes, curvatures = (*self._by_speakers, *[np.zeros(0)] * 5)[:5]
        return SubspaceStats(
            occupancy,
            weight_counts,
            pulls,
            self._second[..., dim:],
            self._second[..., :dim],
            cross,
            scatter,
            boosts,
            slopes,
            curvatures,
            self.log_likelihood,
        )


def posteriors(model: SubspaceGmm, speech: Labelled, position: Floats | None = None) -> Frames:
    """Each entry's weighted posteriors (selected, substates), end to end."""
    view = model.view(position)
    parts = [
        view.substates.posteriors(view.projector(p.frames, p.selection), *p[1:])[0]
        for p in speech.pieces()
    ]
    return np.concatenate([np.zeros(0, np.float32), *parts])
