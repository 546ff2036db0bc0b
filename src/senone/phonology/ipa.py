"""Phones written in the International Phonetic Alphabet, taken apart."""

from __future__ import annotations

import unicodedata
from functools import lru_cache
from typing import NamedTuple

from senone.errors import InputError, require

PLACES = (
    *("bilabial", "labiodental", "dental", "alveolar", "postalveolar", "retroflex"),
    *("alveolo-palatal", "palatal", "velar", "uvular", "pharyngeal", "glottal"),
)
HEIGHTS = ("close", "near-close", "close-mid", "mid", "open-mid", "near-open", "open")

# The chart: for each place in turn, the voiceless and the voiced letter.
_CONSONANTS = {
    "plosive": "pb .. .. td .. ʈɖ ȶȡ cɟ kɡ qɢ ʡ. ʔ.",
    "nasal": ".m .ɱ .. .n .. .ɳ .ȵ .ɲ .ŋ .ɴ .. ..",
    "trill": ".ʙ .. .. .r .. .. .. .. .. .ʀ ʜʢ ..",
    "tap": ".. .ⱱ .. .ɾ .. .ɽ .. .. .. .. .. ..",
    "fricative": "ɸβ fv θð sz ʃʒ ʂʐ ɕʑ çʝ xɣ χʁ ħʕ hɦ",
    "lateral fricative": ".. .. .. ɬɮ .. ꞎ. .. .. .. .. .. ..",
    "approximant": "ʍw .ʋ .. .ɹ .. .ɻ .ɥ .j .ɰ .. .. ..",
    "lateral": ".. .. .. .l .. .ɭ .ȴ .ʎ .ʟ .. .. ..",
    "lateral tap": ".. .. .. .ɺ .. .. .. .. .. .. .. ..",
    "implosive": "ƥɓ .. .. ƭɗ .. .ᶑ .. ƈʄ ƙɠ ʠʛ .. ..",
    "click": "ʘ. .. ǀ. ǁ. ǃ. .. .. ǂ. .. .. .. ..",
}
# For each height: front, central and back, each unrounded and rounded.
_VOWELS = ("iy ɨʉ ɯu", "ɪʏ ᵻᵿ .ʊ", "eø ɘɵ ɤo", ".. ə. ..", "ɛœ ɜɞ ʌɔ", "æ. ɐ. ..", "aɶ .. ɑɒ")

MARKS = {
    "\u0325": "voiceless",
    "\u032c": "voiced",
    "\u0324": "breathy",
    "\u0330": "creaky",
    "\u032a": "dental",
    "\u033a": "apical",
    "\u033b": "laminal",
    "\u033c": "linguolabial",
    "\u0339": "more rounded",
    "\u031c": "less rounded",
    "\u031f": "advanced",
    "\u0320": "retracted",
    "\u0308": "centralised",
    "\u033d": "mid-centralised",
    "\u031d": "raised",
    "\u031e": "lowered",
    "\u0318": "advanced tongue root",
    "\u0319": "retracted tongue root",
    "\u0329": "syllabic",
    "\u032f": "non-syllabic",
    "\u0303": "nasalised",
    "\u031a": "unreleased",
    "\u0348": "tense",
    "\u0349": "lax",
    "\u0353": "fricated",
    "\u0306": "extra-short",
    "˞": "rhotic",
    "ʲ": "palatalised",
    "ʷ": "labialised",
    "ᶣ": "labio-palatalised",
    "ˠ": "velarised",
    "ˤ": "pharyngealised",
    "ˀ": "glottalised",
    "ⁿ": "nasal release",
    "ˡ": "lateral release",
    "ᵊ": "vocalic release",
    "ˢ": "sibilant release",
    "ᶿ": "dental release",
    "ˣ": "velar release",
    "ʰ": "aspirated",
    "ʱ": "breathy release",
    "ʼ": "ejective",
    "ˑ": "half-long",
    "ː": "long",
}
_BEFORE = "ⁿᵐᵑᶮᶯᶬʰʱˀʼᶢ"  # marks that can stand before their letter
_STRESSES = "ˈˌ"
_TONE_ACCENTS = "\u0300\u0301\u0302\u0304\u030b\u030c\u030f\u1dc4\u1dc5\u1dc6\u1dc7\u1dc8\u1dc9"
_TONE_LETTERS = "˥˦˧˨˩↗↘ꜛꜜ0123456789"
_SAME = str.maketrans(
    dict(zip("g:'’‘ɩɷǝεαγφɅ!|ˁ⁰¹²³⁴⁵⁶⁷⁸⁹", "ɡːʼʼʰɪʊəɛɑɣɸʌǃǀˤ0123456789", strict=True))
    | {"ʦ": "ts", "ʣ": "dz", "ʧ": "tʃ", "ʤ": "dʒ", "ʨ": "tɕ", "ʥ": "dʑ", "ɧ": "ʃˠ"}
    | {"ɚ": "ə˞", "ɝ": "ɜ˞", "ɫ": "lˠ", "\u0334": "ˠ", "ɿ": "z\u0329", "ʅ": "ʐ\u0329"}
    # Marks that move above a letter with a descender, and typists' stand-ins.
    | {"\u030a": "\u0325", "\u030d": "\u0329", "\u0311": "\u032f", "\u0331": "\u0320"}
    | {"˔": "\u031d", "˕": "\u031e", "˖": "\u031f", "˗": "\u0320"}
    # A phone is one unit with or without a tie.
    | dict.fromkeys("\u0361\u035c‿\u200d", "")
)


