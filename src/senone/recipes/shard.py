"""Some hours of training speech, with their features and their alignment."""

from __future__ import annotations

import threading
from collections.abc import Callable, Container, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from senone.arrays import Floats, Frames, Ints, float32, offsets_of, owners, ranges
from senone.emissions import Codebook, Posteriors
from senone.emissions.background import Background, pieces
from senone.features.store import STORE, Room
from senone.hmm import Graph
from senone.parallel import each
from senone.phonology.phones import POSITIONS
from senone.recipes.flat_start import even_states
from senone.recipes.setup import Alignment, Features, Labels, Setup
from senone.search.paths import Paths
from senone.search.recording import Recording, sample
from senone.search.speakers import speech_posteriors
from senone.search.viterbi import Steps, viterbi

Result = TypeVar("Result")

_BEAM = 7.0


class Heard(NamedTuple):
    """Some of a speaker's recordings, their joined frames, and the posteriors of their speech."""

    recordings: list[Recording]
    frames: Frames
    posteriors: Posteriors


class Entries(NamedTuple):
    """States, and the runs of frames that count for them with these weights, by default 1."""

    states: Ints
    starts: Ints
    lengths: Ints
    weights: Frames | None

    def by_frame(self) -> tuple[Ints, Ints, Frames]:
        """The frames in order, with a state and a weight each time that one counts."""
        frames = ranges(self.starts, self.lengths)
        order = np.argsort(frames, kind="stable")
        weights = np.ones(len(self.states), np.float32) if self.weights is None else self.weights
        return (
            frames[order],
            self.states.repeat(self.lengths)[order],
            weights.repeat(self.lengths)[order],
        )


