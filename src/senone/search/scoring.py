"""How far recognised words and aligned boundaries are from a reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import kaldialign

from senone.formats.intervals import Interval
from senone.phonology.spelling import comparable_words

_PAUSES = frozenset(["", "sil", "sp", "<eps>", "<sil>"])


@dataclass(frozen=True)
class WordErrors:
    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: WordErrors) -> WordErrors:
        return WordErrors(
            self.words + other.words,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
        )

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        """The word error rate in percent."""
        return 100 * self.errors / max(self.words, 1)

    def __str__(self) -> str:
        return (
            f"WER {self.rate:.2f}% ({self.errors} errors in {self.words} words: "
            f"{self.substitutions} substituted, {self.deletions} deleted, "
            f"{self.insertions} inserted)"
        )


def word_errors(reference: str, hypothesis: str) -> WordErrors:
    """Case and the punctuation around words do not count."""
    said, heard = comparable_words(reference), comparable_words(hypothesis)
    if not said:
        return WordErrors(insertions=len(heard))
    counts = kaldialign.edit_distance(said, heard)
    return WordErrors(len(said), counts["sub"], counts["del"], counts["ins"])


def boundary_errors(reference: Sequence[Interval], aligned: Sequence[Interval]) -> list[float]:
    """The distances, in seconds, between the starts and between the ends of matching intervals.

    Intervals match by the alignment of their labels that needs the fewest edits. Pauses do not
    count.
    """
    sides = [[i for i in side if i.label.lower() not in _PAUSES] for side in (reference, aligned)]
    true, found = map(iter, sides)
    errors = []
    for a, b in kaldialign.align(*([i.label.lower() for i in side] for side in sides), ""):
        one, other = next(true) if a else None, next(found) if b else None
        if one and other:
            errors += [abs(one.start - other.start), abs(one.end - other.end)]
    return errors
