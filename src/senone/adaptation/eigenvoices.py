"""Eigenvoices: each speaker's supervector of means lies in one small subspace."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from senone.adaptation.means import bisect
from senone.arrays import Floats, Frames, Ints, float32, owners, sum_by
from senone.emissions import DiagonalGmms, GmmStats, Posteriors
from senone.errors import require
from senone.parallel import each


def T(name, default):
    return type(default)(eval(os.environ[name])) if name in os.environ else default


# Neighbouring frames are far from independent, so each counts as this much against the prior.
_FRAME_WEIGHT = T("FW", 0.2)
# In frames: how firmly a Gaussian's directions are held to its state's, a state's to its class's,
# and a class's to those of all the Gaussians together.
_PRIOR_COUNTS = T("PC", (200.0, 200.0, 200.0))
_STATES_IN_A_CLASS = T("SC", 16)


@dataclass(frozen=True, eq=False)
class Eigenvoices:
    """A speaker at `position` has the means of `gmms` plus position @ directions.

    directions (voices, gaussians, dim). Positions have a standard normal prior.
    """

    gmms: DiagonalGmms
    directions: Frames

    def __post_init__(self) -> None:
        require(
            self.directions.shape[1:] == self.gmms.means.shape and len(self.directions),
            "the eigenvoices do not fit their mixtures",
        )

    def at(self, position: Floats) -> DiagonalGmms:
        moves = float32(position) @ self.directions.reshape(len(position), -1)
        return replace(self.gmms, means=self.gmms.means + moves.reshape(self.gmms.means.shape))

    def posterior(self, stats: GmmStats) -> tuple[Floats, Floats]:
        """The mean and covariance of a speaker's position. Only the Gaussians it visited count."""
        seen = np.flatnonzero(stats.occupancy > 0.01)
        occupancy = stats.occupancy[seen, None]
        scales = np.sqrt(_FRAME_WEIGHT * occupancy / self.gmms.variances[seen])
        errors = (stats.sums[seen] / occupancy - self.gmms.means[seen]) * scales
        design = (self.directions[:, seen] * float32(scales)).reshape(len(self.directions), -1)
        covariance = np.linalg.inv(np.eye(len(design)) + design @ design.T)
        return covariance @ (design @ float32(errors).ravel()), covariance

    def locate(self, frames: Frames, posteriors: Posteriors) -> Floats:
        """A speaker's position."""
        return self.posterior(self.gmms.accumulate(frames, posteriors, 1))[0]

    @staticmethod
    def train(
        gmms: DiagonalGmms,
        speakers: Sequence[tuple[Frames, Posteriors]],
        voices: int,
        variance_floor: ArrayLike = 1e-3,
        passes: int = T("EP", 4),
        jobs: int | None = None,
    ) -> Eigenvoices:
        """Principal components of the speakers' means, refined by EM. There are fewer voices than
        speakers, however many are asked for.
        """
        require(len(speakers) > 1 and voices > 0, "eigenvoices need at least two speakers")
        classes = _state_classes(gmms)
        stats = _SpeakerStats([gmms] * len(speakers), speakers, jobs)
        positions = stats.principal_positions(gmms, min(voices, len(speakers) - 1))
        model = stats.regress(
            gmms, positions, np.eye(positions.shape[1]) * 0, classes, variance_floor
        )
        for _ in range(passes):
            stats = _SpeakerStats([model.at(position) for position in positions], speakers, jobs)
            means, covariances = zip(*each(model.posterior, stats.each(), jobs), strict=True)
            positions, spread = np.array(means), np.mean(covariances, 0)
            # Keep the prior true of the training speakers.
            positions -= positions.mean(0)
            whitening = np.linalg.inv(
                np.linalg.cholesky(positions.T @ positions / len(positions) + spread)
            )
            positions, spread = positions @ whitening.T, whitening @ spread @ whitening.T
            model = stats.regress(model.gmms, positions, spread, classes, variance_floor)
        return model


