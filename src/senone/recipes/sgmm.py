"""The subspace stage, on the trainer's tree, features and alignment."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from senone.arrays import Floats, Frames
from senone.emissions import SubspaceGmm
from senone.emissions.background import Background, from_hmm, pieces
from senone.emissions.full import FullStats
from senone.emissions.subspace.speakers import place_speaker
from senone.emissions.subspace.splitting import split_substates
from senone.emissions.subspace.statistics import PRUNE, Accumulator, Labelled, SubspaceStats
from senone.emissions.subspace.update import Update
from senone.errors import require
from senone.model import Pass
from senone.parallel import each, stream
from senone.recipes.shard import Shard
from senone.recipes.trainer import Trainer

LEAST_FRAMES = 6_000
# A state needs only a vector, so the same speech supports more of them.
EAGERNESS = 1.6

_FRAMES_A_GAUSSIAN = 500  # at the least, for its covariance and projections
_FRAMES_A_SUBSTATE = 40.0
_BACKGROUND_FRAMES = 400_000
# The usual sizes stop growing at 20 hours, since the statistics grow as their product.
_MOST_FRAMES = 7_200_000
_PARTS = 6  # of a shard, each with its own statistics: the most threads that they can use

_UPDATE = Update(weight_passes=2, apportion=True, covariance_prior=100.0, vector_prior=1.0)
_PASSES = 18
_SPLITTING = range(3, _PASSES - 5)
_LOCATING = (3, 7, 12)
_SPEAKER_PASSES = (3, 4, 7, 12)
_REALIGNING = {"product": (7, 12), "flat": (1, 2, 3, 5, 7, 12)}


@dataclass(frozen=True)
class SubspaceOptions:
    """Limits on the shared Gaussians, the substates and the speaker subspace; None is from the
    data.

    `start` is how the first pass shares out each frame. "product": the mixtures' alignment times
    the background model's posteriors. "flat": equal time for each state between pauses, and equal
    weights for the Gaussians.
    """

    background: int | None = None
    substates: int | None = None
    speaker_dimensions: int | None = None
    start: str = "product"

    def __post_init__(self) -> None:
        require(self.start in _REALIGNING, f"the starts are product and flat, not {self.start!r}")
        sizes = self.background, self.substates, self.speaker_dimensions
        require(all(size is None or size >= 0 for size in sizes), "sizes cannot be negative")


def train(trainer: Trainer, options: SubspaceOptions, adaptive: bool) -> None:
    data, dim, states = trainer.data, trainer.gmms.dim, trainer.gmms.states
    frames = min(data.frames, _MOST_FRAMES)

    def limited(what: str, asked: int | None, usual: float, most: int) -> int:
        if asked is not None and asked > most:
            trainer.progress.note(f"This speech supports only {most:,} {what}, not {asked:,}")
        return min(round(usual) if asked is None else asked, most)

    size = limited(
        "shared Gaussians",
        options.background or None,
        0.29 * frames**0.5,
        data.frames // _FRAMES_A_GAUSSIAN,
    )
    most = max(states, int(data.frames / _FRAMES_A_SUBSTATE))
    substates = max(states, limited("substates", options.substates, 0.2 * frames**0.75, most))
    speakers = data.speakers if adaptive else 1
    speaker_size = limited(
        "speaker dimensions",
        options.speaker_dimensions,
        0.7 * speakers,
        min(dim, speakers - 1),
    )

    sizes = np.geomspace(states, substates, len(_SPLITTING) + 1)[1:]

    def start() -> None:
        model = SubspaceGmm.initial(
            _background(trainer, size), np.arange(states), dim, speaker_size
        )
        if options.start == "product":
            weights = np.log(model.background.gmm.weights)[:, None] * np.eye(1, dim)
            model = replace(model, weight_projections=weights)
        else:
            labels = trainer.setup.labels
            trainer.label(labels.alignment, labels.retied, labels.fallbacks, evened=True)
        trainer.final = model

    def one_pass(number: int) -> None:
        if number in _REALIGNING[options.start]:
            trainer.align()
        if speaker_size and number in _LOCATING:
            locate_speakers(trainer)
        flags = "vwSc" if number < 2 else "vMwSc"
        # The vectors and the speakers' projections would both take up the same errors.
        flags = "NuSc" if trainer.positions and number in _SPEAKER_PASSES else flags
        improve(trainer, replace(_UPDATE, flags=flags))
        if number in _SPLITTING:
            total = round(sizes[_SPLITTING.index(number)])
            trainer.final = split_substates(
                subspace_of(trainer),
                trainer.occupancy,
                total,
                trainer.random,
                0.25,
                _FRAMES_A_SUBSTATE,
                0.1,
            )

    trainer.do(start)
    for number in trainer.progress.track("Subspace model", range(_PASSES), _PASSES):
        trainer.do(one_pass, number)


def subspace_of(trainer: Trainer) -> SubspaceGmm:
    assert isinstance(trainer.final, SubspaceGmm)
    return trainer.final


def _background(trainer: Trainer, size: int) -> Background:
    """Clustered from the mixtures, and refined on an even sample of the frames."""
    background = Background(from_hmm(trainer.gmms, trainer.occupancy, size))
    frames = trainer.sample(_BACKGROUND_FRAMES)
    parts = [frames[piece] for piece in pieces(len(frames), 1 << 15)]

    def accumulate(part: Frames) -> FullStats:
        return background.accumulate(part, background.diagonal.best(part, 25))

    for _ in trainer.progress.track("Background model", range(3), 3):
        stats = stream(accumulate, parts, trainer.data.jobs)
        background = Background(background.gmm.update(sum(stats, next(stats)), remove_rare=True))
    return background


def _runs(shard: Shard) -> list[tuple[str, slice]]:
    """Consecutive frames of one speaker, no more than a part's."""
    speakers = np.array([recording.speaker for recording in shard.recordings])
    firsts = np.flatnonzero(np.append(True, speakers[1:] != speakers[:-1]))
    bounds, longest = (
        shard.offsets[np.append(firsts, len(speakers))].tolist(),
        len(shard.frames) // _PARTS + 1,
    )
    return [
        (shard.recordings[first].speaker, slice(start, min(start + longest, end)))
        for first, begin, end in zip(firsts.tolist(), bounds, bounds[1:], strict=False)
        for start in range(begin, end, longest)
    ]


