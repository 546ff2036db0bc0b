"""The steps of training that change the features: warps, LDA and MLLT, and speakers' transforms."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.adaptation import Eigenvoices, Fmllr, LdaStats, MlltStats, hlda, lda, mllt
from senone.adaptation.vtln import best_warp, warped
from senone.arrays import Floats
from senone.errors import InputError
from senone.features import Projection, splice
from senone.parallel import each
from senone.recipes.corpora import report_back_offs
from senone.recipes.shards import Heard, Shard
from senone.recipes.trainer import Trainer
from senone.search.speakers import mixtures, speech_posteriors, unadapted
from senone.search.two_pass import Recording

_SPLICE = 3
_DIM = 40
# Frames of each speaker: for a warp, for a transform, and for a place among the eigenvoices.
_WARP_FRAMES, _TRANSFORM_FRAMES, _VOICE_FRAMES = 6_000, 24_000, 60_000
_MOST_VOICE_SPEAKERS = 200


def warp_speakers(trainer: Trainer) -> None:
    """Choose each speaker's warp, and remake its cepstra. The trainer must have all the speech."""
    front_end, speech = trainer.model.front_end, trainer.data.speech

    def choose(heard: Heard) -> float:
        sounds = [recording.sound() for recording in heard.recordings]
        return best_warp(trainer.gmms, front_end, sounds, heard.posteriors)

    def remake(recording: Recording) -> None:
        recording.cepstra[:] = warped(front_end.mfcc, warps[recording.speaker])(*recording.sound())

    warps = trainer.data.by_speaker(choose, _WARP_FRAMES)
    each(remake, trainer.data.recordings, trainer.data.jobs)
    for speaker, recordings in speech.by_speaker().items():
        speech.means[speaker] = front_end.mean(recording.cepstra for recording in recordings)
    trainer.model = replace(trainer.model, vtln=True)
    trainer.project()


def discriminate(trainer: Trainer, heteroscedastic: bool) -> bool:
    """Replace deltas by the projection of spliced frames that best tells the states apart.

    Returns whether there is one.
    """
    spliced, data = splice(trainer.model.front_end.mfcc.cepstra, _SPLICE, _SPLICE), trainer.data
    data.project(spliced)

    def accumulate(shard: Shard) -> LdaStats:
        speech = speech_posteriors(shard.paths.speech_states(), trainer.gmms.states)
        return LdaStats.accumulate(shard.frames, speech, heteroscedastic, data.jobs)

    try:
        projection = spliced.then((hlda if heteroscedastic else lda)(data.total(accumulate), _DIM))
    except InputError as error:
        trainer.progress.note(f"LDA is skipped: {error}")
        trainer.project()
        return False
    trainer.set_features(projection)
    return True


def decorrelate(trainer: Trainer) -> None:
    """One round of MLLT."""
    gmms, jobs = trainer.gmms, trainer.data.jobs
    stats = trainer.data.total(lambda s: MlltStats.accumulate(gmms, s.frames, s.posteriors, jobs))
    try:
        matrix = mllt(stats)
    except InputError as error:
        trainer.progress.note(f"A round of MLLT is skipped: {error}")
        return
    projection = trainer.model.front_end.projection.then(matrix)
    trainer.set_features(projection, replace(gmms, means=gmms.means @ matrix.T))


def transform_speakers(trainer: Trainer) -> None:
    """One round of fMLLR, on top of the transforms so far."""
    settings = Fmllr()

    def estimate(heard: Heard) -> tuple[Floats | None, str]:
        change = settings.fit(trainer.gmms, heard.frames, heard.posteriors, passes=1)
        return change, "none" if change is None else settings.kind(heard.posteriors.total)

    changes = trainer.data.by_speaker(estimate, _TRANSFORM_FRAMES)
    if not trainer.transforms:
        report_back_offs([kind for _, kind in changes.values()], trainer.progress)
    for speaker, (change, _) in changes.items():
        if change is not None:
            before = trainer.transforms.get(speaker, np.eye(*change.shape))
            trainer.transforms[speaker] = Projection(0, 0, before).then(change).matrix
    trainer.project()


def add_first_pass(trainer: Trainer) -> None:
    """Refit the mixtures to untransformed features, for speakers who have no transform yet.

    They keep the same Gaussians, since Kaldi applies the posteriors of one set to the other.
    """
    projection, gmms = trainer.model.front_end.projection, trainer.gmms
    if trainer.transforms:
        # What the speakers' transforms share belongs to the front end. A new speaker then starts,
        # and with little speech stays, where the average training speaker is.
        projection = projection.then(np.mean(list(trainer.transforms.values()), 0))
    trainer.transforms = {}
    trainer.set_features(projection, gmms)
    for _ in range(4):
        gmms = trainer.improved(gmms)[0]
    trainer.model = replace(trainer.model, first_pass=gmms)


def add_eigenvoices(trainer: Trainer, voices: int) -> None:
    """The trainer's frames must be untransformed."""
    heard = trainer.data.by_speaker(lambda heard: heard[1:], _VOICE_FRAMES).values()
    speakers = sorted((h for h in heard if h[1].total), key=lambda h: -h[1].total)
    if len(speakers) <= voices:
        voices = max(len(speakers) - 1, 0)
        trainer.progress.note(f"{len(speakers)} speakers allow only {voices} eigenvoices")
    if voices:
        gmms, jobs = mixtures(unadapted(trainer.model).emissions), trainer.data.jobs
        trained = Eigenvoices.train(
            gmms, speakers[:_MOST_VOICE_SPEAKERS], voices, trainer.floor, jobs=jobs
        )
        trainer.model = replace(trainer.model, eigenvoices=trained)