def _state_classes(gmms: DiagonalGmms) -> Ints:
    """Groups of states that sound alike, and so should move alike."""
    points = gmms.per_state(gmms.weights[:, None] * gmms.means) / np.sqrt(gmms.variances.mean(0))
    classes, waiting = np.zeros(gmms.states, int), [np.arange(gmms.states)]
    while waiting:
        members = waiting.pop()
        classes[members] = members[0]
        if len(members) > _STATES_IN_A_CLASS and all(map(len, halves := bisect(points, members))):
            waiting += halves
    return np.unique(classes, return_inverse=True)[1]


class _SpeakerStats:
    """occupancy (speakers, gaussians), sums (speakers, gaussians, dim), and the squares of all."""

    def __init__(
        self, models, speakers: Sequence[tuple[Frames, Posteriors]], jobs: int | None
    ) -> None:
        stats = each(lambda i: models[i].accumulate(*speakers[i], 1), range(len(speakers)), jobs)
        self.occupancy = np.array([s.occupancy for s in stats])
        self.sums = float32([s.sums for s in stats])
        self.squares = sum(s.squares for s in stats)

    def each(self):
        return [GmmStats(n, f, f) for n, f in zip(self.occupancy, self.sums, strict=True)]

    def principal_positions(self, gmms: DiagonalGmms, voices: int) -> Floats:
        """(speakers, voices), white. The Gram matrix of the speakers stands in for the covariance
        of the supervectors, and a state that a speaker never visits adds nothing to it.
        """
        errors = (self.sums - self.occupancy[..., None] * gmms.means) / np.sqrt(gmms.variances)
        counts = np.add.reduceat(self.occupancy, gmms.offsets[:-1], 1)
        shifts = np.add.reduceat(errors, gmms.offsets[:-1], 1) / (counts[..., None] + 10)
        supervectors = (shifts - shifts.mean(0)).reshape(len(shifts), -1)
        axes = np.linalg.eigh(supervectors @ supervectors.T)[1]
        return np.asarray(axes[:, ::-1][:, :voices] * np.sqrt(len(axes)))

    def regress(self, gmms, positions, spread, classes, variance_floor) -> Eigenvoices:
        speakers, voices = positions.shape
        total = GmmStats(self.occupancy.sum(0), self.sums.sum(0, dtype=float), self.squares)
        seconds = (positions[:, :, None] * positions[:, None] + spread).reshape(speakers, -1)
        gram = (self.occupancy.T @ seconds).reshape(-1, voices, voices)
        first = self.occupancy.T @ positions
        raw = (
            (float32(positions.T) @ self.sums.reshape(speakers, -1))
            .reshape(voices, -1, gmms.dim)
            .swapaxes(0, 1)
        )
        cross = raw - first[..., None] * gmms.means[:, None]
        state = owners(gmms.offsets)
        levels = [
            (np.arange(len(state)), gram, cross),
            (state, gmms.per_state(gram), gmms.per_state(cross)),
        ]
        size = classes.max() + 1
        levels.append(
            (classes, sum_by(classes, levels[1][1], size), sum_by(classes, levels[1][2], size))
        )
        levels.append((np.zeros(size, int), gram.sum(0)[None], cross.sum(0)[None]))
        prior = np.zeros((1, voices, gmms.dim))
        for (parents, a, c), count in zip(levels[::-1], (1.0, *_PRIOR_COUNTS[::-1]), strict=True):
            prior = np.linalg.solve(a + count * np.eye(voices), c + count * prior)[parents]
        directions = prior
        moved = np.einsum("gk,gkd->gd", first, directions)
        squares = self.squares - (directions * (2 * raw - gram @ directions)).sum(1)
        if T("UPD", 1):
            gmms = gmms.update(
                GmmStats(total.occupancy, total.sums - moved, squares), variance_floor, 3, 100
            )
        return Eigenvoices(gmms, float32(directions.swapaxes(0, 1)))
