"""What a first pass over a speaker's speech teaches, for a second pass to use."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from senone.adaptation import Fmllr
from senone.arrays import Floats, Frames, Ints
from senone.emissions import DiagonalGmms, Emissions, Posteriors, Scorer, SubspaceGmm
from senone.emissions.subspace.speakers import place_speaker
from senone.emissions.subspace.statistics import Labelled
from senone.errors import InputError, require
from senone.features import Projection
from senone.model import Model

METHODS = ("none", "fmllr", "eigenvoice")


@dataclass(frozen=True, eq=False)
class Speaker:
    """Emissions, and the affine map (dim, dim + 1) of the features that they expect, if any.

    `adaptation` says what was learned: a kind of fMLLR transform, "eigenvoice" or "none".
    `position` is in a subspace model's space of speakers.
    """

    emissions: Emissions
    transform: Floats | None = None
    adaptation: str = "none"
    position: Floats | None = None

    def features(self, frames: Frames) -> Frames:
        return frames if self.transform is None else Projection(0, 0, self.transform)(frames)

    def prepare(self, frames: Frames) -> Scorer:
        return self.emissions.prepare(self.features(frames), self.position)


def unadapted(model: Model) -> Speaker:
    return Speaker(model.first_pass or model.emissions)


def choose_method(model: Model, method: str | None) -> str:
    """By default, what the model was trained for."""
    method = method or ("fmllr" if model.fmllr else "none")
    require(method in METHODS, f"the kinds of adaptation are {', '.join(METHODS)}, not {method!r}")
    if method == "eigenvoice" and not model.eigenvoices:
        raise InputError("this model has no eigenvoices; train one with --eigenvoices 20")
    return method


def speech_posteriors(states: Ints, size: int) -> Posteriors:
    """From each frame's state, or -1 where it is not speech."""
    frames = np.flatnonzero(states >= 0)
    return Posteriors(size, states[frames], frames)


def mixtures(emissions: Emissions) -> DiagonalGmms:
    if not isinstance(emissions, DiagonalGmms):
        raise InputError(f"this needs a model of Gaussian mixtures, not of {emissions.kind}")
    return emissions


def adapt(model: Model, method: str, frames: Frames, posteriors: Posteriors) -> Speaker:
    """Learn from a speaker's frames, which a first pass has given states."""
    if method == "eigenvoice" and model.eigenvoices:
        return Speaker(
            model.eigenvoices.at(model.eigenvoices.locate(frames, posteriors)), None, method
        )
    if method != "fmllr":
        return unadapted(model)
    settings, gmms = model.fmllr or Fmllr(), model.fmllr_gmms or mixtures(model.emissions)
    transform = settings.fit(gmms, frames, posteriors)
    speaker = Speaker(
        model.emissions, transform, "none" if transform is None else settings.kind(posteriors.total)
    )
    if isinstance(model.emissions, SubspaceGmm):
        return replace(
            speaker, position=_position(model.emissions, speaker.features(frames), posteriors)
        )
    return unadapted(model) if transform is None else speaker


def _position(model: SubspaceGmm, frames: Frames, posteriors: Posteriors) -> Floats | None:
    if not model.speaker_size:
        return None
    speech, position = (
        Labelled.aligned(
            frames, model.background.select(frames), posteriors.states_of(len(frames))
        ),
        None,
    )
    for _ in range(2):
        position = place_speaker(model, [speech], position)
    return position
