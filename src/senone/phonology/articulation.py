"""What IPA's symbols say about how sounds are made: their natural classes, and their likeness."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from senone.arrays import Mask
from senone.phonology.ipa import HEIGHTS, LETTERS, MARKS, PLACES, Letter, Segment, Sound, parse

_GLIDES = {"j": "i", "ɥ": "y", "w": "u", "ʍ": "u", "ɰ": "ɯ"}
_RHOTICS = "rɾɹɻɽʀʁɺ"
_MANNER_CLASSES = {
    "obstruent": "plosive, affricate, fricative, lateral fricative, implosive, click",
    "stop": "plosive, affricate, implosive, click",
    "frication": "affricate, fricative, lateral fricative",
    "sonorant consonant": "nasal, trill, tap, approximant, lateral, lateral tap",
    "oral sonorant": "trill, tap, approximant, lateral, lateral tap",
    "closure": "plosive, affricate, implosive, nasal",
}
_PLACE_CLASSES = {
    "labial": range(2),
    "coronal": range(2, 7),
    "anterior coronal": range(2, 4),
    "posterior coronal or palatal": range(4, 8),
    "dorsal": range(7, 10),
    "guttural": range(9, 12),
}
_BACKNESS = ("front", "central", "back")
# Where each place lies along the mouth, and each manner in (openness, nasality, laterality), in
# units of about one distinctive feature.
_ALONG = (0, 0.4, 1.2, 1.6, 2.2, 2.3, 2.5, 2.9, 3.6, 4.0, 4.8, 5.2)
_MANNERS = {
    "plosive": (0, 0, 0),
    "implosive": (0.3, 0.2, 0),
    "click": (0, 0, 0.5),
    "affricate": (1.2, 0, 0),
    "fricative": (2.6, 0, 0),
    "lateral fricative": (2.6, 0, 0.8),
    "trill": (3.8, 0, 0),
    "tap": (4.1, 0, 0),
    "lateral tap": (4.1, 0, 0.5),
    "approximant": (4.8, 0, 0),
    "lateral": (4.6, 0, 1.2),
    "nasal": (3.4, 3, 0),
}
_MARK_COSTS = {"ː": 0.3, "\u0303": 0.6, "˞": 0.8, "ʲ": 0.5, "\u0325": 0.1, "\u032c": 0.1}
_OTHER_MARK = 0.25
_UNLIKE = 8.0


@lru_cache(4096)
def _gestures(sound: Sound) -> tuple[tuple[Letter, Segment], ...]:
    """Its letters as their marks leave them. A stop and its fricative are one affricate."""
    made: list[tuple[Letter, Segment]] = []
    for segment in sound.segments:
        letter = LETTERS[segment.letter]
        if letter.manner != "vowel" and {"\u0325", "\u032c"} & set(segment.marks):
            letter = letter._replace(voiced="\u032c" in segment.marks)
        if letter.manner == "trill" and "\u031d" in segment.marks:
            letter = letter._replace(manner="fricative", place=PLACES.index("postalveolar"))
        if made and made[-1][0].manner == "plosive" and letter.manner.endswith("fricative"):
            made[-1] = letter._replace(manner="affricate"), segment
        else:
            made.append((letter, segment))
    return tuple(made)


def is_vowel(sound: Sound) -> bool:
    return any(letter.manner == "vowel" for letter, _ in _gestures(sound))


def _classes_of(letter: Letter, segment: Segment) -> set[str]:
    names = {letter.manner, "voiced" if letter.voiced else "voiceless"}
    names |= {MARKS[mark] for mark in segment.marks}
    if letter.manner != "vowel":
        manners = {
            name for name, own in _MANNER_CLASSES.items() if letter.manner in own.split(", ")
        }
        places = {name for name, own in _PLACE_CLASSES.items() if letter.place in own}
        voice = "voiced" if letter.voiced else "voiceless"
        names |= {"consonant", PLACES[letter.place], *manners, *places}
        names |= {f"{voice} {manner}" for manner in {letter.manner, *manners}}
        names |= {f"{place} {manner}" for place in places for manner in {letter.manner, *manners}}
        if "frication" in manners and 3 <= letter.place <= 6:
            names |= {"sibilant", f"{PLACES[letter.place]} sibilant"}
        if segment.letter in _RHOTICS:
            names.add("rhotic")
        if segment.letter not in _GLIDES:
            return names | ({"sonorant"} if "sonorant consonant" in manners else set())
        names, letter = names | {"glide"}, LETTERS[_GLIDES[segment.letter]]
    height = "high" if letter.height < 2 else "mid" if letter.height < 5 else "low"
    back, rounding = _BACKNESS[letter.place], "rounded" if letter.rounded else "unrounded"
    kinds = [height, back, rounding, f"{height} {back}", HEIGHTS[letter.height]]
    kinds += [f"non-{other}" for other in ("high", "low", "front", "back") if other not in kinds]
    names |= {"sonorant", "vocoid", *(f"{kind} vocoid" for kind in kinds)}
    return names | ({f"{kind} vowel" for kind in kinds} if "vowel" in names else set())


def classes_of(sound: Sound, edge: int = 0) -> set[str]:
    """The names of its classes. A diphthong is classed by its start or, with `edge` -1, its end."""
    gestures = _gestures(sound)
    names = _classes_of(*gestures[edge])
    if sum(letter.manner == "vowel" for letter, _ in gestures) > 1:
        names.add("diphthong")
    names |= {"stressed"} if sound.stress else set()
    return names | ({f"tone {sound.tone}"} if sound.tone else set())


def natural_classes(sounds: Sequence[Sound | None], edge: int = 0) -> dict[str, Mask]:
    """Which of the sounds are in each class. None is in none. No two classes are the same."""
    members: dict[str, Mask] = {}
    for place, sound in enumerate(sounds):
        for name in classes_of(sound, edge) if sound else ():
            members.setdefault(name, np.zeros(len(sounds), bool))[place] = True
    shortest_last = sorted(members, key=lambda name: (-len(name), name))
    names_by_set = {members[name].tobytes(): name for name in shortest_last}
    return {name: members[name] for name in sorted(names_by_set.values())}


@lru_cache(1 << 16)
def _between(one: tuple[Letter, Segment], other: tuple[Letter, Segment]) -> float:
    (a, first), (b, second) = sorted([one, other], key=lambda pair: pair[0].manner != "vowel")
    differing = set(first.marks + first.before) ^ set(second.marks + second.before)
    marks = sum(_MARK_COSTS.get(mark, _OTHER_MARK) for mark in sorted(differing))
    if a.manner == "vowel" != b.manner:
        if second.letter not in _GLIDES:
            return _UNLIKE
        b, marks = LETTERS[_GLIDES[second.letter]], marks + 1.5
    if a.manner == "vowel":
        # The open vowels lie closer together than the close ones.
        breadth = 1 - (a.height + b.height) / 20
        rounding = 0.3 + 0.7 * breadth
        height, back = abs(a.height - b.height), abs(a.place - b.place)
        return (
            marks
            + 0.45 * height
            + 0.02 * (b.height != a.height) * (a.height + b.height)
            + breadth * back
            + rounding * (a.rounded != b.rounded)
        )
    manner = sum(abs(x - y) for x, y in zip(_MANNERS[a.manner], _MANNERS[b.manner], strict=True))
    apart = manner + abs(_ALONG[a.place] - _ALONG[b.place]) + 1.1 * (a.voiced != b.voiced)
    # The r-sounds stand in for each other, however they are made, and a glide for no other kind.
    apart *= 0.6 if first.letter in _RHOTICS and second.letter in _RHOTICS else 1
    return marks + apart + 0.5 * ((first.letter in _GLIDES) != (second.letter in _GLIDES))


def distance(one: Sound | str, other: Sound | str) -> float:
    """About the number of distinctive features in which two sounds differ, at their starts and
    their ends. Only a sound and itself are at 0.
    """
    a, b = (parse(sound) if isinstance(sound, str) else sound for sound in (one, other))
    these, those = _gestures(a), _gestures(b)
    apart = 0.6 * _between(these[0], those[0]) + 0.4 * _between(these[-1], those[-1])
    prosody = 0.05 * ((a.stress != b.stress) + (a.tone != b.tone))
    return apart + prosody + 0.1 * (a.segments != b.segments)
