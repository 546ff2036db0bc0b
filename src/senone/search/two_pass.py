"""The first of two passes: listening to a speaker, to choose a warp and then to adapt."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from senone.adaptation.fmllr import ENOUGH_TO_REFINE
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
# In nats a frame: a transform that moves the features less than this is not estimated again.
_SETTLED = 0.1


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
    """An aligner or a decoder, which makes its first pass up to `rounds` times."""

    model: Model
    method: str
    rounds: int

    def first_pass(
        self, frames: Frames, tokens: Sequence[Token], speaker: Speaker
    ) -> Paths | None: ...


def listen(
    listener: Listener, recordings: Sequence[Recording], mean: Floats, jobs: int | None = 1
) -> Voice:
    """Learn from one speaker's recordings, whose mean cepstrum is `mean`."""
    model, front_end = listener.model, listener.model.front_end
    voice = Voice(front_end, mean, unadapted(model))
    if listener.method == "none" and not model.vtln:
        return voice
    chosen = [recordings[place] for place in sample(recordings)]
    for number in range(listener.rounds):
        if not (results := list(filter(None, each(partial(_hear, listener, voice), chosen, jobs)))):
            break
        heard, frames, states, pauses = zip(*results, strict=True)
        posteriors, before = (
            speech_posteriors(np.concatenate(states), model.emissions.states),
            voice,
        )
        if model.vtln and not number:
            warp = warp_for(mixtures(voice.speaker.emissions), front_end, heard, posteriors)
            cepstra = [recording.warped_cepstra(front_end.mfcc, warp) for recording in heard]
            voice = replace(voice, mean=front_end.mean(cepstra), warp=warp)
            frames = tuple(front_end.projection(part, voice.mean) for part in cepstra)
        speaker = adapt(model, listener.method, joined := np.concatenate(frames), posteriors)
        if listener.method == "fmllr":
            pause = Pause.fit(model, speaker.features(joined[np.concatenate(pauses)]))
            speaker = replace(speaker, pause=pause)
        voice = replace(voice, speaker=speaker)
        if posteriors.total < ENOUGH_TO_REFINE or (
            number and _has_settled(model, joined, before.speaker, speaker)
        ):
            break
    return voice


def _hear(
    listener: Listener, voice: Voice, recording: Recording
) -> tuple[Recording, Frames, Ints, Mask] | None:
    """With its frames, their states of speech, and which of them are pauses."""
    # A recording that fails here fails again, and is reported, in the second pass.
    with suppress(InputError):
        frames, speaker = voice.frames(recording), replace(voice.speaker, pause=None)
        if recording.duration <= LONG and (
            path := listener.first_pass(frames, recording.tokens, speaker)
        ):
            return recording, frames, path.speech_states(), path.symbols() == 0
    return None


def _has_settled(model: Model, frames: Frames, before: Speaker, after: Speaker) -> bool:
    moves = after.features(frames) - before.features(frames)
    variance = mixtures(model.fmllr_gmms or model.emissions).typical_variance
    return bool(((moves**2).mean(0) / variance).sum() / 2 < _SETTLED)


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
