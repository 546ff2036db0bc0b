"""Forced alignment: when each word and phone of a transcript was spoken."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from senone.arrays import Frames
from senone.emissions import Scorer
from senone.errors import require
from senone.formats.intervals import Interval
from senone.hmm import Graph
from senone.model import Model
from senone.phonology import Lexicon, Token
from senone.phonology.phones import POSITIONS
from senone.search.paths import Paths
from senone.search.speakers import Speaker, choose_method, unadapted
from senone.search.two_pass import Recording, Voice, listen_to_samples
from senone.search.viterbi import Steps, viterbi

__all__ = ["Aligner", "Alignment", "Interval"]

BEAM = 16.0
# Adaptation averages over many frames, so a few wrong ones do no harm.
_FIRST_BEAM = 8.0


@dataclass(frozen=True)
class Alignment:
    """Pauses are the gaps between the intervals. `duration` is the recording's, in seconds."""

    words: list[Interval]
    phones: list[Interval]
    duration: float

    @property
    def tiers(self) -> dict[str, list[Interval]]:
        return {"words": self.words, "phones": self.phones}


class Aligner:
    """Aligns any number of utterances, from any number of threads."""

    def __init__(
        self,
        model: Model,
        lexicon: Lexicon | None = None,
        beam: float = BEAM,
        adapt: str | None = None,
    ) -> None:
        """`adapt` is "none", "fmllr" or "eigenvoice"; by default, what the model was
        trained for.
        """
        require(beam > 0, f"the beam must be positive, not {beam}")
        self.model = model.with_lexicon(lexicon)
        self.method = choose_method(self.model, adapt)
        self._compiler = self.model.compiler
        self._beam = beam

    def align(self, samples: ArrayLike, sample_rate: int, text: str) -> Alignment:
        """Samples are (count) or (count, channels): floats from -1 to 1, int16 or int32."""
        tokens = self.model.words.tokenize(text)
        require(tokens, "the transcript has no words")
        return self.align_recording(*listen_to_samples(self, samples, sample_rate, tokens))

    def align_recording(self, recording: Recording, voice: Voice) -> Alignment:
        path = self.search(voice.frames(recording), recording.tokens, voice.speaker)
        return self.describe(path, recording.tokens, recording.duration)

    def first_pass(self, frames: Frames, tokens: Sequence[Token]) -> Paths | None:
        return self.search(frames, tokens, unadapted(self.model), min(self._beam, _FIRST_BEAM))

    def steps(self, scorer: Scorer, tokens: Sequence[Token], beam: float | None = None) -> Steps:
        words = Graph.chain(self._compiler.pronunciations.word_numbers(tokens))
        graph = self._compiler.compile(words, label_states=True)
        return viterbi(graph, scorer, beam or self._beam)[0]

    def search(
        self, frames: Frames, tokens: Sequence[Token], speaker: Speaker, beam: float | None = None
    ) -> Paths:
        """The states of one utterance's frames (frames, dim)."""
        steps, lexicon = (
            self.steps(speaker.prepare(frames), tokens, beam),
            self._compiler.pronunciations,
        )
        return Paths.from_steps([steps], np.array([0]), np.array([len(frames)]), lexicon)

    def describe(self, path: Paths, tokens: Sequence[Token], duration: float) -> Alignment:
        mfcc, symbols = self.model.front_end.mfcc, self.model.phones.symbols
        times = (path.phone_bounds() * mfcc.shift / mfcc.sample_rate).tolist()
        times[-1] = duration
        is_word = path.pronunciations != self._compiler.pronunciations.silence
        firsts, lasts = path.word_offsets[:-1][is_word], path.word_offsets[1:][is_word]
        spoken = (path.units // POSITIONS).tolist()
        words, phones = [], []
        for token, first, last in zip(tokens, firsts.tolist(), lasts.tolist(), strict=True):
            words.append(Interval(times[first], times[last], token.text))
            phones += [
                Interval(times[i], times[i + 1], symbols[spoken[i]]) for i in range(first, last)
            ]
        return Alignment(words, phones, duration)
