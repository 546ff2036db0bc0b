"""Mel-frequency cepstral coefficients, as Kaldi or Sphinx defines them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.cepstra import Mfcc as MfccKernel
from senone.arrays import Floats, Frames, float32
from senone.errors import require

_FULL_SCALE = 32768.0
_SPHINX_FLOOR = 1e-4
_WINDOWS: dict[str, Callable[[int], np.ndarray]] = {
    "povey": lambda length: np.hanning(length) ** 0.85,
    "hamming": np.hamming,
    "hanning": np.hanning,
    "blackman": np.blackman,
    "rectangular": np.ones,
}


@dataclass(frozen=True)
class Mfcc:
    """Lengths are in milliseconds and frequencies in hertz; `high` counts down from the Nyquist
    frequency unless it is positive. The first coefficient is C0 or, with `use_energy`, the
    logarithm of the frame's energy. `warp` divides the filters' frequencies, except near the ends.

    `dither` adds to each mel band the mean energy of white noise with that deviation, in 16-bit
    steps. Like random dither that keeps digital silence in range, but it is repeatable.
    Without `snip_edges`, frame t is centred on the stretch from t to t + 1 shifts.

    The `dialect` "sphinx" differs from "kaldi" in three ways: the signal is pre-emphasised as a
    whole, not frame by frame; the filters' sides are straight in hertz, not in mels; and a small
    constant is added to each band's energy.
    """

    sample_rate: int = 16000
    frame_length: float = 25.0
    frame_shift: float = 10.0
    bands: int = 23
    cepstra: int = 13
    low: float = 20.0
    high: float = 0.0
    preemphasis: float = 0.97
    lifter: float = 22.0
    window: str = "povey"
    remove_offset: bool = True
    dither: float = 1.0
    snip_edges: bool = False
    dialect: str = "kaldi"
    use_energy: bool = False
    warp: float = 1.0

    def __post_init__(self) -> None:
        require(
            1 <= self.shift <= self.length <= 16384
            and self.length >= 4
            and 1 <= self.cepstra <= self.bands <= 512
            and 0 <= self.low < self.top <= self.sample_rate / 2
            and 0 <= self.preemphasis <= 1
            and self.dither >= 0
            and 0.5 <= self.warp <= 2
            and self.window in _WINDOWS
            and self.dialect in ("kaldi", "sphinx"),
            f"these MFCC settings are out of range: {self}",
        )

    @property
    def length(self) -> int:
        """Samples in a frame."""
        return int(self.sample_rate * self.frame_length / 1000)

    @property
    def shift(self) -> int:
        """Samples from one frame to the next."""
        return int(self.sample_rate * self.frame_shift / 1000)

    @property
    def top(self) -> float:
        """The upper edge of the last band, in hertz."""
        return self.high if self.high > 0 else self.sample_rate / 2 + self.high

    def __call__(self, samples: ArrayLike, sample_rate: int) -> Frames:
        """(frames, cepstra) for samples (count) or (count, channels) at any rate.

        Floats run from -1 to 1, and integers over their type's range.
        """
        return self.of_blocks([samples], sample_rate)

    def of_blocks(self, blocks: Iterable[ArrayLike], sample_rate: int) -> Frames:
        """The same, for samples that come in blocks and need never be in memory all at once."""
        require(1000 <= sample_rate <= 10**6, f"the sample rate {sample_rate} Hz is out of range")
        before = 0 if self.snip_edges else self.length // 2 - self.shift // 2
        parts, total = list[Frames](), 0
        held: Frames = np.empty(0, np.float32)
        for signal in self._signals(blocks, sample_rate):
            if len(held) > 3 * self.length:
                held = np.append(held[:before][::-1], held) if not parts else held
                # The last frame's worth stays, in case it has to be mirrored.
                parts.append(self._kernel(held[: -self.length]))
                held = held[len(parts[-1]) * self.shift :]
            held, total = np.append(held, signal) if len(held) else signal, total + len(signal)
        if not self.snip_edges:
            frames = (total + self.shift // 2) // self.shift - sum(map(len, parts))
            held = self._mirror_ends(held, 0 if parts else before, frames)
        cepstra = np.concatenate([*parts, self._kernel(held)]) if parts else self._kernel(held)
        require(len(cepstra), "the recording is shorter than one frame")
        return cepstra

    def _signals(self, blocks: Iterable[ArrayLike], sample_rate: int) -> Iterator[Frames]:
        """The blocks in one channel at our rate, with Sphinx's pre-emphasis if that applies."""
        signals = _mono_blocks(blocks)
        if sample_rate != self.sample_rate:
            signals = _resampled(signals, sample_rate, self.sample_rate)
        last: Frames = np.zeros(1, np.float32)
        for signal in signals:
            if self.dialect == "sphinx":
                last = np.append(last[-1], signal)
                signal = signal - np.float32(self.preemphasis) * last[:-1]
            yield signal

    def _mirror_ends(self, signal: Frames, before: int, frames: int) -> Frames:
        if not frames:
            return signal[:0]
        needed = (frames - 1) * self.shift + self.length
        after = max(0, needed - before - len(signal))
        if len(signal) < self.length:
            return np.pad(signal, (before, after), "symmetric")[:needed]
        return np.concatenate([signal[:before][::-1], signal, signal[::-1][:after]])[:needed]

    def band_energies(self, cepstra: Frames, power: float) -> Frames:
        """(frames, bands): the smooth spectra that cepstra stand for, raised to a power."""
        logarithms = cepstra @ self._inverse_cosines
        return float32(np.exp((power * logarithms).clip(-40, 20)))

    @cached_property
    def _inverse_cosines(self) -> Frames:
        cosines = self._cosines()
        return float32(cosines / np.maximum((cosines**2).sum(1, keepdims=True), 1e-6))

    @cached_property
    def silence_level(self) -> float:
        """C0 of digital silence."""
        return float(self._kernel(np.zeros(self.length, np.float32))[0, 0])

    @cached_property
    def _kernel(self) -> MfccKernel:
        window = _WINDOWS[self.window](self.length)
        bins = 1 << (self.length - 1).bit_length() - 1
        filters = self._filters(bins)
        turns = np.exp(-1j * np.pi * np.arange(bins) / bins)
        noise = self.dither**2 * (window @ window) * abs(1 - self.preemphasis * turns) ** 2
        sphinx = self.dialect == "sphinx"
        return MfccKernel(
            window * _FULL_SCALE,
            self.shift,
            0.0 if sphinx else self.preemphasis,
            self.remove_offset,
            filters,
            filters @ noise + sphinx * _SPHINX_FLOOR,
            self._cosines(),
            (_FULL_SCALE**2, self.length * self.dither**2) if self.use_energy else None,
        )

    def _filters(self, bins: int) -> Floats:
        """(bands, bins): triangles of equal width in mels."""
        hertz = np.arange(bins) * self.sample_rate / (2 * bins)
        edges = np.linspace(np.log1p(self.low / 700), np.log1p(self.top / 700), self.bands + 2)
        corners = 700 * np.expm1(edges)
        if self.warp != 1:
            knees = np.array([self.low + 80, self.top - 500]) * [
                max(1, self.warp),
                min(1, self.warp),
            ]
            ends = np.array([self.low, self.top], float)
            corners = np.interp(
                corners, np.insert(ends, 1, knees), np.insert(ends, 1, knees / self.warp)
            )
        if self.dialect == "kaldi":
            hertz, corners = np.log1p(hertz / 700), np.log1p(corners / 700)
        return np.array([np.interp(hertz, corners, peak) for peak in np.eye(len(edges))[1:-1]])

    def _cosines(self) -> Floats:
        """(cepstra, bands): the orthonormal DCT, liftered."""
        order = np.arange(self.cepstra)[:, None]
        cosines = np.cos(np.pi * order * (np.arange(self.bands) + 0.5) / self.bands)
        cosines *= np.sqrt(np.where(order, 2, 1) / self.bands)
        if self.lifter:
            cosines *= 1 + self.lifter / 2 * np.sin(np.pi * order / self.lifter)
        return np.asarray(cosines)