class Letter(NamedTuple):
    """A vowel's manner is "vowel", its `place` runs from 0 for front to 2 for back, and its
    `height` indexes HEIGHTS. A consonant's `place` indexes PLACES.
    """

    manner: str
    place: int
    voiced: bool
    height: int = 0
    rounded: bool = False


LETTERS = {
    letter: Letter(manner, place, bool(voiced))
    for manner, row in _CONSONANTS.items()
    for place, pair in enumerate(row.split())
    for voiced, letter in enumerate(pair)
} | {
    letter: Letter("vowel", place, True, height, bool(rounded))
    for height, row in enumerate(_VOWELS)
    for place, pair in enumerate(row.split())
    for rounded, letter in enumerate(pair)
}
del LETTERS["."]


class Segment(NamedTuple):
    """A letter, with its MARKS in a fixed order, and any that stand before it."""

    letter: str
    marks: str = ""
    before: str = ""


class Sound(NamedTuple):
    """A phone has several segments if it is a diphthong, an affricate or the like."""

    segments: tuple[Segment, ...]
    stress: str = ""
    tone: str = ""

    @property
    def plain(self) -> str:
        """Its one spelling, without its stress and tone."""
        return str(Sound(self.segments))

    def __str__(self) -> str:
        accents = "".join(mark for mark in self.tone if mark in _TONE_ACCENTS)
        first, *others = self.segments
        joined = [mark for mark in first.marks if unicodedata.combining(mark)]
        text = (
            f"{self.stress}{first.before}{first.letter}{''.join(joined)}{accents}"
            + first.marks[len(joined) :]
            + "".join(segment.letter + segment.marks for segment in others)
            + "".join(mark for mark in self.tone if mark not in _TONE_ACCENTS)
        )
        return unicodedata.normalize("NFC", text)


@lru_cache(4096)
def parse(phone: str) -> Sound:
    """Every character must be IPA's, or a common way to type one of them."""
    stress, tone, before = "", "", ""
    letters: list[tuple[str, set[str]]] = []
    text = unicodedata.normalize("NFD", phone).translate(_SAME)
    while (at := text.find("\u0327")) > 0 and "c" in text[:at]:
        head, _, tail = text[:at].rpartition("c")
        text = f"{head}ç{tail}{text[at + 1 :]}"
    for character in text:
        if character in LETTERS:
            letters.append((character, set()))
        elif character in _STRESSES:
            stress += character
        elif letters and character in _TONE_LETTERS + _TONE_ACCENTS:
            # On a consonant that is no syllable, an accent is spelling: č is not a tone of c.
            bearer = LETTERS[letters[-1][0]]
            require(
                character in _TONE_LETTERS or (bearer.voiced and bearer.manner != "fricative"),
                f"{phone!r} is not IPA, since {letters[-1][0]} cannot carry a tone",
            )
            tone += character
        elif letters and character in MARKS:
            letters[-1][1].add(character)
        elif not letters and character in _BEFORE:
            before += character
        else:
            name = unicodedata.name(character, "unnamed")
            raise InputError(f"{phone!r} is not IPA, because of U+{ord(character):04X} {name}")
    require(letters, f"{phone!r} is not IPA, since it has no letter")
    if len(letters) > 1:
        letters = [(letter, marks - {"\u032f"}) for letter, marks in letters]
        # A doubled letter is a long one.
        if letters[0][0] == letters[1][0] and letters[0][1] <= letters[1][1]:
            letters[:2] = [letters[1]]
            letters[-1][1].add("ː")
    segments = [Segment(letter, "".join(m for m in MARKS if m in own)) for letter, own in letters]
    return Sound((segments[0]._replace(before=before), *segments[1:]), stress, tone)
