"""Eigenvoices: each speaker's supervector of means lies in one small subspace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from senone.adaptation.means import state_classes, state_means
from senone.arrays import Floats, Frames, Ints, owners, sum_by
from senone.emissions import DiagonalGmms, GmmStats, Posteriors
from senone.errors import require
from senone.parallel import stream

# Neighbouring frames are far from independent, so each counts as this much against the prior.
_FRAME_WEIGHT = 0.5
# In frames: how firmly a state's directions are held to its class's, and a class's to the trend,
# and the trend to nothing.
_STATE_PRIOR, _CLASS_PRIOR, _TREND_PRIOR = 3000.0, 3000.0, 1000.0
_STATES_IN_A_CLASS = 16

Speech = tuple[Frames, Posteriors]


@dataclass(frozen=True, eq=False)
class Eigenvoices:
    """A speaker at `position` has the means of `gmms` plus position @ directions.

    directions (voices, states, dim): a state's Gaussians move together, since each alone is heard
    from too few speakers to have directions of its own. Positions have a standard normal prior.
    """

    gmms: DiagonalGmms
    directions: Floats

    def __post_init__(self) -> None:
        require(
            self.directions.shape[1:] == (self.gmms.states, self.gmms.dim) and len(self.directions),
            "the eigenvoices do not fit their mixtures",
        )

    def at(self, position: Floats) -> DiagonalGmms:
        return self.gmms.moved(np.tensordot(position, self.directions, 1))

    def locate(self, frames: Frames, posteriors: Posteriors) -> Floats:
        """A speaker's likeliest position."""
        stats = self.gmms.accumulate(frames, posteriors, 1)
        return self._posterior(*_pulls(self.gmms, stats))[0]

    def _posterior(self, precisions: Floats, pulls: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of a speaker's position. Only the states it visited count."""
        seen = precisions[:, 0] > 0
        design = self.directions[:, seen].reshape(len(self.directions), -1)
        information = _FRAME_WEIGHT * (design * precisions[seen].ravel()) @ design.T
        covariance = np.asarray(np.linalg.inv(np.eye(len(design)) + information), float)
        return _FRAME_WEIGHT * covariance @ (design @ pulls[seen].ravel()), covariance

    @staticmethod
    def train(
        gmms: DiagonalGmms,
        speakers: Sequence[Speech],
        voices: int,
        variance_floor: ArrayLike = 1e-3,
        passes: int = 10,
        jobs: int | None = None,
    ) -> Eigenvoices:
        """Principal components of the speakers' means, refined by EM along with the mixtures.

        There are fewer voices than speakers, however many are asked for.
        """
        require(len(speakers) > 1 and voices > 0, "eigenvoices need at least two speakers")
        voices, classes = min(voices, len(speakers) - 1), state_classes(gmms, _STATES_IN_A_CLASS)
        model = Eigenvoices(gmms, np.zeros((voices, gmms.states, gmms.dim)))
        positions = np.zeros((len(speakers), voices))
        for number in range(passes + 1):
            total, counts, precisions, pulls = model._gather(speakers, positions, jobs)
            shifts = pulls / np.maximum(precisions, 1e-20)
            if number:
                positions = _whitened(
                    np.array(
                        [model._posterior(*pair)[0] for pair in zip(precisions, pulls, strict=True)]
                    )
                )
                gmms = gmms.update(total, variance_floor, 3, smoothing=100)
            else:
                positions = _principal_positions(counts, shifts, gmms, voices)
            model = Eigenvoices(gmms, _regress(gmms, classes, positions, counts, shifts))
        return model

    def _gather(
        self, speakers: Sequence[Speech], positions: Floats, jobs: int | None
    ) -> tuple[GmmStats, Floats, Floats, Floats]:
        """The statistics of all the speakers with their moves taken out; and for each speaker and
        state, the count and the `_pulls`.
        """

        def gather(number: int) -> tuple[GmmStats, Floats, Floats, Floats]:
            own = self.at(positions[number])
            stats, moves = own.accumulate(*speakers[number], 1), own.means - self.gmms.means
            sums = stats.sums - stats.occupancy[:, None] * moves
            centred = replace(stats, sums=sums, squares=stats.squares - moves * (stats.sums + sums))
            return centred, own.per_state(stats.occupancy), *_pulls(self.gmms, stats)

        total, rows = self.gmms.no_stats(), []
        for centred, *row in stream(gather, range(len(speakers)), jobs):
            total += centred
            rows.append(row)
        counts, precisions, pulls = (np.array(column) for column in zip(*rows, strict=True))
        return total, counts, precisions, pulls


def _pulls(gmms: DiagonalGmms, stats: GmmStats) -> tuple[Floats, Floats]:
    """(states, dim): the curvature and the slope of the log-likelihood as a state's means move."""
    seen = np.flatnonzero(stats.occupancy > 0)
    state, occupancy = owners(gmms.offsets)[seen], stats.occupancy[seen, None]
    errors = stats.sums[seen] - occupancy * gmms.means[seen]
    return (
        sum_by(state, occupancy / gmms.variances[seen], gmms.states),
        sum_by(state, errors / gmms.variances[seen], gmms.states),
    )


def _whitened(positions: Floats) -> Floats:
    """Keeps the prior true of the training speakers."""
    left, _, right = np.linalg.svd(positions - positions.mean(0), full_matrices=False)
    return np.asarray(left @ right * np.sqrt(len(positions)))


def _principal_positions(counts: Floats, shifts: Floats, gmms: DiagonalGmms, voices: int) -> Floats:
    """(speakers, voices). The speakers' Gram matrix stands in for the supervectors' covariance,
    and a state that a speaker hardly visits adds little to it.
    """
    trusted = shifts * (counts / (counts + 10))[..., None] / np.sqrt(gmms.variances.mean(0))
    supervectors = (trusted - trusted.mean(0)).reshape(len(shifts), -1)
    return _whitened(
        np.asarray(np.linalg.eigh(supervectors @ supervectors.T)[1][:, -voices:], float)
    )


def _regress(
    gmms: DiagonalGmms, classes: Ints, positions: Floats, counts: Floats, shifts: Floats
) -> Floats:
    """The directions that best predict the speakers' shifts (speakers, states, dim).

    First comes a trend that is linear in the state's mean, as a longer vocal tract's would be;
    each class departs from that, and each state from its class, as far as its frames justify.
    """
    voices = positions.shape[1]
    weighted = counts.T[:, None] * positions.T
    gram, cross = weighted @ positions, weighted @ shifts.swapaxes(0, 1)
    basis = np.column_stack([state_means(gmms), np.ones(gmms.states)])
    normal = (basis.T * counts.sum(0)) @ basis + _TREND_PRIOR * np.eye(basis.shape[1])
    directions = (basis @ np.linalg.solve(normal, basis.T @ cross.reshape(len(basis), -1))).reshape(
        cross.shape
    )
    for groups, prior in ((classes, _CLASS_PRIOR), (np.arange(gmms.states), _STATE_PRIOR)):
        size = int(groups.max()) + 1
        left = sum_by(groups, cross - gram @ directions, size)
        directions += np.linalg.solve(sum_by(groups, gram, size) + prior * np.eye(voices), left)[
            groups
        ]
    return np.ascontiguousarray(directions.swapaxes(0, 1))
