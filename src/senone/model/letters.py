"""Letter-to-sound trees, learned from a lexicon to pronounce the words that it lacks."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from senone.arrays import Ints, int32, offsets_of, owners
from senone.hmm import StateMap
from senone.phonology.spelling import fold, is_note

# A letter's context is the letters at these offsets, then what the next two letters say.
OFFSETS = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4])
LONGEST_WORD = 60


@dataclass(frozen=True, eq=False)
class LetterRules:
    """Each letter says a chunk: no phone, one or a few. `tree` takes a letter's context to a leaf,
    and says (leaves) is each leaf's place in `chunks`, whose phones have spaces between them.

    Letters count from 1, and 0 is the outside of the word. onsets (chunks) number the chunks by
    their first phones, from 2; 1 is for silence, and 0 again the outside.
    """

    letters: tuple[str, ...]
    chunks: tuple[str, ...]
    onsets: Ints
    tree: StateMap
    says: Ints

    def pronounce(self, words: Sequence[str]) -> list[tuple[str, ...]]:
        """Each word's phones. One with a digit or with too strange a letter has none."""
        numbers = {letter: number for number, letter in enumerate(self.letters, 1)}
        spelt = [[numbers[letter] for letter in _known_letters(word, numbers)] for word in words]
        letters = int32([letter for word in spelt for letter in word])
        offsets = offsets_of([len(word) for word in spelt])
        said, word = np.zeros(len(letters), int), owners(offsets)
        contexts = np.pad(around(letters, offsets, OFFSETS), ((0, 0), (0, 2)))
        to_end = offsets[word + 1] - np.arange(len(letters))
        for distance in range(1, to_end.max(initial=0) + 1):
            now = np.flatnonzero(to_end == distance)
            if distance > 1:
                contexts[now, -2], contexts[now, -1] = (
                    self.onsets[said[now + 1]],
                    contexts[now + 1, -2],
                )
            said[now] = self.says[self.tree(contexts[now])]
        chunks = [self.chunks[chunk] for chunk in said.tolist()]
        return [tuple(" ".join(chunks[a:b]).split()) for a, b in pairwise(offsets)]


def _known_letters(word: str, known: dict[str, int]) -> str:
    """An unknown accent is left off, and unknown punctuation out."""
    plain = (c if c in known else unicodedata.normalize("NFD", c)[0] for c in fold(word))
    letters = "".join(c for c in plain if c in known or c.isalnum())
    usable = len(letters) <= LONGEST_WORD and all(c in known and not c.isdigit() for c in letters)
    return letters if usable and not is_note(word) else ""


def around(values: Ints, offsets: Ints, steps: Ints) -> Ints:
    """(values, steps): the value that many places on, or 0 if that is outside its word."""
    word, places = owners(offsets), np.arange(len(values))[:, None] + steps
    inside = (places >= offsets[word, None]) & (places < offsets[word + 1, None])
    return int32(np.append(values, 0)[np.where(inside, places, -1)])
