"""Transcripts with known errors, and how near an alignment of one comes to a reference."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from senone.formats.intervals import Interval


def corrupted(
    words: Sequence[str], share: float, vocabulary: Sequence[str], random: np.random.Generator
) -> tuple[list[str], list[int]]:
    """That share of the words is dropped, changed or followed by another, in equal parts.

    Returns the new words, and each one's place among the old, or -1 if it is not an old one.
    """
    pairs = []
    for place, word in enumerate(words):
        fault = random.integers(3) if random.random() < share else None
        if fault in (None, 2):
            pairs.append((word, place))
        if fault in (1, 2):
            pairs.append((vocabulary[random.integers(len(vocabulary))], -1))
    pairs = pairs or [(words[0], 0)]
    return [word for word, _ in pairs], [place for _, place in pairs]


def errors_of(
    reference: Sequence[Interval], found: Sequence[Interval], places: Sequence[int]
) -> np.ndarray:
    """(untouched words, 2): the errors of their starts and ends, in seconds."""
    pairs = [
        (reference[place], word) for place, word in zip(places, found, strict=True) if place >= 0
    ]
    return abs(np.array([(a.start - b.start, a.end - b.end) for a, b in pairs]))
