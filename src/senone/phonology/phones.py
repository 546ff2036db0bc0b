"""The phones that a model knows."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from senone.arrays import Ints, int32
from senone.errors import require
from senone.phonology.lexicon import Lexicon

if TYPE_CHECKING:
    from senone.phonology.ipa import Sound

SHARINGS = ("separate", "mixed", "tagged")

# A phone's place in its word. A unit is symbol * POSITIONS + position.
BEGIN, END, INSIDE, ALONE = range(POSITIONS := 4)
MOST_SYMBOLS = 1000

# Trailing digits, IPA stress marks and tone letters, and X-SAMPA's stress and tone marks.
_PROSODY = re.compile(r"(?<=[^\d_])\d+$|[ˈˌ˥˦˧˨˩⁰¹²³⁴⁵↗↘ꜛꜜ]|^[\"%](?=.)|(?<=.)_[THMLBRF1-6]$")
# Accents mark tone on vowels only: č is not a tone of c.
_TONE_ACCENTS = re.compile(
    r"(?<=[aeiouyæøœɐɑɒɔəɘɛɜɞɤɨɪɯɵɶʉʊʌʏ\u0300-\u036f])"
    r"[\u0300\u0301\u0302\u0304\u030b\u030c\u030f\u1dc4-\u1dc9]"
)
# More variants than any language has tones means that the digits just number the phones.
_MOST_VARIANTS = 16


@dataclass(frozen=True, eq=False)
class PhoneSet:
    """`symbols` are phones as lexicons write them. The first is silence and the second the filler
    that stands for unknown words.

    numbers (symbols, POSITIONS): what contexts call each symbol at each place in a word, counting
    from 1, since 0 is the outside of the utterance.

    With several languages, each has its own symbols: `symbol_languages` names the language of each,
    and `sounds` spells it in IPA. Symbols for one sound have one number, unless `sharing` is
    "separate". `tags` is then what contexts call each symbol's language.
    """

    symbols: tuple[str, ...]
    numbers: Ints
    alphabet: str | None = None
    symbol_languages: tuple[str, ...] = ()
    sounds: tuple[str, ...] = ()
    sharing: str | None = None
    tags: Ints | None = None

    def __post_init__(self) -> None:
        require(
            len(self.symbols) <= MOST_SYMBOLS,
            f"there are {len(self.symbols):,} different phones, and the limit is {MOST_SYMBOLS:,}; "
            "do spaces separate the phones in the lexicon?",
        )
        require(
            len(self.symbols) >= 2
            and self.numbers.shape == (len(self.symbols), POSITIONS)
            and self.numbers.min() >= 1
            and {len(self.symbol_languages), len(self.sounds)} <= {0, len(self.symbols)}
            and (self.tags is None or self.tags.shape == (len(self.symbols),)),
            "the phones and their numbers do not fit each other",
        )

    @staticmethod
    def of(symbols: Sequence[str], alphabet: str | None = None) -> PhoneSet:
        names = ("sil", "spn", *sorted(s for s in set(symbols) if s.lower() not in ("sil", "spn")))
        return PhoneSet(names, _at_each_position(range(1, len(names) + 1)), alphabet)

    @staticmethod
    def universal(lexicons: Mapping[str, Lexicon], sharing: str) -> PhoneSet:
        """The inventory of these languages' sounds."""
        require(sharing in SHARINGS, f"the kinds of sharing are {', '.join(SHARINGS)}")
        rows = [("sil", "", "", 0), ("spn", "", "", 0)]
        for tag, (code, lexicon) in enumerate(lexicons.items()):
            pairs = zip(lexicon.symbols, lexicon.sounds(), strict=True)
            rows += [(symbol, code, sound, tag) for symbol, sound in pairs if sound]
        symbols, codes, sounds, tags = zip(*rows, strict=True)
        keys = [(code * (sharing == "separate"), sound) for _, code, sound, _ in rows[2:]]
        places = {key: place for place, key in enumerate(sorted(set(keys)), 3)}
        numbers = _at_each_position([1, 2, *map(places.__getitem__, keys)])
        return PhoneSet(symbols, numbers, None, codes, sounds, sharing, int32(tags))

    def standing_in(self, places: Mapping[str, int], alphabet: str | None) -> PhoneSet:
        """Other symbols, each spoken as the one at its place here."""
        own = {s: place for s, place in places.items() if s.lower() not in ("sil", "spn")}
        chosen = [0, 1, *own.values()]
        tags = None if self.tags is None else self.tags[chosen]
        return PhoneSet((*self.symbols[:2], *own), self.numbers[chosen], alphabet, tags=tags)

    @cached_property
    def languages(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.symbol_languages[2:]))

    @cached_property
    def writing(self) -> str | None:
        """The alphabet that the symbols can be read in, if there is one."""
        from senone.phonology.alphabets import likeliest_alphabet

        return self.alphabet or likeliest_alphabet(self.symbols[2:])

    def ipa(self) -> list[Sound | None]:
        """Each symbol's sound, if that is known."""
        from senone.phonology.alphabets import is_valid, to_ipa

        names, writing = (self.sounds, "ipa") if self.sounds else (self.symbols, self.writing)
        return [
            to_ipa(name, writing) if place > 1 and writing and is_valid(name, writing) else None
            for place, name in enumerate(names)
        ]

    def name(self, place: int) -> str:
        """The symbol, after its language if there are several: `cs:r̝`."""
        code = self.symbol_languages[place] if self.symbol_languages else ""
        return f"{code}:{self.symbols[place]}" if code else self.symbols[place]

    def inventory(self) -> dict[str, list[str]]:
        """Each sound, without its stress and tone, and the names of the symbols for it."""
        sounds: dict[str, list[str]] = {}
        for place, sound in enumerate(self.ipa()):
            if sound:
                sounds.setdefault(sound.plain, []).append(self.name(place))
        return dict(sorted(sounds.items(), key=lambda item: (-len(item[1]), item[0])))

    def index(self, symbols: Sequence[str], languages: Sequence[str] = ()) -> Ints:
        """Each symbol's place in `self.symbols`, or -1. `sil` and `spn` may be in either case."""
        own = zip(self.symbols, self.symbol_languages or [""] * len(self.symbols), strict=True)
        known, special = {key: place for place, key in enumerate(own)}, {"sil": 0, "spn": 1}
        wanted = zip(symbols, languages or [""] * len(symbols), strict=True)
        return int32([known.get(key, special.get(key[0].lower(), -1)) for key in wanted])

    def units(self) -> Ints:
        """(units, 2 or 3): each unit's number; then its position and any language, as tags that
        trees can ask about.
        """
        columns = [self.numbers.ravel(), np.tile(np.arange(POSITIONS), len(self.symbols))]
        if self.tags is not None:
            columns.append(self.tags.repeat(POSITIONS))
        return int32(np.stack(columns, 1))

    def families(self) -> list[list[int]]:
        """The numbers of the phones that differ only in stress or tone; silence's come first."""
        variants: dict[tuple[str, str], set[int]] = {}
        for place, symbol in enumerate((self.sounds or self.symbols)[2:], 2):
            apart = self.symbol_languages[place] if self.sharing == "separate" else ""
            variants.setdefault((apart, without_prosody(symbol)), set()).add(place)
        groups = [[0], [1]]
        for places in map(sorted, variants.values()):
            few = len(set(self.numbers[places, 0].tolist())) <= _MOST_VARIANTS
            groups += [places] if few else [[place] for place in places]
        return [sorted(set(self.numbers[places].ravel().tolist())) for places in groups]

    def family_of(self) -> Ints:
        """The family of each number. The outside of an utterance is like silence."""
        families = np.zeros(self.numbers.max() + 1, int)
        for family, numbers in enumerate(self.families()):
            families[numbers] = family
        return families


def without_prosody(symbol: str) -> str:
    base = _TONE_ACCENTS.sub("", unicodedata.normalize("NFD", _PROSODY.sub("", symbol)))
    return unicodedata.normalize("NFC", base) or symbol


def _at_each_position(numbers: Sequence[int]) -> Ints:
    return int32(np.repeat(numbers, POSITIONS).reshape(-1, POSITIONS))
