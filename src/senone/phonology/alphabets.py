"""The alphabets that lexicons write phones in: IPA, ARPAbet and X-SAMPA."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from senone.errors import InputError, require
from senone.phonology.ipa import Sound, parse

ALPHABETS = ("ipa", "arpabet", "xsampa")
NOISES = ("sil", "spn")


def _pairs(text: str) -> dict[str, str]:
    words = text.split()
    return dict(zip(words[::2], words[1::2], strict=True))


_ARPABET = _pairs(
    """AA ɑ AE æ AH ʌ AO ɔ AW aʊ AX ə AXR ɚ AY aɪ EH ɛ ER ɝ EY eɪ IH ɪ IX ɨ IY i OW oʊ OY ɔɪ UH ʊ
    UW u UX ʉ AX-H ə̥ B b CH tʃ D d DH ð DX ɾ EL l̩ EM m̩ EN n̩ ENG ŋ̩ F f G ɡ HH h HV ɦ JH dʒ K k
    L l M m N n NG ŋ NX ɾ̃ P p Q ʔ R ɹ S s SH ʃ T t TH θ V v W w WH ʍ Y j Z z ZH ʒ TS ts"""
)
_UNSTRESSED = {"AH": "ə", "ER": "ɚ"}
_XSAMPA = _pairs(
    r"""A ɑ B β C ç D ð E ɛ F ɱ G ɣ H ɥ I ɪ J ɲ K ɬ L ʎ M ɯ N ŋ O ɔ P ʋ Q ɒ R ʁ S ʃ T θ U ʊ V ʌ
    W ʍ X χ Y ʏ Z ʒ @ ə { æ } ʉ 1 ɨ 2 ø 3 ɜ 4 ɾ 5 ɫ 6 ɐ 7 ɤ 8 ɵ 9 œ & ɶ ? ʔ
    b_< ɓ d_< ɗ g_< ɠ G\_< ʛ J\_< ʄ d` ɖ l` ɭ n` ɳ r` ɽ r\` ɻ s` ʂ t` ʈ z` ʐ
    h\ ɦ j\ ʝ l\ ɺ p\ ɸ r\ ɹ s\ ɕ v\ ʋ x\ ɧ z\ ʑ B\ ʙ G\ ɢ H\ ʜ I\ ᵻ J\ ɟ K\ ɮ L\ ʟ M\ ɰ N\ ɴ
    O\ ʘ R\ ʀ U\ ᵿ X\ ħ @\ ɘ 3\ ɞ ?\ ʕ <\ ʢ >\ ʡ !\ ǃ |\ ǀ |\|\ ǁ =\ ǂ
    " ˈ % ˌ ' ʲ : ː :\ ˑ ` ˞ _h ʰ _j ʲ _w ʷ _G ˠ _e ˠ _?\ ˤ _> ʼ _l ˡ _n ⁿ _^ ̯
    _T ˥ _H ˦ _M ˧ _L ˨ _B ˩ _R ˩˥ _F ˥˩ _/ ˩˥ _\ ˥˩ _1 1 _2 2 _3 3 _4 4 _5 5 _6 6 ^ ꜛ ! ꜜ"""
) | {
    "~": "\u0303",
    "_~": "\u0303",
    "=": "\u0329",
    "_=": "\u0329",
    "_0": "\u0325",
    "_v": "\u032c",
    "_t": "\u0324",
    "_k": "\u0330",
    "_d": "\u032a",
    "_a": "\u033a",
    "_m": "\u033b",
    "_N": "\u033c",
    "_O": "\u0339",
    "_c": "\u031c",
    "_+": "\u031f",
    "_-": "\u0320",
    '_"': "\u0308",
    "_x": "\u033d",
    "_r": "\u031d",
    "_o": "\u031e",
    "_A": "\u0318",
    "_q": "\u0319",
    "_}": "\u031a",
    "_X": "\u0306",
    "_": "",
    ")": "",
    **{letter: letter for letter in "abcdefghijklmnopqrstuvwxyz"},
}


@lru_cache(1)
def _xsampa_symbols() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(_XSAMPA, key=len, reverse=True))))


def to_ipa(phone: str, alphabet: str = "ipa") -> Sound:
    """`str` of the result is the one spelling of all that are equivalent."""
    if alphabet == "graphemes":
        # A Latin letter is taken for the IPA symbol that it looks like, whatever its accents.
        return parse(phone if is_valid(phone, "ipa") else unicodedata.normalize("NFD", phone)[0])
    require(alphabet in ALPHABETS, f"the phone sets are {', '.join(ALPHABETS)}, not {alphabet!r}")
    if alphabet == "ipa":
        return parse(phone)
    if alphabet == "arpabet":
        name, stress = (phone[:-1], phone[-1]) if phone[-1:] in ("0", "1", "2") else (phone, "")
        require((name := name.upper()) in _ARPABET, f"{phone!r} is not ARPAbet")
        spelt = _UNSTRESSED.get(name, _ARPABET[name]) if stress == "0" else _ARPABET[name]
        return parse({"1": "ˈ", "2": "ˌ"}.get(stress, "") + spelt)
    symbols = _xsampa_symbols().findall(phone)
    if "".join(symbols) == phone:
        with suppress(InputError):
            return parse("".join(_XSAMPA[symbol] for symbol in symbols))
    raise InputError(f"{phone!r} is not X-SAMPA")


def is_valid(phone: str, alphabet: str) -> bool:
    try:
        return phone.lower() in NOISES or bool(to_ipa(phone, alphabet))
    except InputError:
        return False


def likeliest_alphabet(phones: Iterable[str]) -> str | None:
    """The one that most of the phones are valid in, if over half are."""
    own = [phone for phone in phones if phone.lower() not in NOISES]
    # Nearly any letters make X-SAMPA, and lower-case ones IPA, so only ARPAbet's vowels tell.
    if sum(is_valid(phone, "arpabet") for phone in own) > 0.75 * len(own) and any(
        re.match("[AEIOU][A-Z]", phone.upper()) and is_valid(phone, "arpabet") for phone in own
    ):
        return "arpabet"
    ipa, xsampa = (sum(is_valid(phone, name) for phone in own) for name in ("ipa", "xsampa"))
    if 2 * max(ipa, xsampa) <= len(own) or 2 * sum(map(str.isdecimal, own)) > len(own):
        return None
    return "xsampa" if xsampa > ipa else "ipa"