class Shard:
    """Recordings whose features lie end to end in `frames`, and their alignment in `paths`.

    `speakers` are those that have more speech here than in any other shard. weights (recordings)
    are how much each counts, and folds (recordings) where it is held out. Unless it is `roomy`, a
    shard holds on to nothing outside the feature store and the budget for frames.
    """

    paths: Paths

    def __init__(
        self,
        recordings: Sequence[Recording],
        speakers: Sequence[str],
        weights: Floats | None,
        folds: Ints,
        roomy: bool,
    ) -> None:
        self.recordings, self.speakers, self.weights = recordings, speakers, weights
        self.folds, self._roomy, self.jobs = folds, roomy, 1
        self.offsets = offsets_of([recording.length for recording in recordings])
        self._stamps: dict[str, str] = {}
        self._room = Room()
        self._warped: dict[int, tuple[float, Frames]] = {}
        self._selection: tuple[tuple[str, bytes], NDArray[Any]] | None = None
        self._posteriors: Posteriors | None = None

    def run(self, work: Callable[[Shard], Result], setup: Setup, jobs: int) -> Result:
        """Bring the shard up to date, and work on it."""
        self.jobs, self._labels, self._lock = jobs, setup.labels, threading.Lock()
        alignment = setup.labels.alignment
        with self._room.in_use():
            if self._stamps.get("alignment") != alignment.stamp:
                if not alignment.flat:
                    self._features = alignment.features
                    self._aligned = self._kept(self._align(alignment))
                self._stamps["alignment"] = alignment.stamp
            if self._stamps.get("labels") != setup.labels.stamp:
                self._relabel(setup.labels)
            self._features = setup.features
            return work(self)

    @property
    def frames(self) -> Frames:
        features, count = self._features, int(self.offsets[-1])
        size = count * features.front_end.projection.outputs
        with self._lock:
            # A little spare lets the frames grow from deltas' 39 dimensions to LDA's 40.
            frames = self._room.floats(size, spare=count).reshape(count, -1)
            if self._room.holds != features.stamp:
                self._project(features, np.split(frames, self.offsets[1:-1]))
                self._room.holds = features.stamp
        return frames

    def cepstra_of(self, number: int, features: Features) -> Frames:
        recording = self.recordings[number]
        if (warp := features.warps.get(recording.speaker, 1.0)) == 1:
            return recording.cepstra
        if self._warped.get(number, (1.0,))[0] != warp:
            cepstra = recording.warped_cepstra(features.front_end.mfcc, warp)
            self._warped[number] = warp, STORE.keep(cepstra)
        return self._warped[number][1]

    def _project(self, features: Features, rooms: list[Frames]) -> None:
        common, transforms = features.front_end.projection, features.transforms
        names = {recording.speaker for recording in self.recordings}
        own = {name: common.then(transforms[name]) for name in names & transforms.keys()}

        def fill(number: int) -> None:
            name, cepstra = self.recordings[number].speaker, self.cepstra_of(number, features)
            own.get(name, common)(cepstra, features.means[name], rooms[number])

        each(fill, range(len(self.recordings)), self.jobs)

    def selection(self, selector: Background | Codebook) -> NDArray[Any]:
        """`selector.select(frames)`, kept for as long as both stay the same."""
        key = self._features.stamp, selector.means.tobytes()
        if not self._selection or self._selection[0] != key:
            frames = self.frames
            parts = each(lambda own: selector.select(frames[own]), pieces(len(frames)), self.jobs)
            self._selection = key, STORE.keep(np.concatenate(parts))
        return self._selection[1]

    def _align(self, alignment: Alignment) -> Paths:
        """Every recording must be long enough for its transcript."""
        emissions: Any = alignment.model.emissions
        compiler, selector = alignment.model.compiler, getattr(emissions, "selector", None)
        selection = self.selection(selector) if selector else np.zeros(0)
        frames = self.frames

        def steps_of(number: int) -> Steps:
            recording, own = self.recordings[number], slice(*self.offsets[number : number + 2])
            more = (alignment.positions.get(recording.speaker), selection[own]) if selector else ()
            words = Graph.chain(compiler.pronunciations.word_numbers(recording.tokens))
            graph = compiler.compile(words, label_states=True)
            return viterbi(graph, emissions.prepare(frames[own], *more), _BEAM)[0]

        steps = each(steps_of, range(len(self.recordings)), self.jobs)
        return Paths.from_steps(steps, self.offsets[:-1], self.offsets[1:], compiler.pronunciations)

    def _kept(self, paths: Paths) -> Paths:
        if self._roomy:
            return paths
        return Paths(*(STORE.keep(getattr(paths, field.name)) for field in fields(paths)))

    def _relabel(self, labels: Labels) -> None:
        self._posteriors, model = None, labels.retied or labels.alignment.model
        self._states, self._fillers = model.state_map.states, model.filler_states
        if labels.alignment.flat:
            self._posteriors = Posteriors(self._states, even_states(self.recordings, model))
        else:
            self.paths = self._aligned.evened() if labels.evened else self._aligned
        if labels.retied:
            states = model.state_map(self.paths.contexts(model.phones, model.hmms, model.window))
            self.paths = replace(self.paths, states=STORE.keep(states))
        self._stamps["labels"] = labels.stamp

    def of_stays(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each stay's recording's value."""
        paths = self.paths
        return values.repeat(
            np.diff(paths.phone_offsets[paths.word_offsets[paths.utterance_offsets]])
        )

    @property
    def stay_weights(self) -> Frames | None:
        return None if self.weights is None else float32(self.of_stays(self.weights))

    def entries(self) -> Entries:
        """What each state is estimated from."""
        paths, labels = self.paths, self._labels
        speech = np.flatnonzero((paths.units // POSITIONS >= 2)[owners(paths.phone_offsets)])
        chosen = speech[:: labels.filler_step]
        stays = [np.arange(len(paths.states)), chosen]
        states = [paths.states, self._fillers[np.arange(len(chosen)) % len(self._fillers)]]
        if labels.fallbacks is not None:
            stays.append(np.flatnonzero(labels.fallbacks[paths.states] != paths.states))
            states.append(labels.fallbacks[paths.states[stays[-1]]])
        listed, weights = np.concatenate(stays), self.stay_weights
        return Entries(
            np.concatenate(states),
            paths.starts[listed],
            paths.lengths[listed],
            None if weights is None else weights[listed],
        )

    @property
    def posteriors(self) -> Posteriors:
        if self._posteriors:
            return self._posteriors
        states, starts, lengths, weights = self.entries()
        posteriors = Posteriors(self._states, states, starts, weights, lengths)
        self._posteriors = posteriors if self._roomy else None
        return posteriors

    def by_speaker(
        self, work: Callable[[Heard], Result], frames: int, wanted: Container[str] | None = None
    ) -> list[tuple[str, Result]]:
        """The result of `work` on about this many of each of its speakers' aligned frames."""
        names = [name for name in self.speakers if wanted is None or name in wanted]
        places: dict[str, list[int]] = {}
        for place, recording in enumerate(self.recordings):
            places.setdefault(recording.speaker, []).append(place)
        states = np.split(self.paths.speech_states(), self.offsets[1:-1])
        parts = np.split(self.frames, self.offsets[1:-1])

        def run(name: str) -> Result:
            own = places[name]
            chosen = [own[i] for i in sample([self.recordings[place] for place in own], frames)]
            posteriors = speech_posteriors(
                np.concatenate([states[i] for i in chosen]), self._states
            )
            joined = np.concatenate([parts[place] for place in chosen])
            return work(Heard([self.recordings[place] for place in chosen], joined, posteriors))

        return list(zip(names, each(run, names, self.jobs), strict=True))
