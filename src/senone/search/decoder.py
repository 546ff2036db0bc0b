"""Recognition with an n-gram language model."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.search import beam_search
from senone.arrays import Floats, Frames, Ints, ranges
from senone.errors import require
from senone.formats.arpa import LanguageModel
from senone.formats.intervals import Interval
from senone.model import Model
from senone.phonology import Lexicon, Token
from senone.search.aligner import Aligner
from senone.search.grammar import word_graph
from senone.search.viterbi import Steps

# Paths that cost this much more than the best, in nats, no longer lower a confidence.
_RIVAL_BEAM = 6.0
# Rivals deserve better odds than their costs give them; this calibrates confidences on LibriSpeech.
_RIVAL_SCALE = 0.65


@dataclass(frozen=True)
class Decoding:
    """Log-likelihoods are divided by `lm_weight`; `beam` and `word_cost` are in the nats that
    result. About `max_active` paths at most go on from each frame.
    """

    beam: float = 11.0
    lm_weight: float = 14.0
    word_cost: float = 1.0
    max_active: int = 7000

    def __post_init__(self) -> None:
        require(
            self.beam > 0 and 0 < self.lm_weight < 1e6 and 0 < self.max_active < 2**31,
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
        language_model: LanguageModel,
        lexicon: Lexicon | None = None,
        settings: Decoding | None = None,
    ) -> None:
        self.aligner = Aligner(model, lexicon)
        self.model = self.aligner.model
        self.settings = settings or Decoding()
        words = word_graph(language_model, self.model.words, self.settings.word_cost)
        self.graph = self.model.compiler.compile(words, label_states=False)

    def decode(self, samples: ArrayLike, sample_rate: int) -> list[Interval]:
        """The words, with their times and confidences. Samples are as for `Aligner.align`."""
        samples = np.asarray(samples)
        frames = self.model.front_end(samples, sample_rate)
        return self.decode_frames(frames, len(samples) / sample_rate)

    def decode_frames(self, frames: Frames, duration: float) -> list[Interval]:
        hypothesis = self.search(frames)
        if not hypothesis.tokens:
            return []
        # The graph names a word a phone before its end, so exact times come from aligning.
        path = self.aligner.search(frames, hypothesis.tokens)
        words = self.aligner.describe(path, hypothesis.tokens, duration).words
        return [
            w._replace(confidence=c) for w, c in zip(words, hypothesis.confidences, strict=True)
        ]

    def search(self, frames: Frames) -> Hypothesis:
        scorer, settings = self.model.emissions.prepare(frames), self.settings
        complete, _, steps, rivals = beam_search(
            self.graph,
            scorer,
            1 / settings.lm_weight,
            settings.beam,
            settings.max_active,
            _RIVAL_BEAM,
        )
        word_of = self.model.compiler.pronunciations.words
        # The last word of a path that was cut off may not have been spoken to its end.
        steps = steps if complete else steps[:-1]
        steps = steps[word_of[steps["label"]] >= 0]
        words = word_of[steps["label"]]
        return Hypothesis(
            [Token(self.model.words.words[word], word) for word in words.tolist()],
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