def locate_speakers(trainer: Trainer) -> None:
    model, positions = subspace_of(trainer), trainer.positions

    def locate_all(shard: Shard) -> list[tuple[str, Floats]]:
        states, selection = shard.paths.speech_states(), shard.selection(model.background)
        runs: dict[str, list[slice]] = {}
        for speaker, own in _runs(shard):
            runs.setdefault(speaker, []).append(own)

        def locate(speaker: str) -> tuple[str, Floats]:
            speech = (
                Labelled.aligned(shard.frames[own], selection[own], states[own])
                for own in runs[speaker]
            )
            return speaker, place_speaker(model, speech, positions.get(speaker))

        model.view()
        return each(locate, shard.speakers, shard.jobs)

    trainer.positions = dict(trainer.chain(locate_all))


def improve(
    trainer: Trainer, update: Callable[[SubspaceGmm, SubspaceStats, int], SubspaceGmm]
) -> None:
    """One pass of EM."""
    model, positions = subspace_of(trainer), trainer.positions

    def accumulate_all(shard: Shard) -> SubspaceStats:
        runs, selection = _runs(shard), shard.selection(model.background)
        rows, states, weights = shard.entries().by_frame()
        middles = np.array([(own.start + own.stop) / 2 for _, own in runs])
        parts = middles * _PARTS // len(shard.frames)

        def accumulate(part: int) -> SubspaceStats:
            accumulator = Accumulator(model, PRUNE)
            for speaker, own in (runs[number] for number in np.flatnonzero(parts == part)):
                entries = slice(*np.searchsorted(rows, [own.start, own.stop]))
                accumulator.begin(positions.get(speaker))
                accumulator.add(
                    Labelled(
                        shard.frames[own],
                        selection[own],
                        rows[entries] - own.start,
                        states[entries],
                        weights[entries],
                    )
                )
                accumulator.end()
            return accumulator.total()

        model.view()
        results = stream(accumulate, np.unique(parts).tolist(), shard.jobs)
        return sum(results, next(results))

    stats = trainer.total(accumulate_all)
    trainer.curve += (Pass("sgmm", len(model.vectors), stats.per_frame),)
    trainer.occupancy = np.add.reduceat(stats.weight_counts, model.weight_offsets[:-1])
    trainer.final = update(model, stats, trainer.data.jobs)
