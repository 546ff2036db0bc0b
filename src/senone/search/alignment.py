"""What aligning finds, and how one is put together from parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from senone.formats.intervals import Interval


@dataclass(frozen=True)
class Alignment:
    """Pauses are the gaps between the intervals. `duration` is the recording's, in seconds.

    `flags` mark where the transcript seems to be at fault: "missing" over speech that it lacks,
    "extra" over words that were not spoken, and "wrong" over words that were not the ones spoken.
    `languages` has each word's, if the model has several.
    """

    words: list[Interval]
    phones: list[Interval]
    duration: float
    flags: list[Interval] = field(default_factory=list)
    languages: list[Interval] = field(default_factory=list)

    @property
    def tiers(self) -> dict[str, list[Interval]]:
        return {"words": self.words, "phones": self.phones}

    @property
    def confidence(self) -> float:
        """The mean of the words', in which each stretch of missing words counts as a 0."""
        count = len(self.words) + sum(flag.label == "missing" for flag in self.flags)
        return round(sum(word.confidence or 0 for word in self.words) / max(count, 1), 3)

    @staticmethod
    def joined(parts: Sequence[tuple[float, Alignment]], duration: float) -> Alignment:
        """From parts in order, each with the time at which it starts."""
        if len(parts) == 1 and not parts[0][0] and parts[0][1].duration == duration:
            return parts[0][1]

        def tier(name: str) -> list[Interval]:
            intervals = [i.shifted(start) for start, part in parts for i in getattr(part, name)]
            # Rounding to samples can take a part's last interval just past the next one's start.
            ends = [*(interval.start for interval in intervals[1:]), duration]
            return [
                i if i.end <= end else i._replace(end=end)
                for i, end in zip(intervals, ends, strict=False)
            ]

        return Alignment(tier("words"), tier("phones"), duration, tier("flags"), tier("languages"))
