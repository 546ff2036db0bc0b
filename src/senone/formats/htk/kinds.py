"""Parameter kinds, such as MFCC_0_D_A, and the numbers that stand for them."""

from __future__ import annotations

from senone.errors import require

_BASES = (
    *("WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC"),
    *("MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP"),
)
# One bit each, above the six that hold the base.
_QUALIFIERS = {letter: 64 << place for place, letter in enumerate("ENDACZK0VT")}


def is_kind(name: str) -> bool:
    base, *qualifiers = name.upper().split("_")
    return base in _BASES and set(qualifiers) <= set(_QUALIFIERS)


def kind_code(name: str) -> int:
    require(is_kind(name), f"{name!r} is not an HTK parameter kind, such as USER or MFCC_0_D_A")
    base, *qualifiers = name.upper().split("_")
    return _BASES.index(base) + sum(_QUALIFIERS[letter] for letter in set(qualifiers))


def kind_name(code: int) -> str:
    require(code % 64 < len(_BASES), f"the parameter kind {code % 64} is not one of HTK's")
    return "_".join([_BASES[code % 64], *(q for q, bit in _QUALIFIERS.items() if code & bit)])
