"""The steps of training that change the features: warps, LDA and MLLT, and speakers' transforms."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.adaptation import Eigenvoices, Fmllr, LdaStats, MlltStats, hlda, lda, mllt
from senone.arrays import Floats
from senone.emissions import Posteriors
from senone.errors import InputError
from senone.features import Projection, splice
from senone.parallel import each
from senone.recipes.corpora import report_back_offs
from senone.recipes.setup import Features
from senone.recipes.shard import Heard, Shard
from senone.recipes.trainer import Trainer
from senone.search.speakers import mixtures, speech_posteriors, unadapted
from senone.search.two_pass import warp_for

_SPLICE = 3
_DIM = 40
# Frames of each speaker: for a warp, for a transform, and for a place among the eigenvoices.
_WARP_FRAMES, _TRANSFORM_FRAMES, _VOICE_FRAMES = 6_000, 24_000, 60_000
_MOST_VOICE_SPEAKERS = 200


def warp_speakers(trainer: Trainer) -> None:
    """Choose each speaker's warp. The trainer must have all the speech."""
    front_end, gmms = trainer.model.front_end, trainer.gmms
    warps = trainer.by_speaker(
        lambda h: warp_for(gmms, front_end, h.recordings, h.posteriors), _WARP_FRAMES
    )
    warped, totals = Features(front_end, {}, {}, warps), dict[str, Floats]()

    def measure(shard: Shard) -> list[tuple[str, Floats]]:
        numbers = range(len(shard.recordings))
        found = each(
            lambda number: front_end.total(shard.cepstra_of(number, warped)), numbers, shard.jobs
        )
        return [(r.speaker, total) for r, total in zip(shard.recordings, found, strict=True)]

    for speaker, total in trainer.chain(measure):
        totals[speaker] = totals.get(speaker, 0) + total
    trainer.model = replace(trainer.model, vtln=True)
    trainer.project(
        means={name: front_end.mean_from(own) for name, own in totals.items()}, warps=warps
    )


def discriminate(trainer: Trainer, heteroscedastic: bool) -> None:
    """Replace deltas by the projection of spliced frames that best tells the states apart."""
    spliced, states = (
        splice(trainer.model.front_end.mfcc.cepstra, _SPLICE, _SPLICE),
        trainer.gmms.states,
    )
    trainer.project(spliced)

    def accumulate(shard: Shard) -> LdaStats:
        speech = speech_posteriors(shard.paths.speech_states(), states)
        return LdaStats.accumulate(shard.frames, speech, heteroscedastic, shard.jobs)

    stats = trainer.total(accumulate)
    try:
        projection = spliced.then((hlda if heteroscedastic else lda)(stats, _DIM))
    except InputError as error:
        trainer.progress.note(f"LDA is skipped: {error}")
        trainer.skipped += ("lda",)
        trainer.project()
    else:
        trainer.set_features(projection)


def decorrelate(trainer: Trainer) -> Floats | None:
    """One round of MLLT. Returns its matrix, unless it is skipped."""
    gmms = trainer.gmms

    def accumulate(shard: Shard) -> MlltStats:
        paths = shard.paths
        own = Posteriors(gmms.states, paths.states, paths.starts, shard.stay_weights, paths.lengths)
        return MlltStats.accumulate(gmms, shard.frames, own, shard.jobs)

    stats = trainer.total(accumulate)
    try:
        matrix = mllt(stats)
    except InputError as error:
        trainer.progress.note(f"A round of MLLT is skipped: {error}")
        return None
    inverse = np.eye(len(matrix) + 1)
    inverse[:-1, :-1] = np.linalg.inv(matrix)
    transforms = {name: matrix @ own @ inverse for name, own in trainer.transforms.items()}
    projection = trainer.model.front_end.projection.then(matrix)
    trainer.set_features(projection, replace(gmms, means=gmms.means @ matrix.T), transforms)
    return matrix


def transform_speakers(trainer: Trainer) -> None:
    """One round of fMLLR, on top of the transforms so far."""
    settings, gmms, transforms = Fmllr(), trainer.gmms, dict(trainer.transforms)

    def estimate(heard: Heard) -> tuple[Floats | None, str]:
        change = settings.fit(gmms, heard.frames, heard.posteriors, passes=1)
        return change, "none" if change is None else settings.kind(heard.posteriors.total)

    changes = trainer.by_speaker(estimate, _TRANSFORM_FRAMES)
    if not transforms:
        report_back_offs([kind for _, kind in changes.values()], trainer.progress)
    for speaker, (change, _) in changes.items():
        if change is not None:
            before = transforms.get(speaker, np.eye(*change.shape))
            transforms[speaker] = Projection(0, 0, before).then(change).matrix
    trainer.project(transforms=transforms)


def drop_transforms(trainer: Trainer) -> None:
    """What the speakers' transforms share belongs to the front end. A new speaker then starts, and
    with little speech stays, where the average training speaker is.
    """
    projection = trainer.model.front_end.projection
    if trainer.transforms:
        frames = trainer.data.speaker_frames
        weights = [frames[name] for name in trainer.transforms]
        projection = projection.then(np.average(list(trainer.transforms.values()), 0, weights))
    trainer.set_features(projection, trainer.gmms, {})


def add_first_pass(trainer: Trainer) -> None:
    """Refit the mixtures to untransformed features, for speakers who have no transform yet.

    They keep the same Gaussians, since Kaldi applies the posteriors of one set to the other.
    """
    drop_transforms(trainer)
    gmms = trainer.gmms
    for _ in range(4):
        gmms = trainer.improved(gmms)[0]
    trainer.model = replace(trainer.model, first_pass=gmms)


def add_eigenvoices(trainer: Trainer, voices: int) -> None:
    """The trainer's frames must be untransformed."""
    wanted = dict(trainer.data.speaker_frames.most_common(_MOST_VOICE_SPEAKERS))
    heard = trainer.by_speaker(
        lambda h: (h.frames, h.posteriors.states_of(len(h.frames))), _VOICE_FRAMES, wanted
    )
    labelled = (
        (frames, speech_posteriors(own, trainer.gmms.states)) for frames, own in heard.values()
    )
    speakers = sorted((h for h in labelled if h[1].total), key=lambda h: -h[1].total)
    if len(speakers) <= voices:
        voices = max(len(speakers) - 1, 0)
        trainer.progress.note(f"{len(speakers)} speakers allow only {voices} eigenvoices")
    if voices:
        gmms = mixtures(unadapted(trainer.model).emissions)
        trained = Eigenvoices.train(gmms, speakers, voices, trainer.floor, jobs=trainer.data.jobs)
        trainer.model = replace(trainer.model, eigenvoices=trained)
