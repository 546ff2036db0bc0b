"""Which of a model's phones stands in for each phone of another language."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from senone.arrays import Floats
from senone.errors import InputError, require
from senone.phonology.alphabets import NOISES, is_valid, to_ipa
from senone.phonology.articulation import distance
from senone.phonology.lexicon import Lexicon
from senone.phonology.phones import PhoneSet

# A phone that was hardly heard in training is a worse stand-in than its near neighbours.
_ENOUGH_FRAMES = 300.0
_UNHEARD_COST = 1.5


class StandIn(NamedTuple):
    """The place of a symbol in the model's phones, and why it was chosen: "same", "features",
    "acoustics" or "given".
    """

    place: int
    reason: str


def map_phones(
    lexicon: Lexicon,
    phones: PhoneSet,
    frames: Floats | None = None,
    given: Mapping[str, str] | None = None,
) -> dict[str, StandIn]:
    """For each of the lexicon's phones: the model's of that name, or else the nearest sound.

    frames (symbols) is how much speech each of the model's had. `given` overrides the choice, with
    names as `PhoneSet.name` gives them, or in IPA.
    """
    chosen = {
        phone: StandIn(_named(phones, name), "given") for phone, name in (given or {}).items()
    }
    for phone in chosen:
        require(phone in lexicon.symbols, f"the phone map has {phone!r}, and the lexicon has not")
    require(len(lexicon.languages) < 2, "name the language to map with --language")
    places = phones.index(lexicon.symbols, lexicon.symbol_languages).tolist()
    # S is one sound in ARPAbet and another in X-SAMPA.
    writings = {phones.writing, lexicon.writing}
    alike = lexicon.languages or min(places) >= 0 or len(writings) == 1 or None in writings
    for symbol, place in zip(lexicon.symbols, places, strict=True):
        if symbol not in chosen and place >= 0 and (alike or symbol.lower() in NOISES):
            chosen[symbol] = StandIn(place, "same")
    if missing := [symbol for symbol in lexicon.symbols if symbol not in chosen]:
        if not (any(phones.ipa()) and lexicon.writing):
            raise InputError(
                f"{lexicon.source_of(missing[0])} has the phone {missing[0]}, which the model "
                f"lacks (in all: {' '.join(missing[:20])}); only IPA, ARPAbet and X-SAMPA can be "
                "mapped without a --phone-map"
            )
        heard = np.full(len(phones.symbols), np.inf) if frames is None else frames
        pooled = np.bincount(phones.numbers[:, 0], heard)[phones.numbers[:, 0]]
        doubts = _UNHEARD_COST * np.maximum(1 - pooled / _ENOUGH_FRAMES, 0)
        known = [(place, sound) for place, sound in enumerate(phones.ipa()) if sound]
        for symbol in missing:
            wanted = lexicon.sound(symbol)
            place, sound = min(
                known,
                key=lambda pair: (distance(wanted, pair[1]) + doubts[pair[0]], -heard[pair[0]]),
            )
            chosen[symbol] = StandIn(place, "same" if sound == wanted else "features")
    return {symbol: chosen[symbol] for symbol in lexicon.symbols}


def _named(phones: PhoneSet, name: str) -> int:
    places = range(len(phones.symbols))
    names = [phones.name(place) for place in places], list(phones.symbols)
    for listed in names:
        if name in listed:
            return listed.index(name)
    sounds = phones.ipa()
    require(
        is_valid(name, "ipa") and to_ipa(name) in sounds,
        f"the phone map has {name!r}, and the model has no such phone",
    )
    return sounds.index(to_ipa(name))
