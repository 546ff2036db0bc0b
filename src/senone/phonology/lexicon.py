"""Words and their pronunciations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from senone.arrays import Floats, Ints, are_offsets, int32, offsets_of, owners, ranges
from senone.errors import InputError, require
from senone.formats.files import PathLike
from senone.formats.lexicon import Entry, scan_lexicon
from senone.phonology.spelling import fold, graphemes, is_note
from senone.phonology.tokens import Token, Tokenizer

if TYPE_CHECKING:
    from senone.phonology.ipa import Sound

__all__ = ["Lexicon", "Token"]


@dataclass(frozen=True, eq=False, repr=False)
class Lexicon:
    """Word w has pronunciations word_offsets[w] to word_offsets[w + 1] - 1, and pronunciation p
    has phones[phone_offsets[p]:phone_offsets[p + 1]], which index `symbols`.

    probabilities (pronunciations, 4), each 0 if it is not known: the pronunciation's own; that of
    a pause after it; and the factors that correct those of a pause, and of none, before it.

    `alphabet` is that of the symbols, if it was given, or "graphemes" if they are the words' own
    letters. A lexicon of several languages has each one's words and symbols in turn, and names the
    language of each symbol. `origins` say where each symbol first stands in a file.
    """

    words: tuple[str, ...]
    symbols: tuple[str, ...]
    word_offsets: Ints
    phone_offsets: Ints
    phones: Ints
    probabilities: Floats
    alphabet: str | None = None
    symbol_languages: tuple[str, ...] = ()
    origins: Mapping[str, str] = field(default_factory=dict, metadata={"saved": False})

    def __post_init__(self) -> None:
        count = len(self.phone_offsets) - 1
        require(
            len(self.word_offsets) == len(self.words) + 1
            and are_offsets(self.word_offsets, count)
            and are_offsets(self.phone_offsets, len(self.phones))
            and ((self.phones >= 0) & (self.phones < len(self.symbols))).all()
            and self.probabilities.shape == (count, 4)
            and len(self.symbol_languages) in (0, len(self.symbols))
            and (self.probabilities >= 0).all()
            and (self.probabilities[:, :2] <= 1).all(),
            "the lexicon's arrays do not fit each other",
        )

    @staticmethod
    def load(path: PathLike, encoding: str = "utf-8", alphabet: str | None = None) -> Lexicon:
        """With an alphabet ("ipa", "arpabet" or "xsampa"), every phone must be valid in it."""
        entries, lines, _ = scan_lexicon(path, encoding)
        firsts = {p: place for place in range(len(entries))[::-1] for p in entries[place].phones}
        origins = {p: f"{path}, line {lines[at]}: {entries[at].word!r}" for p, at in firsts.items()}
        lexicon = replace(Lexicon.from_entries(entries), alphabet=alphabet, origins=origins)
        if alphabet:
            lexicon.sounds()
        return lexicon

    @staticmethod
    def spelt(texts: Iterable[str]) -> Lexicon:
        """For a language with no lexicon: the texts' words, each with its letters as its phones."""
        tokenize = Tokenizer(lambda _: None)
        words = sorted({fold(token.text) for text in texts for token in tokenize(text)})
        entries = [Entry(word, graphemes(word)) for word in words if not is_note(word)]
        require(any(entry.phones for entry in entries), "the transcripts have no letters")
        return replace(Lexicon.from_entries(e for e in entries if e.phones), alphabet="graphemes")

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

    def __repr__(self) -> str:
        return f"<senone.Lexicon: {len(self.words)} words>"

    @staticmethod
    def joined(lexicons: Mapping[str, Lexicon]) -> Lexicon:
        """From each language's, by its code. A word that two languages spell alike stays two."""
        parts = list(lexicons.values())
        firsts = offsets_of([len(part.symbols) for part in parts]).tolist()
        return _chained(
            parts,
            tuple(symbol for part in parts for symbol in part.symbols),
            [first + part.phones for first, part in zip(firsts, parts, strict=False)],
            tuple(code for code, part in lexicons.items() for _ in part.symbols),
        )

    def plus(self, entries: Iterable[Entry], language: str | None = None) -> Lexicon:
        """With more words at its end, whose phones are of `language` if it has several."""
        more = Lexicon.from_entries(entries)
        if not more.words:
            return self
        codes = self.symbol_languages or (None,) * len(self.symbols)
        places = {key: place for place, key in enumerate(zip(codes, self.symbols, strict=True))}
        numbers = int32([places.setdefault((language, s), len(places)) for s in more.symbols])
        joined = _chained(
            [self, more],
            tuple(symbol for _, symbol in places),
            [self.phones, numbers[more.phones]],
            tuple(code for code, _ in places if code),
        )
        return replace(joined, alphabet=self.alphabet, origins=self.origins)

    def take(self, words: Sequence[int] | Ints) -> Lexicon:
        """Only the words with these numbers, in this order. The symbols stay as they are."""
        chosen = int32(words)
        variants = self.word_offsets[chosen + 1] - self.word_offsets[chosen]
        spoken = ranges(self.word_offsets[chosen], variants)
        lengths = self.phone_offsets[spoken + 1] - self.phone_offsets[spoken]
        return replace(
            self,
            words=tuple(map(self.words.__getitem__, chosen.tolist())),
            word_offsets=int32(offsets_of(variants)),
            phone_offsets=int32(offsets_of(lengths)),
            phones=self.phones[ranges(self.phone_offsets[spoken], lengths)],
            probabilities=self.probabilities[spoken],
        )

    def corrected(self, other: Lexicon) -> Lexicon:
        """With the other's words added, in place of any that it spells alike."""
        require(len(self.languages) < 2, "name the language of the pronunciations with --language")
        kept = [number for number, word in enumerate(self.words) if other.find(word) is None]
        both = self.take(kept).plus(other.entries(), next(iter(self.languages), None))
        return replace(both, origins={**other.origins, **self.origins})

    @cached_property
    def languages(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.symbol_languages))

    @cached_property
    def word_languages(self) -> Ints:
        """(words): each one's place in `languages`."""
        places = int32([self.languages.index(code) for code in self.symbol_languages])
        firsts = self.phones[self.phone_offsets[self.word_offsets[:-1]]]
        return places[firsts] if self.languages else 0 * firsts

    def only(self, language: str) -> Lexicon:
        own = self.take(np.flatnonzero(self.word_languages == self.languages.index(language)))
        kept = np.flatnonzero(np.array(self.symbol_languages) == language)
        return replace(
            own,
            symbols=tuple(self.symbols[place] for place in kept),
            phones=int32(np.searchsorted(kept, own.phones)),
            symbol_languages=(language,) * len(kept),
        )

    @cached_property
    def writing(self) -> str | None:
        """The alphabet that the symbols can be read in, if there is one."""
        from senone.phonology.alphabets import likeliest_alphabet

        return self.alphabet or likeliest_alphabet(self.symbols)

    def source_of(self, symbol: str) -> str:
        """The first word that uses a phone, with its file and line if those are known."""
        words = (repr(entry.word) for entry in self.entries() if symbol in entry.phones)
        return self.origins.get(symbol) or next(words, "the lexicon")

    def sound(self, symbol: str) -> Sound:
        from senone.phonology.alphabets import to_ipa

        try:
            return to_ipa(symbol, self.writing or "ipa")
        except InputError as error:
            raise InputError(f"{self.source_of(symbol)}: its phone {error}") from None

    def sounds(self) -> tuple[str, ...]:
        """Each symbol in IPA, or "" for silence and the filler."""
        return tuple(
            "" if s.lower() in ("sil", "spn") else str(self.sound(s)) for s in self.symbols
        )

    @cached_property
    def _indexes(self) -> dict[tuple[str | None, bool], dict[str, int]]:
        return {}

    def _index(self, language: str | None, folded: bool) -> dict[str, int]:
        if (language, folded) not in self._indexes:
            numbers: Sequence[int] = range(len(self.words))[::-1]
            if language:
                own = self.word_languages == self.languages.index(language)
                numbers = np.flatnonzero(own)[::-1].tolist()
            words = map(self.words.__getitem__, numbers)
            spellings = map(fold, words) if folded else words
            self._indexes[language, folded] = dict(zip(spellings, numbers, strict=True))
        return self._indexes[language, folded]

    def find(self, word: str, language: str | None = None) -> int | None:
        """The word's number: of that very spelling if it is there, or else of one like it."""
        number = self._index(language, False).get(word)
        return self._index(language, True).get(fold(word)) if number is None else number

    def tokenizer(self, language: str | None = None) -> Tokenizer:
        return Tokenizer(lambda word: self.find(word, language))

    def tokenize(self, text: str) -> list[Token]:
        """A transcript's words. Punctuation is dropped unless the lexicon spells a word with it."""
        return self.tokenizer()(text)


def _chained(
    parts: Sequence[Lexicon],
    symbols: tuple[str, ...],
    phones: Sequence[Ints],
    symbol_languages: tuple[str, ...],
) -> Lexicon:
    return Lexicon(
        tuple(word for part in parts for word in part.words),
        symbols,
        int32(offsets_of(np.concatenate([np.diff(part.word_offsets) for part in parts]))),
        int32(offsets_of(np.concatenate([np.diff(part.phone_offsets) for part in parts]))),
        int32(np.concatenate(phones)),
        np.concatenate([part.probabilities for part in parts]),
        symbol_languages=symbol_languages,
    )
