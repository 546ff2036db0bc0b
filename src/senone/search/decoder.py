"""Recognition with an n-gram language model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.search import beam_search
from senone.arrays import Floats, Frames, Ints, ranges
from senone.errors import require
from senone.formats.arpa import LanguageModel
from senone.formats.intervals import Interval
from senone.hmm import Graph
from senone.model import Model
from senone.phonology import Lexicon, Token
from senone.search.aligner import Aligner
from senone.search.grammar import language_of, word_graph
from senone.search.paths import Paths
from senone.search.recording import Recording
from senone.search.speakers import Speaker
from senone.search.two_pass import Voice, listen_to_samples
from senone.search.viterbi import Steps

# Diagonal Gaussians overstate their evidence more than full ones do.
_LM_WEIGHTS = {"gmm": 15.0, "subspace": 12.0, "semi-continuous": 11.0, "discrete": 10.0}
_FIRST_BEAM_SHARE = 0.65
# Paths that cost this much more than the best, in nats, no longer lower a confidence.
_RIVAL_BEAM = 6.0
# Rivals deserve better odds than their costs give them; this calibrates confidences on LibriSpeech.
_RIVAL_SCALE = 0.65


@dataclass(frozen=True)
class Decoding:
    """Log-likelihoods are divided by `lm_weight`; `beam` and `word_cost` are in the nats that
    result. About `max_active` paths at most go on from each frame. The default weight depends
    on the kind of emissions.
    """

    beam: float = 12.0
    lm_weight: float | None = None
    word_cost: float = 1.0
    max_active: int = 7000

    def __post_init__(self) -> None:
        require(
            self.beam > 0
            and (self.lm_weight is None or 0 < self.lm_weight < 1e6)
            and 0 < self.max_active < 2**31,
            "the beam, the language model's weight and the most active paths must be positive",
        )
        require(math.isfinite(self.word_cost), "the cost of a word must be finite")


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[Token]
    confidences: list[float]


class Decoder:
    """Builds its graph once, then recognises any number of utterances, from any thread."""

    def __init__(
        self,
        model: Model,
        language_model: LanguageModel | Graph,
        lexicon: Lexicon | None = None,
        settings: Decoding | None = None,
        adapt: str | None = None,
        *,
        language: str | None = None,
    ) -> None:
        """In place of a language model it takes another decoder's `graph`, for the same model.

        `adapt` is as for `Aligner`. With no `language`, a model of several takes the language
        model's.
        """
        if not (language or lexicon or isinstance(language_model, Graph)):
            language = language_of(language_model, model.words)
        self.aligner = Aligner(model, lexicon, adapt=adapt, language=language, guess=None)
        self.model, self.method = self.aligner.model, self.aligner.method
        self.rounds = model.fmllr.rounds if model.fmllr and self.method == "fmllr" else 1
        self.settings = settings or Decoding()
        if isinstance(language_model, Graph):
            self.graph = language_model
        else:
            words = word_graph(language_model, self.model.words, self.settings.word_cost)
            self.graph = self.model.compiler.compile(words, label_states=False)

    def decode(self, samples: ArrayLike, sample_rate: int) -> list[Interval]:
        """The words, with their times and confidences. Samples are as for `Aligner.align`."""
        parts = listen_to_samples(self, samples, sample_rate, [])
        return [w.shifted(r.start) for r, voice in parts for w in self.decode_recording(r, voice)]

    def first_pass(self, frames: Frames, tokens: Sequence[Token], speaker: Speaker) -> Paths | None:
        """The path of a quick recognition, if it heard any word. `tokens` are not used."""
        beam = _FIRST_BEAM_SHARE * self.settings.beam
        heard = self.search(frames, speaker, beam, with_confidences=False).tokens
        return self.aligner.first_pass(frames, heard, speaker) if heard else None

    def decode_recording(self, recording: Recording, voice: Voice) -> list[Interval]:
        frames, speaker = voice.frames(recording), voice.speaker
        hypothesis = self.search(frames, speaker, self.settings.beam)
        if not hypothesis.tokens:
            return []
        # The graph names a word a phone before its end, so exact times come from aligning.
        reviewed = self.aligner.review(frames, hypothesis.tokens, speaker)
        words = self.aligner.describe(reviewed, hypothesis.tokens, recording).words
        return [
            w._replace(confidence=c) for w, c in zip(words, hypothesis.confidences, strict=True)
        ]

    def search(
        self, frames: Frames, speaker: Speaker, beam: float, with_confidences: bool = True
    ) -> Hypothesis:
        scale = 1 / (
            self.settings.lm_weight or self.model.lm_weight or _LM_WEIGHTS[speaker.emissions.kind]
        )
        most = self.settings.max_active
        complete, _, steps, rivals = beam_search(
            self.graph, speaker.prepare(frames), scale, beam, most, _RIVAL_BEAM * with_confidences
        )
        word_of = self.model.compiler.pronunciations.words
        # The last word of a path that was cut off may not have been spoken to its end.
        steps = steps if complete else steps[:-1]
        steps = steps[word_of[steps["label"]] >= 0]
        words, known = word_of[steps["label"]], self.model.words.words
        return Hypothesis(
            [Token(known[w], w) if w < len(known) else Token("", None) for w in words.tolist()],
            _confidences(steps, words, rivals, word_of[rivals["label"]]).tolist(),
        )


def _confidences(steps: Steps, words: Ints, rivals: Steps, rival_words: Ints) -> Floats:
    """Each word's share, at its middle, among the best paths through each different word there."""
    middles = (steps["since"] + steps["frame"]) / 2
    firsts = np.searchsorted(middles, rivals["since"], "right")
    covered = np.searchsorted(middles, rivals["frame"], "right") - firsts
    rival = np.arange(len(rivals)).repeat(covered)
    place = ranges(firsts, covered)
    order = np.flatnonzero(rival_words[rival] != words[place])
    order = order[np.argsort(rivals["slack"][rival[order]], kind="stable")]
    pairs = place[order] * (int(rival_words.max(initial=0)) + 2) + rival_words[rival[order]] + 1
    best = order[np.unique(pairs, return_index=True)[1]]
    odds = np.bincount(
        place[best], np.exp(-_RIVAL_SCALE * rivals["slack"][rival[best]]), len(steps)
    )
    return np.asarray(1 / (1 + odds), float)
