"""Forced alignment: when each word and phone of a transcript was spoken."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from senone.arrays import Frames, Ints
from senone.emissions import Scorer
from senone.errors import InputError, require
from senone.formats.intervals import Interval
from senone.hmm import Graph
from senone.model import Model
from senone.phonology import Lexicon, Token
from senone.search import transcripts
from senone.search.alignment import Alignment, make_room
from senone.search.guessing import Guess, Guesser
from senone.search.paths import Paths
from senone.search.recording import Recording
from senone.search.speakers import Speaker, choose_method, unadapted
from senone.search.timing import Reviewed, Spoken, Timing
from senone.search.two_pass import LONG, Voice, listen_to_samples
from senone.search.viterbi import ACOUSTIC_SCALE, viterbi

__all__ = ["Aligner", "Alignment", "Interval"]

BEAM = 16.0
# Adaptation averages over many frames, so a few wrong ones do no harm.
_FIRST_BEAM = 8.0
_TOLERANT_BEAM = 30.0
# The filler must beat some stretch of a path by this many nats before the transcript is doubted.
_SUSPICIOUS = 0.7 * transcripts.UNSPOKEN / ACOUSTIC_SCALE
# In seconds. The filler lasts less where it only bridges words that were not spoken.
_LEAST_SPEECH = 0.09


class Aligner:
    """Aligns any number of utterances, from any number of threads."""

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

    def first_pass(self, frames: Frames, tokens: Sequence[Token]) -> Paths | None:
        if not tokens:
            return None
        return self.search(frames, tokens, unadapted(self.model), min(self._beam, _FIRST_BEAM))

    def search(
        self, frames: Frames, tokens: Sequence[Token], speaker: Speaker, beam: float | None = None
    ) -> Paths:
        """The states of one utterance's frames (frames, dim), if the transcript is right."""
        return self._best_path(speaker.prepare(frames), self._as_written(tokens), beam or self._beam)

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

    def describe(self, reviewed: Reviewed, tokens: Sequence[Token], recording: Recording) -> Alignment:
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
        frames, tokens, duration = voice.frames(recording), recording.tokens, recording.duration
        scorer = voice.speaker.prepare(frames)
        words = self.model.compiler.pronunciations.word_numbers(tokens)
        try:
            # Far more words than were said, or far fewer, would take a forced search for ever.
            require(duration <= LONG or self._strict, "the part is too long to force")
            forced = self._reviewed(scorer, self._as_written(tokens), self._beam)
        except InputError:
            if self._strict or not recording.is_part:
                raise
        else:
            # Another toolkit's filler has not learned from speech in general, so it is no judge.
            if self._strict or self.model.imported or forced.worst_stretch() < _SUSPICIOUS:
                return self.describe(forced, tokens, recording)
            words = self.model.compiler.pronunciations.words[forced.path.pronunciations]
            words = words[words >= 0]
        return self._align_tolerantly(frames, scorer, recording, words, voice.speaker)

    def _align_tolerantly(
        self, frames: Frames, scorer: Scorer, recording: Recording, words: Ints, speaker: Speaker
    ) -> Alignment:
        """Let the path leave words out, and give speech to the filler. Then put those words back."""
        model, tokens, duration = self.model, recording.tokens, recording.duration
        filler, label = model.compiler.pronunciations.filler_word, model.phones.symbols[1]
        reviewed = self._reviewed(scorer, transcripts.tolerant(words, filler), _TOLERANT_BEAM)
        path = reviewed.words(model, self.timing, recording.cepstra, 0, duration)
        places = transcripts.places_in(np.array([said.word for said in path], int), words, filler)
        spoken = [Spoken(word, [], 0.0) for word in words.tolist()]
        faults, unwritten, at = list[tuple[int, int, list[Interval]]](), list[Interval](), 0
        for said, place in [*zip(path, places.tolist(), strict=True), (None, len(words))]:
            if said and place < 0:
                unwritten += said.phones
                continue
            if sum(part.end - part.start for part in unwritten) < _LEAST_SPEECH:
                unwritten = []
            if place > at or unwritten:
                faults.append((at, place, unwritten))
            spoken[place : place + 1], unwritten, at = [said] if said else [], [], place + 1
        for first, last, parts in faults:
            if parts and last > first:
                start, end = parts[0].start, parts[-1].end
                spoken[first:last] = self._squeezed(frames, recording, speaker, words[first:last], start, end)
        phones, flags = [said.phones for said in spoken], []
        for first, last, parts in faults:
            if last > first and not phones[first]:
                make_room(phones, first, last, label, duration)
        for first, last, parts in faults:
            span = parts or [phones[first][0], phones[last - 1][-1]]
            kind = "extra" if not parts else "wrong" if last > first else "missing"
            flags.append(Interval(span[0].start, span[-1].end, kind))
        spoken = [said._replace(phones=own) for said, own in zip(spoken, phones, strict=True)]
        alignment = self._alignment(spoken, tokens, duration)
        alignment.flags.extend(flags)
        return alignment

    def _squeezed(
        self, frames: Frames, recording: Recording, speaker: Speaker, words: Ints, start: float, end: float
    ) -> list[Spoken]:
        """The words, forced into the time that the filler took in their place, if they fit."""
        mfcc = self.model.front_end.mfcc
        first, last = (round(time * mfcc.sample_rate / mfcc.shift) for time in (start, end))
        with suppress(InputError):
            require(end - start <= LONG, "the stretch is too long to force")
            # Taking a frame less leaves room for the start's fraction of one.
            scorer = speaker.prepare(frames[own := slice(first, max(last - 1, first + 1))])
            forced = self._reviewed(scorer, Graph.chain(np.ascontiguousarray(words, np.int32)), self._beam)
            return forced.words(self.model, self.timing, recording.cepstra[own], start, end)
        times = np.linspace(start, end, len(words) + 1).round(7).tolist()
        label = self.model.phones.symbols[1]
        return [
            Spoken(word, [Interval(a, b, label, 0.0)], 0.0)
            for word, a, b in zip(words.tolist(), times, times[1:], strict=False)
        ]