def _resampled(signals: Iterator[Frames], rate: int, new_rate: int) -> Iterator[Frames]:
    import soxr

    stream = soxr.ResampleStream(rate, new_rate, 1)
    signal = next(signals)
    for following in signals:
        yield stream.resample_chunk(signal)
        signal = following
    yield stream.resample_chunk(signal, last=True)


def _mono_blocks(blocks: Iterable[ArrayLike]) -> Iterator[Frames]:
    for number, samples in enumerate(map(np.asarray, blocks)):
        require(number or samples.size, "the recording has no samples")
        require(
            samples.ndim == 1
            or (samples.ndim == 2 and (number or samples.shape[1] <= len(samples))),
            f"samples must have the shape (count) or (count, channels), not {samples.shape}",
        )
        yield _mono(samples)


def _mono(samples: np.ndarray) -> Frames:
    require(
        samples.dtype.kind == "f" or samples.dtype in (np.int16, np.int32),
        f"samples must be floats, int16 or int32, not {samples.dtype}",
    )
    scale = 1.0 if samples.dtype.kind == "f" else 1 / (np.iinfo(samples.dtype).max + 1)
    with np.errstate(all="ignore"):
        signal = float32(samples)
        if signal.ndim == 2:
            signal = signal @ np.full(signal.shape[1], 1 / signal.shape[1], np.float32)
        if scale != 1:
            signal = signal * np.float32(scale)
        # Anything larger would overflow the power spectrum.
        require(signal @ signal < 1e22, "the recording has samples that are NaN or far too large")
    return signal
