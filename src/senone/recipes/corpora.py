"""Aligning and recognising whole corpora, a speaker's recordings being normalised together."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from senone.arrays import Frames
from senone.corpus import Corpus
from senone.formats.intervals import Interval
from senone.model import Model
from senone.parallel import one_blas_thread, stream
from senone.progress import SILENT, Progress
from senone.recipes.speech import Failure, Recording, Speech, read_speech, tolerant
from senone.search.aligner import Aligner, Alignment
from senone.search.decoder import Decoder

Result = TypeVar("Result")


def align_corpus(
    aligner: Aligner, corpus: Corpus, jobs: int | None = None, progress: Progress = SILENT
) -> Iterator[tuple[str, Alignment | Failure]]:
    """Each utterance's id, with its alignment or the reason that it has none."""

    def align(recording: Recording, frames: Frames) -> Alignment:
        path = aligner.search(frames, recording.tokens)
        return aligner.describe(path, recording.tokens, recording.duration)

    with one_blas_thread():
        speech = read_speech(corpus, aligner.model.front_end, aligner.model.words, jobs, progress)
        yield from _results("Aligning", align, aligner.model, speech, jobs, progress)


def decode_corpus(
    decoder: Decoder, corpus: Corpus, jobs: int | None = None, progress: Progress = SILENT
) -> Iterator[tuple[str, list[Interval] | Failure]]:
    """Each utterance's id, with its words or the reason that it has none."""

    def decode(recording: Recording, frames: Frames) -> list[Interval]:
        return decoder.decode_frames(frames, recording.duration)

    with one_blas_thread():
        speech = read_speech(corpus, decoder.model.front_end, None, jobs, progress)
        yield from _results("Decoding", decode, decoder.model, speech, jobs, progress)


def _results(
    task: str,
    work: Callable[[Recording, Frames], Result],
    model: Model,
    speech: Speech,
    jobs: int | None,
    progress: Progress,
) -> Iterator[tuple[str, Result | Failure]]:
    def run(recording: Recording) -> Result:
        mean = speech.means[recording.speaker]
        return work(recording, model.front_end.projection(recording.cepstra, mean))

    yield from speech.failures.items()
    recordings = speech.recordings
    results = progress.track(task, stream(tolerant(run), recordings, jobs), len(recordings))
    for result, recording in zip(results, recordings, strict=True):
        yield recording.id, result
