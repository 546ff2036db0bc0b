"""Speech that is ready to search: its cepstra, and the words said to be in it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from senone.adaptation.vtln import warped
from senone.arrays import Frames
from senone.features import Mfcc
from senone.phonology import Token

Sound = tuple[np.ndarray, int]

# Two minutes. More of a speaker's speech hardly changes what is learned from it.
_ENOUGH_FRAMES = 12_000


@dataclass(frozen=True, eq=False)
class Recording:
    """`source` gives an utterance's cepstra, of which this has `length` frames from `first` on; and
    `sound` gives its samples and their rate, from one time to another. Times are in seconds.

    The parts that a long utterance is cut into share its id.
    """

    id: str
    speaker: str
    source: Callable[[], Frames]
    length: int
    duration: float
    tokens: list[Token]
    sound: Callable[[float, float], Sound]
    language: str | None = None
    is_part: bool = False
    first: int = 0
    start: float = 0.0

    @staticmethod
    def of(samples: np.ndarray, rate: int, mfcc: Mfcc, tokens: list[Token]) -> Recording:
        cepstra = mfcc(samples, rate)

        def sound(start: float, end: float) -> Sound:
            return samples[round(start * rate) : round(end * rate)], rate

        return Recording("", "", lambda: cepstra, len(cepstra), len(samples) / rate, tokens, sound)

    @property
    def cepstra(self) -> Frames:
        return self.source()[self.first : self.first + self.length]

    def warped_cepstra(self, mfcc: Mfcc, warp: float) -> Frames:
        if warp == 1:
            return self.cepstra
        cepstra = warped(mfcc, warp)(*self.sound(self.start, self.start + self.duration))
        return cepstra.take(np.arange(self.length), 0, mode="clip")

    def part(self, first: int, last: int, tokens: list[Token], mfcc: Mfcc) -> Recording:
        start, end = (frames * mfcc.shift / mfcc.sample_rate for frames in (first, last))
        return replace(
            self,
            length=last - first,
            duration=round((self.duration if last == self.length else end) - start, 7),
            tokens=tokens,
            is_part=True,
            first=self.first + first,
            start=self.start + start,
        )

    def detached(self) -> Recording:
        """With its own cepstra in hand, so that it can go to another process without the rest."""
        return replace(self, source=partial(np.asarray, self.cepstra), first=0)


def sample(recordings: Sequence[Recording], frames: int = _ENOUGH_FRAMES) -> list[int]:
    """The places of enough recordings, spread over all of them."""
    lengths = np.array([recording.length for recording in recordings])
    order = np.argsort(np.arange(len(lengths)) * 0.6180339887 % 1)
    return sorted(order[: np.searchsorted(np.cumsum(lengths[order]), frames) + 1].tolist())


def by_speaker(recordings: Sequence[Recording]) -> dict[str, list[Recording]]:
    speakers: dict[str, list[Recording]] = {}
    for recording in recordings:
        speakers.setdefault(recording.speaker, []).append(recording)
    return speakers
