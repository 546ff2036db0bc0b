"""From a path to times and confidences."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone._kernels.evidence import review
from senone.arrays import Floats, Frames, int32
from senone.emissions import Scorer
from senone.errors import require
from senone.formats.intervals import Interval
from senone.model import Model
from senone.phonology.phones import POSITIONS
from senone.search.paths import Paths

# Neighbouring frames overlap, so their evidence for a boundary counts for less than it says.
_SHARPNESS = 0.1
_SHORTEST = 0.5  # frames of a phone that refinement leaves
# In nats a frame: the margin over the filler at which a phone, or a word, is as likely wrong as
# right; and the margin that multiplies the odds by e.
_PHONE_SCALE, _WORD_SCALE = (-1.5, 2.0), (0.0, 1.0)


@dataclass(frozen=True)
class Timing:
    """`silence` multiplies the odds of a pause between two words, and 0 means none. A pause under
    `min_pause` seconds goes to the word after it, as a stop's closure should. `refine` moves
    boundaries off the grid of frames.
    """

    silence: float = 1.0
    min_pause: float = 0.08
    refine: bool = True

    def __post_init__(self) -> None:
        require(0 <= self.silence <= 1e12, "the odds of silence run from 0 to 1e12")
        require(0 <= self.min_pause < 1e6, "the shortest pause cannot be negative")

    @property
    def pause_cost(self) -> float:
        return -float(np.log(self.silence)) if self.silence else np.inf


class Spoken(NamedTuple):
    """A word of a path: its number in the lexicon, its phones and the confidence in it."""

    word: int
    phones: list[Interval]
    confidence: float


class Reviewed(NamedTuple):
    """A path, each frame's margin over the filler in nats, and each stay's shift in frames."""

    path: Paths
    margins: Frames
    shifts: Floats

    @staticmethod
    def of(path: Paths, scorer: Scorer, model: Model) -> Reviewed:
        rival = int(model.filler_states[len(model.filler_states) // 2])
        return Reviewed(path, *review(scorer, int32(path.states), path.lengths, rival, _SHARPNESS))

    def worst_stretch(self) -> float:
        """The most nats by which the filler fits any stretch of frames better."""
        ahead = self.margins.cumsum(dtype=float)
        return float((np.maximum.accumulate(np.maximum(ahead, 0)) - ahead).max())

    def words(self, model: Model, timing: Timing, start: float, end: float) -> list[Spoken]:
        """The frames run from `start` to `end`, in seconds."""
        path, mfcc, lexicon = self.path, model.front_end.mfcc, model.compiler.pronunciations
        bounds = path.phone_bounds()
        lengths, places = np.diff(bounds), bounds.astype(float)
        if timing.refine:
            room = (lengths - _SHORTEST) / 2
            places[1:-1] += self.shifts[path.phone_offsets[1:-1]].clip(-room[:-1], room[1:]).round(2)
        times = (start + places * (mfcc.shift / mfcc.sample_rate)).round(7).tolist()
        times[-1] = end
        fits = np.add.reduceat(self.margins, bounds[:-1], dtype=float) / lengths
        word_fits = np.add.reduceat(fits, path.word_offsets[:-1]) / np.diff(path.word_offsets)
        symbols, offsets = model.phones.symbols, path.word_offsets.tolist()
        labels = [symbols[symbol] for symbol in (path.units // POSITIONS).tolist()]
        numbers = lexicon.words[path.pronunciations].tolist()
        for number, first in zip(numbers[1:-1], offsets[1:], strict=False):
            if number < 0 and times[first + 1] - times[first] < timing.min_pause - 1e-6:
                times[first + 1] = times[first]
        phones = list(map(Interval, times, times[1:], labels, _odds(fits, *_PHONE_SCALE)))
        rows = zip(numbers, offsets, offsets[1:], _odds(word_fits, *_WORD_SCALE), strict=False)
        return [Spoken(word, phones[a:b], sure) for word, a, b, sure in rows if word >= 0]


def _odds(margins: Floats, middle: float, scale: float) -> list[float]:
    return list((0.5 + 0.5 * np.tanh((margins - middle) / (2 * scale))).round(3).tolist())
