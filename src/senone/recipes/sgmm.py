"""The subspace stage, on the trainer's tree, features and alignment."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from senone.arrays import Floats, Frames, Ints, owners
from senone.emissions import Scorer, SubspaceGmm
from senone.emissions.background import Background, from_hmm, pieces
from senone.emissions.full import FullStats
from senone.emissions.subspace.speakers import place_speaker
from senone.emissions.subspace.splitting import split_substates
from senone.emissions.subspace.statistics import PRUNE, Accumulator, Labelled, SubspaceStats
from senone.emissions.subspace.update import Update
from senone.errors import require
from senone.model import Pass
from senone.parallel import each, stream
from senone.phonology.phones import POSITIONS
from senone.recipes.shards import Shard
from senone.recipes.trainer import Trainer
from senone.search.paths import Paths

LEAST_FRAMES = 6_000
# A state needs only a vector, so the same speech supports more of them.
EAGERNESS = 1.6

_FRAMES_A_GAUSSIAN = 500  # at the least, for its covariance and projections
_FRAMES_A_SUBSTATE = 40.0
_BACKGROUND_FRAMES = 400_000
_PARTS = 8  # of the speech, each with its own statistics: the most threads that they can use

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


class _Run(NamedTuple):
    """Consecutive frames of one speaker in one shard."""

    speaker: str
    shard: Shard
    frames: slice


def train(trainer: Trainer, options: SubspaceOptions, adaptive: bool) -> SubspaceGmm:
    data, dim, states = trainer.data, trainer.gmms.dim, trainer.gmms.states

    def limited(what: str, asked: int | None, usual: float, most: int) -> int:
        if asked is not None and asked > most:
            trainer.progress.note(f"This speech supports only {most:,} {what}, not {asked:,}")
        return min(round(usual) if asked is None else asked, most)

    size = limited(
        "shared Gaussians",
        options.background or None,
        0.29 * data.frames**0.5,
        data.frames // _FRAMES_A_GAUSSIAN,
    )
    most = max(states, int(data.frames / _FRAMES_A_SUBSTATE))
    substates = max(states, limited("substates", options.substates, 0.2 * data.frames**0.75, most))
    speakers = len(data.speech.means) if adaptive else 1
    speaker_size = limited(
        "speaker dimensions",
        options.speaker_dimensions,
        0.7 * speakers,
        min(dim, speakers - 1),
    )

    model = SubspaceGmm.initial(_background(trainer, size), np.arange(states), dim, speaker_size)
    if options.start == "product":
        weights = np.log(model.background.gmm.weights)[:, None] * np.eye(1, dim)
        model = replace(model, weight_projections=weights)
    stage = _Stage(trainer, model)
    if options.start == "flat":
        for shard in data.shards:
            shard.set_paths(_evened(shard.paths), states)
    sizes = dict(
        zip(_SPLITTING, np.geomspace(states, substates, len(_SPLITTING) + 1)[1:], strict=True)
    )
    for number in trainer.progress.track("Subspace model", range(_PASSES), _PASSES):
        if number in _REALIGNING[options.start]:
            stage.align()
        if speaker_size and number in _LOCATING:
            stage.locate_speakers()
        # The vectors and the speakers' projections would both take up the same errors.
        if stage.positions and number in _SPEAKER_PASSES:
            stage.improve("NuSc")
        else:
            stage.improve("vwSc" if number < 2 else "vMwSc")
        if number in sizes:
            stage.model = split_substates(
                stage.model,
                trainer.occupancy,
                round(sizes[number]),
                trainer.random,
                0.25,
                _FRAMES_A_SUBSTATE,
                0.1,
            )
    return stage.model


def _background(trainer: Trainer, size: int) -> Background:
    """Clustered from the mixtures, and refined on an even sample of the frames."""
    background, jobs = (
        Background(from_hmm(trainer.gmms, trainer.occupancy, size)),
        trainer.data.jobs,
    )
    step = max(1, trainer.data.frames // _BACKGROUND_FRAMES)
    frames = np.concatenate([shard.frames[::step] for shard in trainer.data.shards])
    parts = [frames[piece] for piece in pieces(len(frames), 1 << 15)]

    def accumulate(part: Frames) -> FullStats:
        return background.accumulate(part, background.diagonal.best(part, 25))

    for _ in trainer.progress.track("Background model", range(3), 3):
        stats = stream(accumulate, parts, jobs)
        background = Background(background.gmm.update(sum(stats, next(stats)), remove_rare=True))
    return background


def _evened(paths: Paths) -> Paths:
    """The same states, sharing each stretch of speech equally."""
    quiet = (paths.units // POSITIONS == 0)[owners(paths.phone_offsets)]
    opens = quiet | np.append(True, quiet[:-1])
    opens[paths.phone_offsets[paths.word_offsets[paths.utterance_offsets[:-1]]]] = True
    firsts, stretch = np.flatnonzero(opens), np.cumsum(opens) - 1
    frames, stays = np.add.reduceat(paths.lengths, firsts), np.bincount(stretch)
    turn = np.arange(len(opens)) - firsts[stretch]
    starts = paths.starts[firsts][stretch] + turn * frames[stretch] // stays[stretch]
    return replace(paths, starts=starts, lengths=np.diff(starts, append=paths.lengths.sum()))


class _Stage:
    """The model in training, with each frame's Gaussians and each speaker's position."""

    def __init__(self, trainer: Trainer, model: SubspaceGmm) -> None:
        self.trainer, self.model, self.jobs = trainer, model, trainer.data.jobs
        self.positions: dict[str, Floats] = {}
        self._selections = {shard: self._select(shard) for shard in trainer.data.shards}
        longest = trainer.data.frames // _PARTS + 1
        self._runs = [run for shard in trainer.data.shards for run in _runs(shard, longest)]

    def _select(self, shard: Shard) -> Ints:
        background = self.model.background
        width = min(background.selected, len(background.gmm.weights))
        room = self.trainer.data.speech.store.allocate(len(shard.frames) * width)
        selection = room.view(np.int32).reshape(-1, width)

        def fill(piece: slice) -> None:
            selection[piece] = background.select(shard.frames[piece])

        each(fill, pieces(len(selection)), self.jobs)
        return selection

    def _labelled(self, run: _Run, states: dict[Shard, Ints]) -> Labelled:
        return Labelled.aligned(
            run.shard.frames[run.frames],
            self._selections[run.shard][run.frames],
            states[run.shard][run.frames],
        )

    def align(self) -> None:
        def prepare(shard: Shard, number: int) -> Scorer:
            own = slice(*shard.offsets[number : number + 2])
            position = self.positions.get(shard.recordings[number].speaker)
            return self.model.prepare(shard.frames[own], position, self._selections[shard][own])

        self.trainer.align(prepare)

    def locate_speakers(self) -> None:
        states = {shard: shard.paths.speech_states() for shard in self._selections}
        runs: dict[str, list[_Run]] = {}
        for run in self._runs:
            runs.setdefault(run.speaker, []).append(run)

        def locate(speaker: str) -> Floats:
            speech = (self._labelled(run, states) for run in runs[speaker])
            return place_speaker(self.model, speech, self.positions.get(speaker))

        self.model.view()
        self.positions = dict(zip(runs, each(locate, list(runs), self.jobs), strict=True))

    def improve(self, flags: str) -> None:
        states = {
            shard: shard.paths.states.repeat(shard.paths.lengths) for shard in self._selections
        }
        sizes = [run.frames.stop - run.frames.start for run in self._runs]
        parts = (np.cumsum(sizes) - np.array(sizes) / 2) * _PARTS // sum(sizes)

        def accumulate(part: int) -> SubspaceStats:
            accumulator = Accumulator(self.model, PRUNE)
            for run in (self._runs[number] for number in np.flatnonzero(parts == part)):
                accumulator.begin(self.positions.get(run.speaker))
                accumulator.add(self._labelled(run, states))
                accumulator.end()
            return accumulator.total()

        self.model.view()
        results = stream(accumulate, np.unique(parts).tolist(), self.jobs)
        stats = sum(results, next(results))
        self.trainer.curve.append(Pass("sgmm", len(self.model.vectors), stats.per_frame))
        self.trainer.occupancy = np.add.reduceat(
            stats.weight_counts, self.model.weight_offsets[:-1]
        )
        update = Update(
            flags, weight_passes=2, apportion=True, covariance_prior=100.0, vector_prior=1.0
        )
        self.model = update(self.model, stats, self.jobs)


def _runs(shard: Shard, longest: int) -> list[_Run]:
    speakers = np.array([recording.speaker for recording in shard.recordings])
    firsts = np.flatnonzero(np.append(True, speakers[1:] != speakers[:-1]))
    bounds = shard.offsets[np.append(firsts, len(speakers))].tolist()
    return [
        _Run(shard.recordings[first].speaker, shard, slice(start, min(start + longest, end)))
        for first, begin, end in zip(firsts.tolist(), bounds, bounds[1:], strict=False)
        for start in range(begin, end, longest)
    ]
