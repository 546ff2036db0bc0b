"""The first of two passes: listening to a speaker, to choose a warp and then to adapt."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from senone.adaptation.vtln import best_warp
from senone.arrays import Floats, Frames, Ints, Mask
from senone.emissions import DiagonalGmms, Posteriors
from senone.errors import InputError
from senone.features import FrontEnd
from senone.model import Model
from senone.parallel import each
from senone.phonology import Token
from senone.search.paths import Paths
from senone.search.recording import Recording, by_speaker, sample
from senone.search.speakers import Pause, Speaker, adapt, mixtures, speech_posteriors, unadapted

# In seconds. A longer recording is cut into parts before it is searched.
LONG = 60.0


@dataclass(frozen=True, eq=False)
class Voice:
    """How to turn one speaker's recordings into frames, and what to score those with."""

    front_end: FrontEnd
    mean: Floats
    speaker: Speaker
    warp: float = 1.0

    def frames(self, recording: Recording) -> Frames:
        cepstra = recording.warped_cepstra(self.front_end.mfcc, self.warp)
        return self.front_end.projection(cepstra, self.mean)


class Listener(Protocol):
    """An aligner or a decoder."""

    model: Model
    method: str

    def first_pass(self, frames: Frames, tokens: Sequence[Token]) -> Paths | None: ...


def listen(
    listener: Listener, recordings: Sequence[Recording], mean: Floats, jobs: int | None = 1
) -> Voice:
    """Learn from one speaker's recordings, whose mean cepstrum is `mean`."""
    model, front_end = listener.model, listener.model.front_end
    voice = Voice(front_end, mean, unadapted(model))
    if listener.method == "none" and not model.vtln:
        return voice

    def hear(place: int) -> tuple[Recording, Frames, Ints, Mask] | None:
        # A recording that fails here fails again, and is reported, in the second pass.
        with suppress(InputError):
            frames = voice.frames(recording := recordings[place])
            if recording.duration <= LONG and (
                path := listener.first_pass(frames, recording.tokens)
            ):
                return recording, frames, path.speech_states(), path.symbols() == 0
        return None

    if not (results := list(filter(None, each(hear, sample(recordings), jobs)))):
        return voice
    heard, frames, states, pauses = zip(*results, strict=True)
    posteriors, warp = speech_posteriors(np.concatenate(states), model.emissions.states), 1.0
    if model.vtln:
        warp = warp_for(mixtures(voice.speaker.emissions), front_end, heard, posteriors)
        cepstra = [recording.warped_cepstra(front_end.mfcc, warp) for recording in heard]
        mean = front_end.mean(cepstra)
        frames = tuple(front_end.projection(part, mean) for part in cepstra)
    speaker = adapt(model, listener.method, joined := np.concatenate(frames), posteriors)
    if listener.method == "fmllr":
        speaker = replace(
            speaker, pause=Pause.fit(model, speaker.features(joined[np.concatenate(pauses)]))
        )
    return Voice(front_end, mean, speaker, warp)


def warp_for(
    gmms: DiagonalGmms, front_end: FrontEnd, recordings: Sequence[Recording], posteriors: Posteriors
) -> float:
    sounds = [r.sound(r.start, r.start + r.duration) for r in recordings]
    return best_warp(gmms, front_end, sounds, posteriors, [r.length for r in recordings])


def listen_to_samples(
    listener: Listener, samples: ArrayLike, sample_rate: int, tokens: list[Token]
) -> list[tuple[Recording, Voice]]:
    """A recording in memory, or its parts if it is long, with no speaker known from elsewhere."""
    front_end = listener.model.front_end
    parts = [Recording.of(np.asarray(samples), sample_rate, front_end.mfcc, tokens)]
    if parts[0].duration > LONG:
        from senone.search.cutting import cut

        parts = cut(listener.model, parts[0], 1)
    voices = {
        name: listen(listener, own, front_end.mean(part.cepstra for part in own))
        for name, own in by_speaker(parts).items()
    }
    return [(part, voices[part.speaker]) for part in parts]
