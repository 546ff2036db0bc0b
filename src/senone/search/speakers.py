"""What a first pass over a speaker's speech teaches, for a second pass to use."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from senone._kernels.scorer import FlooredScorer
from senone.adaptation import Fmllr
from senone.arrays import Floats, Frames, Ints
from senone.emissions import DiagonalGmms, Emissions, Posteriors, Scorer, SubspaceGmm
from senone.emissions.subspace.speakers import place_speaker
from senone.emissions.subspace.statistics import Labelled
from senone.errors import InputError, require
from senone.features import Projection
from senone.model import Model

METHODS = ("none", "fmllr", "eigenvoice")


_LEAST_PAUSE = 100  # frames


@dataclass(frozen=True, eq=False)
class Pause:
    """A Gaussian of one speaker's pauses, for the `states` of silence to score at least as well as.

    Without it, phones stretch into any noise that the training speech did not have.
    """

    states: tuple[int, ...]
    gmm: DiagonalGmms

    @staticmethod
    def fit(model: Model, frames: Frames) -> Pause | None:
        # A discrete model's scores are not densities.
        if len(frames) < _LEAST_PAUSE or model.imported or model.emissions.kind == "discrete":
            return None
        floor, kept = 0.05 * mixtures(model.fmllr_gmms or model.emissions).typical_variance, frames
        # The second fit leaves out the frames that fit worst, which may be speech.
        for _ in range(2):
            moments = kept.mean(0, float)[None], kept.var(0, float)[None] + floor
            gmm = DiagonalGmms(np.arange(2), np.ones(1), *moments)
            kept = frames[
                np.argsort(-gmm.log_likelihoods(frames, 1)[:, 0])[: len(frames) * 85 // 100]
            ]
        walk = model.state_map.reachable({model.window.centre: int(model.phones.numbers[0, -1])})
        return Pause(tuple(~at for at in walk if at < 0), gmm)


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
    pause: Pause | None = None

    def features(self, frames: Frames) -> Frames:
        return frames if self.transform is None else Projection(0, 0, self.transform)(frames)

    def prepare(self, frames: Frames) -> Scorer:
        scorer = self.emissions.prepare(features := self.features(frames), self.position)
        if not self.pause:
            return scorer
        return FlooredScorer(
            scorer, self.pause.states, self.pause.gmm.log_likelihoods(features, 1)[:, 0]
        )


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
