"""Forced alignment: when each word and phone of a transcript was spoken."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from senone.arrays import Frames, Ints, int32
from senone.emissions import Scorer
from senone.errors import InputError, require
from senone.formats.intervals import Interval
from senone.hmm import Graph
from senone.model import Model
from senone.phonology import Lexicon, Token
from senone.search import transcripts
from senone.search.alignment import Alignment
from senone.search.guessing import Guess, Guesser
from senone.search.paths import Paths
from senone.search.recording import Recording
from senone.search.repair import repair
from senone.search.speakers import Speaker, choose_method
from senone.search.timing import Reviewed, Spoken, Timing
from senone.search.two_pass import LONG, Voice, listen_to_samples
from senone.search.viterbi import viterbi

__all__ = ["Aligner", "Alignment", "Interval"]

BEAM = 12.0
# Adaptation averages over many frames, so a few wrong ones do no harm.
_FIRST_BEAM = 8.0
# The filler must beat some stretch of a path by so many nats before the transcript is doubted; and
# the beam of the search that follows. The transcript of a long recording is seldom exact.
_DOUBT, _DOUBT_OF_A_PART = (90.0, 18.0), (45.0, 26.0)


class Aligner:
    """Aligns any number of utterances, from any number of threads."""

    rounds = 1  # the transcript keeps a first pass near the truth

    def __init__(
        self,
        model: Model,
        lexicon: Lexicon | None = None,
        beam: float = BEAM,
        adapt: str | None = None,
        *,
        language: str | None = None,
        guess: Guess = "letters",
        timing: Timing | None = None,
        strict: bool = False,
    ) -> None:
        """`adapt` is "none", "fmllr" or "eigenvoice"; by default, what the model was trained for.

        With no `language`, a model of several chooses each word's. `guess` is as for `Guesser`. If
        `strict`, a transcript is never doubted.
        """
        require(beam > 0, f"the beam must be positive, not {beam}")
        self.model = model.with_lexicon(lexicon, language)
        self.method = choose_method(self.model, adapt)
        self.guesser = Guesser(self.model.words, guess, self.model.letter_rules)
        self.timing, self._beam, self._strict = timing or Timing(), beam, strict
        # With no pauses allowed, the filler would take every one for missing words.
        self._strict |= self.timing.silence == 0
        self.model.compiler  # noqa: B018 (faults in the lexicon are found now)

    def knowing(self, lexicon: Lexicon) -> Self:
        """The aligner for its lexicon with guessed words added."""
        aligner = copy(self)
        aligner.model = self.model.with_words(lexicon)
        return aligner

    def align(self, samples: ArrayLike, sample_rate: int, text: str) -> Alignment:
        """Samples are (count) or (count, channels): floats from -1 to 1, int16 or int32."""
        tokens = self.model.words.tokenize(text)
        require(tokens, "the transcript has no words")
        aligner = self.knowing(self.guesser.complete([(tokens, None)])[0])
        heard = listen_to_samples(aligner, samples, sample_rate, tokens)
        parts = [(r.start, aligner.align_recording(r, voice)) for r, voice in heard]
        return Alignment.joined(parts, len(np.asarray(samples)) / sample_rate)

    def first_pass(self, frames: Frames, tokens: Sequence[Token], speaker: Speaker) -> Paths | None:
        beam = min(self._beam, _FIRST_BEAM)
        return self.search(frames, tokens, speaker, beam) if tokens else None

    def search(
        self, frames: Frames, tokens: Sequence[Token], speaker: Speaker, beam: float | None = None
    ) -> Paths:
        """The states of one utterance's frames (frames, dim), if the transcript is right."""
        return self._best_path(
            speaker.prepare(frames), self._as_written(tokens), beam or self._beam
        )

    def _as_written(self, tokens: Sequence[Token]) -> Graph:
        words, lexicon = self.model.compiler.pronunciations.word_numbers(tokens), self.model.words
        if len(lexicon.languages) > 1:
            return transcripts.switching(tokens, words, lexicon)
        return Graph.chain(words)

    def _best_path(self, scorer: Scorer, words: Graph, beam: float) -> Paths:
        compiler = self.model.compiler
        steps = viterbi(compiler.compile(words, True, self.timing.pause_cost), scorer, beam)[0]
        ends = np.array([scorer.frames])
        return Paths.from_steps([steps], 0 * ends, ends, compiler.pronunciations)

    def review(self, frames: Frames, tokens: Sequence[Token], speaker: Speaker) -> Reviewed:
        return self._reviewed(speaker.prepare(frames), self._as_written(tokens), self._beam)

    def _reviewed(self, scorer: Scorer, words: Graph, beam: float) -> Reviewed:
        return Reviewed.of(self._best_path(scorer, words, beam), scorer, self.model)

    def describe(
        self, reviewed: Reviewed, tokens: Sequence[Token], recording: Recording
    ) -> Alignment:
        spoken = reviewed.words(self.model, self.timing, recording.cepstra, 0, recording.duration)
        return self._alignment(spoken, tokens, recording.duration)

    def _alignment(
        self, spoken: Sequence[Spoken], tokens: Sequence[Token], duration: float
    ) -> Alignment:
        words = [
            Interval(phones[0].start, phones[-1].end, token.text, confidence)
            for (_, phones, confidence), token in zip(spoken, tokens, strict=True)
        ]
        lexicon, languages = self.model.words, []
        if len(lexicon.languages) > 1:
            languages = [
                Interval(word.start, word.end, lexicon.languages[lexicon.word_languages[said.word]])
                for word, said in zip(words, spoken, strict=True)
                if said.word < len(lexicon.words)
            ]
        phones = [phone for word in spoken for phone in word.phones]
        return Alignment(words, phones, duration, languages=languages)

    def align_recording(self, recording: Recording, voice: Voice) -> Alignment:
        frames, tokens, lexicon = (
            voice.frames(recording),
            recording.tokens,
            self.model.compiler.pronunciations,
        )
        scorer, words = voice.speaker.prepare(frames), lexicon.word_numbers(tokens)
        allowed, beam = _DOUBT_OF_A_PART if recording.is_part else _DOUBT
        try:
            # Far more words than were said, or far fewer, would take a forced search for ever.
            require(recording.duration <= LONG or self._strict, "the part is too long to force")
            forced = self._reviewed(scorer, self._as_written(tokens), self._beam)
        except InputError:
            if self._strict or not recording.is_part:
                raise
        else:
            # Another toolkit's filler has not learned from speech in general, so it is no judge.
            if self._strict or self.model.imported or forced.worst_stretch() < allowed:
                return self.describe(forced, tokens, recording)
            words = lexicon.words[forced.path.pronunciations]
            words = int32(words[words >= 0])
        graph, model = transcripts.tolerant(words, lexicon.filler_word), self.model
        path = self._reviewed(scorer, graph, beam).words(
            model, self.timing, recording.cepstra, 0, recording.duration
        )
        force = partial(self._squeezed, frames, recording, voice.speaker)
        spoken, flags = repair(
            path, words, lexicon.filler_word, model.phones.symbols[1], recording.duration, force
        )
        return replace(self._alignment(spoken, tokens, recording.duration), flags=flags)

    def _squeezed(
        self,
        frames: Frames,
        recording: Recording,
        speaker: Speaker,
        words: Ints,
        start: float,
        end: float,
    ) -> list[Spoken] | None:
        """The words, forced into a stretch of time, if they fit."""
        mfcc = self.model.front_end.mfcc
        first, last = (round(time * mfcc.sample_rate / mfcc.shift) for time in (start, end))
        # Taking a frame less leaves room for the start's fraction of one.
        own = slice(first, max(last - 1, first + 1))
        if end - start <= LONG:
            with suppress(InputError):
                forced = self._reviewed(
                    speaker.prepare(frames[own]), Graph.chain(words), self._beam
                )
                return forced.words(self.model, self.timing, recording.cepstra[own], start, end)
        return None
