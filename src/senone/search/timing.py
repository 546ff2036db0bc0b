"""From a path to times and confidences."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone._kernels.evidence import margins_over, refine
from senone.arrays import Floats, Frames, int32
from senone.emissions import Scorer
from senone.errors import require
from senone.formats.intervals import Interval
from senone.model import Model
from senone.phonology.phones import POSITIONS
from senone.search.paths import Paths

# Refinement: the power of the bands' energies that stands for their loudness; the nats that a
# perfect step in the spectrum is worth; and how far a boundary usually moves, in frames.
_LOUDNESS, _SHARPNESS, _SPREAD = 0.2, 12.0, 3.5
_SHORTEST_PAUSE = 0.08  # seconds
# In nats a frame: the margin over the filler at which a phone, or a word, is as likely wrong as
# right; and the margin that multiplies the odds by e.
_PHONE_SCALE, _WORD_SCALE = (-1.5, 2.0), (0.0, 1.5)


@dataclass(frozen=True)
class Timing:
    """`silence` multiplies the odds of a pause between two words, and 0 means none. A pause under
    `min_pause` seconds goes to the word after it, as a stop's closure should. `refine` moves
    each boundary to where the spectrum changes, off the grid of frames.

    By default an imported model does neither, so that it aligns as its own toolkit does.
    """

    silence: float = 1.0
    min_pause: float | None = None
    refine: bool | None = None

    def __post_init__(self) -> None:
        require(0 <= self.silence <= 1e12, "the odds of silence run from 0 to 1e12")
        require(0 <= (self.min_pause or 0) < 1e6, "the shortest pause cannot be negative")

    @property
    def pause_cost(self) -> float:
        return -float(np.log(self.silence)) if self.silence else np.inf


class Spoken(NamedTuple):
    """A word of a path: its number in the lexicon, its phones and the confidence in it."""

    word: int
    phones: list[Interval]
    confidence: float


class Reviewed(NamedTuple):
    """A path, and each frame's margin over the filler, in nats."""

    path: Paths
    margins: Frames

    @staticmethod
    def of(path: Paths, scorer: Scorer, model: Model) -> Reviewed:
        rival = int(model.filler_states[len(model.filler_states) // 2])
        return Reviewed(path, margins_over(scorer, int32(path.states), path.lengths, rival))

    def worst_stretch(self) -> float:
        """The most nats by which the filler fits any stretch of frames better."""
        ahead = self.margins.cumsum(dtype=float)
        return float((np.maximum.accumulate(np.maximum(ahead, 0)) - ahead).max())

    def words(
        self, model: Model, timing: Timing, cepstra: Frames, start: float, end: float
    ) -> list[Spoken]:
        """The frames run from `start` to `end`, in seconds."""
        path, mfcc, lexicon = self.path, model.front_end.mfcc, model.compiler.pronunciations
        bounds = path.phone_bounds()
        lengths, places = np.diff(bounds), bounds.astype(float)
        if not model.imported if timing.refine is None else timing.refine:
            spectra = mfcc.band_energies(cepstra, _LOUDNESS)
            places = refine(spectra, int32(bounds), _SHARPNESS, _SPREAD).round(2)
        shortest = (
            _SHORTEST_PAUSE * (not model.imported) if timing.min_pause is None else timing.min_pause
        )
        times = (start + places * (mfcc.shift / mfcc.sample_rate)).round(7).tolist()
        times[-1] = end
        fits = np.add.reduceat(self.margins, bounds[:-1], dtype=float) / lengths
        word_fits = np.add.reduceat(fits, path.word_offsets[:-1]) / np.diff(path.word_offsets)
        symbols, offsets = model.phones.symbols, path.word_offsets.tolist()
        labels = [symbols[symbol] for symbol in (path.units // POSITIONS).tolist()]
        numbers = lexicon.words[path.pronunciations].tolist()
        for number, first in zip(numbers[1:-1], offsets[1:], strict=False):
            if number < 0 and times[first + 1] - times[first] < shortest - 1e-6:
                times[first + 1] = times[first]
        phones = list(map(Interval, times, times[1:], labels, _odds(fits, *_PHONE_SCALE)))
        rows = zip(numbers, offsets, offsets[1:], _odds(word_fits, *_WORD_SCALE), strict=False)
        return [Spoken(word, phones[a:b], sure) for word, a, b, sure in rows if word >= 0]


def _odds(margins: Floats, middle: float, scale: float) -> list[float]:
    return list((0.5 + 0.5 * np.tanh((margins - middle) / (2 * scale))).round(3).tolist())
