"""Making sense of a path that left out some of its transcript, or gave speech to the filler."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from senone.arrays import Ints
from senone.formats.intervals import Interval
from senone.search.timing import Spoken

# In seconds: the filler lasts less where it only bridges words that were not spoken; and each of
# those is given this much, so that no word is lost from the output.
_LEAST_SPEECH, _SLIVER = 0.09, 0.005

Force = Callable[[Ints, float, float], list[Spoken] | None]


class _Fault(NamedTuple):
    """The path lacks these of the transcript's words, and has the filler there for `speech`."""

    words: slice
    speech: list[Interval]


def repair(
    path: Sequence[Spoken], words: Ints, filler: int, label: str, duration: float, force: Force
) -> tuple[list[Spoken], list[Interval]]:
    """A time for each of the transcript's words, and the flags.

    Words that the filler replaced are put in its time by `force`, if they fit. Any others have one
    phone, of the filler's `label`.
    """
    spoken, faults = _match(path, words, filler)
    for own, speech in faults:
        if speech and len(words[own]):
            start, end = speech[0].start, speech[-1].end
            spoken[own] = force(words[own], start, end) or _spread(words[own], start, end, label)
    for own, speech in faults:
        if not speech:
            spoken[own] = _spread(words[own], *_make_room(spoken, own, duration), label)
    flags = []
    for own, speech in faults:
        span = speech or [phone for said in spoken[own] for phone in said.phones]
        kind = "extra" if not speech else "wrong" if len(words[own]) else "missing"
        flags.append(Interval(span[0].start, span[-1].end, kind))
    return spoken, flags


def _match(path: Sequence[Spoken], words: Ints, filler: int) -> tuple[list[Spoken], list[_Fault]]:
    """The transcript's own fillers take the first of the path's that lie in the right gap."""
    written, spoken = words.tolist(), [Spoken(word, [], 0.0) for word in words.tolist()]
    faults, fillers, at = list[_Fault](), list[Spoken](), 0
    for said in [*path, None]:
        if said and said.word == filler:
            fillers.append(said)
            continue
        found = written.index(said.word, at) if said else len(written)
        for place in range(at, found):
            if fillers and written[place] == filler:
                faults += [_Fault(slice(at, place), [])] * (place > at)
                spoken[place], at = fillers.pop(0), place + 1
        speech = [phone for own in fillers for phone in own.phones]
        speech *= sum(phone.end - phone.start for phone in speech) >= _LEAST_SPEECH
        if found > at or speech:
            faults.append(_Fault(slice(at, found), speech))
        spoken[found : found + 1], fillers, at = [said] if said else [], [], found + 1
    return spoken, faults


def _spread(words: Ints, start: float, end: float, label: str) -> list[Spoken]:
    times = np.linspace(start, end, len(words) + 1).round(9).clip(start, end).tolist()
    spans = zip(words.tolist(), pairwise(times), strict=True)
    return [Spoken(word, [Interval(*span, label, 0.0)], 0.0) for word, span in spans]


def _make_room(spoken: list[Spoken], own: slice, duration: float) -> tuple[float, float]:
    """Time for these words: between their neighbours or else from the nearest phone."""
    before = spoken[own.start - 1].phones if own.start else []
    after = next((said.phones for said in spoken[own.stop :] if said.phones), [])
    start, end = before[-1].end if before else 0.0, after[0].start if after else duration
    wanted = _SLIVER * (own.stop - own.start)
    if end - start >= _SLIVER or not (before or after):
        return start, min(round(start + wanted, 7), end)
    phone = before[-1] if before else after[0]
    taken = min(wanted, (phone.end - phone.start) / 2)
    if before:
        before[-1] = phone._replace(end=round(start - taken, 9))
        return before[-1].end, start
    after[0] = phone._replace(start=round(end + taken, 9))
    return end, after[0].start
