"""Words and their pronunciations."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from senone.arrays import Floats, Ints, are_offsets, int32, offsets_of, owners
from senone.errors import require
from senone.formats.files import PathLike
from senone.formats.lexicon import Entry, read_lexicon
from senone.phonology.spelling import fold, trim

# What joins two words with no space: dashes and ellipses always, the others if both are known.
_BREAKS = re.compile(r"[–—―…]|--+|\.\.\.+")
_JOINERS = re.compile(r"[-‐‑/,;:.!?]")


class Token(NamedTuple):
    """A word as it was typed, and its number in the lexicon, or None if it is not there."""

    text: str
    word: int | None


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Word w has pronunciations word_offsets[w] to word_offsets[w + 1] - 1, and pronunciation p
    has phones[phone_offsets[p]:phone_offsets[p + 1]], which index `symbols`.

    probabilities (pronunciations, 4), each 0 if it is not known: the pronunciation's own; that of
    a pause after it; and the factors that correct those of a pause, and of none, before it.
    """

    words: tuple[str, ...]
    symbols: tuple[str, ...]
    word_offsets: Ints
    phone_offsets: Ints
    phones: Ints
    probabilities: Floats

    def __post_init__(self) -> None:
        count = len(self.phone_offsets) - 1
        require(
            len(self.word_offsets) == len(self.words) + 1
            and are_offsets(self.word_offsets, count)
            and are_offsets(self.phone_offsets, len(self.phones))
            and ((self.phones >= 0) & (self.phones < len(self.symbols))).all()
            and self.probabilities.shape == (count, 4)
            and (self.probabilities >= 0).all()
            and (self.probabilities[:, :2] <= 1).all(),
            "the lexicon's arrays do not fit each other",
        )

    @staticmethod
    def load(path: PathLike, encoding: str = "utf-8") -> Lexicon:
        return Lexicon.from_entries(read_lexicon(path, encoding))

    @staticmethod
    def from_entries(entries: Iterable[Entry]) -> Lexicon:
        """From (word, phones, numbers) in any order. A repeated pronunciation counts once."""
        words: dict[str, dict[tuple[str, ...], tuple[float, ...]]] = {}
        for word, phones, numbers in entries:
            words.setdefault(word, {}).setdefault(phones, numbers)
        variants = [variant for listed in words.values() for variant in listed.items()]
        spoken = [phone for phones, _ in variants for phone in phones]
        symbols = {symbol: number for number, symbol in enumerate(sorted(set(spoken)))}
        probabilities = np.zeros((len(variants), 4))
        for row, (_, numbers) in enumerate(variants):
            if numbers:
                probabilities[row, : len(numbers)] = numbers
        return Lexicon(
            tuple(words),
            tuple(symbols),
            int32(offsets_of([len(listed) for listed in words.values()])),
            int32(offsets_of([len(phones) for phones, _ in variants])),
            int32(list(map(symbols.__getitem__, spoken))),
            probabilities,
        )

    def entries(self) -> Iterator[Entry]:
        spoken = [self.symbols[phone] for phone in self.phones.tolist()]
        bounds = self.phone_offsets.tolist()
        for p, (word, numbers) in enumerate(
            zip(owners(self.word_offsets).tolist(), self.probabilities.tolist(), strict=True)
        ):
            yield Entry(self.words[word], tuple(spoken[bounds[p] : bounds[p + 1]]), tuple(numbers))

    def example_word(self, symbol: str) -> str:
        """The first word that uses a phone."""
        return next(entry.word for entry in self.entries() if symbol in entry.phones)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def _folded(self) -> dict[str, int]:
        return {fold(word): number for word, number in reversed(self._exact.items())}

    def find(self, word: str) -> int | None:
        """The word's number: of that very spelling if it is there, or else of one like it."""
        number = self._exact.get(word)
        return self._folded.get(fold(word)) if number is None else number

    def tokenize(self, text: str) -> list[Token]:
        """A transcript's words. Punctuation is dropped unless the lexicon spells a word with it."""
        tokens = []
        for typed in unicodedata.normalize("NFC", text).split():
            if (number := self.find(typed)) is not None:
                tokens.append(Token(typed, number))
            else:
                tokens += [token for part in _BREAKS.split(typed) for token in self._loosely(part)]
        return tokens

    def _loosely(self, typed: str) -> list[Token]:
        for keep in ("'’‘.-", "'’‘", ""):
            if (number := self.find(word := trim(typed, keep))) is not None:
                return [Token(word, number)]
        parts = [Token(part, self.find(part)) for part in map(trim, _JOINERS.split(word)) if part]
        return parts if all(part.word is not None for part in parts) else [Token(word, None)]
