"""Finding a speaker's position in the speaker subspace."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from senone.arrays import Floats
from senone.emissions.subspace.model import SubspaceGmm, softmax
from senone.emissions.subspace.statistics import PRUNE, Accumulator, Labelled, SpeakerStats
from senone.emissions.subspace.update import HALVINGS, solve

_PRIOR_COUNT = 100.0


def place_speaker(model: SubspaceGmm, speech: Iterable[Labelled], start: Floats | None) -> Floats:
    """One step of EM. With little speech, the speaker stays near the origin."""
    accumulator = Accumulator(model, PRUNE, second_order=False)
    accumulator.begin(start)
    for part in speech:
        accumulator.add(part)
    return locate_speaker(model, accumulator.end(), start, _PRIOR_COUNT)


def locate_speaker(
    model: SubspaceGmm, stats: SpeakerStats, start: Floats | None = None, prior_count: float = 0.0
) -> Floats:
    """The position that fits a speaker best, held to the origin by `prior_count` frames."""
    pulled, metrics = model.speaker_terms
    curvature = np.tensordot(stats.counts + prior_count * model.background.gmm.weights, metrics, 1)
    pull = np.tensordot(stats.residuals, pulled, 2)
    directions = (
        model.speaker_weights if model.speaker_weights.size else np.zeros(metrics.shape[:2])
    )
    offsets, total = np.log(stats.expected + 1e-300), stats.counts.sum()

    def objective(point: Floats) -> tuple[float, Floats]:
        weights = softmax(directions @ point + offsets)
        return float(
            point @ (pull - curvature @ point / 2) + stats.counts @ np.log(weights)
        ), weights

    position = np.zeros(model.speaker_size) if start is None else start
    best, weights = objective(position)
    for _ in range(4 if model.speaker_weights.size else 1):
        slope = pull - curvature @ position + (stats.counts - total * weights) @ directions
        step = solve(curvature + total * (directions.T * weights) @ directions, slope[:, None])[
            :, 0
        ]
        for halving in range(HALVINGS):
            if (trial := objective(position + step / 2**halving))[0] >= best:
                position, (best, weights) = position + step / 2**halving, trial
                break
    return position
