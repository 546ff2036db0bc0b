"""Fitting a trained model to new speech: a speaker, a dialect or a channel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from senone.adaptation import map_update, mllr_update
from senone.arrays import Frames, Ints
from senone.corpus import Corpus
from senone.emissions import DiagonalGmms, GmmStats, Posteriors
from senone.errors import InputError, require
from senone.formats.arpa import LanguageModel
from senone.model import Model
from senone.progress import SILENT, Progress
from senone.recipes.corpora import process
from senone.recipes.failures import successes
from senone.search.aligner import Aligner
from senone.search.decoder import Decoder
from senone.search.recording import Recording
from senone.search.speakers import mixtures
from senone.search.two_pass import Voice

_UPDATES: dict[str, Callable[[DiagonalGmms, GmmStats], DiagonalGmms]] = {
    "map": map_update,
    "mllr": mllr_update,
}
_BATCH_FRAMES = 1 << 17


def adapt(
    model: Model,
    corpus: Corpus,
    method: str | None = None,
    language_model: LanguageModel | None = None,
    jobs: int | None = None,
    progress: Progress = SILENT,
    scheduler: str | None = None,
) -> Model:
    """By "map" or "mllr". With a language model, recognised words stand in for transcripts.

    The default is MAP with transcripts. Without them it is MLLR, since MAP would learn the errors.
    """
    method = method or ("mllr" if language_model else "map")
    require(method in _UPDATES, f"the methods are map and mllr, not {method!r}")
    listener = Decoder(model, language_model) if language_model else Aligner(model)
    totals = [_Total(mixtures(own), jobs) for own in (model.emissions, model.first_pass) if own]
    results = process("Aligning", _label, listener, corpus, jobs, progress, scheduler)
    for _, parts in successes(results, progress):
        for _, (transformed, plain, states) in parts:
            for total, frames in zip(totals, (transformed, plain), strict=False):
                total.add(frames, states)
    stats = [total.flush() for total in totals]
    if not stats[0].occupancy.any():
        raise InputError("no utterance can be adapted to")
    adapted = [_UPDATES[method](total.gmms, own) for total, own in zip(totals, stats, strict=True)]
    if model.eigenvoices:
        progress.note("The eigenvoices belong to the model as it was, so the new one has none")
    return replace(
        model,
        emissions=adapted[0],
        first_pass=adapted[1] if model.first_pass else None,
        eigenvoices=None,
    )


def _label(
    listener: Aligner | Decoder, recording: Recording, voice: Voice
) -> tuple[Frames, Frames, Ints]:
    """Its frames with and without the speaker's transform, and their states."""
    frames, speaker, tokens = voice.frames(recording), voice.speaker, recording.tokens
    if isinstance(listener, Decoder):
        tokens = listener.search(frames, speaker, listener.settings.beam, False).tokens
        listener = listener.aligner
    require(tokens or recording.is_part, "no word was recognised")
    path = listener.search(frames, tokens, speaker)
    return speaker.features(frames), frames, path.states.repeat(path.lengths)


class _Total:
    """Statistics of recordings that come one at a time, accumulated many at a time."""

    def __init__(self, gmms: DiagonalGmms, jobs: int | None) -> None:
        self.gmms, self._jobs, self._stats = gmms, jobs, gmms.no_stats()
        self._waiting: list[tuple[Frames, Ints]] = []
        self._frames = 0

    def add(self, frames: Frames, states: Ints) -> None:
        self._waiting.append((frames, states))
        self._frames += len(frames)
        if self._frames > _BATCH_FRAMES:
            self.flush()

    def flush(self) -> GmmStats:
        if self._waiting:
            frames, states = map(np.concatenate, zip(*self._waiting, strict=True))
            posteriors = Posteriors(self.gmms.states, states)
            self._stats = self.gmms.accumulate(frames, posteriors, self._jobs, self._stats)
            self._waiting, self._frames = [], 0
        return self._stats
