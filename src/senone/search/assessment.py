"""Pronunciation assessment: how well each phone and word of a given text was said."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.search import beam_search
from senone.arrays import Floats, Frames, Ints, int32
from senone.emissions import SubspaceGmm
from senone.errors import require
from senone.hmm import Graph
from senone.hmm.graphs import DURATION_SCALE
from senone.model import Model
from senone.phonology import Lexicon
from senone.phonology.phones import POSITIONS
from senone.search.aligner import Aligner
from senone.search.recording import Recording
from senone.search.speakers import Speaker
from senone.search.two_pass import Voice, listen_to_samples
from senone.search.viterbi import ACOUSTIC_SCALE

# In standard deviations.
_NEAR = 1.5


class PhoneScore(NamedTuple):
    """`score` runs from 0 to 1, and is None for a word that the lexicon lacks. `heard` is the
    likeliest phone. `distance`, with a subspace model, is how far the sound lay from the expected
    phone's states, in standard deviations.
    """

    start: float
    end: float
    phone: str
    score: float | None
    heard: str
    distance: float | None


class WordScore(NamedTuple):
    """`score` is the geometric mean of the phones'."""

    start: float
    end: float
    word: str
    score: float | None
    phones: list[PhoneScore]


@dataclass(frozen=True)
class Assessment:
    words: list[WordScore]
    duration: float

    @staticmethod
    def joined(parts: Sequence[tuple[float, Assessment]]) -> Assessment:
        """From parts in order, each with the time at which it starts."""

        def moved(item: Any, by: float) -> Any:
            return item._replace(start=round(item.start + by, 7), end=round(item.end + by, 7))

        words = [
            moved(word, start)._replace(phones=[moved(phone, start) for phone in word.phones])
            for start, part in parts
            for word in part.words
        ]
        return Assessment(words, round(parts[-1][0] + parts[-1][1].duration, 7))


class Assessor:
    """Aligns the text, then lets every phone compete for each phone's frames, in its context."""

    def __init__(
        self, model: Model, lexicon: Lexicon | None = None, adapt: str | None = None
    ) -> None:
        self.aligner = Aligner(model, lexicon, adapt=adapt, guess=None)
        self.model = model = self.aligner.model
        # One graph holds every phone's HMM side by side; only its states change with the context.
        self._rivals = np.array([0, *range(2, len(model.phones.symbols))])
        numbers = model.phones.numbers[self._rivals, -1]
        self._classes, costs = (
            model.hmms.classes[numbers],
            model.hmms.costs(DURATION_SCALE)[0][numbers],
        )
        count, longest = self._classes.shape
        rival, source, target = np.nonzero(np.isfinite(costs))
        end, leaves, first = count * longest + 1, target == longest, np.arange(count) * longest
        self._sources = int32(np.append(0 * first, first[rival] + source + 1))
        self._targets = int32(
            np.append(first + 1, np.where(leaves, end, first[rival] + target + 1))
        )
        self._labels = int32(np.append(np.full(count, -1), np.where(leaves, rival, -1)))
        self._costs = np.append(np.zeros(count), costs[rival, source, target])
        self._finals = np.append(np.full(end, np.inf), 0)
        self._family = model.phones.family_of()
        emissions = model.emissions
        self._vectors = emissions.state_vectors() if isinstance(emissions, SubspaceGmm) else None

    def assess(self, samples: ArrayLike, sample_rate: int, text: str) -> Assessment:
        """Samples are as for `Aligner.align`."""
        tokens = self.model.words.tokenize(text)
        require(tokens, "the transcript has no words")
        heard = listen_to_samples(self.aligner, samples, sample_rate, tokens)
        return Assessment.joined([(r.start, self.assess_recording(r, voice)) for r, voice in heard])

    def assess_recording(self, recording: Recording, voice: Voice) -> Assessment:
        model, frames = self.model, voice.frames(recording)
        reviewed = self.aligner.review(frames, recording.tokens, voice.speaker)
        path = reviewed.path
        alignment = self.aligner.describe(reviewed, recording.tokens, recording)
        bounds, contexts = (
            path.phone_bounds(),
            path.contexts(model.phones, model.hmms, model.window),
        )
        is_word = path.pronunciations != model.compiler.pronunciations.silence
        intervals, words = iter(alignment.phones), []
        for word, first, last in zip(
            alignment.words,
            path.word_offsets[:-1][is_word],
            path.word_offsets[1:][is_word],
            strict=True,
        ):
            phones = [
                PhoneScore(
                    *next(intervals)[:3],
                    *self._judge(
                        frames[bounds[i] : bounds[i + 1]],
                        contexts[path.phone_offsets[i]],
                        path.units[i],
                        voice.speaker,
                    ),
                )
                for i in range(first, last)
            ]
            scores = [phone.score for phone in phones if phone.score is not None]
            mean = float(np.exp(np.log(np.maximum(scores, 1e-4)).mean())) if scores else None
            words.append(WordScore(word.start, word.end, word.label, mean, phones))
        return Assessment(words, recording.duration)

    def _judge(
        self, frames: Frames, context: Ints, unit: int, speaker: Speaker
    ) -> tuple[float | None, str, float | None]:
        model, (symbol, position) = self.model, divmod(int(unit), POSITIONS)
        if symbol < 2:
            return None, "", None
        numbers, window = model.phones.numbers[self._rivals, position], model.window
        contexts = np.tile(context, (*self._classes.shape, 1))
        contexts[..., window.centre], contexts[..., window.width] = (
            numbers[:, None],
            self._classes.clip(0),
        )
        states = model.state_map(contexts.reshape(-1, len(context)))
        symbols = np.concatenate([[-1], states, [-1]])[self._targets]
        graph = Graph.from_arrays(
            self._sources, self._targets, symbols, self._labels, self._costs, self._finals
        )
        steps = beam_search(
            graph, speaker.prepare(frames), ACOUSTIC_SCALE, np.inf, rival_beam=np.inf
        )[3]
        slack = np.full(len(numbers), np.inf)
        np.minimum.at(slack, steps["label"], steps["slack"])
        posteriors = np.exp(-slack) / np.exp(-slack).sum()
        heard = model.phones.symbols[self._rivals[slack.argmin()]]
        # A wrong stress or tone is not a wrong phone.
        right = self._family[numbers] == self._family[numbers[symbol - 1]]
        if self._vectors is None:
            return float(posteriors[right].sum()), heard, None
        vectors = self._vectors[states].reshape(len(numbers), self._classes.shape[1], -1)
        used = self._classes[symbol - 1] >= 0
        distances: Floats = np.sqrt(((vectors - vectors[symbol - 1])[:, used] ** 2).sum(2).mean(1))
        # A rival that is nearly the same sound takes less from the score.
        closeness = np.where(right, 1, np.exp(-((distances / _NEAR) ** 2)))
        return float(posteriors @ closeness), heard, float(posteriors @ distances)
