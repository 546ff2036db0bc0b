"""The phones that a model knows."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from senone.arrays import Ints, int32
from senone.errors import require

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
    """

    symbols: tuple[str, ...]
    numbers: Ints

    def __post_init__(self) -> None:
        require(
            len(self.symbols) <= MOST_SYMBOLS,
            f"there are {len(self.symbols):,} different phones, and the limit is {MOST_SYMBOLS:,}; "
            "do spaces separate the phones in the lexicon?",
        )
        require(
            len(self.symbols) >= 2
            and self.numbers.shape == (len(self.symbols), POSITIONS)
            and self.numbers.min() >= 1,
            "the phones and their numbers do not fit each other",
        )

    @staticmethod
    def of(symbols: Iterable[str]) -> PhoneSet:
        names = ("sil", "spn", *sorted(s for s in set(symbols) if s.lower() not in ("sil", "spn")))
        return PhoneSet(names, int32(np.arange(1, len(names) + 1).repeat(POSITIONS).reshape(-1, 4)))

    def index(self, symbols: Sequence[str]) -> Ints:
        """Each symbol's place in `self.symbols`, or -1. `sil` and `spn` may be in either case."""
        known = {symbol: place for place, symbol in enumerate(self.symbols)}
        special = {"sil": 0, "spn": 1}
        return int32([known.get(symbol, special.get(symbol.lower(), -1)) for symbol in symbols])

    def units(self) -> Ints:
        """(units, 2): each unit's number, and its position as a tag that trees can ask about."""
        positions = np.tile(np.arange(POSITIONS), len(self.symbols))
        return int32(np.stack([self.numbers.ravel(), positions], 1))

    def families(self) -> list[list[int]]:
        """The numbers of the phones that differ only in stress or tone; silence's come first."""
        variants: dict[str, list[int]] = {}
        for place, symbol in enumerate(self.symbols[2:], 2):
            base = _TONE_ACCENTS.sub("", unicodedata.normalize("NFD", _PROSODY.sub("", symbol)))
            variants.setdefault(base or symbol, []).append(place)
        groups = [[0], [1]]
        for places in variants.values():
            groups += [places] if len(places) <= _MOST_VARIANTS else [[place] for place in places]
        return [sorted(set(self.numbers[places].ravel().tolist())) for places in groups]
