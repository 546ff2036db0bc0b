"""The first of two passes: listening to a speaker, to choose a warp and then to adapt."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

# Two minutes. More of a speaker's speech hardly changes what is learned from it.
from senone.adaptation.vtln import best_warp, warped
from senone.arrays import Floats, Frames
from senone.errors import InputError
from senone.features import FrontEnd
from senone.model import Model
from senone.phonology import Token
from senone.search.paths import Paths
from senone.search.speakers import Speaker, adapt, mixtures, speech_posteriors, unadapted

_ENOUGH_FRAMES = 12_000


@dataclass(frozen=True, eq=False)
class Recording:
    """cepstra (frames, cepstra); the duration in seconds; `sound` gives the samples and rate."""

    id: str
    speaker: str
    cepstra: Frames
    duration: float
    tokens: list[Token]
    sound: Callable[[], tuple[np.ndarray, int]]

    def warped_cepstra(self, front_end: FrontEnd, warp: float) -> Frames:
        return self.cepstra if warp == 1 else warped(front_end.mfcc, warp)(*self.sound())


@dataclass(frozen=True, eq=False)
class Voice:
    """How to turn one speaker's recordings into frames, and what to score those with."""

    front_end: FrontEnd
    mean: Floats
    speaker: Speaker
    warp: float = 1.0

    def frames(self, recording: Recording) -> Frames:
        cepstra = recording.warped_cepstra(self.front_end, self.warp)
        return self.front_end.projection(cepstra, self.mean)


class Listener(Protocol):
    """An aligner or a decoder."""

    model: Model
    method: str

    def first_pass(self, frames: Frames, tokens: Sequence[Token]) -> Paths | None: ...


def sample(recordings: Sequence[Recording], frames: int = _ENOUGH_FRAMES) -> list[int]:
    """The places of enough recordings, spread over all of them."""
    lengths = np.array([len(recording.cepstra) for recording in recordings])
    order = np.argsort(np.arange(len(lengths)) * 0.6180339887 % 1)
    return sorted(order[: np.searchsorted(np.cumsum(lengths[order]), frames) + 1].tolist())


def listen(listener: Listener, recordings: Sequence[Recording], mean: Floats) -> Voice:
    """Learn from one speaker's recordings, whose mean cepstrum is `mean`."""
    model, front_end = listener.model, listener.model.front_end
    voice = Voice(front_end, mean, unadapted(model))
    if listener.method == "none" and not model.vtln:
        return voice
    heard, frames, states = [], [], []
    for recording in (recordings[place] for place in sample(recordings)):
        # A recording that fails here fails again, and is reported, in the second pass.
        with suppress(InputError):
            if path := listener.first_pass(unwarped := voice.frames(recording), recording.tokens):
                heard.append(recording)
                frames.append(unwarped)
                states.append(path.speech_states())
    if not heard:
        return voice
    posteriors, warp = speech_posteriors(np.concatenate(states), model.emissions.states), 1.0
    if model.vtln:
        sounds = [recording.sound() for recording in heard]
        warp = best_warp(mixtures(voice.speaker.emissions), front_end, sounds, posteriors)
        cepstra = [warped(front_end.mfcc, warp)(*sound) for sound in sounds]
        mean = front_end.mean(cepstra)
        frames = [front_end.projection(part, mean) for part in cepstra]
    speaker = adapt(model, listener.method, np.concatenate(frames), posteriors)
    return Voice(front_end, mean, speaker, warp)


def listen_to_samples(
    listener: Listener, samples: ArrayLike, sample_rate: int, tokens: list[Token]
) -> tuple[Recording, Voice]:
    """One recording in memory is a speaker of its own."""
    front_end, sound = listener.model.front_end, (np.asarray(samples), sample_rate)
    cepstra = front_end.mfcc(*sound)
    recording = Recording("", "", cepstra, len(sound[0]) / sample_rate, tokens, lambda: sound)
    return recording, listen(listener, [recording], front_end.mean([cepstra]))
