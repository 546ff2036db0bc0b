"""Training speech, cut into shards whose statistics are added in a fixed order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np

from senone.arrays import Floats, Frames, offsets_of
from senone.emissions import Posteriors, Scorer
from senone.features import Projection
from senone.model import Model
from senone.parallel import each
from senone.recipes.speech import Speech
from senone.search.aligner import Aligner
from senone.search.paths import Paths
from senone.search.speakers import speech_posteriors
from senone.search.two_pass import Recording, sample
from senone.search.viterbi import Steps

Stats = TypeVar("Stats")
Prepare = Callable[["Shard", int], Scorer]

# Nearly six hours: enough for the frames of a state to fill the vector lanes many times over.
SHARD_FRAMES = 1 << 21


class Heard(NamedTuple):
    """Some of a speaker's recordings, their joined frames, and the posteriors of their speech."""

    recordings: list[Recording]
    frames: Frames
    posteriors: Posteriors


class Shard:
    """Recordings whose features lie end to end in `frames`, and their latest alignment."""

    frames: Frames
    paths: Paths
    posteriors: Posteriors

    def __init__(self, recordings: Sequence[Recording], speech: Speech) -> None:
        self.recordings = recordings
        self.offsets = offsets_of([len(recording.cepstra) for recording in recordings])
        self._speech = speech
        self._room: Frames = np.empty(0, np.float32)

    def frames_of(self, number: int) -> Frames:
        return self.frames[self.offsets[number] : self.offsets[number + 1]]

    def project(
        self, projection: Projection, own: Mapping[str, Projection], jobs: int | None
    ) -> None:
        """Speakers with no projection of their `own` get the common one."""
        size = int(self.offsets[-1]) * projection.outputs
        if len(self._room) < size:
            self._room = self._speech.store.allocate(size)
        self.frames = self._room[:size].reshape(-1, projection.outputs)

        def fill(number: int) -> None:
            recording = self.recordings[number]
            mean = self._speech.means[recording.speaker]
            own.get(recording.speaker, projection)(recording.cepstra, mean, self.frames_of(number))

        each(fill, range(len(self.recordings)), jobs)

    def align(self, aligner: Aligner, jobs: int | None, prepare: Prepare | None) -> None:
        """Every recording must be long enough for its transcript."""
        emissions = aligner.model.emissions

        def steps_of(number: int) -> Steps:
            scorer = prepare(self, number) if prepare else emissions.prepare(self.frames_of(number))
            return aligner.steps(scorer, self.recordings[number].tokens)

        steps = each(
            steps_of,
            range(len(self.recordings)),
            jobs,
        )
        lexicon = aligner.model.compiler.pronunciations
        paths = Paths.from_steps(steps, self.offsets[:-1], self.offsets[1:], lexicon)
        self.set_paths(paths, aligner.model.emissions.states)

    def set_paths(self, paths: Paths, states: int) -> None:
        self.paths, self.posteriors = paths, paths.posteriors(states)


class TrainingSet:
    def __init__(self, recordings: Sequence[Recording], speech: Speech, jobs: int | None) -> None:
        self.recordings, self.jobs, self.speech = recordings, jobs, speech
        offsets = offsets_of([len(recording.cepstra) for recording in recordings])
        self.frames = int(offsets[-1])
        targets = np.linspace(0, self.frames, -(-self.frames // SHARD_FRAMES) + 1)
        cuts = np.unique(np.searchsorted(offsets, targets))
        self.shards = [Shard(recordings[first:last], speech) for first, last in pairwise(cuts)]

    def subset(self, frames: int, prefer_short: bool = False) -> TrainingSet:
        """About this many frames, taken from every speaker in turn."""
        if frames >= 0.8 * self.frames:
            return self
        lengths = np.array([len(recording.cepstra) for recording in self.recordings])
        speakers = np.unique([r.speaker for r in self.recordings], return_inverse=True)[1]
        shuffled = np.random.default_rng(0).permutation(len(lengths))
        order = np.lexsort((shuffled, lengths * prefer_short, speakers))
        turns = np.arange(len(order)) - np.searchsorted(speakers[order], speakers[order])
        order = order[np.lexsort((shuffled, turns))]
        chosen = np.sort(order[: np.searchsorted(np.cumsum(lengths[order]), frames) + 1])
        return TrainingSet([self.recordings[i] for i in chosen], self.speech, self.jobs)

    def project(
        self, projection: Projection, transforms: Mapping[str, Floats] | None = None
    ) -> None:
        """Make the frames, with each speaker's transform (dim, dim + 1) if it has one."""
        own = {name: projection.then(matrix) for name, matrix in (transforms or {}).items()}
        for shard in self.shards:
            shard.project(projection, own, self.jobs)

    def by_speaker(self, work: Callable[[Heard], Stats], frames: int) -> dict[str, Stats]:
        """The result of `work` on about this many of each speaker's aligned frames."""
        places: dict[str, list[tuple[int, int]]] = {}
        for number, shard in enumerate(self.shards):
            for place, recording in enumerate(shard.recordings):
                places.setdefault(recording.speaker, []).append((number, place))
        states = [np.split(s.paths.speech_states(), s.offsets[1:-1]) for s in self.shards]

        def run(own: list[tuple[int, int]]) -> Stats:
            recordings = [self.shards[number].recordings[place] for number, place in own]
            chosen = sample(recordings, frames)
            parts = [
                (self.shards[own[i][0]].frames_of(own[i][1]), states[own[i][0]][own[i][1]])
                for i in chosen
            ]
            joined, joined_states = map(np.concatenate, zip(*parts, strict=True))
            posteriors = speech_posteriors(joined_states, self.shards[0].posteriors.groups.size)
            return work(Heard([recordings[i] for i in chosen], joined, posteriors))

        return dict(zip(places, each(run, list(places.values()), self.jobs), strict=True))

    def align(self, model: Model, beam: float, prepare: Prepare | None = None) -> None:
        """`prepare` gives the scorer of a shard's recording, if the model alone does not."""
        aligner = Aligner(model, beam=beam)
        for shard in self.shards:
            shard.align(aligner, self.jobs, prepare)

    def total(self, accumulate: Callable[[Shard], Stats]) -> Stats:
        return reduce(add, map(accumulate, self.shards))

    def moments(self) -> tuple[Floats, Floats]:
        """Each state's count, and its sums then sums of squares."""
        table = self.total(lambda s: np.column_stack(s.posteriors.moments(s.frames, self.jobs)))
        return table[:, 0], table[:, 1:]
