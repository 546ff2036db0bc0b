"""Training speech, cut into shards that depend on the corpus alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from senone.arrays import Floats, Ints, even_cuts
from senone.errors import InputError, require
from senone.model import Model
from senone.progress import Progress
from senone.recipes.flat_start import STATES
from senone.recipes.setup import Setup
from senone.recipes.shard import Shard
from senone.recipes.speech import Speech
from senone.recipes.workers import Workers
from senone.search.recording import Recording
from senone.search.two_pass import LONG
from senone.search.viterbi import too_long

Result = TypeVar("Result")

# Nearly three hours: enough for the frames of a state to fill the vector lanes many times over.
SHARD_FRAMES = 1 << 20
FOLDS = 5
_ROOMY_SHARDS = 24
# Each language counts as the square root of its speech, and no frame more than twice.
_BALANCE, _MOST_WEIGHT = 0.5, 2.0


class TrainingSet:
    def __init__(self, recordings: Sequence[Recording], workers: Workers) -> None:
        self.recordings, self.workers, self.jobs = recordings, workers, workers.jobs
        self._lengths = np.array([recording.length for recording in recordings])
        self._speakers = _numbered(recording.speaker for recording in recordings)
        self._languages = _numbered(recording.language for recording in recordings)
        self.frames, self.speakers = int(self._lengths.sum()), int(self._speakers.max()) + 1
        parts = [
            slice(*p) for p in pairwise(even_cuts(self._lengths, -(-self.frames // SHARD_FRAMES)))
        ]
        held: Counter[tuple[str, int]] = Counter()
        for number, part in enumerate(parts):
            for recording in recordings[part]:
                held[recording.speaker, number] += recording.length
        homes: list[list[str]] = [[] for _ in parts]
        for speaker, number in dict(key for key, _ in reversed(held.most_common())).items():
            homes[number].insert(0, speaker)
        weights, folds = self._weights(), self._folds()
        self.shards = [
            Shard(
                recordings[part],
                homes[number],
                None if weights is None else weights[part],
                folds[part],
                len(parts) <= _ROOMY_SHARDS,
            )
            for number, part in enumerate(parts)
        ]

    @property
    def speaker_frames(self) -> Counter[str]:
        frames = Counter[str]()
        for recording in self.recordings:
            frames[recording.speaker] += recording.length
        return frames

    @property
    def voices(self) -> float:
        """How many speakers with equal shares would be as varied as these."""
        shares = np.array(list(self.speaker_frames.values())) / self.frames
        return float(1 / (shares @ shares))

    def _weights(self) -> Floats | None:
        if not self._languages.any():
            return None
        sizes = np.bincount(self._languages, self._lengths)
        shares = sizes**_BALANCE / (sizes**_BALANCE).sum()
        return np.asarray(np.minimum(shares * self.frames / sizes, _MOST_WEIGHT)[self._languages])

    def _folds(self) -> Ints:
        """By speaker, most speech first; with one speaker, by stretches of the recordings."""
        if self.speakers == 1:
            return np.arange(len(self.recordings)) * FOLDS // len(self.recordings)
        order = np.argsort(-np.bincount(self._speakers, self._lengths), kind="stable")
        return np.argsort(order)[self._speakers] % FOLDS

    def subset(self, frames: int, prefer_short: bool = False) -> TrainingSet:
        """About this many frames, from every language alike and its speakers in turn. They are few
        enough to be worked on here.
        """
        if frames >= 0.8 * self.frames:
            return self
        lengths, speakers = self._lengths, self._speakers
        shuffled = np.random.default_rng(0).permutation(len(lengths))
        order = np.lexsort((shuffled, lengths * prefer_short, speakers))
        turns = np.arange(len(order)) - np.searchsorted(speakers[order], speakers[order])
        order = order[np.lexsort((shuffled, turns))]
        heard = np.zeros(len(order))
        for language in range(self._languages.max() + 1):
            own = self._languages[order] == language
            heard[own] = np.cumsum(lengths[order[own]])
        order = order[np.argsort(heard, kind="stable")]
        chosen = [
            self.recordings[i]
            for i in order[: np.searchsorted(np.cumsum(lengths[order]), frames) + 1]
        ]
        wanted = {(recording.id, recording.first) for recording in chosen}

        def pick(shard: Shard, _: None, jobs: int) -> list[Recording]:
            return [r.detached() for r in shard.recordings if (r.id, r.first) in wanted]

        return TrainingSet(list(self.workers.chain(pick, self.shards, None)), Workers(self.jobs))

    def total(self, accumulate: Callable[[Shard], Result], setup: Setup) -> Result:
        """`accumulate` may be sent to other machines, with all that it refers to."""
        return self.workers.total(
            lambda s, to, jobs: s.run(accumulate, to, jobs), self.shards, setup
        )

    def chain(self, work: Callable[[Shard], Sequence[Result]], setup: Setup) -> Iterator[Result]:
        return self.workers.chain(lambda s, to, jobs: s.run(work, to, jobs), self.shards, setup)


def usable(speech: Speech, model: Model, known_words: int, progress: Progress) -> list[Recording]:
    """The recordings that are long enough for their transcripts. The others are reported.

    The words numbered from `known_words` on are guesses.
    """
    lexicon = model.compiler.pronunciations
    shortest = np.minimum.reduceat(np.diff(lexicon.offsets)[:-1], lexicon.word_offsets[:-1])
    reasons, kept, known = {name: own.reason for name, own in speech.failures.items()}, [], False
    for recording in speech.recordings:
        words = lexicon.word_numbers(recording.tokens)
        if (needed := STATES * int(shortest[words].sum())) > recording.length:
            reasons.setdefault(recording.id, too_long(needed, recording.length))
        elif recording.duration > 2 * LONG or not len(words):
            reasons.setdefault(recording.id, "its speech could not be matched to its transcript")
        else:
            kept.append(recording)
            known = known or words.min() < known_words
    # A long recording has failed only if none of its parts can be used.
    if partly := reasons.keys() & {recording.id for recording in kept}:
        progress.note(
            f"Stretches of {len(partly)} long recordings, such as {min(partly)}, match their "
            "transcripts too poorly to train on"
        )
    for name in (name for name in reasons if name not in partly):
        progress.failed(name, reasons[name])
    if not kept:
        name, reason = next(iter(reasons.items()), ("the corpus", "it is empty"))
        raise InputError(f"no utterance can be trained on ({name}: {reason})")
    require(known, "none of the transcripts' words is in the lexicon")
    for code in set(model.phones.languages) - {recording.language for recording in kept}:
        raise InputError(f"no utterance of {code} can be trained on")
    return kept


def _numbered(names: Iterable[str | None]) -> Ints:
    numbers: dict[str | None, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])
