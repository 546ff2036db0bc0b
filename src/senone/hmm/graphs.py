"""From a graph of words to the graph of tied states that a search runs on."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from senone._kernels.expansion import Expander
from senone._kernels.graph import Graph
from senone._kernels.spelling import Speller
from senone.arrays import Floats, Ints, int32, owners
from senone.errors import InputError, require
from senone.hmm.state_map import StateMap, Window
from senone.hmm.topology import Hmms
from senone.phonology import Lexicon, PhoneSet, Token
from senone.phonology.phones import ALONE, BEGIN, END, INSIDE, POSITIONS

# Durations are weighted like the acoustics, which are scaled by about this much.
DURATION_SCALE = 0.1
_LEAST_PROBABILITY = 0.01


@dataclass(frozen=True)
class Pauses:
    """The probabilities of a pause after a word whose own is not known, and at the start; and the
    factors that correct those of a pause, and of none, at the end.
    """

    after_word: float = 0.5
    at_start: float = 0.5
    end_with: float = 1.0
    end_without: float = 1.0

    def __post_init__(self) -> None:
        require(
            0 <= min(self.after_word, self.at_start) <= max(self.after_word, self.at_start) <= 1
            and min(self.end_with, self.end_without) > 0,
            f"these probabilities are out of range: {self}",
        )


class Pronunciations:
    """A lexicon in a model's units, with two more pronunciations at its end: the filler, which is
    word `len(lexicon.words)`, and the optional silence, which is no word.
    """

    def __init__(self, lexicon: Lexicon, phones: PhoneSet, pauses: Pauses) -> None:
        places = phones.index(lexicon.symbols, lexicon.symbol_languages)
        if (places < 0).any():
            missing = [s for s, place in zip(lexicon.symbols, places, strict=True) if place < 0]
            raise InputError(
                f"{lexicon.source_of(missing[0])} has the phone {missing[0]}, which the model lacks"
            )
        self.filler_word = len(lexicon.words)
        self.silence = len(lexicon.probabilities) + 1
        self.offsets = int32(
            np.append(lexicon.phone_offsets, len(lexicon.phones) + np.arange(1, 3))
        )
        symbols = np.append(places[lexicon.phones], [1, 0])
        positions = np.full(len(symbols), INSIDE)
        positions[self.offsets[:-1]], positions[self.offsets[1:] - 1] = BEGIN, END
        positions[self.offsets[:-1][np.diff(self.offsets) == 1]] = ALONE
        self.units = int32(symbols * POSITIONS + positions)
        self.word_offsets: Ints = np.append(lexicon.word_offsets, self.silence)
        self.words: Ints = np.append(owners(self.word_offsets), -1)
        self.costs = _costs(lexicon, pauses)
        self.speller = Speller(self.word_offsets, self.offsets, self.units, self.costs)

    def word_numbers(self, tokens: Sequence[Token]) -> Ints:
        return int32([self.filler_word if word is None else word for _, word in tokens])


def _costs(lexicon: Lexicon, pauses: Pauses) -> Floats:
    """(pronunciations, 5), as the speller takes them."""
    defaults = [1, pauses.after_word, 1, 1]
    known = np.where(lexicon.probabilities > 0, lexicon.probabilities, defaults)
    ends = [1, pauses.at_start, pauses.end_with, pauses.end_without]
    own, pause, pause_before, none_before = np.vstack([known, defaults, ends]).T
    table = np.stack([own, pause, 1 - pause, pause_before, none_before], 1)
    return np.asarray(-np.log(np.maximum(table, _LEAST_PROBABILITY)))


class GraphCompiler:
    """Compiles transcripts and language models alike. It is safe across threads."""

    def __init__(
        self,
        pronunciations: Pronunciations,
        phones: PhoneSet,
        hmms: Hmms,
        state_map: StateMap,
        window: Window,
    ) -> None:
        self.pronunciations = pronunciations
        priors, costs = hmms.costs(DURATION_SCALE)
        context_free = [state_map.ignores_neighbours(p, window) for p in range(len(hmms.classes))]
        self._expander = Expander(
            state_map.decisions,
            window.width,
            window.centre,
            phones.units(),
            hmms.classes,
            priors,
            hmms.keys,
            costs,
            context_free,
        )

    def speaking(self, pronunciations: Pronunciations) -> GraphCompiler:
        """The compiler for other words in the same phones, which is far quicker than a new one."""
        compiler = copy(self)
        compiler.pronunciations = pronunciations
        return compiler

    def compile(self, words: Graph, label_states: bool, pause_cost: float = 0.0) -> Graph:
        """Epsilon arcs are labelled with pronunciations and, on request, others with HMM states.

        `pause_cost`, in nats, is added for each pause between two words.
        """
        return self.expand(self.pronunciations.speller.spell(words, pause_cost), label_states)

    def expand(self, units: Graph, label_states: bool) -> Graph:
        return self._expander.expand(units, label_states)
